"""Where higher layers add to what is shown of a run."""

from collections.abc import Callable, Mapping
from typing import Any

from ...operations import Context, ExtensionPoint
from ...store.view import View
from .runs import Run

ReportPart = Callable[[Context, View, Run], Mapping[str, Any]]
ContextPart = Callable[[Context, View, Run], str | None]

#: Each returns further fields for ``kk run show``.
REPORT_PARTS = ExtensionPoint[ReportPart]()
#: Each has a name and gives a text, or None, which a context pack shows as ``notes[name]``.
CONTEXT_PARTS = ExtensionPoint[tuple[str, ContextPart]]()
