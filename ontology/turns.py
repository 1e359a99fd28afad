"""The record of an agent's work: a session's turns, each from a prompt to the agent's answer."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from heapq import nlargest
from typing import Any, Literal, NamedTuple

from ..operations import Context
from ..store.draft import Draft
from ..store.records import Edge, Node, derive_id, now
from ..store.view import View, not_found
from .records import Memory, Session
from .scopes import visible

Outcome = Literal["passed", "failed", "unknown"]

UNVERIFIED = "unverified by the kernel"
#: What stands in a turn for a prompt or an answer whose memory was forgotten.
FORGOTTEN = "[forgotten]"
#: The store's folder for the hooks' notes on turns that are not committed yet.
NOTES_FOLDER = "turn-notes"

#: The condition on a turn ``n`` that the caller may see it. ``seen_by`` gives its parameters.
SEEN = (
    "n.scope IN $scopes AND n.status = 'active' AND (n.expires_at IS NULL OR n.expires_at > $now)"
)
#: A shorter prompt is one that many turns have.
FEWEST_WORDS = 5
_ID = re.compile(r"\b(?:mem|turn)_\w+")


class Command(NamedTuple):
    """A shell command that the agent ran."""

    line: str
    #: Where it started, from the checkout's root. Any folder outside it is ``..``.
    folder: str
    #: ``unknown`` if neither the exit status nor the output shows how it went.
    outcome: Outcome
    #: The lines of its output that say most about the outcome.
    output: str


class Turn(Node):
    """Only an ``active`` turn is shown. Others are ``forgotten``, ``erased`` or ``retired``."""

    scope: str
    session_id: str
    #: Stands for its prompt's line in the transcript, once that has been read.
    origin: str | None = None
    status: str = "active"
    started_at: datetime
    #: None if it was interrupted, or is still going on.
    ended_at: datetime | None = None
    expires_at: datetime | None = None
    prompt: str = ""
    #: A short hash of the prompt, by which a transcript's turn is matched with this one.
    prompt_key: str | None = None
    #: The agent's last words. Show them only together with ``verification``.
    answer: str = ""

    checkout: str | None = None
    branch: str | None = None
    #: The commit that was checked out when the turn ended.
    head: str | None = None
    #: The key of all the files as the turn left them.
    tree: str | None = None
    changed: tuple[str, ...] = ()
    #: For each changed file, git's id of what the turn left in it. It is empty for a deleted file.
    blobs: tuple[str, ...] = ()
    diff: str = ""

    #: Four lists of one length, which ``ran`` puts together.
    commands: tuple[str, ...] = ()
    folders: tuple[str, ...] = ()
    outcomes: tuple[Outcome, ...] = ()
    outputs: tuple[str, ...] = ()

    #: None if the turn changed nothing.
    verification: Literal["verified", "unverified", "failed"] | None = None
    reason: str | None = None
    #: The message of each finding that the verdict rests on, and of each flaky test.
    findings: tuple[str, ...] = ()
    tests_ran: int = 0
    broken: tuple[str, ...] = ()
    silenced: tuple[str, ...] = ()
    changed_tests: tuple[str, ...] = ()
    failing_before: tuple[str, ...] = ()
    proving: tuple[str, ...] = ()
    #: How often the agent was sent back to work, and the messages of the findings that did it.
    sent_back: int = 0
    caught: tuple[str, ...] = ()

    #: What the kernel's hooks told the agent.
    told: tuple[str, ...] = ()
    tokens_told: int = 0

    @property
    def ran(self) -> list[Command]:
        return list(map(Command, self.commands, self.folders, self.outcomes, self.outputs))

    @property
    def tests(self) -> dict[str, Any]:
        """As ``kk check`` gives them."""
        return {
            "ran": self.tests_ran,
            "broken": list(self.broken),
            "silenced": list(self.silenced),
            "changed": list(self.changed_tests),
            "failing_before": list(self.failing_before),
            "proving": list(self.proving),
        }

    @property
    def text(self) -> str:
        return self.prompt

    @property
    def names_work(self) -> bool:
        """A short prompt, such as "yes, go on", does not say what the work is."""
        return len(self.prompt.split()) >= FEWEST_WORDS

    @property
    def was_watched(self) -> bool:
        """False if no hook saw it end, so that its changes are known only from its transcript."""
        return self.checkout is not None

    @property
    def standing(self) -> str:
        """The kernel's verdict in a few words, to go with anything that the agent said of it."""
        if self.verification == "verified":
            return f"the kernel verified its turn{' after sending it back' * bool(self.sent_back)}"
        if self.verification == "failed":
            return "its turn failed the kernel's checks"
        return UNVERIFIED

    @property
    def is_shown(self) -> bool:
        return self.status == "active" and not (self.expires_at and self.expires_at <= now())

    def having_run(self, commands: Sequence[Command]) -> "Turn":
        lines, folders, outcomes, outputs = zip(*commands, strict=True) if commands else [()] * 4
        return self.but(commands=lines, folders=folders, outcomes=outcomes, outputs=outputs)


class HasTurn(Edge, table="HAS_TURN"): ...


class Said(Edge, table="SAID"):
    """From a turn to each memory of what the user or the agent said in it."""


def seen_by(ctx: Context) -> dict[str, Any]:
    return {"scopes": list(ctx.scopes), "now": now()}


def need_turn(ctx: Context, graph: View, id: str) -> Turn:
    if (turn := visible(ctx, graph, Turn, id)) is None or not turn.is_shown:
        raise not_found(Turn.table, id)
    return turn


def turns_of(graph: View, session: Session) -> list[Turn]:
    """Oldest first."""
    turns = (turn for turn in graph.targets(session, HasTurn, Turn) if turn.is_shown)
    return sorted(turns, key=lambda turn: turn.started_at)


def topic_of(graph: View, turn: Turn) -> Turn:
    """This turn, or else the last one before it whose prompt says what the work is."""
    session = () if turn.names_work else turns_of(graph, graph.need(Session, turn.session_id))
    earlier = (each for each in reversed(session) if each.started_at < turn.started_at)
    return next((each for each in earlier if each.names_work), turn)


def find_session(ctx: Context, graph: View, id: str) -> Session | None:
    """An agent's session, by the id that its harness gave it or by that of its node."""
    ids = (id, *(derive_id("session", scope, id) for scope in ctx.scopes))
    found = (visible(ctx, graph, Session, each) for each in ids)
    return next((session for session in found if session and session.harness), None)


def recent_turns(
    ctx: Context, graph: View, limit: int, *, path: str | None = None, branch: str | None = None
) -> list[Turn]:
    """Newest first. With ``path``, only those that changed that file.

    With ``branch``, only those that changed something on it, or on no branch that is known.
    """
    match, values = f"MATCH (n:Turn) WHERE {SEEN}", seen_by(ctx)
    if path is not None:
        match, values = f"{match} AND list_contains(n.changed, $path)", values | {"path": path}
    if branch is not None:
        match += " AND n.verification IS NOT NULL AND (n.branch = $branch OR n.branch IS NULL)"
        values |= {"branch": branch}
    # The ids are sorted alone, so that the engine does not copy every turn's texts.
    rows = graph.query(f"{match} RETURN n.id, n.started_at", **values)
    return [graph.need(Turn, id) for id, _ in nlargest(limit, rows, key=lambda row: row[1])]


def with_what_they_said(graph: View, turns: Sequence[Turn]) -> list[Turn | Memory]:
    return [node for turn in turns for node in (turn, *graph.targets(turn, Said, Memory))]


def copies_of(graph: View, memory: Memory) -> Iterator[tuple[Turn, str]]:
    """Each turn that may hold a transcript's message too, with the column that does."""
    for turn in graph.sources(memory, Said, Turn) if memory.kind == "transcript" else ():
        lines = (other.line or 0 for other in graph.targets(turn, Said, Memory))
        if memory.speaker == "assistant":
            yield turn, "answer"
        elif (memory.line or 0) == min(lines):
            yield turn, "prompt"


def forget_what_was_told(draft: Draft) -> None:
    """A hook cites what it quotes. This drops what was told of all that the draft forgets."""
    ids = [node.id for node in draft.changes.nodes if node.table in (Memory.table, Turn.table)]
    for id, told in draft.query("MATCH (n:Turn) WHERE n.told IS NOT NULL RETURN n.id, n.told"):
        if (kept := without_lines_citing(ids, told, FORGOTTEN)) != tuple(told):
            draft.put(draft.need(Turn, id).but(told=kept))


def without_lines_citing(ids: Iterable[str], told: Iterable[str], stand_in: str) -> tuple[str, ...]:
    gone = set(ids)
    return tuple(
        "\n".join(s if gone.isdisjoint(_ID.findall(s)) else stand_in for s in text.split("\n"))
        for text in told
    )
