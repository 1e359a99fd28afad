"""The one way to change a node's state."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Generic

from ..protocol.errors import KernelError
from ..store.changes import N
from ..store.draft import Draft


@dataclass(frozen=True)
class Lifecycle(Generic[N]):
    """A table of moves on the ``status`` column: ``{"start": (("ready",), "in_progress")}``.

    A move reads the node from the draft, under the writer's lock, so of two racing callers
    exactly one wins.
    """

    kind: type[N]
    moves: Mapping[str, tuple[tuple[str, ...], str]]

    def allows(self, node: N, move: str) -> bool:
        return _status(node) in self.moves[move][0]

    def attempt(self, draft: Draft, id: str, move: str, /, **changes: Any) -> N | None:
        """The moved node, or None if it was in no state to make this move."""
        node = draft.need(self.kind, id)
        if not self.allows(node, move):
            return None
        return draft.put(node.but(status=self.moves[move][1], **changes))

    def move(self, draft: Draft, id: str, move: str, /, **changes: Any) -> N:
        """The moved node; refuses with ``invalid_state`` if it cannot make this move."""
        if (moved := self.attempt(draft, id, move, **changes)) is not None:
            return moved
        node = draft.need(self.kind, id)
        possible = [name for name in self.moves if self.allows(node, name)]
        raise KernelError(
            "invalid_state",
            f"{self.kind.table} {id} is {_status(node)}, and `{move}` needs it to be "
            f"{' or '.join(self.moves[move][0])}.",
            hint=f"What can happen to it now: {', '.join(possible) or 'nothing, it has ended'}.",
            status=_status(node),
        )


def _status(node: Any) -> str:
    return node.status
