"""Commits that arrive together, and share one flush of the journal and one transaction."""

from collections.abc import Callable, Mapping
from concurrent.futures import Future
from typing import Any

from ..migrations import schema
from .changes import ChangeSet
from .engine import Database
from .graph import Graph
from .records import Handle
from .writer import BULK_ROWS, Plan


class Group:
    """Commits that are drafted, but are neither stored nor seen by any reader yet."""

    def __init__(self) -> None:
        self.commits: list[ChangeSet] = []
        self.plan = Plan()
        #: The room on the disk that they may need.
        self.bytes = 0
        #: Every writer that has drafted on the group waits for this, and fails if it fails.
        self.stored = Future[None]()

    def takes(self, changes: ChangeSet) -> bool:
        """Removals come before all puts, and small commits must not add up to a bulk load."""
        return not changes.removes and len(self.plan.changes) + len(changes) < BULK_ROWS

    def add(self, plan: Plan, size: int) -> None:
        self.commits.append(plan.changes)
        self.plan.extend(plan)
        self.bytes += size

    def raise_if_failed(self) -> None:
        if self.stored.done():
            self.stored.result()


class GroupReader:
    """Answers a draft as the graph will once it holds the group.

    The group answers a look-up by key itself. For any other query, ``store`` has it stored first.
    No connection is kept, since storing may close the graph.
    """

    def __init__(self, graph: Graph, group: Group, store: Callable[[], None]) -> None:
        self._graph, self._group, self._store = graph, group, store

    @property
    def database(self) -> Database:
        return self._graph.database

    def ask(
        self, text: str, parameters: Mapping[str, Any], node: Handle | None = None
    ) -> list[list[Any]]:
        if self._group.commits and not self._group.stored.done():
            if node is None:
                self._store()
            elif row := self._group.plan.changes.nodes.get(node):
                return [list(map(row.get, schema()[node.table].columns))]
        with self.database.connection() as connection:
            if node and not self._graph.keys.may_hold(connection, node):
                return []
            return connection.ask(text, parameters, node)
