"""What a task is about, and the rules that follow from that."""

from collections.abc import Iterable
from dataclasses import replace

from ...ontology.entities import find_entity
from ...ontology.names import known_names
from ...ontology.records import Claim, ClaimKind, Entity
from ...ontology.rules.binding import binding_rules, for_paths
from ...ontology.rules.book import rulebook
from ...ontology.rules.rule import Rule
from ...ontology.timeline import holding
from ...operations import SHARED, Context
from ...recall.question import named_entities
from ...store.view import View
from .approvals import Approved
from .policy.in_force import policy_in_force
from .policy.verdicts import WriteRules
from .runs import Run
from .tasks import Task

_MOST_CHARACTERS = 1000
_TOLD = (
    "MATCH (:Run {id: $id})-[:RELIED_ON]->(n:Claim) "
    "WHERE n.`check` IS NOT NULL OR size(n.paths) > 0"
)


def entities_of(graph: View, task: Task, scopes: Iterable[str]) -> list[Entity]:
    """The task's subjects as these scopes know them, and its own entity if that holds claims."""
    # The edges outlast a renaming; the names find what another scope calls the same.
    scopes = list(dict.fromkeys(scopes))
    match = (
        "MATCH (:Task {id: $id})-[:CONCERNS|IS_ENTITY]->(n:Entity) "
        "WHERE n.id <> $id OR EXISTS { MATCH (n)-[:HAS_ASPECT]->(:Aspect) }"
    )
    tied = graph.select(Entity, match, id=task.id)
    found = [find_entity(graph, e.scope, e.id) if e.merged_into else e for e in tied]
    found += [find_entity(graph, scope, name) for scope in scopes for name in task.about]
    return list({e.id: e for e in found if e and e.scope in scopes}.values())


def current_claims(graph: View, entities: Iterable[Entity], *kinds: ClaimKind) -> list[Claim]:
    match = "MATCH (:Entity {id: $id})-[:HAS_ASPECT]->(:Aspect)-[:HAS_CLAIM]->(n:Claim)"
    order = "ORDER BY n.slot, n.version"
    # The status is not asked in the query, because it may differ in the caller's checkout.
    held = holding(claim for e in entities for claim in graph.select(Claim, match, order, id=e.id))
    return [claim for claim in held if not kinds or claim.kind in kinds]


def task_rules(
    ctx: Context,
    graph: View,
    task: Task,
    agent: str | None = None,
    paths: Iterable[str] | None = None,
    *,
    enforced_only: bool = False,
) -> list[Rule]:
    """What ``binding_rules`` says of the task's subjects and of the entities that it names.

    ``agent`` defaults to that of the task's run. The rules of the scope that made the task bind
    too: working from another scope lifts none.
    """
    run = graph.get(Run, task.run_id) if task.run_id else None
    scopes = [agent or (run.agent if run else task.about_scope), task.about_scope, SHARED]
    named = named_entities(task_words(task), known_names(ctx), scopes)
    subjects = [*entities_of(graph, task, scopes), *named]
    rules = binding_rules(ctx, subjects, paths, scopes, enforced_only=enforced_only)
    # A run cannot free itself of a rule by taking away the link or the pin that brought it.
    # Nor can it do so by resetting the branch to a commit that never had the rule.
    packed = graph.select(Claim, _TOLD, id=run.id) if run and run.live else []
    told = [claim for claim in packed if claim.status == "current" or claim.is_absent]
    known, book = {rule.id for rule in rules}, rulebook(ctx)
    return rules + [book.rule(claim) for claim in told if claim.id not in known]


def as_seen(ctx: Context, rule: Rule) -> Rule:
    """A rule of another scope binds the task, but its words are not the caller's to read."""
    if not rule.claim or rule.claim.scope in ctx.scopes:
        return rule
    hidden = f"A constraint of the scope {rule.claim.scope}"
    return replace(rule, text=hidden, source=None, line=None, via=None)


def task_words(task: Task) -> str:
    return " ".join([task.title, *task.about, task.description or ""])[:_MOST_CHARACTERS]


def work_paths(graph: View, task: Task, changed: Iterable[str] = ()) -> list[str]:
    """The task's inputs and outputs, what its run has changed, and what it has asked to write."""
    run = graph.get(Run, task.run_id) if task.run_id else None
    claimed = run.claimed_paths if run else ()
    return list(dict.fromkeys([*task.inputs, *task.outputs, *claimed, *changed]))


def write_rules(
    ctx: Context,
    graph: View,
    task: Task | None = None,
    agent: str | None = None,
    changed: Iterable[str] = (),
) -> WriteRules:
    """The policy and the enforced rules. Ask the result for ``verdict(root, path)``."""
    policy = policy_in_force(graph)
    if task is None:
        rules, paths = binding_rules(ctx, paths=None, enforced_only=True), changed
    else:
        rules = task_rules(ctx, graph, task, agent, enforced_only=True)
        paths = work_paths(graph, task, changed)
    rules = [as_seen(ctx, rule) for rule in rules]
    binding = for_paths(ctx, rules, paths)
    elsewhere = [rule for rule in rules if rule.applies_to and rule not in binding]
    if task is None:
        return WriteRules(policy, None, binding, (), elsewhere)
    return WriteRules(policy, task.type, binding, Approved.of(graph, task.id).paths, elsewhere)


def checks_of(ctx: Context, graph: View, task: Task) -> tuple[str, ...]:
    """Every command that the task must pass: its own, its profile's and its constraints'."""
    run = graph.get(Run, task.run_id) if task.run_id else None
    return due_checks(task, write_rules(ctx, graph, task), run if run and run.live else None)


def due_checks(task: Task, rules: WriteRules, run: Run | None = None) -> tuple[str, ...]:
    profile = rules.policy.profile_for(task.type).checks
    bound = (rule.check for rule in rules.constraints if rule.check)
    return tuple(dict.fromkeys([*(run.checks if run else ()), *task.checks, *profile, *bound]))
