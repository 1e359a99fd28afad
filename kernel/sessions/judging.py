"""Judging a turn's change in a thread, which goes on behind once the turn stops waiting for it.

One judgement goes on behind in each checkout, at low priority, and gives way to the next edit. Its
change then stays unjudged: it is taken up when a turn next ends, or joins that turn's own change.
"""

import logging
import threading
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path

from ...codegraph.code import Code
from ...codegraph.symbols import language_of
from ...operations import Context, Host, Service
from ...operations.settings import ProjectSettings
from ...protocol.errors import KernelError
from ...recall.code.index import CodeIndex
from ...recall.code.reach import Subject
from ...store.records import derive_id, new_id
from ...workspace.change import Change, content_of
from ...workspace.patterns import as_patterns
from ..execution.backend_choice import SandboxSettings
from ..execution.backend_factory import is_users_choice
from ..execution.backends.interface import Control
from ..execution.governance.holders import Holder
from ..model.approvals import WRITE, waivers
from ..model.gates import version_name, version_named
from ..model.runs import Run
from ..model.subjects import due_checks, write_rules
from ..model.tasks import Task
from ..tasks.gates.checks import checkout_runner
from ..tasks.turn_reviews import file_review
from ..verify.findings import NOT_ALL_RAN, Finding, Verdict
from ..verify.rounds import verify_in_rounds
from ..verify.running import CancelledError, History
from ..verify.verifier import Terms, suite_of
from .holders import tasks_in_hand
from .record import amend_verdict
from .send_back import ABOUT_PATHS, faults_of, for_model, for_user
from .turns import News, Turns, TurnState, Unjudged, context_of

_log = logging.getLogger(__name__)

#: How often a judgement begins again because files were saved while it ran.
_ATTEMPTS = 3
_INDEX_WAIT_SECONDS = 5
_MOST_NEWS = 5
_COMPLETED = "MATCH (n:Task {status: 'completed'}) WHERE n.updated_at > $since"
_NOTHING_YET = Verdict((), (), (), partial=True)
_NOT_SHOWN = "The back end's settings came with the clone, so no test runs until you run `kk init`."
_EDITED = "The files were edited before the tests had finished."


class _FilesMovedError(Exception):
    """A file changed during a run, so its result is that of no one state."""


@dataclass(eq=False)
class Judgement:
    turn: TurnState
    unjudged: Unjudged
    control: Control = field(default_factory=Control)
    began_at: float = field(default_factory=time.time)
    #: Held while the fields below change, and notified when they have.
    progress: threading.Condition = field(default_factory=threading.Condition)
    verdict: Verdict = _NOTHING_YET
    #: Those of its findings that are the turn's own fault.
    faults: Sequence[Finding] = ()
    #: Why it could not be ended.
    reason: str | None = None
    is_over: bool = False
    #: What it is about, once that has been read.
    subject: tuple[Change, Terms] | None = None

    @property
    def is_being_mended(self) -> bool:
        """The model was sent back and has not stopped again, so another verdict will follow."""
        return self.turn.is_active and self.turn.times_sent_back > 0

    @property
    def untold(self) -> list[Finding]:
        """A model is sent back once for a fault in one state of the files."""
        keyed = self._keyed(self.faults)
        return [fault for key, fault in keyed.items() if key not in self.turn.sent_back_for]

    def record(self, ctx: Context, sent_back_for: Sequence[Finding] = ()) -> str:
        """Put the verdict on record, and changed tests in the inbox. Returns the user's line."""
        id, verdict, remarks = self.unjudged.turn_id, self.verdict, list[str]()
        amend_verdict(ctx, id, verdict, reason=self.reason, sent_back_for=sent_back_for)
        if sent_back_for:
            self.turn.sent_back_for |= set(self._keyed(sent_back_for))
            remarks.append("The agent was sent back.")
        elif self._files_review(ctx):
            remarks.append("It waits for you in `kk inbox`.")
        if self.unjudged.is_shared and verdict.verification == "failed":
            remarks.append("Somebody else may have edited the same files.")
        if not self.is_over and verdict.reason == NOT_ALL_RAN:
            remarks.append("The rest go on in the background.")
        self.unjudged.found |= set(map(_name, verdict.findings))
        return for_user(verdict, self.reason, *remarks)

    def _keyed(self, faults: Sequence[Finding]) -> dict[str, Finding]:
        files = derive_id("", str(sorted(self.unjudged.after.items())))
        return {derive_id("", files, _name(fault)): fault for fault in faults}

    def _files_review(self, ctx: Context) -> bool:
        """A task in hand asks for its own review, when it is completed."""
        with ctx.read() as graph:
            holds_task = bool(tasks_in_hand(ctx, graph, self.turn.session))
        if holds_task or self.is_being_mended or self.subject is None:
            return False
        return file_review(ctx, self.unjudged.turn_id, *self.subject, self.verdict)


class Judgements(Service):
    def __init__(self, host: Host) -> None:
        super().__init__(host)
        # Services close in the reverse order of their start, so these outlast the threads.
        self._turns, _ = host.service(Turns), host.service(CodeIndex)
        self._lock = threading.RLock()
        self._threads: dict[Judgement, threading.Thread] = {}
        self._is_closed = False

    @property
    def busy(self) -> bool:
        return bool(self._threads)

    def close(self) -> None:
        with self._lock:
            self._is_closed, threads = True, dict(self._threads)
        for judgement, thread in threads.items():
            judgement.control.cancelled = True
            thread.join()

    def start(self, turn: TurnState, unjudged: Unjudged) -> Judgement:
        """Judge a turn that waits. What goes on behind in its checkout gives way to it."""
        with self._lock:
            for other in self._running_in(turn.root):
                if other.turn is turn and _is_same(other, unjudged):
                    with other.progress:
                        other.unjudged, other.control.low_priority = unjudged, False
                    self._turns.behind.pop(turn.root, None)
                    return other
                other.control.cancelled |= other.control.low_priority or other.turn is turn
            return self._start(Judgement(turn, unjudged))

    def leave_behind(self, judgement: Judgement) -> None:
        """Nobody waits for it any more. Hold its ``progress``, so that no finding is missed."""
        judgement.control.low_priority = True
        if not judgement.is_over:
            behind = self._turns.behind.setdefault(judgement.turn.root, judgement.control)
            if behind.cancelled:
                self._turns.behind[judgement.turn.root] = judgement.control
            elif behind is not judgement.control:
                judgement.control.cancelled = True

    def resume(self, root: Path) -> None:
        """Take up a change that is still unjudged, if nothing else is going on in the checkout."""
        with self._lock:
            if self._running_in(root) or root in self._turns.being_edited:
                return
            for turn in self._turns.every():
                if turn.root == root and turn.unjudged and not (turn.is_active or turn.stopping):
                    judgement = Judgement(turn, turn.unjudged, Control(low_priority=True))
                    self._turns.behind[root] = judgement.control
                    self._start(judgement)
                    return

    def _running_in(self, root: Path) -> list[Judgement]:
        here = (each for each in self._threads if each.turn.root == root)
        return [each for each in here if not (each.control.cancelled or each.is_over)]

    def _start(self, judgement: Judgement) -> Judgement:
        if not self._is_closed:
            thread = threading.Thread(target=self._run, args=(judgement,), daemon=True)
            self._threads[judgement] = thread
            thread.start()
        return judgement

    def _run(self, judgement: Judgement) -> None:
        turn = judgement.turn
        ctx = context_of(self.host.context("hook stop"), turn)
        try:
            reason = self._reason_after_judging(ctx, judgement)
            # If the session itself has edited on, its change is judged again when it stops.
            if not (reason == _EDITED and turn.is_active):
                self._conclude(ctx, judgement, reason)
        except CancelledError:
            _log.info("The judgement of %s gave way.", judgement.unjudged.turn_id)
        except Exception:
            _log.exception("The verdict on a turn could not be recorded.")
        with self._lock:
            del self._threads[judgement]
            if self._turns.behind.get(turn.root) is judgement.control:
                del self._turns.behind[turn.root]
        self.resume(turn.root)

    def _reason_after_judging(self, ctx: Context, judgement: Judgement) -> str | None:
        """None if it ran to its end."""
        for _ in range(_ATTEMPTS):
            try:
                return self._judge(ctx.afresh(), judgement)
            except _FilesMovedError:
                continue
            except CancelledError:
                raise
            except KernelError as error:
                return f"The tests could not run. {error.message} {error.hint}"
            except Exception:
                _log.exception("A turn could not be judged.")
                return "The kernel hit a fault of its own. See `kk logs`."
        return _EDITED

    def _judge(self, ctx: Context, judgement: Judgement) -> str | None:
        turn, unjudged = judgement.turn, judgement.unjudged
        if (change := _change_of(ctx, unjudged, self._turns.kept(turn))) is None:
            return _EDITED
        terms = _terms(ctx, turn, change)
        reason = None if may_run(ctx) or not terms.commands else _NOT_SHOWN
        terms = Terms(terms.rules) if reason else terms
        seconds = terms.rules.policy.profile_for("code").timeout_seconds
        runner = checkout_runner(ctx, Holder(), seconds, was_asked_for=False)
        limits = replace(runner.limits, control=judgement.control)
        runner = replace(runner, limits=limits, reuse_since=turn.last_tool_at)
        holds_tests = suite_of(change, terms).holds_tests
        tests_alone = all(map(holds_tests, change.paths))
        written_first = unjudged.own if all(map(holds_tests, unjudged.own)) else set[str]()
        for verdict in verify_in_rounds(change, terms, runner, lambda: _likeliest(ctx, change)):
            if verdict.checks and not runner.unmoved():
                raise _FilesMovedError
            verdict = _less_older(verdict, unjudged)
            faults = faults_of(verdict, tests_alone=tests_alone, is_shared=unjudged.is_shared)
            # A test may be meant to fail even while an earlier turn's source is judged with it.
            faults = [f for f in faults if f.kind != "broken" or f.path not in written_first]
            with judgement.progress:
                if judgement.control.cancelled:
                    raise CancelledError
                judgement.verdict, judgement.faults = verdict, faults
                judgement.subject = change, terms
                if verdict.partial:
                    self._announce(ctx, judgement)
        return reason

    def _conclude(self, ctx: Context, judgement: Judgement, reason: str | None) -> None:
        with judgement.progress:
            judgement.reason, judgement.is_over = reason, True
            try:
                self._announce(ctx, judgement)
            finally:
                with self._turns.editing(turn := judgement.turn):
                    turn.unjudged = None if turn.unjudged is judgement.unjudged else turn.unjudged

    def _announce(self, ctx: Context, judgement: Judgement) -> None:
        """Wake the turn that waits, or else record what is new and leave word of it."""
        judgement.progress.notify_all()
        turn, unjudged, verdict = judgement.turn, judgement.unjudged, judgement.verdict
        new = {_name(f) for f in verdict.findings if f.kind != "failing-before"} - unjudged.found
        # One that was taken up again and could not even start leaves the record as it is.
        is_final = judgement.is_over and judgement.subject is not None
        if not (judgement.control.low_priority and (new or is_final)):
            return
        faults = [fault for fault in judgement.untold if _name(fault) in new]
        line = judgement.record(ctx)
        is_known = judgement.is_being_mended or (not new and verdict.verification == "failed")
        news = News(
            id=new_id("news"),
            turn_id=unjudged.turn_id,
            turn_ended_at=turn.ended_at,
            at=time.time(),
            for_model=for_model(faults, is_late=True) if faults else "",
            for_user="" if is_known else line.replace("kk:", "kk, of an earlier turn:", 1),
            caught=[fault.message for fault in faults],
            to_undo=[fault.path for fault in faults if fault.kind in ABOUT_PATHS],
        )
        if news.for_model or news.for_user:
            with self._turns.editing(turn):
                turn.news = [*turn.news, news][-_MOST_NEWS:]


def may_run(ctx: Context) -> bool:
    """A hook runs outside the harness's sandbox, so a clone's own settings do not count."""
    backend = ProjectSettings.of(ctx.project).checks_backend
    return is_users_choice(ctx.project, backend, SandboxSettings.of(ctx.project).expose)


def _is_same(judgement: Judgement, unjudged: Unjudged) -> bool:
    """Whether the turn has done nothing since the judgement began."""
    older = judgement.unjudged
    is_alike = (older.turn_id, older.after) == (unjudged.turn_id, unjudged.after)
    return is_alike and judgement.began_at > judgement.turn.last_tool_at


def _change_of(ctx: Context, unjudged: Unjudged, kept: dict[str, bytes]) -> Change | None:
    """The change on top of the files as they are now. None if one of its own has changed again."""
    tree = ctx.tree
    ignored = {p: ctx.checkout.file(p) for p in unjudged.after if tree.ignores(p)}
    tree = tree.edited(ignored)
    if any(version_name(tree.get(path)) != name for path, name in unjudged.after.items()):
        return None
    undoing = {p: version_named(n) for p, n in unjudged.before.items() if n != unjudged.after[p]}
    return Change.undone_by(undoing, tree, content_of(ctx.checkout, tree, kept))


def _terms(ctx: Context, turn: TurnState, change: Change) -> Terms:
    """The rules of the changed files, and the terms of the tasks that the turn has worked on."""
    with ctx.read() as graph:
        rules = write_rules(ctx, graph, changed=change.paths)
        held = tasks_in_hand(ctx, graph, turn.session)
        checks = [
            check
            for task, run in held
            for check in due_checks(task, write_rules(ctx, graph, task, changed=change.paths), run)
        ]
        completed = graph.select(Task, _COMPLETED, since=datetime.fromtimestamp(turn.began_at, UTC))
        runs = filter(None, (graph.get(Run, task.run_id or "") for task in completed))
        done = [run for run in runs if (run.holder, run.checkout) == (ctx.actor, ctx.checkout_name)]
        ids = [*(task.id for task, _ in held), *(run.task_id for run in done)]
        gates = [waiver.gate for id in ids for waiver in waivers(graph, task_id=id)]
    opened = (gate.removeprefix(WRITE) for gate in gates if gate.startswith(WRITE))
    rules = replace(rules, approved=as_patterns(opened))
    # Without a task, a check that failed before the turn began is not the turn's fault.
    passed = (check for run in done for check in run.checks)
    return Terms(rules, checks, [*passed, *rules.checks, *rules.policy.tests])


def _likeliest(ctx: Context, change: Change) -> list[str]:
    """The test files in the order of ``kk impact``, or none while the code is still being read."""
    failures = Counter(filter(None, History(ctx.project).tests("broken").values()))

    def rank(code: Code) -> list[str]:
        code.learn(change.before, change.read(change.before, filter(language_of, change.paths)))
        return [test.path for test in Subject.changed(code, change.before).tests(failures)]

    index = ctx.service(CodeIndex)
    return index.ask(ctx, rank) if index.is_current_within(ctx, _INDEX_WAIT_SECONDS) else []


def _less_older(verdict: Verdict, unjudged: Unjudged) -> Verdict:
    """What an earlier turn was found to have done is not held against this one."""
    findings: list[Finding] = []
    for finding in verdict.findings:
        is_repeated = finding.kind in ABOUT_PATHS and finding.path in unjudged.own
        if _name(finding) not in unjudged.older or is_repeated:
            findings.append(finding)
        elif finding.kind in ("broken", "failing-before"):
            findings.append(finding._replace(kind="failing-before"))
    return verdict._replace(findings=findings)


def _name(finding: Finding) -> str:
    return f"{finding.kind} {finding.subject}"
