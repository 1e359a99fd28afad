"""One run of an import: it gathers files' changes into commits of a useful size."""

from pathlib import Path

from ...operations import Context
from ...protocol.errors import KernelError
from ...store.records import derive_id, now
from ..records import FOLLOWED, Memory, Source
from .candidate import Candidate
from .contents import Contents
from .syncing import BATCH_RECORDS, Step, sync_steps
from .tally import Tally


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
        if hash is None or hash != known.hash or (file.named and known.folder):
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
        steps = sync_steps(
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
