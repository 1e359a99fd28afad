"""A hypothesis, its evidence, and the belief and status that follow from that."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime

from ....ontology.edits.base import file_proposal
from ....ontology.edits.claims import SetClaim
from ....ontology.project_name import project_name
from ....ontology.proposals import PROPOSAL
from ....ontology.records import Assertion, Memory, Proposal
from ....ontology.scopes import in_scopes
from ....ontology.slots import Slot
from ....operations import Context
from ....operations.secrets import screened
from ....store.draft import Draft
from ....store.records import Edge, Node, derive_id
from ....store.view import View


class Hypothesis(Node):
    """``belief`` and ``status`` follow from the evidence, and nothing else sets them."""

    scope: str
    statement: str
    #: Hypotheses that answer the same question are rivals.
    question: str | None = None
    test: str | None = None
    #: The claim that it would make.
    entity: str
    slot: str
    value: str
    belief: float = 0.5
    status: str = "open"
    proposal_id: str | None = None
    actor: str
    created_at: datetime
    updated_at: datetime


class Bearing(Edge):
    """From a memory or an assertion. ``strength`` is in (0, 1]."""

    strength: float


class Supports(Bearing, table="SUPPORTS"): ...


class Contradicts(Bearing, table="CONTRADICTS"): ...


class Proposed(Edge, table="PROPOSED"): ...


#: The statuses of a hypothesis that is still in question.
LIVE = ("open", "supported", "weakened")

_SUPPORTED, _WEAKENED, _CONFIRMED, _REJECTED = 0.62, 0.38, 0.85, 0.15
_INDEPENDENT_PIECES = 2


@dataclass(frozen=True)
class Evidence:
    id: str
    text: str
    supports: bool
    strength: float
    #: Its file, session or speaker. What shares an origin is not independent.
    origin: str
    counted: bool = False


def count_once(pieces: Iterable[Evidence]) -> list[Evidence]:
    """Mark what counts: of the same words, or of one origin on one side, only the strongest."""
    seen: set[str | tuple[str, bool]] = set()
    marked: list[Evidence] = []
    for piece in sorted(pieces, key=lambda piece: (-piece.strength, piece.id)):
        marks = {gist(piece.text), (piece.origin, piece.supports)}
        marked.append(replace(piece, counted=seen.isdisjoint(marks)))
        seen |= marks
    return marked


def belief_and_status(pieces: Iterable[Evidence]) -> tuple[float, str]:
    """From even odds, each piece that counts multiplies or divides them by 1 + 4 * strength."""
    counted = [piece for piece in pieces if piece.counted]
    log_odds = sum(math.log1p(4 * p.strength) * (1 if p.supports else -1) for p in counted)
    belief = round((1 + math.tanh(log_odds / 2)) / 2, 4)
    agreeing = sum(piece.supports == (belief > 0.5) for piece in counted)
    if agreeing >= _INDEPENDENT_PIECES and not _REJECTED < belief < _CONFIRMED:
        return belief, "confirmed" if belief > 0.5 else "rejected"
    if _WEAKENED < belief < _SUPPORTED:
        return belief, "open"
    return belief, "supported" if belief > 0.5 else "weakened"


def gist(text: str) -> str:
    """The same for texts that differ only in case, spacing or a closing mark."""
    return " ".join(text.casefold().split()).rstrip(".!。")


_KEY_WORDS = 8


def ensure_hypothesis(
    ctx: Context,
    draft: Draft,
    statement: str,
    *,
    entity: str | None = None,
    slot: str | None = None,
    value: str | None = None,
    question: str | None = None,
    test: str | None = None,
) -> Hypothesis:
    """The one with this statement, with what is given here added to it."""
    statement = screened(draft, " ".join(statement.split()))
    id = derive_id("hyp", ctx.scope, gist(statement))
    key = "_".join(re.findall(r"\w{1,24}", statement.lower())[:_KEY_WORDS])
    known = draft.get(Hypothesis, id) or Hypothesis(
        id=id,
        scope=ctx.scope,
        statement=statement,
        entity=project_name(ctx),
        slot=f"findings/general/{key}_{id[-4:]}",
        value=statement,
        actor=ctx.actor,
        created_at=draft.now,
        updated_at=draft.now,
    )
    slot = slot and str(Slot.parse(slot))
    question = question or known.question or (slot and f"{entity or known.entity} {slot}")
    given = {"entity": entity, "slot": slot, "value": value, "question": question, "test": test}
    return draft.put(known.but(**{name: screened(draft, v) for name, v in given.items() if v}))


def add_evidence(
    ctx: Context,
    draft: Draft,
    hypothesis: Hypothesis,
    evidence: Memory | Assertion,
    *,
    supports: bool,
    strength: float,
) -> Hypothesis:
    """Evidence that was given before takes its new side and strength. It must be committed."""
    side, other = (Supports, Contradicts) if supports else (Contradicts, Supports)
    draft.remove(other.between(evidence, hypothesis, strength=strength))
    draft.put(side.between(evidence, hypothesis, strength=strength))
    return settle(ctx, draft, hypothesis)


def evidence_of(graph: View, hypothesis: Hypothesis) -> list[Evidence]:
    """Its evidence that is still active: what was forgotten or retired no longer counts."""
    pieces: list[Evidence] = []
    for side in (Supports, Contradicts):
        for edge in graph.edges(side, target=hypothesis):
            kind = Memory if edge.source.table == Memory.table else Assertion
            if (node := graph.need(kind, edge.source.id)).status == "active":
                pieces.append(
                    Evidence(node.id, node.text, side is Supports, edge.strength, _origin(node))
                )
    return count_once(pieces)


def with_current_belief(graph: View, hypothesis: Hypothesis) -> Hypothesis:
    belief, status = belief_and_status(evidence_of(graph, hypothesis))
    return hypothesis.but(belief=belief, status=status)


def settle(ctx: Context, draft: Draft, hypothesis: Hypothesis) -> Hypothesis:
    """Store its standing; propose its claim if it is confirmed, and withdraw it if no longer."""
    settled = with_current_belief(draft, hypothesis)
    proposal = draft.get(Proposal, settled.proposal_id) if settled.proposal_id else None
    if settled.status == "confirmed" and proposal is None:
        settled = settled.but(proposal_id=_propose(ctx, draft, settled).id)
    elif settled.status != "confirmed" and proposal and proposal.status == "pending":
        outcome = f"Hypothesis {settled.id} is no longer confirmed."
        PROPOSAL.move(
            draft, proposal.id, "reject", decided_by="kernel", decided_at=draft.now, outcome=outcome
        )
        settled = settled.but(proposal_id=None)
    return hypothesis if settled == hypothesis else draft.put(settled.but(updated_at=draft.now))


def standing(ctx: Context, graph: View) -> list[Hypothesis]:
    """Every hypothesis that the caller may see, oldest first."""
    found = sorted(in_scopes(ctx, graph, Hypothesis), key=lambda h: h.created_at)
    return [with_current_belief(graph, hypothesis) for hypothesis in found]


def rivals(hypothesis: Hypothesis, among: list[Hypothesis]) -> list[Hypothesis]:
    """The other answers to its question that are not ruled out."""
    if not hypothesis.question:
        return []
    return [
        other
        for other in among
        if other.id != hypothesis.id
        and other.status in (*LIVE, "confirmed")
        and gist(other.question or "") == gist(hypothesis.question)
    ]


def _propose(ctx: Context, draft: Draft, hypothesis: Hypothesis) -> Proposal:
    pieces = [p for p in evidence_of(draft, hypothesis) if p.counted and p.supports]
    edit = SetClaim(
        entity=hypothesis.entity,
        slot=hypothesis.slot,
        value=hypothesis.value,
        confidence=hypothesis.belief,
        evidence=[piece.id for piece in pieces],
        reason=f"Hypothesis {hypothesis.id} is confirmed: {hypothesis.statement}",
    )
    proposal, _ = file_proposal(ctx, draft, edit, quote=pieces[0].text[:500], again=True)
    draft.put(Proposed.between(hypothesis, proposal))
    return proposal


def _origin(node: Memory | Assertion) -> str:
    if isinstance(node, Memory):
        return node.source_id or node.session or node.speaker or node.id
    return node.source or node.speaker
