"""The record of an agent's work: a session's turns, each from a prompt to the agent's answer."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal, NamedTuple

from ..operations import Context
from ..store.records import Edge, Node, now
from ..store.view import View, not_found
from .records import Session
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


class Command(NamedTuple):
    """A shell command that the agent ran."""

    line: str
    #: Where it started, from the checkout's root.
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

    #: None if no hook saw it end, so that all that is known of it comes from its transcript.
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


def recent_turns(ctx: Context, graph: View, limit: int, *, path: str | None = None) -> list[Turn]:
    """Newest first. With ``path``, only those that changed that file."""
    match, values = f"MATCH (n:Turn) WHERE {SEEN}", seen_by(ctx)
    if path is not None:
        match, values = f"{match} AND list_contains(n.changed, $path)", values | {"path": path}
    # The ids are sorted alone, so that the engine does not copy every turn's texts.
    ids = graph.query(f"{match} RETURN n.id ORDER BY n.started_at DESC LIMIT {limit:d}", **values)
    return [graph.need(Turn, id) for (id,) in ids]
