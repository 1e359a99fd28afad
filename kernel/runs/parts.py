"""Where other parts of the kernel add to a run: its report, its context, its gates, its end."""

from collections.abc import Callable, Mapping
from typing import Any

from ...operations import Context
from ...store.draft import Draft
from ...store.view import View
from .records import Run

ReportPart = Callable[[Context, View, Run], Mapping[str, Any]]
ContextPart = Callable[[Context, View, Run], str | None]
Objection = Callable[[View, Run], tuple[str, str] | None]
EndHook = Callable[[Draft, Run], None]

REPORT_PARTS: list[ReportPart] = []
CONTEXT_PARTS: dict[str, ContextPart] = {}
OBJECTIONS: dict[str, Objection] = {}
END_HOOKS: list[EndHook] = []


def report_part(part: ReportPart) -> ReportPart:
    """Add the fields that ``part`` returns to ``kk run show``."""
    REPORT_PARTS.append(part)
    return part


def context_part(name: str) -> Callable[[ContextPart], ContextPart]:
    """Add text to every context pack, under ``notes[name]``, unless the part returns None."""
    return lambda part: CONTEXT_PARTS.setdefault(name, part)


def objection(gate: str) -> Callable[[Objection], Objection]:
    """Add a gate to completion, which fails when the function returns a fault and its remedy."""
    return lambda function: OBJECTIONS.setdefault(gate, function)


def on_run_end(hook: EndHook) -> EndHook:
    """Have ``hook`` run in the commit that ends any run."""
    END_HOOKS.append(hook)
    return hook
