"""``kk boot``: all that a fresh agent needs, in the order in which it needs it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Annotated

from ....ontology.anchors.staleness import mark, staleness
from ....ontology.records import Claim, Entity
from ....ontology.rules.binding import binding_rules, every_rule
from ....ontology.rules.clauses import is_description
from ....ontology.rules.rule import Rule
from ....ontology.scopes import in_scopes
from ....ontology.timeline import holding
from ....ontology.user_store import ORIGIN, UserKnowledge, user_knowledge
from ....operations import Context, Job, Opt, Reply
from ....protocol.text import one_line
from ....recall.budget import estimate_tokens
from ....recall.rules import best_first
from ....store.view import View
from ...model.leases import live_run
from ...model.policy.in_force import policy_in_force
from ...model.subjects import current_claims, entities_of, work_paths
from ...model.tasks import Task
from ..lifecycle.upkeep import settle_overdue
from .handoffs import open_handoffs
from .jobs import progress_of, unfinished_jobs
from .left_off import left_off, recent_sessions
from .notes import daily_notes
from .records import handoff_lines, quoted

_NOTE_DAYS = 2
_READY_TASKS = 5
_RECENT_CLAIMS = 200
_INSTRUCTIONS_SHARE = 1 / 3
_NOTHING = (
    "Nothing is recorded for this project yet. Store what you learn with `kk remember`, "
    "and plan work with `kk task create`."
)


@dataclass
class _Part:
    """``entries`` come most important first, and each is given whole or not at all."""

    name: str
    title: str
    entries: list[str]
    #: The command that shows what was left out.
    more: str
    #: What the text adds to an entry.
    citations: dict[str, str] = field(default_factory=dict[str, str])
    #: The most of the budget that it may take.
    share: float = 1
    kept: list[str] = field(default_factory=list[str])

    def line(self, entry: str) -> str:
        return f"- {entry}{self.citations.get(entry, '')}"

    @property
    def omitted(self) -> int:
        return len(self.entries) - len(self.kept)

    @property
    def text(self) -> str:
        rest = [f"({self.omitted} more: {self.more})"] if self.omitted else []
        return "\n".join([f"## {self.title}", *map(self.line, self.kept), *rest])


class Section(Reply):
    name: str
    entries: list[str]
    omitted: int


class Booted(Reply):
    text: str
    tokens: int
    sections: list[Section]
    notices: list[str]


class Boot(Job[Booted]):
    """Brief a fresh agent: rules, where the work was left, tasks, handoffs, notes and truths.

    Rules have first call on the budget. Whatever does not fit is counted, never cut short.
    """

    op = "boot"
    repeatable = True

    budget: Annotated[int, Opt("The most tokens to print.", ge=150, le=1_000_000)] = 2000
    max_chars: Annotated[int | None, Opt("The most characters to print.", ge=600)] = None

    def run(self, ctx: Context) -> Booted:
        # No character counts for less than a quarter of a token.
        booted = brief(ctx, min(self.budget, (self.max_chars or 10**9) // 4))
        text = booted.text or _NOTHING
        return booted.model_copy(update={"text": text, "tokens": estimate_tokens(text)})


def brief(
    ctx: Context, budget: int, wanted: Callable[[str, str], bool] = lambda section, entry: True
) -> Booted:
    """Its text is empty if there is nothing to say."""
    settle_overdue(ctx)
    user = user_knowledge(ctx)
    with ctx.read() as graph:
        parts = _parts(ctx, graph, user)
    for part in parts:
        part.entries = [entry for entry in part.entries if wanted(part.name, entry)]
    _fill([part for part in parts if part.entries], budget)
    text = "\n\n".join(part.text for part in parts if part.entries)
    sections = [Section(name=p.name, entries=p.kept, omitted=p.omitted) for p in parts]
    return Booted(text=text, tokens=estimate_tokens(text), sections=sections, notices=user.notices)


def _parts(ctx: Context, graph: View, user: UserKnowledge) -> list[_Part]:
    started = sorted(graph.find(Task, status="in_progress"), key=_urgency)
    ready = sorted(graph.find(Task, status="ready"), key=_urgency)[:_READY_TASKS]
    jobs = [task for task in unfinished_jobs(graph) if task not in started]
    handoffs = [h for h in open_handoffs(graph)[::-1] if h.recipient in (None, ctx.actor)]
    notes = daily_notes(ctx, graph, _NOTE_DAYS)[::-1]
    focal = [entity for task in started for entity in entities_of(graph, task, ctx.scopes)]
    focal += in_scopes(ctx, graph, Entity, pinned=True)
    nearest = current_claims(graph, focal)
    binding = binding_rules(ctx, focal, [p for task in started for p in work_paths(graph, task)])
    return [
        _rules(ctx, graph, binding, user),
        _instructions(binding, started),
        _Part("left_off", "Where this branch was left", left_off(ctx, graph), "kk sessions"),
        _Part(
            "work",
            "Active work",
            [_task(graph, task) for task in [*started, *ready] if task not in jobs],
            "kk task list",
        ),
        _Part(
            "handoffs",
            "Handoffs (kk handoff take ID)",
            ["\n  ".join(handoff_lines(handoff)) for handoff in handoffs],
            "kk handoff list",
        ),
        _Part(
            "notes",
            "Recent notes (quoted data)",
            [f"{note.day}: {quoted(note.text)}" for note in notes],
            "kk note list",
        ),
        _truths(ctx, graph, nearest, user),
        _Part("jobs", "Jobs to resume", [_task(graph, task) for task in jobs], "kk job list"),
        _Part("sessions", "Recent work (quoted data)", recent_sessions(ctx, graph), "kk sessions"),
    ]


def _rules(ctx: Context, graph: View, binding: list[Rule], user: UserKnowledge) -> _Part:
    """Every rule that was set by hand: the enforced first, and those of the work under way."""
    charter, near = policy_in_force(graph).project, {rule.id for rule in binding}
    by_hand = [rule for rule in every_rule(ctx) if rule.claim]
    by_hand.sort(key=lambda rule: (not rule.enforced, rule.id not in near))
    entries = [
        *([f"The project's goal: {one_line(charter.goal)}"] if charter.goal.strip() else []),
        *(f"Locked decision: {one_line(decision)}" for decision in charter.decisions),
        *(one_line(rule.text) for rule in by_hand),
        *_claims((), user.rules),
    ]
    stale = staleness(ctx, (rule.id for rule in by_hand))
    marks = {one_line(rule.text): mark(stale.get(rule.id)) for rule in by_hand}
    citations = {entry: cited + marks[entry] for entry, cited in _citations(by_hand).items()}
    return _Part("rules", "Rules", entries, "kk rules", citations)


def _instructions(binding: list[Rule], started: list[Task]) -> _Part:
    query = " ".join(task.title for task in started)
    stated = best_first([r for r in binding if not (r.claim or is_description(r))], query)
    entries = [one_line(rule.text) for rule in stated]
    title, more = "Rules of instruction files", "kk rules PATH"
    return _Part("instructions", title, entries, more, _citations(stated), _INSTRUCTIONS_SHARE)


def _citations(rules: Sequence[Rule]) -> dict[str, str]:
    return {one_line(rule.text): f" [{one_line(rule.citation)}]" for rule in rules}


def _truths(ctx: Context, graph: View, nearest: list[Claim], user: UserKnowledge) -> _Part:
    """Those of the work under way and of pinned entities, then the latest. The stale come last."""
    match = (
        "MATCH (n:Claim) WHERE n.scope = $scope AND n.status = 'current' AND n.kind = 'attribute'"
    )
    order = f"ORDER BY n.recorded_at DESC, n.entity, n.slot LIMIT {_RECENT_CLAIMS}"
    latest = [c for scope in ctx.scopes for c in graph.select(Claim, match, order, scope=scope)]
    held = (c for c in holding(graph.with_overlaid(Claim, latest)) if c.scope in ctx.scopes)
    latest = [claim for claim in held if claim.kind == "attribute"]
    latest.sort(key=lambda claim: claim.recorded_at, reverse=True)
    near = [claim for claim in nearest if claim.kind == "attribute"]
    stale = staleness(ctx, (claim.id for claim in (*near, *latest)))
    marks = {one_line(c.text): mark(stale[c.id]) for c in (*near, *latest) if c.id in stale}
    entries = dict.fromkeys([*_claims(near, user.facts), *_claims(latest, ())])
    entries = sorted(entries, key=marks.__contains__)
    return _Part("truths", "Truths", entries, "kk recall QUERY", marks)


def _claims(own: Sequence[Claim], users: Sequence[Claim]) -> list[str]:
    return [one_line(c.text) for c in own] + [f"{one_line(c.text)} ({ORIGIN})" for c in users]


def _task(graph: View, task: Task) -> str:
    run = live_run(graph, task)
    state = f"{run.status}, held by {run.holder}" if run else task.status
    return "\n  ".join(
        [f"{task.id} ({state}): {one_line(task.title)}", *progress_of(graph, task.id)]
    )


def _urgency(task: Task) -> tuple[int, float]:
    return task.priority, task.created_at.timestamp()


def _fill(parts: list[_Part], budget: int) -> None:
    """Rules take what they need. The rest take turns, so that no part starves those after it."""
    room = budget - sum(estimate_tokens(f"{part.text}\n\n") for part in parts)
    shares = {part.name: part.share * budget for part in parts}
    rules = [part for part in parts if part.name == "rules"]
    for group in (rules, [part for part in parts if part not in rules]):
        for rank in range(max((len(part.entries) for part in group), default=0)):
            for part in group:
                for entry in part.entries[rank : rank + 1]:
                    cost = estimate_tokens(f"{part.line(entry)}\n")
                    if cost <= min(room, shares[part.name]):
                        part.kept.append(entry)
                        room -= cost
                        shares[part.name] -= cost
