"""``kk sessions``: what agents did, what was caught, what needs reading and what the hooks cost."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Annotated, Any

from pydantic import BeforeValidator

from ...ontology.fields import Label, Time
from ...ontology.records import Session
from ...ontology.scopes import in_scopes, visible
from ...ontology.turns import SEEN, Outcome, Turn, find_session, seen_by, turns_of
from ...operations import Arg, Context, Opt, Read, Reply
from ...operations.paths import project_path
from ...recall.question import named_period
from ...store.draft import Draft
from ...store.records import now
from ...store.view import View, not_found
from ..model.approvals import Approval, review_of
from .record import with_pending_notes

# A list of sessions leaves the long texts in the graph.
_LISTED = (
    *("id", "scope", "session_id", "started_at", "ended_at", "prompt", "checkout", "branch"),
    *("changed", "verification", "reason", "broken", "silenced", "changed_tests"),
    *("failing_before", "sent_back", "caught", "tokens_told"),
)


class RanCommand(Reply):
    line: str
    folder: str
    outcome: Outcome
    output: str


class Details(Reply):
    #: The agent's last words.
    answer: str
    diff: str
    commands: list[RanCommand]
    tests: dict[str, Any]
    findings: list[str]
    told: list[str]
    #: The review that waits for the operator, or their decision with its reason.
    review: Approval | None


class TurnReport(Reply):
    id: str
    started_at: datetime
    ended_at: datetime | None
    prompt: str
    branch: str | None
    changed: list[str]
    #: None if the turn changed nothing.
    verification: str | None
    reason: str | None
    sent_back: int
    caught: list[str]
    tokens_told: int
    needs_reading: bool
    #: Only for a session or a turn that was asked for by its id.
    details: Details | None = None


class SessionReport(Reply):
    #: Its id in the harness.
    id: str
    actor: str
    harness: str
    started_at: datetime
    ended_at: datetime
    tokens_told: int
    hook_seconds: float
    #: Oldest first.
    turns: list[TurnReport]


class Totals(Reply):
    sessions: int
    turns: int
    verified: int
    unverified: int
    failed: int
    sent_back: int
    needs_reading: int
    tokens_told: int
    hook_seconds: float


class SessionList(Reply):
    #: Newest first.
    sessions: list[SessionReport]
    #: Over all the sessions that match, whatever the limit.
    totals: Totals


def _start_of(value: Any) -> Any:
    """Words that name a period stand for its start, in the user's own time zone."""
    words = value.strip() if isinstance(value, str) and not any(map(str.isdigit, value)) else ""
    period = named_period(words, now().astimezone())
    return period.start if period and period.words == words else value


class Sessions(Read[SessionList]):
    """Show what agents did, what the kernel caught, what needs reading and what its hooks cost.

    Given the id of a session or of a turn, it shows that whole, with diffs and commands.
    """

    op = "sessions"

    id: Annotated[Label | None, Arg("A session or a turn.")] = None
    since: Annotated[
        Annotated[Time, BeforeValidator(_start_of)] | None,
        Opt("Only sessions that were active since this time, such as yesterday or last week."),
    ] = None
    path: Annotated[str | None, Opt("Only turns that changed this file or folder.")] = None
    limit: Annotated[int | None, Opt("The most sessions to give.", ge=1)] = None
    offset: Annotated[int, Opt("How many of the newest sessions to pass over.", ge=0)] = 0

    def read(self, ctx: Context, graph: View) -> SessionList:
        draft = with_pending_notes(ctx, graph)
        reviews = {
            a.turn_id: a for a in graph.select(Approval, _REVIEWS, "ORDER BY n.requested_at")
        }
        path = project_path(ctx, self.path).rstrip("/") if self.path else None
        reports: list[SessionReport] = []
        for session, turns in self._sessions(ctx, draft):
            wanted = [
                self._turn(graph, turn, _needs_reading(turn, turns, reviews))
                for turn in turns
                if self.id in (None, turn.id, session.id, session.name) and _touches(turn, path)
            ]
            report = _session(session, wanted) if wanted else None
            if report and not (self.since and report.ended_at < self.since):
                reports.append(report)
        reports.sort(key=lambda report: report.ended_at, reverse=True)
        return SessionList(sessions=reports[self.offset :][: self.limit], totals=_totals(reports))

    def _sessions(self, ctx: Context, draft: Draft) -> list[tuple[Session, list[Turn]]]:
        if self.id:
            turn = visible(ctx, draft, Turn, self.id)
            session = find_session(
                ctx, draft, turn.session_id if turn and turn.is_shown else self.id
            )
            if session is None:
                raise not_found("session or turn", self.id)
            return [(session, turns_of(draft, session))]
        columns = ", ".join(f"n.{column}" for column in _LISTED)
        rows = draft.query(f"MATCH (n:Turn) WHERE {SEEN} RETURN {columns}", **seen_by(ctx))
        stored = (
            {c: v for c, v in zip(_LISTED, row, strict=True) if v is not None} for row in rows
        )
        turns = {turn.id: turn for turn in (*map(Turn.from_row, stored), *draft.changes.put(Turn))}
        by_session = defaultdict[str, list[Turn]](list)
        for turn in sorted(turns.values(), key=lambda turn: turn.started_at):
            by_session[turn.session_id] += [turn] if turn.is_shown else []
        return [(session, by_session[session.id]) for session in in_scopes(ctx, draft, Session)]

    def _turn(self, graph: View, turn: Turn, needs_reading: bool) -> TurnReport:
        details = _details(graph, turn) if self.id else None
        return TurnReport.model_validate(
            vars(turn) | {"needs_reading": needs_reading, "details": details}
        )


_REVIEWS = "MATCH (n:Approval) WHERE n.turn_id IS NOT NULL AND n.status <> 'withdrawn'"


def _touches(turn: Turn, path: str | None) -> bool:
    if path is None:
        return True
    return any(path in ("", ".") or f"{each}/".startswith(f"{path}/") for each in turn.changed)


def left_broken(ctx: Context, graph: View) -> list[Turn]:
    """The turns that failed, that no later turn mended, and that nobody has reviewed."""
    match = f"MATCH (n:Turn {{verification: 'failed'}}) WHERE {SEEN} RETURN n.id, n.session_id"
    if not (failed := graph.query(match, **seen_by(ctx))):
        return []
    reviewed = {id for (id,) in graph.query(f"{_REVIEWS} RETURN n.turn_id")}
    found: list[Turn] = []
    for session in {session for id, session in failed if id not in reviewed}:
        turns = turns_of(graph, graph.need(Session, session))
        unread = (t for t in turns if t.verification == "failed" and t.id not in reviewed)
        found += [turn for turn in unread if _needs_reading(turn, turns, {})]
    left = (turn for turn in found if not _is_mended(ctx, graph, turn))
    return sorted(left, key=lambda turn: turn.started_at)


def _is_mended(ctx: Context, graph: View, turn: Turn) -> bool:
    """A later turn, of any session, changed one of its files and no longer met its failures."""
    if not turn.broken or turn.silenced or turn.changed_tests:
        return False
    match = (
        "MATCH (n:Turn {verification: 'verified', checkout: $checkout}) "
        f"WHERE {SEEN} AND n.started_at > $at RETURN n.branch, n.changed, n.failing_before"
    )
    later = graph.query(match, checkout=turn.checkout, at=turn.started_at, **seen_by(ctx))
    return any(
        branch == turn.branch
        and not {*turn.changed}.isdisjoint(changed or ())
        and {*turn.broken}.isdisjoint(failing or ())
        for branch, changed, failing in later
    )


def _needs_reading(
    turn: Turn, session: Sequence[Turn], reviews: Mapping[str | None, Approval]
) -> bool:
    """It waits for a review, or its session ended without mending what the kernel found in it."""
    if review := reviews.get(turn.id):
        return review.status == "pending"
    if turn.verification in (None, "verified") or not turn.was_watched:
        return False
    later = [each for each in session if each.changed and each.started_at > turn.started_at]
    if not later or turn.silenced or turn.changed_tests:
        return True
    if turn.verification == "unverified":
        return False
    if not turn.broken:
        return all({*turn.changed}.isdisjoint(each.changed) for each in later)
    # A turn whose tests could not run, or did not end, says nothing of these.
    judged = [t for t in later if t.verification != "unverified" or t.silenced or t.changed_tests]
    return not judged or not {*turn.broken}.isdisjoint(judged[-1].failing_before)


def _details(graph: View, turn: Turn) -> Details:
    return Details(
        answer=turn.answer,
        diff=turn.diff,
        commands=[RanCommand(**command._asdict()) for command in turn.ran],
        tests=turn.tests,
        findings=list(turn.findings),
        told=list(turn.told),
        review=review_of(graph, turn.id),
    )


def _session(session: Session, turns: list[TurnReport]) -> SessionReport:
    return SessionReport(
        id=session.name,
        actor=session.actor or "",
        harness=session.harness or "",
        started_at=session.started_at or turns[0].started_at,
        ended_at=session.ended_at or turns[-1].started_at,
        tokens_told=session.tokens_told or 0,
        hook_seconds=session.hook_seconds or 0,
        turns=turns,
    )


def _totals(sessions: Sequence[SessionReport]) -> Totals:
    turns = [turn for session in sessions for turn in session.turns]
    verdicts = Counter(turn.verification for turn in turns)
    return Totals(
        sessions=len(sessions),
        turns=len(turns),
        verified=verdicts["verified"],
        unverified=verdicts["unverified"],
        failed=verdicts["failed"],
        sent_back=sum(turn.sent_back > 0 for turn in turns),
        needs_reading=sum(turn.needs_reading for turn in turns),
        tokens_told=sum(session.tokens_told for session in sessions),
        hook_seconds=round(sum(session.hook_seconds for session in sessions), 3),
    )
