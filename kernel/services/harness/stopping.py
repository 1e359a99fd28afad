"""When a model ends its turn: whether it is sent back to work."""

import logging
import re
from collections.abc import Iterator

from ....operations import Context
from ....protocol.errors import KernelError
from ....protocol.injected import framed
from ....store.records import derive_id
from ...lifecycle.tasks.step_commands import Eval, VerifyContext, VerifyEffects, VerifyLifecycle
from ...model.runs import WORKING, Run
from ...model.subjects import write_rules
from .base import MAX_CHARACTERS, Hook, HookAnswer, HookSettings
from .endings import End
from .holders import tasks_in_hand
from .turns import Turns
from .writes import forbidden_because

_log = logging.getLogger(__name__)

_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
_QUESTION_MARK = re.compile(r"？|[?؟](?![\w/=.&])")
#: A question may be followed by the answers to choose from.
_CLOSING_CHARACTERS = 600
_MOST_PATHS = 10
#: They are those of a completion, and checks that pass here need not run again there.
_STEPS = (Eval, VerifyContext, VerifyLifecycle, VerifyEffects)
_GO_ON = "Carry on with the task. If you cannot, tell your user what is missing."


def asks_user(answer: str) -> bool:
    return bool(_QUESTION_MARK.search(_CODE.sub("", answer)[-_CLOSING_CHARACTERS:]))


class Answer(Hook):
    """The model's message, from a harness whose stop event will not carry it."""

    op = "hook answer"

    answer: str

    def run(self, ctx: Context) -> HookAnswer:
        with self.told(ctx) as told:
            told.asked = asks_user(self.answer)
        return HookAnswer()


class Stop(End):
    """Do as ``hook end`` does, then send the model back if its work fails the gates."""

    op = "hook stop"

    answer: str = ""
    #: False if the model has been sent back in this turn already, so that it cannot loop.
    judge: bool = True

    def run(self, ctx: Context) -> HookAnswer:
        super().run(ctx)
        with self.told(ctx) as told:
            asked, told.asked = told.asked or asks_user(self.answer), False
        wanted = self.judge and not asked and HookSettings.of(ctx.project).turn_back
        if wanted and (faults := self._faults(ctx)):
            return HookAnswer(refusal=framed(faults[:MAX_CHARACTERS]))
        return HookAnswer()

    def _faults(self, ctx: Context) -> str | None:
        with ctx.read() as graph:
            runs = [run for _, run in tasks_in_hand(ctx, graph, self.session)]
        if not runs:
            return self._forbidden_changes(ctx)
        working = (run for run in runs if run.status in WORKING)
        return next(filter(None, (self._failing_gates(ctx, run) for run in working)), None)

    def _failing_gates(self, ctx: Context, run: Run) -> str | None:
        # Each state of the files is judged once, or every later turn would be sent back too.
        key = derive_id("judged", run.id, ctx.tree.key)
        with self.told(ctx) as told:
            if key in told.keys:
                return None
            told.keys.add(key)
        # The hook takes this as the sign to wait longer.
        ctx.progress("Judging the task", 0, None)
        faults = list(_faults_of(ctx, run))
        return "\n".join([*faults, _GO_ON]) if faults else None

    def _forbidden_changes(self, ctx: Context) -> str | None:
        with ctx.read() as graph:
            rules = write_rules(ctx, graph)
        changed = ctx.service(Turns).end(ctx, self.session, rules.protected)
        verdicts = (rules.judge(path) for path in changed)
        forbidden = [verdict for verdict in verdicts if not verdict.permitted][:_MOST_PATHS]
        if not forbidden:
            return None
        lines = (f"- {verdict.path}: {forbidden_because(rules, verdict)}" for verdict in forbidden)
        remedy = (
            "Undo the changes that are yours. Leave any that somebody else made or that your user "
            "asked for, and say so."
        )
        return "\n".join(["Protected files were changed during this turn:", *lines, remedy])


def _faults_of(ctx: Context, run: Run) -> Iterator[str]:
    """What the model can mend. Only the operator can give a review, or set up a back end."""
    for step in _STEPS:
        try:
            step(id=run.id).perform(ctx)
        except KernelError as error:
            if error.code != "gate_failed":
                _log.info("The end of a turn could not judge %s: %s", run.task_id, error)
                return
            if any(gate["kind"] != "review" for gate in error.details["gates"]):
                yield f"{error.message}\n{error.hint}"
