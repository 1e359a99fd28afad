"""``kk inbox``: all that waits for a person, and every decision that was taken on it.

It only gathers. Each kind of item is decided by the operation of the package that it belongs to.
"""

import json
import shlex
from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Annotated, Literal

from ...ontology.anchors.commands import recalled_holder, visible_holder
from ...ontology.anchors.records import Holder
from ...ontology.anchors.staleness import Anchors, broken_anchors, why_stale
from ...ontology.fields import Limit
from ...ontology.following import follows
from ...ontology.lessons import Lesson, decided_corrections, waiting_corrections
from ...ontology.records import Claim, Proposal, Supersedes
from ...ontology.scopes import in_scopes, visible
from ...ontology.turns import Turn
from ...operations import Arg, Context, Job, Opt, Reply
from ...protocol.text import clipped, one_line
from ...sources.citations.service import CitationAnchor, citations_of
from ...sources.commands.citations import stale_citations
from ...store.records import Audit
from ...store.view import View
from ..model.approvals import REVIEW, Approval, Waiver
from ..model.tasks import Task
from ..model.waiting import waiting_gates
from ..sessions.report import left_broken
from ..tasks.decisions import settle_reviews
from ..tasks.lifecycle.upkeep import settle_overdue
from ..tasks.review import run_of, unreviewed_tasks

#: In the order of the list: what holds up an agent comes first.
Kind = Literal["request", "gate", "review", "correction", "citation", "proposal", "stale"]

_LONGEST_TITLE = 300
_ENDINGS = {
    "replaced": "replaced",
    "superseded": "replaced",
    "forgotten": "retired",
    "archived": "retired",
}


class Item(Reply):
    id: str
    kind: Kind
    title: str
    #: One line that says why it is here.
    why: str | None = None
    #: The command that shows it in full, or that decides it.
    command: str
    by: str | None = None
    at: datetime | None = None
    #: What it is about: a task and one of its runs, a turn, or a memory, a claim or a lesson.
    task_id: str | None = None
    run_id: str | None = None
    turn_id: str | None = None
    note_id: str | None = None
    #: Of a stale citation, the version of its source.
    version: str | None = None
    #: ``waiting``, or what was decided, such as ``accepted`` or ``sent back``.
    status: str = "waiting"
    decided_by: str | None = None
    decided_at: datetime | None = None
    reason: str | None = None


class Inbox(Reply):
    entries: list[Item]
    #: How many match before the limit, in all and of each kind.
    total: int
    kinds: dict[str, int]


class ListInbox(Job[Inbox]):
    """List all that waits for a person, or with --decided every decision and its reason.

    It holds agents' requests, work to review, learned corrections, citations that were not found,
    proposals and stale knowledge. Each entry names the command that shows or decides it.
    """

    op = "inbox"
    local_only = repeatable = True

    id: Annotated[str | None, Arg("Show only this entry, whether it waits or was decided.")] = None
    decided: Annotated[bool, Opt("List the decisions instead, the latest first.")] = False
    kind: Annotated[Kind | None, Opt("List only entries of this kind.")] = None
    search: Annotated[str | None, Opt("List only entries that contain this text.")] = None
    limit: Limit = 50

    def run(self, ctx: Context) -> Inbox:
        is_searched = bool(self.search) and not self.id
        if self.id:
            found = self._named(waiting(ctx)) or self._named(decisions(ctx))
        else:
            found = decisions(ctx) if self.decided else waiting(ctx)
        if is_searched:
            found = list(filter(self._matches, _explained(ctx, found)))
        kinds = Counter[str](item.kind for item in found)
        found = [item for item in found if self.kind in (None, item.kind)]
        shown = found[: self.limit] if is_searched else _explained(ctx, found[: self.limit])
        return Inbox(entries=shown, total=len(found), kinds=kinds)

    def _named(self, items: list[Item]) -> list[Item]:
        return [i for i in items if self.id in (i.id, i.note_id, i.task_id, i.turn_id)]

    def _matches(self, item: Item) -> bool:
        texts = (item.title, item.why, item.by, item.status, item.decided_by, item.reason)
        return any((self.search or "").strip().casefold() in (t or "").casefold() for t in texts)


def waiting(ctx: Context) -> list[Item]:
    """Call it with no view or draft open. It first lets go of what no longer waits."""
    settle_overdue(ctx)
    settle_reviews(ctx)
    broken, citations = broken_anchors(ctx), _citations(ctx) if follows(ctx) else []
    with ctx.read() as graph:
        pending = sorted(graph.find(Approval, status="pending"), key=lambda a: a.requested_at)
        asked = [_approval(ctx, graph, approval) for approval in pending]
        proposals = in_scopes(ctx, graph, Proposal, status="pending")
        stale = [
            Item(
                id=id,
                kind="stale",
                title=_title(holder.text),
                command=f"kk confirm {id}",
                note_id=id,
            )
            for id in sorted(broken, key=lambda id: (broken[id][0].target, id))
            if (holder := recalled_holder(ctx, graph, id))
        ]
        return [
            *(item for item in asked if item.kind == "request"),
            *_gates(ctx, graph),
            *(item for item in asked if item.kind != "request"),
            *map(_broken, left_broken(ctx, graph)),
            *map(_unreviewed, unreviewed_tasks(graph)),
            *map(_correction, waiting_corrections(ctx, graph)),
            *(item for item in citations if item.kind == "citation"),
            *map(_proposal, sorted(proposals, key=lambda each: (each.created_at, each.summary))),
            *(item for item in citations if item.kind == "stale"),
            *stale,
        ]


def _explained(ctx: Context, items: list[Item]) -> list[Item]:
    """Say what changed under each stale note. That searches history, so counting leaves it out."""
    broken = broken_anchors(ctx, [item.id for item in items if item.id == item.note_id])

    def explained(item: Item) -> Item:
        why = " ".join(why_stale(ctx, anchor).reason for anchor in broken.get(item.id, ()))
        return item.model_copy(update={"why": why}) if why else item

    return list(map(explained, items))


def decisions(ctx: Context) -> list[Item]:
    """The latest first. Call it with no view or draft open."""
    with ctx.read() as graph:
        approvals = (a for a in graph.find(Approval) if a.status != "pending")
        found = [
            *(_approval(ctx, graph, approval) for approval in approvals),
            *(_waiver(graph, waiver) for waiver in graph.find(Waiver)),
            *map(_correction, decided_corrections(ctx, graph)),
            *_decided_proposals(ctx, graph),
            *_confirmed(ctx, graph),
            *_replaced_or_retired(ctx, graph),
        ]
    return sorted(found, key=_time_of, reverse=True)


def _time_of(item: Item) -> float:
    return at.timestamp() if (at := item.decided_at or item.at) else 0


def _title(text: str) -> str:
    return clipped(one_line(text[: 10 * _LONGEST_TITLE]), _LONGEST_TITLE)


def _approval(ctx: Context, graph: View, approval: Approval) -> Item:
    task = graph.get(Task, approval.task_id or "")
    turn = visible(ctx, graph, Turn, approval.turn_id or "")
    turn = turn if turn and turn.is_shown else None
    kind: Kind = "review" if approval.gate == REVIEW else "gate" if approval.gate else "request"
    work = (task and task.title) or (turn and turn.prompt)
    words = {"pending": "waiting"}
    if approval.kind == "override":
        words["approved"] = "overridden"
    elif kind == "review":
        words |= {"approved": "accepted", "denied": "sent back"}
    why = {
        "gate": f"The gate {approval.gate}",
        "request": approval.why and _capital(approval.why),
        # It starts with a test's name. Work that asked nothing can be decided too, and has none.
        "review": approval.why if approval.hashes else None,
    }[kind]
    return Item(
        id=approval.id,
        kind=kind,
        title=_title(work if work and kind != "request" else _capital(approval.action)),
        why=why and f"{why}.",
        command=f"kk approvals show {approval.id}",
        by=approval.requested_by,
        at=approval.requested_at,
        task_id=task and task.id,
        run_id=run.id if (run := run_of(graph, approval)) else None,
        turn_id=turn and turn.id,
        status=words.get(approval.status, approval.status),
        decided_by=approval.decided_by,
        decided_at=approval.decided_at,
        reason=approval.reason,
    )


def _capital(text: str) -> str:
    """A path or a host at the start keeps its spelling."""
    first = text[:1].upper() if text.partition(" ")[0].isalpha() else text[:1]
    return first + text[1:].rstrip(".")


def _waiver(graph: View, waiver: Waiver) -> Item:
    return Item(
        id=waiver.id,
        kind="gate",
        title=graph.need(Task, waiver.task_id).title,
        why=f"The gate {waiver.gate}.",
        command=f"kk task show {waiver.task_id}",
        task_id=waiver.task_id,
        status="overridden" if waiver.kind == "override" else "approved",
        decided_by=waiver.actor,
        decided_at=waiver.at,
        reason=waiver.reason,
    )


def _gates(ctx: Context, graph: View) -> Iterator[Item]:
    for gate in waiting_gates(ctx, graph):
        yield Item(
            id=gate.id,
            kind="gate",
            title=graph.need(Task, gate.task_id).title,
            why=gate.detail,
            command=f"kk task review {gate.task_id}",
            at=gate.at,
            task_id=gate.task_id,
        )


def _unreviewed(task: Task) -> Item:
    return Item(
        id=task.id,
        kind="review",
        title=task.title,
        why=task.reason,
        command=f"kk task review {task.id}",
        at=task.ended_at,
        task_id=task.id,
    )


def _broken(turn: Turn) -> Item:
    return Item(
        id=turn.id,
        kind="review",
        title=_title(turn.prompt) or "A turn that failed",
        why=turn.reason,
        command=f"kk sessions {turn.id}",
        at=turn.started_at,
        turn_id=turn.id,
    )


def _correction(lesson: Lesson) -> Item:
    return Item(
        id=lesson.id,
        kind="correction",
        title=_title(lesson.text),
        why="A user told an agent this, and it sounds like a standing rule.",
        command=f"kk approvals show {lesson.id}",
        at=lesson.at,
        status="waiting" if lesson.status == "active" else lesson.status,
        decided_by=lesson.decided_by,
        decided_at=lesson.ended_at,
        reason=lesson.reason,
    )


def _citations(ctx: Context) -> list[Item]:
    """Those that were not found, and the others whose passage has changed."""
    found = {
        each.id: Item(
            id=each.id,
            kind="citation",
            title=_title(each.sentence),
            why=each.reason,
            command=f"kk citations {shlex.quote(each.path)}",
        )
        for each in citations_of(ctx)
        if each.verdict == "not_found"
    }
    stale = (
        Item(
            id=entry.id,
            kind="stale",
            title=_title(entry.text),
            why=entry.reason,
            command=f"kk confirm {entry.id}",
            version=entry.version,
        )
        for entry in stale_citations(ctx)
        if entry.id not in found
    )
    return [*found.values(), *stale]


def _proposal(proposal: Proposal, reason: str | None = None) -> Item:
    return Item(
        id=proposal.id,
        kind="proposal",
        title=_title(proposal.summary),
        why=proposal.reason,
        command=f"kk ontology proposal show {proposal.id}",
        by=proposal.actor,
        at=proposal.created_at,
        status="waiting" if proposal.status == "pending" else proposal.status,
        decided_by=proposal.decided_by,
        decided_at=proposal.decided_at,
        reason=reason,
    )


def _decided_proposals(ctx: Context, graph: View) -> Iterator[Item]:
    """The outcome of one that was applied is an id, so the reason for that is in its commit."""
    found = [p for p in in_scopes(ctx, graph, Proposal) if p.status != "pending"]
    commits = _commits_at(graph, {p.id: p.decided_at for p in found if p.status == "applied"})
    for proposal in found:
        commit = commits.get(proposal.id)
        yield _proposal(proposal, commit.reason if commit else proposal.outcome)


def _confirmed(ctx: Context, graph: View) -> Iterator[Item]:
    """Confirming changes no memory or claim, so its only record is the commit."""
    match = "MATCH (n:Operation) WHERE n.name IN ['confirm', 'workbench settle']"
    for commit in graph.select(Audit, match):
        reply = json.loads(commit.reply or "{}")
        if commit.name != "confirm" and reply.get("verdict") != "confirm":
            continue
        if note := _note(ctx, graph, reply.get("id", "")):
            yield _settled(commit, "confirmed", note.id, note.text)
        elif cited := graph.get(CitationAnchor, reply.get("id", "")):
            title = f"A citation of {cited.source} in {cited.report}"
            yield _settled(commit, "confirmed", cited.id, title).model_copy(
                update={"note_id": None}
            )


def _replaced_or_retired(ctx: Context, graph: View) -> Iterator[Item]:
    notes = (_note(ctx, graph, id) for id in list(ctx.service(Anchors).of))
    # A correction that a later one replaced is listed as a correction.
    ended = {n.id: n for n in notes if n and n.status in _ENDINGS and n.kind != "correction"}
    times = {id: _ended_at(graph, note) for id, note in ended.items()}
    for id, commit in _commits_at(graph, times).items():
        yield _settled(commit, _ENDINGS[ended[id].status], id, ended[id].text)


def _ended_at(graph: View, note: Holder) -> datetime | None:
    if not isinstance(note, Claim):
        return note.ended_at if isinstance(note, Lesson) else note.retired_at
    heirs = graph.sources(note, Supersedes, Claim)
    return note.archived_at or min((heir.recorded_at for heir in heirs), default=None)


def _note(ctx: Context, graph: View, id: str) -> Holder | None:
    note = visible_holder(ctx, graph, id)
    return note if note and note.status != "erased" else None


def _settled(commit: Audit, status: str, id: str, text: str) -> Item:
    return Item(
        id=f"{commit.id}_{id}",
        kind="stale",
        title=_title(text),
        command=f"kk audit log {id}",
        note_id=id,
        status=status,
        decided_by=commit.actor,
        decided_at=commit.at,
        reason=commit.reason,
    )


def _commits_at(graph: View, times: Mapping[str, datetime | None]) -> dict[str, Audit]:
    """For each id, the commit that changed it at that time."""
    wanted = sorted(set(filter(None, times.values())))
    match = "MATCH (n:Operation) WHERE n.at IN $times"
    commits = graph.select(Audit, match, times=wanted) if wanted else []
    return {id: each for each in commits for id in each.touched if times.get(id) == each.at}
