"""Verify context: whether what a run was told still holds."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from textwrap import shorten
from typing import Literal

from ....ontology.records import ADDED_RULES, Claim
from ....ontology.rules.binding import for_paths
from ....ontology.rules.changes import RuleChange
from ....ontology.rules.formats import is_instruction_file
from ....ontology.rules.rule import standing
from ....ontology.slots import versions
from ....ontology.timeline import holding
from ....operations import Context
from ....store.records import derive_id
from ....store.view import View
from ...model.gates import Gate
from ...model.runs import Run
from ...model.subjects import task_rules, work_paths
from ...model.tasks import Task
from .anchors import stale_by_others
from .case import Case, digest
from .inputs import moved_inputs
from .packed_rules import packed_ids, rule_changes

_MOST_OF_A_FILE = 10


@dataclass(frozen=True)
class Difference:
    """One change of knowledge. Its text is None for a reader outside the claim's scope."""

    kind: Literal[
        "superseded", "withdrawn", "stale", "new_constraint", "more_rules", "input_changed"
    ]
    #: The id of the claim, the memory or the instruction file's rule, or the new hash of an input.
    claim_id: str
    successor_id: str | None = None
    subject: str | None = None
    was: str | None = None
    now: str | None = None

    def __str__(self) -> str:
        if self.subject is None:
            return f"{self.claim_id}, of another scope: {self.kind.replace('_', ' ')}"
        if self.kind == "input_changed":
            return f"the input {self.subject} has changed\n{self.now or ''}".rstrip()
        if self.kind == "stale":
            return f"{self.subject} is stale: {self.was!r}\n{self.now}"
        if self.kind == "more_rules":
            return f"{self.subject}: {self.now}"
        if self.kind == "new_constraint":
            return f"new constraint, {self.subject}: {self.now}"
        return f"{self.subject} was {self.was!r}, " + (
            "and was withdrawn" if self.now is None else f"and is now {self.now!r}"
        )


def relied_on(graph: View, run: Run) -> list[Claim]:
    """The committed pack's claims, in its order."""
    match = "MATCH (:Run {id: $id})-[e:RELIED_ON]->(n:Claim)"
    return graph.select(Claim, match, "ORDER BY e.rank", id=run.id)


def change_of(graph: View, claim: Claim, scopes: tuple[str, ...]) -> Difference | None:
    """None while the claim holds, or a later version says the same."""
    if claim.status == "current":
        return None
    known = versions(graph, claim.aspect_id, claim.group_name, claim.key)
    # Another branch's version has no lineage here, so what this checkout has takes its place.
    heir = next((c for c in holding(known) if claim.is_absent or c.lineage == claim.lineage), None)
    if heir and _substance(heir) == _substance(claim):
        return None
    kind, heir_id = ("superseded", heir.id) if heir else ("withdrawn", None)
    if claim.scope not in scopes:
        return Difference(kind, claim.id, heir_id)
    return Difference(kind, claim.id, heir_id, _subject(claim), _said(claim), heir and _said(heir))


def differences(
    ctx: Context, graph: View, run: Run, task: Task, changed: Iterable[str] = ()
) -> list[Difference]:
    """How facts and rules have moved on from the run's pack, given the paths that it changed."""
    relied, scopes = relied_on(graph, run), ctx.scopes
    found = [change for claim in relied if (change := change_of(graph, claim, scopes))]
    rules, paths = task_rules(ctx, graph, task, run.agent), work_paths(graph, task, changed)
    # A constraint that was there for other paths all along is no news when the run gets to them.
    known = {*packed_ids(graph, run), *(claim.lineage for claim in relied)}
    for claim in (rule.claim for rule in for_paths(ctx, rules, paths) if rule.claim):
        if known.isdisjoint((claim.id, claim.lineage)):
            said = (_subject(claim), None, _said(claim)) if claim.scope in scopes else ()
            found.append(Difference("new_constraint", claim.id, None, *said))
    return found + list(_of_files(rule_changes(ctx, graph, run, task, rules, paths)))


def case_differences(graph: View, case: Case) -> list[Difference]:
    """Those of ``differences``, and what somebody else has changed in the checkout."""
    inputs = [
        Difference("input_changed", moved.hash, None, moved.path, None, moved.diff)
        for moved in moved_inputs(case)
    ]
    stale = [
        Difference("stale", holder.id, None, holder.id, shorten(holder.text, 200), why.reason)
        if holder.scope in case.ctx.scopes
        else Difference("stale", holder.id)
        for holder, why in stale_by_others(graph, case)
    ]
    return differences(case.ctx, graph, case.run, case.task, case.changes) + stale + inputs


def _of_files(changes: Iterable[RuleChange]) -> Iterator[Difference]:
    by_file: dict[str | None, list[Difference]] = {}
    for old, new in changes:
        if old and new:
            found = Difference("superseded", old.id, new.id, new.place, old.text, new.text)
            by_file.setdefault(new.source, []).append(found)
        elif old:
            found = Difference("withdrawn", old.id, None, old.place, old.text)
            by_file.setdefault(old.source, []).append(found)
        elif new:
            found = Difference("new_constraint", new.id, None, new.place, None, new.text)
            by_file.setdefault(new.source, []).append(found)
    for file, listed in by_file.items():
        yield from listed[:_MOST_OF_A_FILE]
        if rest := listed[_MOST_OF_A_FILE:]:
            id = derive_id("rules", *(each.successor_id or each.claim_id for each in rest))
            yield Difference("more_rules", id, None, file, None, f"{len(rest)} more rules changed")


def context_gate(case: Case, found: list[Difference]) -> Gate:
    command = f"kk task context {case.task.id}"
    if case.run.context_hash is None:
        remedy = f"Run `{command}` and read it."
        return case.gate("context", "fail", "The run has no context pack.", "none", remedy=remedy)
    basis = digest(case.run.context_hash, *sorted(d.successor_id or d.claim_id for d in found))
    if not found:
        edited = ", ".join(filter(is_instruction_file, case.changes))
        own = f" It changed its instructions, in {edited}." if edited else ""
        return case.gate("context", "pass", f"All that the run relied on still holds.{own}", basis)
    return case.gate(
        "context",
        "fail",
        "What the run relied on has changed since its context was packed.",
        basis,
        remedy=f"Run `{command} --refresh`, and bring the work in line with what holds now.",
    )


def _substance(claim: Claim) -> tuple[object, ...]:
    return claim.value, claim.kind, claim.paths, claim.check, claim.applies_to


def _subject(claim: Claim) -> str:
    return "set by hand" if claim.slot.startswith(ADDED_RULES) else f"{claim.entity} {claim.slot}"


def _said(claim: Claim) -> str:
    terms = [standing(claim.paths, claim.check)] if claim.enforced else []
    terms += [f"for {' '.join(claim.applies_to)}"] if claim.applies_to else []
    return f"{claim.value} ({'; '.join(terms)})" if terms else claim.value
