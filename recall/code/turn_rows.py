"""Cypher's edges from the record of turns to a checkout's files and commits."""

from collections.abc import Container, Iterable, Iterator

from ...ontology.turns import recent_turns
from ...operations import Context, Service
from ...store.cypher.extra_rows import Rows
from ...store.records import now
from ...store.view import View
from .authorship import authorships

_MOST_TURNS = 2000
_CHANGES = (
    "MATCH (t:Turn {status: 'active'}) WHERE t.expires_at IS NULL OR t.expires_at > $now "
    "RETURN t.id, t.changed"
)


def changed_rows(graph: View, files: Container[str] | None = None) -> Iterator[Rows]:
    """The edges to these files. A project that follows no files gets a row for each changed one."""
    pairs = [(id, path) for id, paths in graph.query(_CHANGES, now=now()) for path in paths or ()]
    if files is None:
        yield Rows("File", ({"id": path, "path": path} for path in {path for _, path in pairs}))
    ends = ({"_from": id, "_to": path} for id, path in pairs if files is None or path in files)
    yield Rows("CHANGED", ends, ("Turn", "File"))


class WrittenCommits(Service):
    """Remembers its last answer, since finding it reads the diffs of many commits."""

    _last: tuple[int, set[tuple[str, str]]] | None = None

    def of(self, ctx: Context) -> set[tuple[str, str]]:
        """The id of each recent turn with that of each commit it wrote. It opens a view."""
        with ctx.read() as graph:
            turns = [turn for turn in recent_turns(ctx, graph, _MOST_TURNS) if turn.changed]
        key, git = hash((ctx.tree.head, *((t.id, t.diff) for t in turns))), ctx.checkout.git
        if (last := self._last) is None or last[0] != key:
            paths = {path for turn in turns for path in turn.changed}
            found = authorships(git, turns, paths) if git else ()
            self._last = last = key, {(each.turn.id, each.commit) for each in found}
        return last[1]


def wrote_rows(written: Iterable[tuple[str, str]], commits: Container[str]) -> Rows:
    ends = ({"_from": turn, "_to": commit} for turn, commit in written if commit in commits)
    return Rows("WROTE", ends, ("Turn", "Commit"))
