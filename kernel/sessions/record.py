"""Keeping the record of a session while it runs.

A hook only appends a note to the session's file beside the journal, which outlasts the daemon.
The notes are committed when a turn ends.
"""

import json
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from ...ontology.memories import session_named
from ...ontology.records import Session
from ...ontology.turns import NOTES_FOLDER, Command, HasTurn, Turn
from ...operations import Context, Host, Service
from ...operations.settings import Settings
from ...protocol.redaction import without_long_secrets
from ...protocol.text import clean, clipped
from ...recall.budget import estimate_tokens
from ...store.draft import Draft
from ...store.records import derive_id, new_id, now
from ...store.view import View
from ...workspace.change import Change
from ...workspace.diffs import diff_between
from ...workspace.patterns import spellings
from ...workspace.tree import printable
from ..verify.findings import DOUBTS, FAULTS, Finding, Verdict
from .commands import gist_of, outcome_of

LONGEST_TEXT, _LONGEST_COMMAND, LONGEST_DIFF = 4_000, 500, 60_000
MOST_COMMANDS, _MOST_TOLD, _MOST_TESTS, MOST_FILES = 60, 20, 50, 500
_LONGEST_FINDING = 3_000
#: Redaction reads this far past a cut, so that the cut cannot hide a secret from it.
_MARGIN = 20_000
#: Notes that have waited this long are committed, and those that belong to no turn are dropped.
_ABANDONED, _UNCLAIMED = timedelta(hours=1), timedelta(days=30)
NOT_JUDGED = "The kernel did not judge this turn."
_NO_VERDICT = Verdict((), (), ())


class SessionSettings(Settings):
    section = "sessions"

    keep_days: Annotated[
        int, Field(ge=0, le=36_500, description="When a turn and its messages expire; 0 is never.")
    ] = 0

    def expiry(self, at: datetime) -> datetime | None:
        return at + timedelta(days=self.keep_days) if self.keep_days else None


class Notes(Service):
    """The folder of what is not yet committed, with a file of JSON lines for each session."""

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self.folder = host.project.store / NOTES_FOLDER
        #: Held briefly for each use of a file, and for the whole of a commit.
        self.using, self.committing = threading.Lock(), threading.Lock()

    def add(self, file: Path, note: dict[str, Any]) -> None:
        # The line break comes first, so that a line torn by a full disk costs no other.
        with self.using, suppress(OSError):
            self.folder.mkdir(exist_ok=True)
            with file.open("a") as lines:
                lines.write(f"\n{json.dumps(note)}")

    def read(self, file: Path) -> list[dict[str, Any]]:
        notes: list[dict[str, Any]] = []
        with suppress(OSError):
            for line in file.read_bytes().splitlines():
                with suppress(ValueError):
                    notes.append(json.loads(line))
        return notes

    def untouched_for(self, age: timedelta) -> list[Path]:
        with self.using:
            before = time.time() - age.total_seconds()
            return [file for file in self.folder.glob("*") if file.stat().st_mtime < before]

    def drop(self, file: Path, count: int) -> None:
        """Remove the first notes, once they are committed."""
        with self.using, suppress(OSError):
            if later := self.read(file)[count:]:
                file.write_text("\n".join(map(json.dumps, later)))
            else:
                file.unlink()


@dataclass(frozen=True)
class Recorder:
    """One session's record. A subagent's work belongs to its parent's turn."""

    ctx: Context
    harness: str
    session: str
    #: False keeps what was said and the commands out of the record.
    keeps_words: bool = True

    @property
    def id(self) -> str:
        return derive_id("session", self.ctx.scope, self.session)

    def begin_turn(self, prompt: str) -> str:
        """Returns the turn's id. The graph has the turn only once it ends."""
        id, text = new_id("turn"), self._words(prompt, LONGEST_TEXT)
        whose = {"harness": self.harness, "session": self.session, "actor": self.ctx.actor}
        self._note(begin=id, at=now().isoformat(), prompt=text, **whose)
        return id

    def note_command(
        self, line: str, output: str = "", exit_code: int | None = None, folder: Path | None = None
    ) -> None:
        if self.keeps_words:
            self._note(command=command_of(self.ctx, line, output, exit_code, folder))

    def note_hook(self, told: str, seconds: float) -> None:
        """What one hook told the model, if anything, and how long it took."""
        text = self._words(told, LONGEST_TEXT)
        self._note(told=text, tokens=estimate_tokens(told), seconds=round(seconds, 4))

    def end_turn(
        self, answer: str = "", change: Change | None = None, *, reason: str | None = None
    ) -> Turn:
        """Commit the turn. Call it with no view or draft open, and again if the turn goes on.

        ``change`` is all that the turn has changed so far. It is unverified, for this ``reason``,
        until ``amend_verdict`` is called. A failure stands for as long as no file has changed.
        """
        ctx = self.ctx
        work: dict[str, Any] = {"checkout": ctx.checkout_name, "branch": ctx.checkout.branch()}
        answer = self._words(answer, LONGEST_TEXT)
        if change:
            work |= _changes(ctx, change) | _judgement(ctx, _NO_VERDICT, reason or NOT_JUDGED)
            work |= {} if change.paths else {"verification": None, "reason": None}
        notes = ctx.service(Notes)
        with notes.committing:
            pending = notes.read(self.file)
            with ctx.write("hook turn") as draft:
                turn = self.fold(draft, pending) or self._add_turn(draft, new_id("turn"), now())
                is_elsewhere = bool(turn.changed) and turn.checkout not in (None, work["checkout"])
                if is_elsewhere and change and change.paths:
                    # A turn's record holds the change of one checkout.
                    turn = self._add_turn(draft, new_id("turn"), now(), turn.prompt)
                elif is_elsewhere or (turn.blobs and not change) or _still_fails(turn, work):
                    work = {}
                if turn.status == "active":
                    turn = draft.put(turn.but(ended_at=now(), answer=answer or turn.answer, **work))
                self.extend_session(draft, turn)
            notes.drop(self.file, len(pending))
        return turn

    def commit(self) -> None:
        """Commit what has been noted, as when a session ends in the middle of a turn."""
        _commit(self.ctx, [self])

    def fold(self, draft: Draft, notes: Iterable[dict[str, Any]]) -> Turn | None:
        """Add the notes to the session and its turns. Returns its latest turn."""
        turn, early = latest_turn(draft, self.id), list[dict[str, Any]]()
        tokens, seconds = 0, 0.0
        for note in notes:
            if "begin" in note:
                if turn:
                    draft.put(turn)
                started = datetime.fromisoformat(note["at"])
                turn = self._add_turn(draft, note["begin"], started, note["prompt"])
            tokens, seconds = tokens + note.get("tokens", 0), seconds + note.get("seconds", 0)
            # What a session was told at its start counts for its first turn.
            early.append(note)
            while turn and early:
                turn = _with_note(turn, early.pop(0))
        if turn:
            session = draft.need(Session, self.id)
            spent = round((session.hook_seconds or 0) + seconds, 4)
            tokens += session.tokens_told or 0
            draft.put(session.but(tokens_told=tokens, hook_seconds=spent))
        return turn and draft.put(turn)

    def _add_turn(self, draft: Draft, id: str, at: datetime, prompt: str = "") -> Turn:
        turn = Turn(id=id, scope=self.ctx.scope, session_id=self.id, started_at=at, prompt=prompt)
        return draft.get(Turn, id) or self.add(draft, turn.but(prompt_key=prompt_key(prompt)))

    def add(self, draft: Draft, turn: Turn) -> Turn:
        """Put a new turn, and its session."""
        expires_at = SessionSettings.of(self.ctx.project).expiry(turn.started_at)
        turn = draft.put(turn.but(expires_at=expires_at))
        draft.put(HasTurn.between(self.extend_session(draft, turn), turn))
        return turn

    def extend_session(self, draft: Draft, turn: Turn) -> Session:
        """Have the session span this turn."""
        session, at = session_named(draft, turn.scope, self.session), turn.started_at
        spanning = session.but(
            actor=session.actor or self.ctx.actor,
            harness=self.harness,
            started_at=min(session.started_at or at, at),
            ended_at=max(session.ended_at or at, turn.ended_at or at),
        )
        return draft.put(spanning)

    @property
    def file(self) -> Path:
        return self.ctx.service(Notes).folder / self.id

    def _note(self, **note: Any) -> None:
        self.ctx.service(Notes).add(self.file, note)

    def _words(self, text: str, most: int) -> str:
        return bounded(self.ctx, text.strip(), most) if self.keeps_words else ""


def with_pending_notes(ctx: Context, graph: View) -> Draft:
    """The graph as it will be once the notes of the sessions that are running are committed."""
    draft = Draft.on(graph)
    for recorder, notes in _pending(ctx, graph, ctx.service(Notes).folder.glob("*")):
        recorder.fold(draft, notes)
    return draft


def commit_abandoned(ctx: Context) -> None:
    """Commit the notes of sessions that ended without a hook, as when a harness was killed."""
    if not (files := ctx.service(Notes).untouched_for(_ABANDONED)):
        return
    with ctx.read() as graph:
        recorders = [recorder for recorder, _ in _pending(ctx, graph, files)]
    _commit(ctx, recorders)
    for file in ctx.service(Notes).untouched_for(_UNCLAIMED):
        file.unlink(missing_ok=True)


def _commit(ctx: Context, recorders: Iterable[Recorder]) -> None:
    notes = ctx.service(Notes)
    with notes.committing:
        if pending := [(each, some) for each in recorders if (some := notes.read(each.file))]:
            with ctx.write("hook turn") as draft:
                for recorder, some in pending:
                    recorder.fold(draft, some)
        for recorder, some in pending:
            notes.drop(recorder.file, len(some))


def _pending(
    ctx: Context, graph: View, files: Iterable[Path]
) -> Iterator[tuple[Recorder, list[dict[str, Any]]]]:
    """Those of the caller's scope."""
    for file in files:
        notes, stored = ctx.service(Notes).read(file), graph.get(Session, file.name)
        if stored and stored.harness:
            recorder = Recorder(ctx, stored.harness, stored.name)
        elif begun := next((note for note in notes if "begin" in note), None):
            actor = ctx.acting_as(actor=begun["actor"])
            recorder = Recorder(actor, begun["harness"], begun["session"])
        else:
            continue
        if recorder.id == file.name:
            yield recorder, notes


def amend_verdict(
    ctx: Context,
    turn_id: str,
    verdict: Verdict,
    *,
    reason: str | None = None,
    sent_back_for: Sequence[Finding] = (),
) -> None:
    """Put the latest verdict on a turn. A ``reason`` says why its judging is not complete."""
    with ctx.write("hook turn") as draft:
        if (turn := draft.get(Turn, turn_id)) and turn.status == "active":
            faults = (bounded(ctx, fault.message, _LONGEST_FINDING) for fault in sent_back_for)
            caught = _first([*turn.caught, *faults])
            turn = turn.but(sent_back=turn.sent_back + bool(sent_back_for), caught=caught)
            draft.put(turn.but(**_judgement(ctx, verdict, reason)))


def latest_turn(graph: View, session_id: str) -> Turn | None:
    found = graph.query(
        "MATCH (:Session {id: $id})-[:HAS_TURN]->(n:Turn) "
        "RETURN n.id ORDER BY n.started_at DESC LIMIT 1",
        id=session_id,
    )
    return graph.get(Turn, found[0][0]) if found else None


def prompt_key(prompt: str) -> str | None:
    """It is too short to confirm a guess at a prompt that was erased."""
    return derive_id("", *prompt.split()[:50])[-4:] if prompt else None


def bounded(ctx: Context, text: str, most: int) -> str:
    """The start of a text, without its secrets and private passages."""
    start = (without_long_secrets(text) if text[most + _MARGIN :] else text)[: most + _MARGIN]
    return clipped(ctx.secrets.redact(clean(start))[0], most)


def command_of(
    ctx: Context, line: str, output: str, exit_code: int | None, folder: Path | None = None
) -> Command:
    if len(output) > 2 * _MARGIN:
        output = f"{output[:_MARGIN]}\n{output[-_MARGIN:]}"
    outcome = outcome_of(line, output, exit_code)
    # A key of many lines is recognised only while it is whole.
    gist = gist_of(ctx.secrets.redact(output)[0] if outcome == "failed" else output, outcome)
    names = spellings(ctx.project.root, folder or ".")
    line, place = bounded(ctx, line, _LONGEST_COMMAND), printable(names[-1]) if names else ".."
    return Command(line, place, outcome, ctx.secrets.redact(gist)[0])


def _with_note(turn: Turn, note: dict[str, Any]) -> Turn:
    if turn.status != "active":
        return turn
    if "command" in note:
        return turn.having_run([*turn.ran, Command(*note["command"])][-MOST_COMMANDS:])
    told = (*turn.told, note["told"])[-_MOST_TOLD:] if note.get("told") else turn.told
    return turn.but(told=told, tokens_told=turn.tokens_told + note.get("tokens", 0))


def _still_fails(turn: Turn, work: dict[str, Any]) -> bool:
    is_same = all(getattr(turn, name) == work.get(name) for name in ("tree", "changed", "blobs"))
    return is_same and turn.verification == "failed"


def _changes(ctx: Context, change: Change) -> dict[str, Any]:
    paths = change.paths[:MOST_FILES]
    diff = diff_between(change, change.before, paths, LONGEST_DIFF + _MARGIN)
    return {
        "head": change.after.head,
        "tree": ctx.tree.key,
        "changed": tuple(map(printable, paths)),
        "blobs": tuple(file.id if (file := change.after.get(path)) else "" for path in paths),
        "diff": bounded(ctx, diff, LONGEST_DIFF),
    }


def _judgement(ctx: Context, verdict: Verdict, reason: str | None) -> dict[str, Any]:
    reason, tests = None if verdict.verification == "failed" else reason, verdict.tests
    found = (f for f in verdict.findings if f.kind in FAULTS | DOUBTS or f.kind == "flaky")
    listed = ("broken", "silenced", "failing_before", "proving")
    return {
        "verification": "unverified" if reason else verdict.verification,
        "reason": bounded(ctx, reason or verdict.reason or "", _LONGEST_FINDING) or None,
        "findings": _first(_worded(ctx, finding) for finding in islice(found, _MOST_TESTS)),
        "tests_ran": tests["ran"],
        "changed_tests": _first(tests["changed"]),
        **{kind: _first(tests[kind]) for kind in listed},
    }


def _worded(ctx: Context, finding: Finding) -> str:
    gist = gist_of(ctx.secrets.redact(finding.output or "")[0], "failed")
    return bounded(ctx, f"{finding.message}\n{gist}".strip(), _LONGEST_FINDING)


def _first(items: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(items))[:_MOST_TESTS]
