"""On whose behalf something is done, and what governance does to that run."""

from dataclasses import dataclass

from ...store.draft import Draft
from ...store.records import Handle, Node
from ...store.view import View
from .limits import Capabilities
from .records import InMirror


@dataclass(frozen=True)
class Holder:
    """Grants belong to the run. A mirror without a task holds its own."""

    task_id: str | None = None
    run_id: str | None = None
    mirror_id: str | None = None

    @property
    def id(self) -> str:
        return self.run_id or self.mirror_id or "project"

    def tie(self, draft: Draft, node: Node) -> None:
        if self.mirror_id:
            draft.put(InMirror.between(node, Handle("Mirror", self.mirror_id)))


def capabilities(graph: View) -> Capabilities:
    return Capabilities()


def require_live_run(graph: View, holder: Holder) -> None: ...


def settle_run(draft: Draft, run_id: str | None) -> None: ...
