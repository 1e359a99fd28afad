"""``kk hypothesis``."""

import re
from typing import Annotated, ClassVar, Literal

from ....ontology.fields import Label, Limit
from ....ontology.records import Assertion, Memory
from ....ontology.scopes import readable, visible, writable
from ....operations import Arg, Context, Job, Opt, Read, Reply, Text, Write
from ....protocol.errors import KernelError
from ....sources.commands.remember import Remember
from ....store.draft import Draft
from ....store.view import View, not_found
from .evidence import (
    LIVE,
    Evidence,
    Hypothesis,
    add_evidence,
    ensure_hypothesis,
    evidence_of,
    rivals,
    standing,
    with_current_belief,
)

HypothesisArg = Annotated[str, Arg("The hypothesis's id.")]

_AN_ID = re.compile(r"[a-z]{2,8}_[0-9a-f]{10,}")


class HypothesisState(Reply):
    id: str
    status: str
    belief: float
    hypothesis: Hypothesis
    evidence: list[Evidence]
    rivals: list[Hypothesis]
    #: What would move it on.
    advice: str | None

    @classmethod
    def of(cls, ctx: Context, graph: View, hypothesis: Hypothesis) -> "HypothesisState":
        hypothesis = with_current_belief(graph, hypothesis)
        others = rivals(hypothesis, standing(ctx, graph)) if hypothesis.question else []
        return cls(
            id=hypothesis.id,
            status=hypothesis.status,
            belief=hypothesis.belief,
            hypothesis=hypothesis,
            evidence=evidence_of(graph, hypothesis),
            rivals=others,
            advice=_advice(hypothesis, others),
        )


def _advice(hypothesis: Hypothesis, others: list[Hypothesis]) -> str | None:
    if others and hypothesis.status != "rejected":
        return f"Find a test that tells it from {', '.join(other.id for other in others)}."
    if hypothesis.status == "confirmed" and hypothesis.proposal_id:
        return f"Its claim is proposed: `kk ontology proposal show {hypothesis.proposal_id}`."
    if hypothesis.status in LIVE:
        return f"Test it: {hypothesis.test}" if hypothesis.test else "Add independent evidence."
    return None


class Create(Write[HypothesisState]):
    """State a guess. Stating it again adds to the same hypothesis.

    Once evidence confirms it, its claim is proposed for review.
    """

    op = "hypothesis create"

    statement: Annotated[Text, Arg("What may be true.", max_length=2000)]
    about: Annotated[Label | None, Opt("The entity of its claim. [default: the project]")] = None
    slot: Annotated[Label | None, Opt("ASPECT/GROUP/KEY of its claim. [default: a new one]")] = None
    value: Annotated[Text | None, Opt("The value of its claim. [default: the statement]")] = None
    question: Annotated[
        Label | None, Opt("What it answers; other answers are its rivals. [default: its slot]")
    ] = None
    test: Annotated[Text | None, Opt("How one could find out.")] = None

    def write(self, ctx: Context, draft: Draft) -> HypothesisState:
        hypothesis = ensure_hypothesis(
            ctx,
            draft,
            self.statement,
            entity=self.about,
            slot=self.slot,
            value=self.value,
            question=self.question,
            test=self.test,
        )
        return HypothesisState.of(ctx, draft, hypothesis)


class _Weigh(Job[HypothesisState]):
    repeatable = True
    supports: ClassVar[bool]

    id: HypothesisArg
    evidence: Annotated[
        Text, Arg("A memory's or an assertion's id, or else words to remember.", stdin=True)
    ]
    strength: Annotated[float, Opt("How telling it is, up to 1.", gt=0, le=1)] = 0.5
    speaker: Annotated[Label | None, Opt("Who said the words; one speaker counts once.")] = None

    def run(self, ctx: Context) -> HypothesisState:
        with ctx.read() as graph:
            writable(ctx, graph, Hypothesis, self.id)
        id = self.evidence.strip()
        if not _AN_ID.fullmatch(id):
            id = Remember(text=self.evidence, speaker=self.speaker).perform(ctx).id
        with ctx.write() as draft:
            hypothesis = add_evidence(
                ctx,
                draft,
                draft.need(Hypothesis, self.id),
                _evidence(ctx, draft, id),
                supports=self.supports,
                strength=self.strength,
            )
            return HypothesisState.of(ctx, draft, hypothesis)


def _evidence(ctx: Context, graph: View, id: str) -> Memory | Assertion:
    found = visible(ctx, graph, Memory, id) or visible(ctx, graph, Assertion, id)
    if found is None:
        raise not_found("memory or assertion", id)
    if found.status != "active":
        raise KernelError(
            "evidence_inactive",
            f"{id} is {found.status}, so it is evidence of nothing.",
            hint="Name an active memory or assertion, or give the evidence in words.",
        )
    return found


class Support(_Weigh):
    """Add evidence for a hypothesis. The same words, file, session or speaker count once."""

    op = "hypothesis support"
    supports = True


class Contradict(_Weigh):
    """Add evidence against a hypothesis."""

    op = "hypothesis contradict"
    supports = False


class Show(Read[HypothesisState]):
    """Show a hypothesis with its evidence and its rivals."""

    op = "hypothesis show"

    id: HypothesisArg

    def read(self, ctx: Context, graph: View) -> HypothesisState:
        return HypothesisState.of(ctx, graph, readable(ctx, graph, Hypothesis, self.id))


class Hypotheses(Reply):
    hypotheses: list[Hypothesis]


class List(Read[Hypotheses]):
    """List hypotheses, the latest last."""

    op = "hypothesis list"

    status: Annotated[
        Literal["open", "supported", "weakened", "confirmed", "rejected"] | None,
        Opt("Only those of this status."),
    ] = None
    limit: Limit = 100

    def read(self, ctx: Context, graph: View) -> Hypotheses:
        found = [h for h in standing(ctx, graph) if self.status in (None, h.status)]
        return Hypotheses(hypotheses=found[-self.limit :])
