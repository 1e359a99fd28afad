"""Checking that journal, graph, indexes and blobs tell one story."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from ..migrations import schema
from .applying import POSITION, position_row
from .fold import fold
from .records import Row
from .store import Store


def disagreements(store: Store) -> list[str]:
    """What disagrees with the journal, in words. Raises if the journal's own chain is broken."""
    with store.still():
        store.require_journal()
        rows = fold(store.journal.commits())
        rows.nodes[POSITION] = position_row(store.position)
        expected = defaultdict[str, dict[Any, Row]](dict)
        for key, row in [*rows.nodes.items(), *rows.edges.items()]:
            expected[key.table][key.id if key in rows.nodes else key] = row
        found: list[str] = []
        with store.read() as graph:
            for name, table in schema().items():
                held: Mapping[Any, Row] = (
                    graph.edge_rows(name) if table.ends else {r["id"]: r for r in graph.rows(name)}
                )
                wanted = expected[name]
                if wrong := [
                    k for k in wanted.keys() | held.keys() if wanted.get(k) != held.get(k)
                ]:
                    found.append(f"{len(wrong)} rows of {name} differ, such as {min(wrong)}")
                if doubles := graph.count(name) - len(held):
                    found.append(f"{doubles} rows of {name} are there twice")
            for follower in store.followers:
                found += follower.verify(graph)
        return found + [
            f"the blob {hash} does not match its hash" for hash in store.blobs.damaged()
        ]
