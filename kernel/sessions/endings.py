"""The hook for the end of a turn or of a session, and for a compaction that is about to begin."""

from ...ontology.turns import Turn
from ...operations import Context, LocalPath
from ...protocol.text import clipped, one_line
from ...store.records import derive_id
from ..tasks.continuity.jobs import CheckpointHeld
from .base import Hook, HookAnswer, HookSettings
from .holders import set_ended, tasks_in_hand
from .record import commit_abandoned, latest_turn
from .transcripts.transcript import transcript_of

_SUMMARY_CHARACTERS = 600


class End(Hook):
    """Store the transcript's new turns, and checkpoint the tasks that the session holds."""

    op = "hook end"
    local_only = True

    transcript: LocalPath | None = None
    #: The session is over, so another may carry on with its tasks.
    final: bool = False

    def run(self, ctx: Context) -> HookAnswer:
        record = self.record(ctx)
        record.commit()
        commit_abandoned(ctx)
        # A session that ends before its first prompt has no transcript.
        if HookSettings.of(ctx.project).capture and self.transcript and self.transcript.is_file():
            transcript_of(self.harness).capture(ctx, self.transcript.resolve(), record.session)
        with ctx.read() as graph:
            held = sorted(task.id for task, _ in tasks_in_hand(ctx, graph, self.session))
            summary = _summary(latest_turn(graph, record.id)) if held else ""
        key = derive_id("checkpoint", summary, *held)
        with self.state(ctx) as state:
            due = held and key not in state.seen
            state.seen.add(key)
        if due:
            CheckpointHeld(summary=summary, tasks=held).perform(ctx)
        if self.final:
            set_ended(ctx, self.session, True)
        return HookAnswer()


def _summary(turn: Turn | None) -> str:
    if not (turn and turn.is_shown and turn.answer):
        return "The session stopped here."
    words = clipped(one_line(turn.answer), _SUMMARY_CHARACTERS)
    return f"The agent's last words ({turn.standing}): {words}"
