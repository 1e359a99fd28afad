"""What a task is about, and the rules that follow from that."""

from collections.abc import Iterable
from typing import get_args

from ...ontology.entities import find_entity
from ...ontology.records import Claim, ClaimKind, Entity
from ...operations import SHARED
from ...store.view import View
from ..gates.records import HasWaiver, Waiver
from ..policy.in_force import policy_in_force
from ..policy.paths import as_patterns
from ..policy.verdicts import WriteRules
from ..runs.records import ReliedOn, Run
from .records import Task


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
    match = (
        "MATCH (:Entity {id: $id})-[:HAS_ASPECT]->(:Aspect)-[:HAS_CLAIM]->(n:Claim) "
        "WHERE n.status = 'current' AND n.kind IN $kinds"
    )
    kinds = kinds or get_args(ClaimKind)
    order = "ORDER BY n.slot, n.version"
    return [
        claim for e in entities for claim in graph.select(Claim, match, order, id=e.id, kinds=kinds)
    ]


def constraints_on(graph: View, task: Task, agent: str | None = None) -> list[Claim]:
    """Those of the scope that made the task bind too: working from another scope lifts none."""
    entities = entities_of(graph, task, [agent or task.about_scope, task.about_scope, SHARED])
    return current_claims(graph, entities, "constraint")


def waivers_of(graph: View, task: Task) -> list[Waiver]:
    return sorted(graph.targets(task, HasWaiver, Waiver), key=lambda waiver: waiver.at)


def write_rules(graph: View, task: Task | None = None, agent: str | None = None) -> WriteRules:
    """Ask the result for ``verdict(root, path)``. ``agent`` defaults to that of the task's run."""
    policy = policy_in_force(graph)
    if task is None:
        return WriteRules(policy)
    run = graph.get(Run, task.run_id) if task.run_id else None
    binding = constraints_on(graph, task, agent or (run and run.agent))
    # Recall also finds the rules of what the title names, of dependencies and of the project.
    told = graph.targets(run, ReliedOn, Claim) if run and run.live else []
    binding += [
        c for c in told if c.kind == "constraint" and c.status == "current" and c not in binding
    ]
    approved = (
        waiver.gate.removeprefix("write:")
        for waiver in waivers_of(graph, task)
        if waiver.kind == "approval" and waiver.gate.startswith("write:")
    )
    return WriteRules(policy, task.type, binding, as_patterns(approved))


def checks_of(graph: View, task: Task) -> tuple[str, ...]:
    """Every command that the task must pass: its own, its profile's and its constraints'."""
    run = graph.get(Run, task.run_id) if task.run_id else None
    return due_checks(task, write_rules(graph, task), run if run and run.live else None)


def due_checks(task: Task, rules: WriteRules, run: Run | None = None) -> tuple[str, ...]:
    profile = rules.policy.profile_for(task.type).checks
    bound = (claim.check for claim in rules.constraints if claim.check)
    return tuple(dict.fromkeys([*(run.checks if run else ()), *task.checks, *profile, *bound]))
