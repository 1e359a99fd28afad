"""A part of the graph that is kept in memory, and answers for each checkout."""

from pathlib import Path
from typing import ClassVar, Generic, Protocol, Self, TypeVar, cast

from ..operations import Context, Host, Service
from ..store.changes import ChangeSet
from ..store.followers import Follower
from ..store.journal import Commit, Position
from ..store.records import Edge, Node
from ..store.view import View
from ..store.writer import POSITION


class Contents(Protocol):
    """One thread applies commits to it while others read and copy it."""

    @classmethod
    def of(cls, graph: View) -> Self: ...
    def apply(self, changes: ChangeSet) -> None: ...
    def copy(self) -> Self: ...


C = TypeVar("C", bound=Contents)


class Index(Service, Follower, Generic[C]):
    """A subclass names the type of its contents as ``kind``, has ``made_of``, and is ``eager``."""

    kind: ClassVar[type[Contents]]
    #: The kinds of record that its contents take from a commit.
    made_of: ClassVar[tuple[type[Node | Edge], ...]]
    #: As the graph stands, which may be as another checkout has it. Readers want ``seen_by``.
    stored: C

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._seq = -1
        self._overlaid: dict[Path, tuple[ChangeSet, int, C]] = {}
        host.store.follow(self)

    def seen_by(self, ctx: Context) -> C:
        """As the caller's checkout has it. A view or a draft may be open."""
        if not ctx.host.overlays:
            return self.stored
        with ctx.read() as graph:
            overlay, seq = graph.overlay, (graph.row(POSITION) or {}).get("seq")
            known = self._overlaid.get(ctx.project.root)
            if known and known[0] is overlay and known[1] == seq:
                return known[2]
            contents = self.stored.copy() if overlay else self.stored
            if self._seq != seq:
                # A commit is on its way here, and it may have turned the graph to another branch.
                contents = type(contents).of(graph.under(None))
        if overlay:
            contents.apply(overlay)
            self._overlaid[ctx.project.root] = overlay, seq or 0, contents
        return contents

    def position(self) -> Position | None:
        return None

    def apply(self, commit: Commit) -> None:
        self._seq = -1
        self.stored.apply(commit.changes)
        self._seq = commit.position.seq

    def must_see(self, changes: ChangeSet) -> bool:
        return any(record.table in changes.tables for record in self.made_of)

    def rebuild(self, graph: View, position: Position) -> None:
        self.stored = cast(C, self.kind.of(graph))
        self._seq, self._overlaid = position.seq, {}
