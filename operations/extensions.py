"""Every extension point: the places where a lower package calls what a higher one supplies.

Supply a function by decorating it with ``@POINT.add``, and a class by deriving it from a base
whose ``extension_point`` is the point. ``make generate`` records both in the registry, and
``POINT.load()`` imports them. ``Any`` stands for a type of a higher package.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from ..protocol.project import Project
from ..store.changes import ChangeSet
from ..store.cypher.extra_rows import Extra
from ..store.draft import Draft
from ..store.records import Handle, Row
from ..store.store import Store
from ..store.view import View
from . import registry

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True)
class ExtensionPoint(Generic[T]):
    name: str

    def add(self, function: F) -> F:
        """Mark a function for ``make generate`` to find."""
        vars(function)["extension_point"] = self
        return function

    def load(self) -> list[T]:
        """Import what is supplied. Lower packages come first."""
        return [registry.load(place) for place in registry.places(self.name)]


#: A section of ``.kk/config.toml``: a subclass of ``Settings``.
SETTINGS = ExtensionPoint[type[Any]]("settings")
#: A kind of file that ``kk import`` reads: a subclass of ``Format``.
FORMATS = ExtensionPoint[type[Any]]("formats")
#: A rule that keeps paths out of every import: a subclass of ``Exclusion``.
EXCLUSIONS = ExtensionPoint[type[Any]]("exclusions")
#: ``(ctx, perform)`` surrounds every request that uses the store, and returns its reply.
MIDDLEWARE = ExtensionPoint[Callable[[Any, Callable[[], dict[str, Any]]], dict[str, Any]]](
    "middleware"
)
#: ``(ctx, init)`` runs at every ``kk init``. It may return a note, or fields for the reply.
SETUP_STEPS = ExtensionPoint[Callable[[Any, Any], str | dict[str, Any] | None]]("setup_steps")
#: ``(project, store, record)`` carries out an erasure that another node has committed.
ERASING = ExtensionPoint[Callable[[Project, Store, ChangeSet], None]]("erasing")
#: ``(ctx, tables)`` gives Cypher the rows of code and history for the caller's checkout.
CODE_ROWS = ExtensionPoint[Callable[[Any, frozenset[str]], Extra | None]]("code_rows")
#: ``(ctx, graph)`` gives the rows of the passages that the caller's checkout does not have.
DOCUMENT_ROWS = ExtensionPoint[Callable[[Any, View], dict[Handle, Row]]]("document_rows")
#: ``(ctx)`` returns the entries of ``kk stale`` for citations whose passages have changed.
STALE_CITATIONS = ExtensionPoint[Callable[[Any], list[Any]]]("stale_citations")
#: ``(ctx, draft, id)`` anchors a citation anew, and returns its source if there is such a citation.
CONFIRM_CITATION = ExtensionPoint[Callable[[Any, Draft, str], str | None]]("confirm_citation")
#: ``(ctx, text, besides)`` returns the id and text of a memory that says nearly the same.
SIMILAR_MEMORY = ExtensionPoint[Callable[[Any, str, Any], tuple[str, str] | None]]("similar_memory")
#: ``(ctx, model)`` makes the extractor for the model that ``kk ontology extract --model`` names.
MODEL_EXTRACTORS = ExtensionPoint[Callable[[Any, str], Any]]("model_extractors")
#: ``(ctx, graph, run)`` returns further fields for ``kk run show``.
REPORT_PARTS = ExtensionPoint[Callable[[Any, View, Any], Mapping[str, Any]]]("report_parts")
#: ``(ctx, graph, run)`` returns notes, by name, for the run's context pack.
CONTEXT_PARTS = ExtensionPoint[Callable[[Any, View, Any], Mapping[str, str]]]("context_parts")
#: ``(draft, mirror, plan)`` adds what follows from rolling a plan back to the same commit.
AFTER_ROLLBACK = ExtensionPoint[Callable[[Draft, Any, Any], None]]("after_rollback")
