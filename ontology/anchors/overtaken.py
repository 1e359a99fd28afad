"""What one change of a checkout's files has made stale. It needs no store."""

from collections.abc import Collection

from ...codegraph.code import Code
from ...workspace.tree import Tree
from .judging import Anchored, Judge, Stale
from .lines import Line, stale_lines
from .removed import Removed


class Overtaken:
    """From the files ``before`` to those ``after``, which are on disk or in git.

    With a ``cause`` to name, history is not searched for the commit that broke an anchor.
    """

    def __init__(self, code: Code, before: Tree, after: Tree, cause: str | None = None) -> None:
        self._replaced = before.changes_since(after)
        # As edits, the old files are read from git, and searched for what has moved.
        undone = Tree(after.head, after.committed, {**after.edits, **self._replaced})
        self._before, self._after = Judge(code, undone), Judge(code, after, cause=cause)

    def broke(self, anchor: Anchored) -> Stale | None:
        """Why the anchor does not hold, if it did before.

        An edit that was never committed cannot be read again. The anchor may have held in it.
        """
        if not self.reached(anchor):
            return None
        was = self._before.verdict(anchor)
        old = self._before.tree.get(anchor.path)
        is_lost = old and not self._before.code.fingerprints(anchor.path, old.id)
        return self._after.stale(anchor) if was.holds or is_lost else None

    def reached(self, anchor: Anchored) -> bool:
        """Whether it changed the target, and left an anchor that does not hold."""
        if not self._replaced or self._left_alone(anchor) or self._after.verdict(anchor).holds:
            return False
        return self._before.state(anchor) != self._after.state(anchor)

    def lines(self, instructing: Collection[str] = ()) -> dict[Line, Stale]:
        """The lines of documents that name a path or a symbol which it removed."""
        removed = Removed(self._after, self._replaced, "this change")
        return stale_lines(self._after, removed, instructing) if removed.is_anything else {}

    def _left_alone(self, anchor: Anchored) -> bool:
        """Whether the target is in a file that did not change. A symbol may have left its file."""
        code, tree = self._after.code, self._after.tree
        if anchor.path in self._replaced or not tree.get(anchor.path):
            return False
        return not anchor.symbol or code.may_define(anchor.path, anchor.symbol)
