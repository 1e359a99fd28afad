"""Which passages the graph holds, so that following asks it nothing while nothing changes."""

from ...operations import SHARED
from ...store.followers import Follower
from ...store.journal import Commit, Position
from ...store.view import View
from ..records import Memory
from .passages import Version, words_id

_PASSAGES = (
    "MATCH (m:Memory) WHERE m.status IN ['forgotten', 'erased'] "
    "OR (m.status = 'active' AND m.kind = 'passage' AND m.scope = $scope) RETURN m.id, m.status"
)


class StoredPassages(Follower):
    def __init__(self) -> None:
        self.active: set[str] = set()
        self._withheld: set[str] = set()
        #: It rises whenever a passage goes, as one does when another machine retires it.
        self.losses = 0

    def missing(self, version: Version) -> list[str]:
        """What was forgotten or erased is never missing."""
        absent = (id for id in version.ids if id not in self.active)
        return [id for id in absent if words_id(id) not in self._withheld]

    def position(self) -> Position | None:
        return None

    def apply(self, commit: Commit) -> None:
        for id in commit.changes.removed(Memory):
            self._note(id, "removed")
        for memory in commit.changes.put(Memory):
            if memory.status != "active" or (memory.kind, memory.scope) == ("passage", SHARED):
                self._note(memory.id, memory.status)

    def rebuild(self, graph: View, position: Position) -> None:
        self.active, self._withheld = set(), set()
        self.losses += 1
        for id, status in graph.query(_PASSAGES, scope=SHARED):
            self._note(id, status)

    def _note(self, id: str, status: str) -> None:
        if status in ("forgotten", "erased"):
            self._withheld.add(words_id(id))
        if status == "active":
            self.active.add(id)
        elif id in self.active:
            self.active.remove(id)
            self.losses += 1
