"""Telling that a node is new without asking the engine, as most that a draft looks up are."""

from collections.abc import Iterable

from .engine import Connection
from .records import Handle

_BITS = 1 << 24
# One look-up takes the engine about as long as reading this many keys of a table.
_KEYS_FOR_A_LOOK_UP = 200


class KeyFilter:
    """A Bloom filter of the graph's keys. Call it under the writer's lock.

    A table's keys are read once its look-ups have cost as much as reading them will.
    """

    def __init__(self) -> None:
        self._bits = bytearray(_BITS // 8)
        #: For each table, how many more look-ups go to the engine. At 0 its keys are in the filter.
        self._look_ups_left: dict[str, int] = {}

    def add(self, nodes: Iterable[Handle]) -> None:
        for node in nodes:
            byte, bit = divmod(hash(node) % _BITS, 8)
            self._bits[byte] |= 1 << bit

    def may_hold(self, connection: Connection, node: Handle) -> bool:
        """False only if the graph lacks the node."""
        table, match = node.table, f"MATCH (n:{node.table})"
        if table not in self._look_ups_left:
            [[count]] = connection.run(f"{match} RETURN count(*)")
            self._look_ups_left[table] = 1 + count // _KEYS_FOR_A_LOOK_UP
        if self._look_ups_left[table] == 1:
            self.add(Handle(table, id) for (id,) in connection.run(f"{match} RETURN n.id"))
        self._look_ups_left[table] = max(self._look_ups_left[table] - 1, 0)
        byte, bit = divmod(hash(node) % _BITS, 8)
        return bool(self._look_ups_left[table] or self._bits[byte] >> bit & 1)
