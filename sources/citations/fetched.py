"""Keeps the copies of fetched pages in step with the graph."""

from ...ontology.records import FETCHED, Memory, Source
from ...operations import Host, Service
from ...store.changes import ChangeSet
from ...store.followers import Follower
from ...store.journal import Commit, Position
from ...store.view import View
from .pages import SavedPages

_PASSAGES = "MATCH (n:Memory {status: 'active'})-[:FROM_SOURCE]->(s:Source {kind: $kind})"


class FetchedPages(Service, Follower):
    eager = True

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._pages = SavedPages(host.project)
        self._saved: set[str] = set()
        #: It rises whenever a page gains or loses a passage.
        self.changes = 0
        host.store.follow(self)

    def position(self) -> Position | None:
        return None

    def apply(self, commit: Commit) -> None:
        for id in self._saved.intersection(commit.changes.removed(Memory)):
            self._drop(id)
        for node, row in commit.changes.nodes.items():
            if node.table == Memory.table and row.get("kind") == FETCHED:
                self._take(Memory.from_row(row))

    def must_see(self, changes: ChangeSet) -> bool:
        return any(row.get("kind") == FETCHED for row in changes.nodes.values())

    def rebuild(self, graph: View, position: Position) -> None:
        self._pages.clear()
        self._saved, self.changes = set(), self.changes + 1
        if graph.find(Source, kind=FETCHED):
            for memory in graph.select(Memory, _PASSAGES, kind=FETCHED):
                self._take(memory)

    def _take(self, memory: Memory) -> None:
        if memory.status == "active" and memory.ref:
            self._pages.put(memory.ref, memory.id, memory.line or 0, memory.text)
            self._saved.add(memory.id)
            self.changes += 1
        elif memory.id in self._saved:
            self._drop(memory.id)

    def _drop(self, id: str) -> None:
        self._pages.remove(id)
        self._saved.discard(id)
        self.changes += 1
