"""When a model ends its turn: the verdict on what it changed, and whether it is sent back."""

import logging
import re
import time
from collections.abc import Iterator

from ...operations import Context
from ...protocol.errors import KernelError
from ...protocol.injected import framed
from ...store.records import derive_id
from ..model.approvals import WRITE
from ..model.runs import WORKING, Run
from ..tasks.lifecycle.step_commands import Eval, VerifyContext, VerifyEffects, VerifyLifecycle
from ..tasks.turn_reviews import withdraw_review
from ..verify.findings import Finding
from .base import MAX_CHARACTERS, Hook, HookAnswer, HookSettings
from .endings import End
from .holders import tasks_in_hand
from .judging import Judgement, Judgements, may_run
from .news import resume_judging, take_news
from .send_back import ABOUT_PATHS, ABOUT_RUNS, MOST_SEND_BACKS, for_model
from .turns import Turns, TurnState, Unjudged, context_of
from .writes import allow_undoing

_log = logging.getLogger(__name__)

_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
_QUESTION_MARK = re.compile(r"？|[?؟](?![\w/=.&])")
#: A question may be followed by the answers to choose from.
_CLOSING_CHARACTERS = 600
#: They are those of a completion, and checks that pass here need not run again there.
_STEPS = (Eval, VerifyContext, VerifyLifecycle, VerifyEffects)
_PATHS_SECONDS, _POLL_SECONDS = 5, 0.2
_GO_ON = "Carry on with the task. If you cannot, tell your user what is missing."


def asks_user(answer: str) -> bool:
    return bool(_QUESTION_MARK.search(_CODE.sub("", answer)[-_CLOSING_CHARACTERS:]))


class Answer(Hook):
    """The model's message, from a harness whose stop event will not carry it."""

    op = "hook answer"

    answer: str

    def run(self, ctx: Context) -> HookAnswer:
        with self.state(ctx) as state:
            state.answer = ctx.secrets.redact(self.answer)[0]
        return HookAnswer()


class NoteSubagent(Hook):
    """Note that a subagent begins or ends, for a harness whose stop event will not say so."""

    op = "hook subagent"
    local_only = True

    has_ended: bool = False

    def run(self, ctx: Context) -> HookAnswer:
        turns = ctx.service(Turns)
        with turns.editing(turn := turns.of(ctx, self.session)):
            others = turn.subagents - {self.subagent}
            turn.subagents = others if self.has_ended else {*others, self.subagent}
        if turn.waits_for_subagents and turn.is_active and not turn.subagents:
            # Such a harness does not wake the parent, so its turn ends here.
            turns.end(ctx, self, turn, "")
            resume_judging(ctx)
        return HookAnswer()


class Stop(End):
    """Record and judge the turn, do as ``hook end`` does, and send the model back if it must."""

    op = "hook stop"

    answer: str = ""
    #: The user or an error broke the turn off, or the session has ended. Nothing waits for tests.
    interrupted: bool = False
    #: A subagent still works, and the harness will wake the model when it is done.
    helpers_at_work: bool = False

    def run(self, ctx: Context) -> HookAnswer:
        turns = ctx.service(Turns)
        deadline = time.monotonic() + HookSettings.of(ctx.project).judge_seconds
        with self.state(ctx) as state:
            answer, state.answer = self.answer or state.answer, ""
        notices: list[str] = []
        # A turn may have written in several worktrees. After a refusal it stops again later.
        for turn in turns.active(ctx, self.session) or [turns.of(ctx, self.session)]:
            given = self._stop_in_checkout(ctx, turn, answer, deadline)
            notices += filter(None, [given.notice])
            if given.refusal:
                return HookAnswer(refusal=given.refusal, notice=" ".join(notices) or None)
        return HookAnswer(notice=" ".join(notices) or None)

    def _stop_in_checkout(
        self, ctx: Context, turn: TurnState, answer: str, deadline: float
    ) -> HookAnswer:
        if (turn.is_active or turn.unjudged or turn.has_background) and not self.interrupted:
            # The hook takes this as the sign to wait longer.
            ctx.progress("Judging the turn", 0, None)
        turn.stopping += 1
        try:
            there = ctx if turn.root == ctx.project.root else context_of(ctx, turn)
            return self._stop(there, turn, answer, deadline)
        finally:
            turn.stopping -= 1
            resume_judging(ctx)

    def _stop(self, ctx: Context, turn: TurnState, answer: str, deadline: float) -> HookAnswer:
        turns, settings = ctx.service(Turns), HookSettings.of(ctx.project)
        with turns.editing(turn):
            turn.subagents = set() if self.interrupted else turn.subagents
            turn.waits_for_subagents = self.helpers_at_work or bool(turn.subagents)
            turn.waits_for_user = self.interrupted or asks_user(answer)
        if self.interrupted:
            turns.disown_refused(ctx, turn)
        unjudged = self._record(ctx, turn, answer)
        super().run(ctx)
        if self.interrupted or turn.waits_for_subagents:
            return HookAnswer()
        may_send_back = settings.turn_back and not turn.waits_for_user
        sent_back = sum(each.times_sent_back for each in turns.of_session(ctx, self.session))
        may_send_back &= sent_back < MOST_SEND_BACKS
        gates = self._failing_gates(ctx) if may_send_back and settings.judge else None
        refusal, notice = gates and framed(gates[:MAX_CHARACTERS]), None
        if unjudged:
            judged = self._judged(ctx, turn, unjudged, deadline, may_send_back, refusal)
            if judged is None:
                return HookAnswer()
            refusal, notice = judged
        late, late_notice = take_news(ctx, self, for_user_alone=bool(refusal) or not may_send_back)
        refusal = refusal or late
        with turns.editing(turn):
            turn.times_sent_back += bool(refusal)
            turn.is_active |= bool(refusal)
            notice, turn.last_notice = notice if notice != turn.last_notice else None, notice or ""
        return HookAnswer(refusal=refusal or None, notice=notice or late_notice or None)

    def _record(self, ctx: Context, turn: TurnState, answer: str) -> Unjudged | None:
        """Returns what the turn has changed, if that is to be judged now."""
        may_have_written = turn.is_active or (turn.has_background and not self.interrupted)
        # The request is repeated if the daemon stopped while it waited for the tests.
        may_have_written |= ctx.caller.retry and turn.unjudged is not None
        if may_have_written and not turn.waits_for_subagents:
            recorded, change = ctx.service(Turns).end(ctx, self, turn, answer)
            if change.paths:
                return turn.unjudged
            if not recorded.changed:
                withdraw_review(ctx, recorded.id)
        elif not self.final:
            self.record(ctx).end_turn(answer)
            turn.ended_at = time.time()
        return None

    def _judged(
        self,
        ctx: Context,
        turn: TurnState,
        unjudged: Unjudged,
        deadline: float,
        may_send_back: bool,
        refusal: str | None,
    ) -> tuple[str | None, str] | None:
        """The refusal, which may be that of a task's gates already, and the line for the user."""
        judgements = ctx.service(Judgements)
        judgement = judgements.start(turn, unjudged)
        # This verdict replaces whatever was found of the turn before.
        turn.news = [news for news in turn.news if news.turn_id != unjudged.turn_id]
        with judgement.progress:
            try:
                if not _wait_for(judgement, deadline, may_send_back):
                    return None
                faults = list(judgement.faults) if may_send_back and judgement.untold else []
                if refusal and not faults:
                    faults = [Finding("check", "", None, refusal.split("\n")[1])]
                verdict, line = judgement.verdict, judgement.record(ctx, sent_back_for=faults)
            finally:
                judgements.leave_behind(judgement)
        allow_undoing(ctx, self, [fault.path for fault in faults if fault.kind in ABOUT_PATHS])
        if judgement.is_over and not (verdict.checks or verdict.findings or verdict.citations):
            # That a project has no tests, or cannot run them, is said once in a session.
            with self.state(ctx) as state:
                key = derive_id("notice", line)
                line, state.seen = "" if key in state.seen else line, state.seen | {key}
        return refusal or (for_model(faults) if faults else None), line

    def _failing_gates(self, ctx: Context) -> str | None:
        with ctx.read() as graph:
            runs = [run for _, run in tasks_in_hand(ctx, graph, self.session)]
        for run in (run for run in runs if run.status in WORKING):
            # Each state of the files is judged once, or every later turn would be sent back too.
            key = derive_id("judged", run.id, ctx.tree.key)
            with self.state(ctx) as state:
                is_new, state.seen = key not in state.seen, state.seen | {key}
            if is_new:
                ctx.progress("Judging the task", 0, None)
                if faults := list(_faults_of(ctx, self, run)):
                    return "\n".join([*faults, _GO_ON])
        return None


def _wait_for(judgement: Judgement, deadline: float, may_send_back: bool) -> bool:
    """Until it is over, or a run has shown enough to send the model back or to fail the turn.

    False if the user has broken off the waiting and begun another turn.
    """
    began_at = judgement.turn.began_at

    def is_enough() -> bool:
        if may_send_back and any(fault.kind in ABOUT_RUNS for fault in judgement.untold):
            return True
        return judgement.is_over or any(fault.kind == "broken" for fault in judgement.faults)

    # What needs no run, such as a protected path, is waited for even if there is no time.
    judgement.progress.wait_for(
        lambda: judgement.is_over or (judgement.subject and judgement.verdict.partial),
        _PATHS_SECONDS,
    )
    while not is_enough() and (left := deadline - time.monotonic()) > 0:
        if judgement.turn.began_at != began_at:
            return False
        judgement.progress.wait(min(left, _POLL_SECONDS))
    return True


def _faults_of(ctx: Context, hook: Hook, run: Run) -> Iterator[str]:
    """What the model can mend. Only the operator can give a review, or set up a back end."""
    for step in _STEPS if may_run(ctx) else (VerifyContext, VerifyEffects):
        try:
            step(id=run.id).perform(ctx)
        except KernelError as error:
            if error.code != "gate_failed":
                _log.info("The end of a turn could not judge %s: %s", run.task_id, error)
                return
            names = [gate["name"] for gate in error.details["gates"] if gate["kind"] == "write"]
            allow_undoing(ctx, hook, [name.removeprefix(WRITE) for name in names])
            if any(gate["kind"] != "review" for gate in error.details["gates"]):
                yield f"{error.message}\n{error.hint}"
