"""Turning what was said and run in a session into lessons, and dropping those that prove untrue.

The hooks report a prompt or a command as it happens, and a transcript reports it again, perhaps
months later and out of order. So every step here can be taken twice, and goes by the event's time.
"""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self

from ....ontology.anchors.taking import take_anchors
from ....ontology.lessons import LESSONS, Lesson, LessonKind, corrections_from
from ....ontology.records import Claim
from ....operations import Context
from ....recall.code.passing_commands import passed_steps, passing_runs
from ....store.draft import Draft
from ....store.node import unless_cut_off
from ....store.records import derive_id, now
from ....workspace.invocations import LONGEST_LINE, Invocation, invocations
from ....workspace.patterns import spellings
from ..commands import outcome_of
from ..record import Recorder, bounded
from .corrections import corrections_in, opposes, permissions_in
from .diagnostics import LINTER_SETTINGS, Diagnostic, checker_in, diagnostics_in
from .misuse import has_run_tests, is_repeated, mends, misuse_in

#: A command mends a mistaken one only if it comes this soon after it.
_SOON = timedelta(minutes=15)
#: A failure is a lesson once so many sessions have met it.
_RECURRING = 2
#: It ends after so many clean sessions in a row for each that met it, or after the most.
_CLEAN_FOR_EACH, _MOST_CLEAN = 2, 10
#: A rule that one run reports in more files than this is the project's backlog, and no slip.
_BACKLOG_FILES = 5
_MOST_SESSIONS, _MOST_PATHS, _LONGEST_ERROR = 200, 50, 200
_LONGEST_PROMPT = 20_000


class Heard(NamedTuple):
    """What a prompt may teach, without its secrets."""

    corrections: list[str]
    permissions: list[str]

    @classmethod
    def of(cls, ctx: Context, prompt: str) -> Self | None:
        if not (corrections_in(prompt) or permissions_in(prompt)):
            return None
        redacted = ctx.secrets.redact(prompt[:_LONGEST_PROMPT])[0]
        return cls(corrections_in(redacted), permissions_in(redacted))


class Observed(NamedTuple):
    """What one command may teach."""

    passed: Sequence[Invocation] = ()
    #: The step whose tests ran and failed.
    ran_tests: Sequence[Invocation] = ()
    misuse: tuple[Invocation, str] | None = None
    checker: Invocation | None = None
    #: With their paths from the checkout's root.
    diagnostics: Sequence[Diagnostic] = ()

    @classmethod
    def of(cls, line: str, output: str, exit_code: int | None, top: Path, folder: str) -> Self:
        """The line started in ``folder`` of the checkout, whose root it knew as ``top``."""
        if len(line) > LONGEST_LINE:
            return cls()
        if outcome_of(line, output, exit_code) == "passed":
            return cls(passed=passed_steps(line, top, folder))
        if (checker := checker_in(line, folder)) and (reported := diagnostics_in(output)):
            start = top / checker.folder
            placed = [d._replace(path=posixpath.relpath(start / d.path, top)) for d in reported]
            return cls(checker=checker, diagnostics=placed)
        steps = invocations(line, top, folder)
        if len(steps) == 1 and steps[0].purpose == "test" and has_run_tests(output):
            return cls(ran_tests=steps)
        return cls(misuse=misuse_in(steps, output, exit_code))


def learn_from_prompt(record: Recorder, prompt: str) -> None:
    """For a hook. Call it with no view or draft open."""
    if record.keeps_words and (heard := Heard.of(record.ctx, prompt)):
        _learn_now(record, lambda learner: learner.hear(heard))


def learn_from_command(
    record: Recorder, line: str, output: str, exit_code: int | None, folder: Path | None
) -> None:
    """For a hook. Call it with no view or draft open."""
    ctx = record.ctx
    if record.keeps_words and (start := folder_from_root(ctx, folder)):
        observed = Observed.of(line, output, exit_code, ctx.project.root, start)
        if any(observed):
            _learn_now(record, lambda learner: learner.observe(observed, lambda: ctx.tree.edits))


@unless_cut_off()
def _learn_now(record: Recorder, step: Callable[["Learner"], None]) -> None:
    """The step is tried first, so that a hook with nothing to learn waits for no other writer."""
    ctx, at = record.ctx, now()
    with ctx.read() as graph:
        step(Learner(ctx, trial := Draft.on(graph), record.id, at))
    if trial.changes:
        with ctx.write("hook learn") as draft:
            step(Learner(ctx, draft, record.id, at))


@dataclass(frozen=True)
class Learner:
    ctx: Context
    draft: Draft
    #: The id of the session's record.
    session: str
    #: When the prompt was given, or the command ended.
    at: datetime

    def hear(self, heard: Heard) -> None:
        for words in heard.corrections:
            self._correct(words)
        for words in heard.permissions:
            if self._opposed_by(words):
                self._correct(words)

    def take_back(self, prompt: str) -> None:
        """The user has rewound the conversation to before this prompt."""
        for lesson in corrections_from(self.draft, self.ctx.scope, [prompt]):
            if lesson.sessions == (self.session,):
                LESSONS.attempt(self.draft, lesson.id, "drop", ended_at=self.at)

    def observe(self, observed: Observed, changed: Callable[[], Collection[str]]) -> None:
        """``changed`` gives the files that the work had changed by then."""
        if observed.misuse:
            self._note_misuse(*observed.misuse)
        if observed.checker:
            self._note_failures(observed.checker, observed.diagnostics)
        if not (observed.passed or observed.ran_tests):
            return
        for lesson in self._lessons("command", "failure"):
            if lesson.at > self.at:
                continue
            if lesson.kind == "command":
                self._settle_misuse(lesson, observed)
            elif lesson.status == "active" and self.session not in lesson.sessions:
                self._count_clean(lesson, observed.passed, changed)

    # Corrections

    def _correct(self, words: str) -> None:
        new = self._new("correction", words.casefold().rstrip(".! "), text=words)
        old = self.draft.get(Lesson, new.id)
        known = old if old and not self._is_revived(old) else None
        if known and known.status not in ("active", "accepted"):
            return
        opposed = self._opposed_by(words)
        if later := [other.at for other in opposed if other.at > self.at]:
            self.draft.put(known or new.but(status="replaced", ended_at=min(later)))
            return
        # One that became a rule holds until the operator accepts its opposite.
        for other in opposed:
            if other.status == "active":
                LESSONS.move(self.draft, other.id, "replace", ended_at=self.at)
        if known:
            self.draft.put(self._again(known))
        else:
            lesson = self.draft.put(new.but(replaces=tuple(other.id for other in opposed)))
            take_anchors(self.ctx, self.draft, lesson)

    def _opposed_by(self, words: str) -> list[Lesson]:
        corrections = self._lessons("correction", statuses=("active", "accepted"))
        return [
            other
            for other in corrections
            if other.at != self.at
            and (opposes(other.text, words) if other.at > self.at else opposes(words, other.text))
        ]

    # Commands that were called wrongly

    def _note_misuse(self, step: Invocation, error: str) -> None:
        command = bounded(self.ctx, step.from_root, LONGEST_LINE)
        for lesson in self._lessons("command"):
            if lesson.resolution == command and lesson.at < self.at:
                LESSONS.move(self.draft, lesson.id, "drop", ended_at=self.at)
            elif lesson.status == "noted" and lesson.at < self.at - _SOON:
                self.draft.remove(lesson)
        text = bounded(self.ctx, error, _LONGEST_ERROR)
        new = self._new("command", command, text=text).but(command=command, status="noted")
        known = (each for each in self._lessons("command") if each.status == "active")
        old = next((each for each in known if repeats(self.ctx, step, each)), None)
        if (old := old or self.draft.get(Lesson, new.id)) and old.status == "active":
            self._anchor_command(self._again(old))
        elif not old or old.status == "noted" or self._is_revived(old):
            self.draft.put(new)

    def _settle_misuse(self, lesson: Lesson, observed: Observed) -> None:
        """Drop the lesson if its command works now, or else complete it with one that does."""
        if (failed := step_of(self.ctx, lesson.command)) is None:
            return
        is_open = lesson.status == "noted"
        mending = partial(mends, failed=failed, error=lesson.text)
        is_soon = self.session in lesson.sessions and self.at <= lesson.at + _SOON
        if is_open and is_soon and (worked := next(filter(mending, observed.passed), None)):
            self._complete(lesson, worked)
            return
        ran = (*observed.passed, *observed.ran_tests)
        if any(repeats(self.ctx, it, lesson) and not (is_open and mending(it)) for it in ran):
            LESSONS.move(self.draft, lesson.id, "drop", ended_at=self.at)

    def _complete(self, lesson: Lesson, worked: Invocation) -> None:
        """An old transcript teaches nothing about a command that has passed since."""
        resolution = bounded(self.ctx, worked.from_root, LONGEST_LINE)
        whole = lesson.but(status="active", resolution=resolution)
        later = (run for run in passing_runs(self.ctx, self.draft) if run.at > self.at)
        if since := [run.at for run in later if repeats(self.ctx, run.invocation, whole)]:
            LESSONS.move(self.draft, lesson.id, "drop", ended_at=max(since))
        else:
            self._anchor_command(whole)

    def _anchor_command(self, lesson: Lesson) -> None:
        """It goes stale when a file changes that defines one of its two commands."""
        steps = (step_of(self.ctx, line) for line in (lesson.command, lesson.resolution))
        files = (path for step in steps if step for path in (*step.task_files, step.script))
        self._put(lesson, filter(None, files))

    # Failures that recur

    def _note_failures(self, checker: Invocation, diagnostics: Sequence[Diagnostic]) -> None:
        by_code = defaultdict[str, list[Diagnostic]](list)
        for each in diagnostics:
            if not each.path.startswith("../") and (self.ctx.project.root / each.path).is_file():
                by_code[each.code].append(each)
        for code, reports in by_code.items():
            if len(reports) <= _BACKLOG_FILES:
                self._note_failure(checker, code, reports)

    def _note_failure(self, checker: Invocation, code: str, reports: list[Diagnostic]) -> None:
        text = bounded(self.ctx, reports[0].message, _LONGEST_ERROR)
        new = self._new("failure", code, text=text).but(code=code, command=checker.text)
        old = self.draft.get(Lesson, new.id)
        has_returned = old and old.status == "dropped" and self._is_revived(old)
        if old and (has_returned or old.status in ("noted", "active")):
            is_news = self.session not in old.sessions and old.at < self.at
            latest = {"text": text, "command": checker.text, "clean_sessions": ()}
            new = self._again(old).but(ended_at=None, **latest if is_news else {})
        elif old and not self._is_revived(old):
            return
        paths = tuple(dict.fromkeys([*new.paths, *(each.path for each in reports)]))[-_MOST_PATHS:]
        if new.times < _RECURRING:
            self.draft.put(new.but(paths=paths, status="noted"))
        else:
            self._put(new.but(paths=paths, status="active"), self._linter_settings(reports[0].path))

    def _linter_settings(self, path: str) -> list[str]:
        """The nearest file above this one that chooses the linter's rules."""
        names = next((n for ends, n in LINTER_SETTINGS.items() if path.endswith(ends)), ())
        for folder in Path(path).parents:
            present = sorted(file.name for file in (self.ctx.project.root / folder).iterdir())
            if found := [file for name in names for file in present if fnmatch(file, name)]:
                return [(folder / found[0]).as_posix()]
        return []

    def _count_clean(
        self, lesson: Lesson, passed: Sequence[Invocation], changed: Callable[[], Collection[str]]
    ) -> None:
        checker = step_of(self.ctx, lesson.command)
        kinds = {(step.words[0], step.purpose) for step in passed}
        if not checker or (checker.words[0], checker.purpose) not in kinds:
            return
        if not set(lesson.paths).isdisjoint(changed()):
            clean = tuple(dict.fromkeys([*lesson.clean_sessions, self.session]))
            self.draft.put(lesson.but(clean_sessions=clean))
            if len(clean) >= min(_CLEAN_FOR_EACH * lesson.times, _MOST_CLEAN):
                LESSONS.move(self.draft, lesson.id, "drop", ended_at=self.at)

    # What all kinds share

    def _new(self, kind: LessonKind, identity: str, *, text: str) -> Lesson:
        scope = self.ctx.scope
        id = derive_id("lesson", scope, kind, identity)
        return Lesson(
            id=id, kind=kind, scope=scope, text=text, at=self.at, sessions=(self.session,)
        )

    def _again(self, lesson: Lesson) -> Lesson:
        """It counts once for each session."""
        if self.session in lesson.sessions:
            return lesson
        sessions = (*lesson.sessions, self.session)[-_MOST_SESSIONS:]
        return lesson.but(sessions=sessions, times=lesson.times + 1, at=max(lesson.at, self.at))

    def _is_revived(self, lesson: Lesson) -> bool:
        """Whether this event came after the lesson's end. What was dismissed stays so."""
        if lesson.status == "accepted":
            rule = self.draft.get(Claim, lesson.rule_id or "")
            ended = rule and rule.archived_at
        else:
            ended = lesson.status != "dismissed" and lesson.ended_at
        return bool(ended and ended < self.at)

    def _lessons(
        self, *kinds: LessonKind, statuses: tuple[str, ...] = ("noted", "active")
    ) -> list[Lesson]:
        found = self.draft.find(Lesson, scope=self.ctx.scope)
        return [lesson for lesson in found if lesson.kind in kinds and lesson.status in statuses]

    def _put(self, lesson: Lesson, rests_on: Iterable[str]) -> None:
        """If it has changed, anchor it anew to those of these files that the checkout has."""
        if lesson != self.draft.get(Lesson, lesson.id):
            root, tree = self.ctx.project.root, self.ctx.tree
            cites = [str(root / path) for path in dict.fromkeys(rests_on) if tree.get(path)]
            take_anchors(self.ctx, self.draft, self.draft.put(lesson), cites)


def step_of(ctx: Context, line: str | None) -> Invocation | None:
    """One of a lesson's commands, read again."""
    return next(iter(invocations(line or "", ctx.project.root)), None)


def repeats(ctx: Context, step: Invocation, lesson: Lesson) -> bool:
    """Whether the step makes the mistake that the lesson is about."""
    failed, fix = step_of(ctx, lesson.command), step_of(ctx, lesson.resolution)
    return failed is not None and is_repeated(step, failed, lesson.text, fix)


def folder_from_root(ctx: Context, folder: Path | None) -> str | None:
    """Where a command starts, by default in the caller's folder. None outside the checkout."""
    names = spellings(ctx.project.root, folder or ctx.caller.cwd or ctx.project.root)
    return names[-1] if names else None
