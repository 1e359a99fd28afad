"""``kk why``: the commits that shaped some code, what is remembered of it, and who owns it."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Annotated

from ...codegraph.line_history import Commit, LineHistory, line_history
from ...codegraph.owners import code_owners
from ...ontology.anchors.records import Anchor
from ...ontology.fields import Label
from ...ontology.records import Session
from ...ontology.turns import recent_turns, topic_of
from ...operations import Arg, Context, Operation, Reply
from ...protocol.errors import KernelError
from ...protocol.text import clipped, counted
from .answers import quoted
from .authorship import writers
from .targets import AnchoredHit, Target, anchored, line_count, read_target

_MOST_AUTHORS, _BODY_CHARACTERS = 3, 1000
_MOST_TURNS, _TURNS_READ = 20, 200
# A model is told of the newest commits and the first, and of the reasons in the newest few.
_TOLD_COMMITS, _TOLD_BODIES = 8, 3


class ShapingCommit(Reply):
    id: str
    subject: str
    #: The rest of its message.
    body: str
    author: str
    at: datetime


class WritingTurn(Reply):
    id: str
    session: str
    actor: str
    at: datetime
    prompt: str
    #: The earlier prompt that says what the work was, if this one only told the agent to go on.
    request: str | None
    verification: str | None
    #: None until its change is committed.
    commit: str | None


class Owner(Reply):
    name: str
    #: The CODEOWNERS file with the line that names them, or ``history``.
    source: str
    line: int | None = None
    #: For an author: how many of the listed commits are theirs.
    commits: int | None = None


class Provenance(Reply):
    path: str
    symbol: str | None
    line: int
    end_line: int
    #: Newest first. The last one wrote the lines.
    commits: list[ShapingCommit]
    #: The turns of agents that wrote them, newest first.
    turns: list[WritingTurn]
    memories: list[AnchoredHit]
    owners: list[Owner]
    notices: list[str]
    #: All of the above as text for a model.
    text: str = ""


class Why(Operation[Provenance]):
    """Say why a line or a symbol is as it is: its commits, prompts, memories and owners.

    Commits that only reformatted or moved it are passed over.
    """

    op = "why"
    local_only = True

    target: Annotated[Label, Arg("PATH:LINE, PATH:FIRST-LAST, PATH:SYMBOL or PATH.")]

    def perform(self, ctx: Context) -> Provenance:
        return provenance(ctx, read_target(ctx, self.target))


def provenance(ctx: Context, target: Target) -> Provenance:
    """Call it with no view or draft open."""
    path, git, head = target.path, ctx.checkout.git, ctx.tree.head
    if path.endswith("/"):
        raise KernelError(
            "not_a_file", f"{path} is a folder.", hint="Name a file, as PATH:LINE or PATH:SYMBOL."
        )
    lines = target.lines or range(1, max(line_count(ctx, path), 1) + 1)
    history = line_history(git, head, path, lines) if git and head else None
    commits = history.commits if history else []

    def is_about(anchor: Anchor, now: str) -> bool:
        return now == path and target.overlaps(anchor.symbol)

    reply = Provenance(
        path=path,
        symbol=target.symbol and target.symbol.name,
        line=lines[0],
        end_line=lines[-1],
        commits=[_described(ctx, commit) for commit in commits],
        turns=_turns(ctx, target, history),
        memories=anchored(ctx, is_about),
        owners=_owners(ctx, path, commits),
        notices=_notices(history),
    )
    return reply.model_copy(update={"text": "\n".join(worded_history(reply))})


def _described(ctx: Context, commit: Commit) -> ShapingCommit:
    subject, _, body = ctx.secrets.redact(commit.message)[0].partition("\n")
    return ShapingCommit(
        id=commit.id,
        subject=subject.strip(),
        body=clipped(body.strip(), _BODY_CHARACTERS),
        author=commit.author,
        at=datetime.fromtimestamp(commit.at, UTC),
    )


def _turns(ctx: Context, target: Target, history: LineHistory | None) -> list[WritingTurn]:
    with ctx.read() as graph:
        turns = recent_turns(ctx, graph, _TURNS_READ, path=target.path)
    found = writers(ctx.checkout, turns, target.path, target.lines, history) if turns else []
    described: list[WritingTurn] = []
    with ctx.read() as graph:
        for turn, commit in found[:_MOST_TURNS]:
            session = graph.need(Session, turn.session_id)
            topic = topic_of(graph, turn)
            described.append(
                WritingTurn(
                    id=turn.id,
                    session=session.name,
                    actor=session.actor or "",
                    at=turn.started_at,
                    prompt=turn.prompt,
                    request=topic.prompt if topic.id != turn.id else None,
                    verification=turn.verification,
                    commit=commit,
                )
            )
    return described


def _owners(ctx: Context, path: str, commits: Sequence[Commit]) -> list[Owner]:
    """Those of CODEOWNERS, and then the authors of most commits; of two equal ones, the later."""
    authors = Counter(commit.author for commit in commits if not commit.author.endswith("[bot]"))
    return [Owner(**listed._asdict()) for listed in code_owners(ctx.checkout, path)] + [
        Owner(name=name, source="history", commits=count)
        for name, count in authors.most_common(_MOST_AUTHORS)
    ]


def _notices(history: LineHistory | None) -> list[str]:
    if history is None:
        return ["This checkout has no commits."]
    said = {
        "An edit that is not committed has changed these lines.": history.uncommitted,
        "The commit that first wrote these lines was not reached. If the clone is shallow or "
        "partial, fetch the rest of its history.": not history.complete,
    }
    return [notice for notice, applies in said.items() if applies]


def worded_history(reply: Provenance) -> list[str]:
    """Each entry is one line, and what others wrote is quoted."""
    span = f"{reply.line}-{reply.end_line}" if reply.end_line > reply.line else reply.line
    lines = [f"Why {reply.path}:{span}{f' ({reply.symbol})' * bool(reply.symbol)} is so:"]
    for place, commit in enumerate(reply.commits):
        if place < _TOLD_COMMITS - 1 or commit is reply.commits[-1]:
            body = f" {quoted(commit.body)}" if commit.body and place < _TOLD_BODIES else ""
            by = f"{commit.at:%Y-%m-%d} by {quoted(commit.author)}"
            lines.append(f"- commit {commit.id[:8]} of {by}: {quoted(commit.subject)}{body}")
        elif place == _TOLD_COMMITS - 1:
            lines.append(f"- ({counted(len(reply.commits) - _TOLD_COMMITS, 'more commit')})")
    for turn in reply.turns[:_TOLD_BODIES]:
        asked = ", then ".join(map(quoted, filter(None, (turn.request, turn.prompt))))
        lines.append(f"- {turn.actor} was asked {asked} [{turn.id}; {turn.verification}]")
    lines += [f"- remembered: {memory.worded}" for memory in reply.memories]
    if owners := [f"{quoted(owner.name)} ({owner.source})" for owner in reply.owners]:
        lines.append(f"- owners: {', '.join(owners)}")
    return [*lines, *reply.notices]
