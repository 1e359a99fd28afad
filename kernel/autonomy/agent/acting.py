"""Carrying out one decided action. Doing so again after a kill changes nothing twice."""

import errno
import json
import sys
from collections.abc import Generator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from ....operations import Context
from ....protocol.errors import KernelError
from ....workspace.patterns import as_patterns, matches
from ...execution.backends.interface import Limits
from ...execution.governance.rulings import Request, authorize
from ...mirror import trees
from ...mirror.checking import Judged, change_of, judge_mirror, terms_of
from ...mirror.copies import WorkingCopy
from ...model.agent_runs import AgentRun, Tick
from ...model.capabilities import Layer
from ...model.policy.in_force import policy_in_force
from ...model.policy.verdicts import WriteRules
from ...model.tasks import Task
from ...verify.suite import SuiteFiles
from ...verify.verifier import suite_of
from ..models.calls import safe
from . import actions
from .editing import edited, guard_tests, require_movable
from .looking import Window

#: The code of a test whose checks failed, and of a finish that was refused for that.
CHECKS_FAILED = "checks_failed"

_BAD_NAMES = (errno.ENAMETOOLONG, errno.ENOTDIR, errno.EISDIR, errno.EEXIST, errno.ELOOP)


class Refused(Exception):
    """A rule refused the action. The model is told, and the run goes on."""

    def __init__(self, code: str, words: str) -> None:
        super().__init__(words)
        self.code = code


@dataclass(frozen=True)
class ActionRunner:
    ctx: Context
    agent: AgentRun
    copy: WorkingCopy
    earlier: Sequence[Tick]
    #: The most of a file or a listing that is shown at once.
    characters: int

    def perform(self, tick: Tick) -> Tick:
        """The tick with its result. A wait for approval, or a fault of the machine, is raised."""
        try:
            observation, code = self._do(tick, actions.action_of(tick))
        except Refused as refusal:
            return tick.but(status="refused", code=refusal.code, observation=safe(str(refusal)))
        except KernelError as error:
            if error.code != "permission_denied":
                raise
            return tick.but(status="refused", code=error.code, observation=safe(error.message))
        return tick.but(status="ok", code=code, observation=safe(observation))

    def _do(self, tick: Tick, action: actions.Action) -> tuple[str, str | None]:
        match action:
            case actions.Test():
                failure = self._failure(judged := self._judge())
                return (failure, CHECKS_FAILED) if failure else (_passed(judged), None)
            case actions.Edit():
                return self._edit(tick, action), None
            case actions.Delete():
                return self._move(tick, action.path, None), None
            case actions.Rename():
                return self._move(tick, action.path, action.to), None
            case actions.Finish():
                return self._finish(action), None
            case _:
                return self._look(tick, action), None

    def _look(self, tick: Tick, action: actions.Action) -> str:
        what, window = f"{tick.action} {actions.subject_of(tick)[:200]}", self._window()
        with self._guarded("read", what):
            reads = isinstance(action, actions.List | actions.Read)
            path = window.path(action.path) if reads else "."
        self._authorize(Request("read", what))
        with self._guarded("read", what):
            match action:
                case actions.List():
                    return window.listing(path)
                case actions.Search():
                    return window.search(action.text)
                case actions.Read():
                    return window.read(path, action.line)
                case _:
                    return "Noted."

    def _edit(self, tick: Tick, edit: actions.Edit) -> str:
        what = f"edit {actions.subject_of(tick)[:200]}"
        with self._guarded("propose_patch", what):
            path = self._window().path(edit.path)
            self._require_read(path)
            self._require_changeable(path)
        self._authorize(Request("propose_patch", what))
        with self._guarded("propose_patch", what):
            content = self.ctx.store.blobs.get(tick.content or self._prepare(tick, path, edit))
            base = self.copy.base.get(path)
            self.copy.write(path, content, base.mode if base else 0o644)
        sys.audit("kk.fault", "agent.edited")
        return f"Edited {path}."

    def _prepare(self, tick: Tick, path: str, edit: actions.Edit) -> str:
        text = edited(self._window().text(path), edit)
        return self._keep(tick, text.encode(errors="surrogateescape"))

    def _keep(self, tick: Tick, content: bytes) -> str:
        blob = self.ctx.store.blobs.put(content)
        with self.ctx.write() as draft:
            draft.put(tick.but(content=blob))
        return blob

    def _move(self, tick: Tick, path: str, to: str | None) -> str:
        """Rename a file, or with no new name delete it."""
        what, work = f"{tick.action} {path[:200]}", self.copy.work
        with self._guarded("propose_patch", what):
            for name in filter(None, (path, to)):
                self._require_changeable(self._window().path(name))
        self._authorize(Request("propose_patch", what))
        with self._guarded("propose_patch", what):
            # Once the content is kept, a missing file means that this tick has moved it already.
            if tick.content is None:
                require_movable(self.copy, path, to)
            blob = tick.content or self._keep(tick, trees.read_file(work, path))
            if to and (state := trees.state_of(work, path)):
                self.copy.write(to, self.ctx.store.blobs.get(blob), state.mode)
            self.copy.path(path).unlink(missing_ok=True)
        sys.audit("kk.fault", "agent.edited")
        return f"Renamed {path} to {to}." if to else f"Deleted {path}."

    def _require_read(self, path: str) -> None:
        reads = (t for t in self.earlier if t.action == "read" and t.status == "ok")
        if not any(json.loads(t.arguments)["path"] == path for t in reads):
            raise KernelError(
                "file_not_read", f"{path} has not been read.", hint="Read it, then edit it."
            )

    def _require_changeable(self, path: str) -> None:
        rules, suite = self._terms()
        # A gated path may be edited here: the operator is asked before it reaches the project.
        if (verdict := rules.judge(path)).verdict in ("denied", "outside_route"):
            raise KernelError(
                "permission_denied", f"{path} may not change: {verdict.why}.", hint="Do without."
            )
        guard_tests(
            path, path not in self.copy.base, suite, [*self.agent.candidates, *self._outputs()]
        )

    def _terms(self) -> tuple[WriteRules, SuiteFiles]:
        with self.ctx.read() as graph:
            terms = terms_of(self.ctx, graph, self.copy.mirror)
        unchanged = change_of(self.copy, self.copy.base, self.copy.base)
        return terms.rules, suite_of(unchanged, terms)

    def _finish(self, finish: actions.Finish) -> str:
        if not finish.solved:
            return "Gave up."
        if self.copy.base == self.copy.scan():
            raise Refused("nothing_changed", "No file has changed. Edit one, or give up.")
        if failure := self._failure(judged := self._judge()):
            raise Refused(CHECKS_FAILED, f"Not finished. {failure}")
        # A task may be made to change a test. The operator then reviews the completion.
        named = as_patterns(name for name in self._outputs() if name != ".")
        edited = judged.suite_changes
        if judged.doubts and not (edited and all(matches(named, path) for path in edited)):
            raise Refused(CHECKS_FAILED, f"Not finished. {judged.doubts}")
        return _passed(judged)

    def _outputs(self) -> tuple[str, ...]:
        with self.ctx.read() as graph:
            return graph.need(Task, self.agent.task_id).outputs

    def _judge(self) -> Judged:
        agent = self.agent
        limits = Limits(agent.max_seconds - agent.seconds, memory_bytes=agent.max_memory_mb << 20)
        tree = self.copy.scan(distrust_metadata=True)
        judged = judge_mirror(self.ctx, self.copy, tree, limits=limits)
        sys.audit("kk.fault", "agent.checked")
        for run in judged.executions:
            if run.stopped == "memory_limit":
                raise over_budget(
                    f"`{run.command}` took more than {agent.max_memory_mb} MB of memory"
                )
        return judged

    def _failure(self, judged: Judged) -> str:
        return judged.failure and f"{judged.failure}\n{judged.output[-self.characters :]}"

    def _window(self) -> Window:
        with self.ctx.read() as graph:
            return Window(self.copy, policy_in_force(graph).read.cold, self.characters)

    def _authorize(self, request: Request) -> None:
        authorize(self.ctx, self.copy.mirror.holder, request)

    @contextmanager
    def _guarded(self, layer: Layer, what: str) -> Generator[None]:
        """Has governance record what a rule refuses, like any other denial."""
        try:
            try:
                yield
            except OSError as error:
                if error.errno not in _BAD_NAMES:
                    raise
                raise KernelError(
                    "invalid_path", f"{error.strerror}.", hint="Name a file or a folder."
                ) from None
        except KernelError as refusal:
            refusal.message = safe(refusal.message)
            try:
                self._authorize(Request(layer, what, refusal=refusal))
            except KernelError as recorded:
                if recorded is not refusal:
                    raise
            raise Refused(refusal.code, f"{refusal.message} {refusal.hint}") from None


def _passed(judged: Judged) -> str:
    return judged.reason or "The checks pass."


def over_budget(what: str) -> KernelError:
    return KernelError(
        "budget_exceeded",
        f"The run went over its budget: {what}.",
        hint="Split the task, or run it again with more: see `kk agent run --help`.",
    )
