"""What is known of a file: the memories and facts anchored to it, and what failed on it."""

from collections.abc import Iterator, Sequence

from ....ontology.anchors.commands import recalled_holder
from ....ontology.anchors.staleness import Anchors, mark, staleness
from ....ontology.following import follows
from ....ontology.records import Claim
from ....operations import Context
from ....recall.code.answers import FileHit, quoted
from ....recall.code.index import CodeIndex
from ....recall.code.lessons import with_lessons
from ...model.gates import Lesson
from .telling import wording_key

_MOST_ANCHORED = 5
_PATIENCE_SECONDS = 1.0


def known_of(ctx: Context, paths: Sequence[str]) -> list[tuple[str, str]]:
    """A line for a model on each thing, after the key under which it counts as told."""
    return [*_anchored(ctx, paths), *_lessons(ctx, paths)]


def _anchored(ctx: Context, paths: Sequence[str]) -> Iterator[tuple[str, str]]:
    every = (anchor for held in list(ctx.service(Anchors).of.values()) for anchor in held)
    # What its author tied to the file comes before what only names it, and then the newest.
    anchors = sorted((a for a in every if a.path in paths), key=lambda a: (a.cited, a.at))
    if not (ids := dict.fromkeys(anchor.holder_id for anchor in reversed(anchors))):
        return
    with ctx.read() as graph:
        holders = [*filter(None, (recalled_holder(ctx, graph, id) for id in ids))][:_MOST_ANCHORED]
    stale = staleness(ctx, (holder.id for holder in holders))
    for holder in holders:
        key = wording_key(holder.text) if isinstance(holder, Claim) else holder.id
        yield key, f"- {quoted(holder.text)} [{holder.id}]{mark(stale.get(holder.id))}"


def _lessons(ctx: Context, paths: Sequence[str]) -> Iterator[tuple[str, str]]:
    with ctx.read() as graph:
        any_lessons = follows(ctx) and graph.count(Lesson.table)
    if not (any_lessons and ctx.service(CodeIndex).is_current_within(ctx, _PATIENCE_SECONDS)):
        return
    files = [FileHit(path=path, score=1, symbols=[], why=[], commit=None) for path in paths]
    # A failure that nobody has mended is most often the model's own, of a moment ago.
    for lesson in (lesson for file in with_lessons(ctx, files) for lesson in file.lessons):
        if lesson.resolution:
            fix = quoted(lesson.resolution)
            yield lesson.id, f"- A task failed with {quoted(lesson.text)}, and passed after {fix}"
