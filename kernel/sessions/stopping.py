"""When a model ends its turn: whether it is sent back to work."""

import logging
import re
import time
from collections.abc import Iterator
from dataclasses import replace

from ...operations import Context
from ...operations.settings import ProjectSettings
from ...protocol.errors import KernelError
from ...protocol.injected import framed
from ...store.records import derive_id
from ..execution.backend_choice import SandboxSettings
from ..execution.backend_factory import is_users_choice
from ..execution.governance.holders import Holder
from ..model.approvals import WRITE
from ..model.runs import WORKING, Run
from ..model.subjects import write_rules
from ..tasks.gates.checks import checkout_runner
from ..tasks.lifecycle.step_commands import Eval, VerifyContext, VerifyEffects, VerifyLifecycle
from ..verify.findings import Finding
from ..verify.verifier import Terms, path_findings, suite_of, verify
from .base import MAX_CHARACTERS, Hook, HookAnswer, HookSettings
from .endings import End
from .holders import tasks_in_hand
from .turns import Turns
from .writes import allow_undoing

_log = logging.getLogger(__name__)

_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
_QUESTION_MARK = re.compile(r"？|[?؟](?![\w/=.&])")
#: A question may be followed by the answers to choose from.
_CLOSING_CHARACTERS = 600
_MOST_FINDINGS, _GIST_LINES = 10, 3
#: How long the end of a turn waits for the tests.
_SECONDS = 60
_SENT_BACK = ("broken", "silenced", "check", "protected", "human-gate")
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
        with self.state(ctx) as state:
            state.asked_user = asks_user(self.answer)
        return HookAnswer()


class Stop(End):
    """Do as ``hook end`` does, then send the model back if its work fails the gates."""

    op = "hook stop"

    answer: str = ""
    #: The user or an error broke the turn off.
    interrupted: bool = False
    #: A subagent still works, and the harness will wake the model when it is done.
    helpers_at_work: bool = False

    def run(self, ctx: Context) -> HookAnswer:
        super().run(ctx)
        with self.state(ctx) as state:
            asked, state.asked_user = state.asked_user or asks_user(self.answer), False
        wanted = not (self.interrupted or self.helpers_at_work or asked)
        wanted = wanted and HookSettings.of(ctx.project).turn_back
        if wanted and (faults := self._faults(ctx)):
            return HookAnswer(refusal=framed(faults[:MAX_CHARACTERS]))
        return HookAnswer()

    def _faults(self, ctx: Context) -> str | None:
        with ctx.read() as graph:
            runs = [run for _, run in tasks_in_hand(ctx, graph, self.session)]
        if not runs:
            return self._judge_turn(ctx)
        working = (run for run in runs if run.status in WORKING)
        return next(filter(None, (self._failing_gates(ctx, run) for run in working)), None)

    def _failing_gates(self, ctx: Context, run: Run) -> str | None:
        # Each state of the files is judged once, or every later turn would be sent back too.
        key = derive_id("judged", run.id, ctx.tree.key)
        with self.state(ctx) as state:
            if key in state.seen:
                return None
            state.seen.add(key)
        # The hook takes this as the sign to wait longer.
        ctx.progress("Judging the task", 0, None)
        faults = list(_faults_of(ctx, self, run))
        return "\n".join([*faults, _GO_ON]) if faults else None

    def _judge_turn(self, ctx: Context) -> str | None:
        """The verdict on a turn that belongs to no task, if the model must hear it."""
        with ctx.read() as graph:
            watched = write_rules(ctx, graph).protected
        if not (change := ctx.service(Turns).end(ctx, self.session, watched)) or not change.paths:
            return None
        with ctx.read() as graph:
            rules = write_rules(ctx, graph, changed=change.paths)
        # A check that failed before the turn began is not the turn's fault.
        terms = Terms(rules, tests=[*rules.checks, *rules.policy.tests] if _may_run(ctx) else ())
        runner = checkout_runner(ctx, Holder(), _SECONDS, was_asked_for=False)
        runner = replace(runner, deadline=time.monotonic() + _SECONDS)
        try:
            found = verify(change, terms, runner).findings
        except KernelError as error:
            _log.info("The end of a turn could not run the tests: %s", error)
            found = list(path_findings(change, rules))
        allow_undoing(ctx, self, [f.path for f in found if f.kind in ("protected", "human-gate")])
        suite = suite_of(change, terms)
        # A turn that only wrote tests may have meant them to fail.
        excused = ("broken", "check") if all(map(suite.holds_tests, change.paths)) else ()
        return _sent_back([f for f in found if f.kind in _SENT_BACK and f.kind not in excused])


def _may_run(ctx: Context) -> bool:
    """A hook runs outside the harness's sandbox, so a clone's own settings do not count."""
    backend = ProjectSettings.of(ctx.project).checks_backend
    return is_users_choice(ctx.project, backend, SandboxSettings.of(ctx.project).expose)


def _sent_back(findings: list[Finding]) -> str | None:
    lines = ["The kernel judged the changes of this turn:"]
    for finding in findings[:_MOST_FINDINGS]:
        gist = (finding.output or "").strip().splitlines()[-_GIST_LINES:]
        lines += [f"- {finding.message}", *(f"    {line[:200]}" for line in gist)]
    if again := next((finding.command for finding in findings if finding.test), None):
        lines.append(f"To see the first of those tests again, run: {again}")
    remedy = (
        "Mend or undo the changes that are yours. Leave any that somebody else made or that your "
        "user asked for, and say so."
    )
    return "\n".join([*lines, remedy]) if findings else None


def _faults_of(ctx: Context, hook: Hook, run: Run) -> Iterator[str]:
    """What the model can mend. Only the operator can give a review, or set up a back end."""
    for step in _STEPS if _may_run(ctx) else (VerifyContext, VerifyEffects):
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
