"""Indexes that follow the journal."""

from abc import ABC, abstractmethod

from ..protocol.wire import Progress
from .changes import ChangeSet
from .journal import Commit, Position
from .view import View


class Follower(ABC):
    """State derived from the graph, kept in step with it. Attach it with ``Store.follow``.

    ``apply`` and ``rebuild`` run under the writer's lock, before the write is acknowledged, and
    at the same time as readers.
    """

    @abstractmethod
    def position(self) -> Position | None:
        """The last commit in the state that was loaded, or None to be rebuilt."""

    @abstractmethod
    def apply(self, commit: Commit) -> None:
        """Take the next commit, or the next few as one. If this raises, the follower is rebuilt."""

    @abstractmethod
    def rebuild(self, graph: View, position: Position) -> None:
        """Start again from the graph, leaving on disk no byte of what it no longer holds."""

    def must_see(self, changes: ChangeSet) -> bool:
        """Whether the next rule could decide wrongly if it asked this follower before ``apply``.

        While no follower must see them, commits that arrive together are stored as a group.
        """
        return True

    def settle(self, progress: Progress) -> None:  # noqa: B027
        """Return once work that ``apply`` put off is done."""

    def verify(self, graph: View) -> list[str]:
        """Where the state disagrees with the graph, in words."""
        return []
