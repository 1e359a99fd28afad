"""Folding the journal into the rows that it leaves, without running any rule."""

from collections.abc import Iterable

from .changes import ChangeSet
from .journal import Commit
from .records import EdgeKey, Handle


def fold(commits: Iterable[Commit]) -> ChangeSet:
    """One change set, of puts alone, with the effect of all the commits."""
    rows = ChangeSet()
    put_at: dict[EdgeKey, int] = {}
    removed_at: dict[Handle, int] = {}
    for commit in commits:
        changes, seq = commit.changes, commit.position.seq
        for key in changes.removed_edges:
            rows.edges.pop(key, None)
        for node in changes.removed_nodes:
            rows.nodes.pop(node, None)
            removed_at[node] = seq
        rows.nodes.update(changes.nodes)
        rows.edges.update(changes.edges)
        put_at.update(dict.fromkeys(changes.edges, seq))

    def stands(key: EdgeKey) -> bool:
        ends = (key.source, key.target)
        return all(end in rows.nodes and removed_at.get(end, 0) <= put_at[key] for end in ends)

    rows.edges = {key: row for key, row in rows.edges.items() if stands(key)}
    return rows
