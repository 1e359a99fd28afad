"""The record in recall: the sessions of a time, and the verdict on what an agent said."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from itertools import accumulate
from typing import NamedTuple

from ..ontology.records import Memory, Session
from ..ontology.turns import SEEN, UNVERIFIED, Said, Turn, seen_by, turns_of
from ..operations import Context
from ..protocol.text import clipped, counted, one_line
from ..store.records import now
from ..store.view import View
from .analysis import keywords
from .answers import Hit
from .question import named_period

_MOST_SESSIONS, _SESSIONS_READ, _MOST_TURNS = 5, 30, 3
_PROMPT_CHARACTERS, _LIST_CHARACTERS, _LONGEST_QUESTION = 120, 100, 1000

_ABOUT_WORK = re.compile(
    r"\b(?:we|i|you|agents?|claude|codex|gemini|cursor|opencode|sessions?|turns?|happened|done"
    r"|changed|broke|work(?:ed)?|recap|summar\w+)\b",
    re.IGNORECASE,
)
_THE_LAST_TIME = re.compile(
    r"\b(?:(?:left|leave) off|(?:last|previous|latest|recent) (?:session|turn|work)s?|last time"
    r"|where (?:were we|was i)|recently)\b",
    re.IGNORECASE,
)
_OTHER_SPELLINGS = {
    r"\bday before yesterday\b": "2 days ago",
    r"\b(?:last|past) (?:few|couple of) days\b": "since 3 days ago",
    r"\b(?:last|past) (\w+ (?:day|week|month)s)\b": r"since \1 ago",
    r"\bthis (?:morning|afternoon|evening)\b": "today",
    r"\blast night\b": "yesterday",
}
#: The words of a question about work that name no subject.
_NO_SUBJECT = (
    "agent session turn work worked working happened done did doing changed change changes made "
    "broke broken left leave stop stopped off recap summarise summarize summary remind tell show "
    "list pick continue resume carry get got end ended finish finished accomplished busy earlier "
    "morning afternoon evening night please let's things stuff files talk discuss discussed asked "
    "catch status progress since claude code codex gemini cursor opencode"
)


class _Asked(NamedTuple):
    #: None if it asks about the last time, whenever that was.
    start: datetime | None
    end: datetime
    #: The keywords that say what else it is about.
    subject: set[str]
    #: "Last week" may mean the past seven days, but the days before Monday come first.
    likelier_end: datetime | None = None

    def covers(self, hit: Hit) -> bool:
        return self.start is None or bool(hit.at and self.start <= hit.at < self.end)


def with_sessions(ctx: Context, query: str, hits: list[Hit], *, strict: bool) -> list[Hit]:
    """The sessions of the time that a question about work names, ahead of the other results.

    If that time is all that it asks about, what was said at other times is left out.
    """
    if not (asked := _time_asked(query)):
        return hits
    with ctx.read() as graph:
        found, has_record = _sessions(ctx, graph, asked), graph.count(Turn.table)
        if asked.likelier_end:
            earlier = _sessions(ctx, graph, asked._replace(end=asked.likelier_end))
            found = [*earlier, *(hit for hit in found if all(hit.id != e.id for e in earlier))]
    found = found[: 1 if strict and (asked.subject or not asked.start) else None]
    if asked.subject:
        # An older message that only shares the word "yesterday" goes last.
        older = [hit for hit in hits if has_record and hit.speaker and not asked.covers(hit)]
        return [*found, *(hit for hit in hits if hit not in older), *older]
    then = [] if found and (strict or not asked.start) else list(filter(asked.covers, hits))
    return [*found, *then] if found or then or has_record else hits


def _time_asked(query: str) -> _Asked | None:
    if len(query) > _LONGEST_QUESTION:
        return None
    for words, plainer in _OTHER_SPELLINGS.items():
        query = re.sub(words, plainer, query, flags=re.IGNORECASE)
    # A day begins at the user's midnight.
    present, rest = now().astimezone(), _THE_LAST_TIME.sub(" ", query)
    if (period := named_period(query, present)) is None and rest == query:
        return None
    rest = rest.replace(period.words, " ") if period else rest
    subject = set(keywords(rest)) - set(keywords(_NO_SUBJECT))
    if subject and not _ABOUT_WORK.search(query):
        return None
    if period is None:
        return _Asked(None, present, subject)
    start, end = period.start, period.end
    midnight = present.replace(hour=0, minute=0, second=0, microsecond=0)
    if period.yearly and start > present:
        start, end = start - timedelta(days=365), end - timedelta(days=365)
    if re.search(
        rf"\bsince {re.escape(period.words.removeprefix('since '))}", query, re.IGNORECASE
    ):
        end = present
    elif period.words.lower().startswith("last"):
        end = min(end, midnight)
    ends = {
        "last week": midnight - timedelta(present.weekday()),
        "last month": midnight.replace(day=1),
    }
    return _Asked(start, end, subject, ends.get(period.words.lower()))


def _sessions(ctx: Context, graph: View, asked: _Asked) -> list[Hit]:
    start, end, subject = asked.start or datetime.fromtimestamp(0, UTC), asked.end, asked.subject
    rows = graph.query(
        f"MATCH (n:Turn) WHERE {SEEN} AND n.started_at >= $earliest AND n.started_at < $latest "
        f"RETURN n.session_id, max(n.started_at) AS last ORDER BY last DESC LIMIT {_SESSIONS_READ}",
        **seen_by(ctx) | {"earliest": start, "latest": end},
    )
    hits: list[Hit] = []
    for id, _ in rows:
        session = graph.need(Session, id)
        turns = [turn for turn in turns_of(graph, session) if start <= turn.started_at < end]
        if turns := [turn for turn in turns if not subject or _is_about(turn, subject)]:
            hits.append(_as_hit(session, turns))
        if len(hits) == _MOST_SESSIONS:
            break
    return hits


def _is_about(turn: Turn, subject: set[str]) -> bool:
    shared = subject.intersection(keywords(" ".join([turn.prompt, *turn.changed])))
    return 2 * len(shared) > len(subject)


def _as_hit(session: Session, turns: Sequence[Turn]) -> Hit:
    """Its first turn and the last that changed files. What the agent said is left out."""
    first = next((turn for turn in turns if turn.names_work), turns[0])
    later = [turn for turn in turns if turn.changed and turn is not first] or turns[-1:]
    shown = sorted({first, *later[1 - _MOST_TURNS :]}, key=lambda turn: turn.started_at)
    branch = f" on {branch}" if (branch := turns[-1].branch) else ""
    opening = f"A session of {session.actor}{branch}, in {counted(len(turns), 'turn')}:"
    return Hit(
        id=session.id,
        kind="session",
        text=" ".join([opening, *(f"“{short_prompt(t)}” {what_changed(t)}." for t in shown)]),
        score=1.0,
        session=session.name,
        at=turns[-1].started_at,
    )


def what_changed(turn: Turn) -> str:
    if not turn.changed:
        return f"changed nothing [{turn.id}]"
    return f"changed {first_few(turn.changed)}: {turn.verification} [{turn.id}]"


def short_prompt(turn: Turn) -> str:
    return clipped(one_line(turn.prompt), _PROMPT_CHARACTERS)


def first_few(names: Sequence[str]) -> str:
    """As many as fit on a short line, and how many more there are."""
    ends = accumulate(len(name) + 2 for name in names)
    count = max(sum(end <= _LIST_CHARACTERS for end in ends), 1)
    more = f" and {len(names) - count} more" * (len(names) > count)
    return one_line(", ".join(names[:count])) + more


def with_verdicts(ctx: Context, hits: list[Hit], *, strict: bool) -> list[Hit]:
    """Marks what an agent said in a session with the kernel's verdict on that turn.

    Under ``strict``, which is what a hook volunteers, the words of a turn that failed or was sent
    back are left out.
    """
    if not any(hit.speaker == "assistant" and not hit.origin for hit in hits):
        return hits
    marked: list[Hit] = []
    with ctx.read() as graph:
        for hit in hits:
            memory = graph.get(Memory, hit.id) if hit.speaker == "assistant" else None
            if not (memory and memory.kind == "transcript"):
                marked.append(hit)
                continue
            turns = graph.sources(memory, Said, Turn)
            turn = max(turns, key=lambda turn: turn.started_at, default=None)
            if not (strict and turn and (turn.verification == "failed" or turn.sent_back)):
                verification = (turn and turn.verification) or "unverified"
                verdict = turn.standing if turn else UNVERIFIED
                marked.append(
                    hit.model_copy(update={"verification": verification, "verdict": verdict})
                )
    return marked
