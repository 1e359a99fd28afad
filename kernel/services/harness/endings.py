"""When a turn or a session ends, or a context is about to be compacted."""

import threading

from ....ontology.importing.candidate import Candidate
from ....ontology.importing.contents import Contents
from ....ontology.importing.importer import Importer
from ....ontology.transcripts.formats import TRANSCRIPTS
from ....operations import Context, Host, LocalPath, Service
from ....store.records import derive_id
from ..continuity.jobs import CheckpointHeld
from .base import Hook, HookAnswer, HookSettings
from .holders import set_ended, tasks_in_hand

_SUMMARY_CHARACTERS = 600


class _Captures(Service):
    """A harness that does not wait can end a second turn while the first is being read."""

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self.turn = threading.Lock()


class End(Hook):
    """Store the transcript's new turns, and checkpoint the tasks that the session holds."""

    op = "hook end"
    local_only = True

    transcript: LocalPath | None = None
    #: The session is over, so another may carry on with its tasks.
    final: bool = False

    def run(self, ctx: Context) -> HookAnswer:
        with ctx.service(_Captures).turn:
            summary = _summary(self._capture(ctx))
            with ctx.read() as graph:
                held = sorted(task.id for task, _ in tasks_in_hand(ctx, graph, self.session))
            key = derive_id("checkpoint", summary, *held)
            with self.told(ctx) as told:
                due = held and key not in told.keys
                told.keys.add(key)
            if due:
                CheckpointHeld(summary=summary, tasks=held).perform(ctx)
        if self.final:
            set_ended(ctx, self.session, True)
        return HookAnswer()

    def _capture(self, ctx: Context) -> Contents:
        wanted = HookSettings.of(ctx.project).capture
        # A session that ends before its first prompt has no transcript.
        if not (wanted and self.transcript and self.transcript.is_file()):
            return Contents()
        file, importer = Candidate.at(self.transcript.resolve(), ctx.project.root), Importer(ctx)
        # Taken before the reading, so that it never vouches for lines that were added later.
        _ = file.hash
        contents = TRANSCRIPTS[self.harness]().read(file)
        if contents.memories:
            importer.sync(file, self.harness, contents, keep=True)
            importer.commit()
        return contents


def _summary(contents: Contents) -> str:
    answers = [memory for memory in contents.memories if memory.speaker == "assistant"]
    if not answers:
        return "The session stopped here."
    text = " ".join(" ".join(m.text for m in answers if m.line == answers[-1].line).split())
    cut = text if len(text) <= _SUMMARY_CHARACTERS else f"{text[:_SUMMARY_CHARACTERS]}..."
    return f"The agent's last words: {cut}"
