"""The hook for the end of a turn or of a session, and for a compaction that is about to begin."""

import threading

from ...operations import Context, Host, LocalPath, Service
from ...sources.importing.candidate import Candidate
from ...sources.importing.importer import Importer
from ...store.records import derive_id
from ..tasks.continuity.jobs import CheckpointHeld
from .base import Hook, HookAnswer, HookSettings
from .holders import set_ended, tasks_in_hand
from .transcripts.transcript import Message, transcript_of

_SUMMARY_CHARACTERS = 600


class _CaptureLock(Service):
    """A harness that does not wait can end a second turn while the first is being read."""

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self.lock = threading.Lock()


class End(Hook):
    """Store the transcript's new turns, and checkpoint the tasks that the session holds."""

    op = "hook end"
    local_only = True

    transcript: LocalPath | None = None
    #: The session is over, so another may carry on with its tasks.
    final: bool = False

    def run(self, ctx: Context) -> HookAnswer:
        with ctx.service(_CaptureLock).lock:
            summary = _summary(ctx, self._capture(ctx))
            with ctx.read() as graph:
                held = sorted(task.id for task, _ in tasks_in_hand(ctx, graph, self.session))
            key = derive_id("checkpoint", summary, *held)
            with self.state(ctx) as state:
                due = held and key not in state.seen
                state.seen.add(key)
            if due:
                CheckpointHeld(summary=summary, tasks=held).perform(ctx)
        if self.final:
            set_ended(ctx, self.session, True)
        return HookAnswer()

    def _capture(self, ctx: Context) -> list[Message]:
        wanted = HookSettings.of(ctx.project).capture
        # A session that ends before its first prompt has no transcript.
        if not (wanted and self.transcript and self.transcript.is_file()):
            return []
        file, importer = Candidate.at(self.transcript.resolve(), ctx.project.root), Importer(ctx)
        # The file is hashed before it is read, so that lines added in between count as a change.
        _ = file.hash
        said = transcript_of(self.harness).store(file, importer)
        importer.commit()
        return said


def _summary(ctx: Context, said: list[Message]) -> str:
    answers = [text for event, text in said if event.kind == "assistant"]
    if not answers:
        return "The session stopped here."
    text = " ".join(ctx.secrets.redact(answers[-1])[0].split())
    cut = text if len(text) <= _SUMMARY_CHARACTERS else f"{text[:_SUMMARY_CHARACTERS]}..."
    return f"The agent's last words: {cut}"
