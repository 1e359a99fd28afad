"""One run of an import: it divides each file into steps, and gathers those into commits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

from ...ontology.records import FOLLOWED, Memory, Source
from ...operations import Context
from ...operations.secrets import screened
from ...protocol.errors import KernelError
from ...store.draft import Draft
from ...store.records import derive_id, now
from .candidate import Candidate
from .contents import Contents
from .evidence import Evidence
from .state import FileImport, Tally
from .truth import Truth

T = TypeVar("T")

BATCH_RECORDS = 2000


@dataclass(frozen=True)
class Step:
    run: Callable[[Draft], None]
    size: int = 1
    memory_ids: Sequence[str] = ()
    #: It says which entities there are, which is best known before any file links to them.
    early: bool = False


def _steps(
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
    file = FileImport(ctx, tally, source, keep_secrets, clean=not contents.problems)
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


class Importer:
    """What a format works with. ``sync`` only queues; the rows are there after ``commit``."""

    def __init__(
        self,
        ctx: Context,
        *,
        keep_secrets: bool = False,
        keep_missing: bool = False,
        everything: bool = False,
    ) -> None:
        self.ctx = ctx
        self.tally = Tally()
        self.keep_secrets, self.keep_missing = keep_secrets, keep_missing
        self.everything = everything
        self.taken: set[Path] = set()
        with ctx.read() as graph:
            #: The scope's sources as they were when the import began, by their ``uri``.
            self.sources = {
                source.uri: source
                for source in graph.find(Source, scope=ctx.scope)
                if source.kind != FOLLOWED
            }
        self._queue: list[Step] = []
        self._queued = self._written = 0

    def take(self, *paths: Path) -> None:
        """Keep files or folders that a folder's format has dealt with from being read again."""
        self.taken.update(paths)

    def is_unchanged(self, file: Candidate, kind: str) -> bool:
        """Whether the graph is in step with the file. If so, its records count as skipped."""
        # Hashed before it is read, so that an edit in between shows at the next import.
        hash, known = file.hash, self.sources.get(file.uri)
        if not known or self.keep_secrets or (known.status, known.kind) != ("active", kind):
            return False
        # A file that gave nothing is read again, so that each import says why.
        if not (hash and known.records) or hash != known.hash or (file.named and known.folder):
            return False
        self.tally.skipped += known.records
        return True

    def sync(self, file: Candidate, kind: str, contents: Contents, *, keep: bool = False) -> None:
        """Make the graph say what the file says. With ``keep``, nothing is retired."""
        self.tally.problems += contents.problems
        source = Source(
            id=derive_id("src", self.ctx.scope, file.uri),
            scope=self.ctx.scope,
            kind=kind,
            uri=file.uri,
            title=contents.title,
            hash=None if self.keep_missing else file.hash,
            folder=file.folder,
            at=now(),
        )
        self._enqueue(source, contents, keep or self.keep_missing)

    def add_step(self, run: Callable[[Draft], None], size: int) -> None:
        """Queue a further write of about ``size`` records, after what is queued already."""
        self._queue.append(Step(run, size))
        self._queued += size

    def retire(self, source: Source) -> None:
        """Take what a file said out of recall, because the file is gone."""
        self._enqueue(source.but(status="retired", hash=None), Contents(), keep=False)

    def commit(self, *, leave_remainder: bool = False) -> None:
        """Write what is queued. With ``leave_remainder``, only as much as fills whole batches."""
        while self._queue and (self._queued >= BATCH_RECORDS or not leave_remainder):
            self._queue.sort(key=lambda step: not step.early)
            size = count = 0
            while count < len(self._queue) and size < BATCH_RECORDS:
                size, count = size + self._queue[count].size, count + 1
            batch, self._queue = self._queue[:count], self._queue[count:]
            with self.ctx.write() as draft:
                draft.preload(Memory.table, [id for step in batch for id in step.memory_ids])
                for step in batch:
                    step.run(draft)
                draft.reason = None
            self.tally.notices += draft.notices
            self._queued, self._written = self._queued - size, self._written + size
            if self._queued >= BATCH_RECORDS:
                self.ctx.progress("Writing", self._written, self._written + self._queued)

    def _enqueue(self, source: Source, contents: Contents, keep: bool) -> None:
        steps = _steps(
            self.ctx, self.tally, source, contents, keep=keep, keep_secrets=self.keep_secrets
        )
        self._queue += steps
        self._queued += sum(step.size for step in steps)


def other_scope(scope: str) -> KernelError:
    return KernelError(
        "wrong_scope",
        f"The records of the agent {scope!r} were left out.",
        hint=f"Import the same file again with --agent {scope}.",
    )
