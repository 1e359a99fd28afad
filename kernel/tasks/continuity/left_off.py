"""Where the work on a branch was left. It says only what is still true."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from ....ontology.records import Session
from ....ontology.turns import Turn, recent_turns, topic_of
from ....operations import Context
from ....protocol.text import clipped, one_line
from ....recall.sessions import first_few, short_prompt, what_changed
from ....store.records import now
from ....store.view import View
from ...model.approvals import review_of
from .records import quoted

_TURNS_READ, _MOST_SESSIONS = 30, 4
_LONGEST_TEST, _LONGEST_REASON = 80, 140
#: Older work is named only while something that it broke is still broken.
_RECENT = timedelta(days=14)


def left_off(ctx: Context, graph: View) -> list[str]:
    """A line on the last session that changed this branch, and one on each thing left wrong."""
    branch = ctx.checkout.branch() if graph.count(Turn.table) else None
    turns = recent_turns(ctx, graph, _TURNS_READ, branch=branch or "")
    # Without a branch, only the checkout tells whose work it is.
    if not (turns := [t for t in turns if t.branch or t.checkout in (None, ctx.checkout_name)]):
        return []
    last, faults = turns[0], [*_broken(ctx, turns), *_silenced(ctx, graph, turns)]
    is_current = not faults and last.tree == ctx.tree.key
    if is_current and last.verification == "failed":
        faults = [f"Still failing: {clipped(one_line(last.reason or ''), _LONGEST_REASON)}"]
    elif is_current and last.verification == "unverified" and last.outcomes[-1:] == ("failed",):
        faults = [f"Its last command failed: {quoted(clipped(last.commands[-1], _LONGEST_TEST))}"]
    if not faults and last.started_at < now() - _RECENT:
        return []
    session, topic = graph.need(Session, last.session_id), topic_of(graph, last)
    asked = quoted(short_prompt(topic))
    verdict = "failed its checks" if last.verification == "failed" else f"was {last.verification}"
    since = (
        ", and those files have changed since" if last.blobs and not _is_as_left(ctx, last) else ""
    )
    line = (
        f"{_day(last.started_at)}, {session.actor} was asked {asked} [{topic.id}]. "
        f"Its last change{f' on {branch}' * bool(last.branch)}, to {first_few(last.changed)}, "
        f"{verdict}{since}."
    )
    return [line, *faults]


def recent_sessions(ctx: Context, graph: View) -> list[str]:
    """A line for each of the last few sessions, on any branch."""
    by_session: dict[str, list[Turn]] = {}
    for turn in recent_turns(ctx, graph, _TURNS_READ):
        by_session.setdefault(turn.session_id, []).append(turn)
    lines: list[str] = []
    for id, turns in list(by_session.items())[:_MOST_SESSIONS]:
        turn = next((turn for turn in turns if turn.changed), topic_of(graph, turns[0]))
        who = f"{graph.need(Session, id).actor}{f' on {turn.branch}' * bool(turn.branch)}"
        lines.append(
            f"{_day(turn.started_at)}, {who}: {quoted(short_prompt(turn))} {what_changed(turn)}"
        )
    return lines


def _broken(ctx: Context, turns: Sequence[Turn]) -> list[str]:
    """The tests that a turn broke, and that failed at every full run since."""
    last_seen: dict[str, Turn] = {}
    for turn in reversed(turns):
        failing = {*turn.broken, *(last_seen.keys() & turn.failing_before)}
        if turn.verification == "verified":
            last_seen.clear()
        last_seen |= dict.fromkeys(sorted(failing), turn)
    certain = [test for test, turn in last_seen.items() if turn.tree == ctx.tree.key]
    likely = [test for test, turn in last_seen.items() if _is_as_left(ctx, turn)]
    if certain:
        return [f"Still broken: {_tests_named(certain)}"]
    # A later turn that ran the tests and does not list one may have mended it.
    newest_run = next((turn for turn in turns if turn.tests_ran), None)
    likely = [test for test in likely if last_seen[test] is newest_run]
    return [f"Broken when last run, before other files changed: {_tests_named(likely)}"] * bool(
        likely
    )


def _silenced(ctx: Context, graph: View, turns: Sequence[Turn]) -> list[str]:
    tests: list[str] = []
    for turn in (turn for turn in turns if turn.silenced and _is_as_left(ctx, turn)):
        review = review_of(graph, turn.id)
        tests += () if review and review.status == "approved" else turn.silenced
    return [f"Still silenced, and nobody has accepted that: {_tests_named(tests)}"] * bool(tests)


def _is_as_left(ctx: Context, turn: Turn) -> bool:
    """Whether each file that the turn changed still has what the turn left in it."""
    files = (ctx.tree.get(path) for path in turn.changed)
    return tuple(file.id if file else "" for file in files) == turn.blobs


def _tests_named(tests: Sequence[str]) -> str:
    return first_few([test[-_LONGEST_TEST:] for test in dict.fromkeys(tests)])


def _day(at: datetime) -> str:
    day = at.astimezone().date()
    return {0: "Today", 1: "Yesterday"}.get((now().astimezone().date() - day).days, f"On {day}")
