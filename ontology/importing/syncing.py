"""Bringing the graph in step with one file, in steps that can span commits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from ...operations import Context
from ...operations.secrets import screened
from ...store.draft import Draft
from ..records import Source
from .contents import Contents
from .evidence import Evidence
from .tally import Tally
from .truth import Truth
from .visit import Visit

T = TypeVar("T")

BATCH_RECORDS = 2000


@dataclass(frozen=True)
class Step:
    run: Callable[[Draft], None]
    size: int = 1
    memory_ids: Sequence[str] = ()
    #: It says which entities there are, which is best known before any file links to them.
    early: bool = False


def sync_steps(
    ctx: Context,
    tally: Tally,
    source: Source,
    contents: Contents,
    *,
    keep: bool,
    keep_secrets: bool,
) -> list[Step]:
    """The steps, in order.

    The file's hash is stored by the last, and only if all of the file went in. So an import that
    was cut short, or that had problems, reads the file again the next time.
    """
    file = Visit(ctx, tally, source, keep_secrets, clean=not contents.problems)
    evidence, truth = Evidence(file, contents), Truth(file, contents)

    def begin(draft: Draft) -> None:
        title = source.title and screened(draft, source.title, keep_secrets)
        file.before = draft.get(Source, source.id)
        draft.put((file.before or source).but(hash=None, title=title))
        if file.before:
            evidence.look_back(draft)
            truth.look_back(draft)

    def finish(draft: Draft) -> None:
        evidence.finish(draft, keep)
        truth.finish(draft, keep)
        title = draft.need(Source, source.id).title
        done = source.but(title=title, hash=source.hash if file.clean else None)
        done = done.but(records=file.records)
        # A second import that finds nothing new leaves no commit behind.
        same = file.before and done.but(at=file.before.at) == file.before
        draft.put(file.before if file.before and same else done)

    steps = [Step(begin, early=True)]
    for entities in _parts(contents.entities):
        steps.append(Step(partial(truth.add_entities, entities), len(entities), early=True))
    for memories in _parts(evidence.memories):
        ids = [id for id, _ in memories]
        steps.append(Step(partial(evidence.add, memories), len(memories), ids))
    for claims in _parts(contents.claims):
        steps.append(Step(partial(truth.add_claims, claims, evidence.id_of), len(claims)))
    for links in _parts(contents.links):
        steps.append(Step(partial(truth.add_links, links), len(links)))
    return [*steps, Step(finish)]


def _parts(items: list[T]) -> list[list[T]]:
    return [items[start : start + BATCH_RECORDS] for start in range(0, len(items), BATCH_RECORDS)]
