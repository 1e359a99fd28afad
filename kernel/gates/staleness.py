"""Verify context: whether what a run was told still holds."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from ...ontology.records import Claim
from ...ontology.slots import versions
from ...store.view import View
from ..runs.records import Run
from .case import Case
from .records import Gate
from .tree import digest


@dataclass(frozen=True)
class Difference:
    """One change of knowledge. Its text is None for a reader outside the claim's scope."""

    kind: Literal["superseded", "withdrawn", "new_constraint"]
    claim_id: str
    successor_id: str | None = None
    subject: str | None = None
    was: str | None = None
    now: str | None = None

    def __str__(self) -> str:
        if self.subject is None:
            return f"{self.claim_id}, of another scope: {self.kind.replace('_', ' ')}"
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
    heir = next((c for c in known if c.status == "current" and c.lineage == claim.lineage), None)
    if heir and _substance(heir) == _substance(claim):
        return None
    kind, heir_id = ("superseded", heir.id) if heir else ("withdrawn", None)
    if claim.scope not in scopes:
        return Difference(kind, claim.id, heir_id)
    subject = f"{claim.entity} {claim.slot}"
    return Difference(kind, claim.id, heir_id, subject, _said(claim), heir and _said(heir))


def differences(
    graph: View, run: Run, constraints: Iterable[Claim], scopes: tuple[str, ...]
) -> list[Difference]:
    relied = relied_on(graph, run)
    found = [change for claim in relied if (change := change_of(graph, claim, scopes))]
    told = {claim.lineage for claim in relied}
    for claim in constraints:
        if claim.lineage not in told and claim.scope in scopes:
            subject = f"{claim.entity} {claim.slot}"
            found.append(Difference("new_constraint", claim.id, None, subject, None, _said(claim)))
        elif claim.lineage not in told:
            found.append(Difference("new_constraint", claim.id))
    return found


def context_gate(case: Case, found: list[Difference]) -> Gate:
    command = f"kk task context {case.task.id}"
    if case.run.context_hash is None:
        remedy = f"Run `{command}` and read it."
        return case.gate("context", "fail", "The run has no context pack.", "none", remedy=remedy)
    basis = digest(case.run.context_hash, *sorted(d.successor_id or d.claim_id for d in found))
    if not found:
        return case.gate("context", "pass", "All that the run relied on still holds.", basis)
    return case.gate(
        "context",
        "fail",
        "What the run relied on has changed since its context was packed.",
        basis,
        remedy=f"Run `{command} --refresh`, and bring the work in line with what holds now.",
    )


def _substance(claim: Claim) -> tuple[object, ...]:
    return claim.value, claim.kind, claim.paths, claim.check


def _said(claim: Claim) -> str:
    return claim.value + enforcement(claim)


def enforcement(claim: Claim) -> str:
    """What a constraint makes the gates do, in brackets; empty if nothing."""
    terms = [f"protects {', '.join(claim.paths)}"] if claim.paths else []
    terms += [f"checked by `{claim.check}`"] if claim.check else []
    return f" ({'; '.join(terms)})" if terms else ""
