"""``kk ontology assertion``."""

from typing import Annotated

from ...operations import Arg, Context, Opt, Text
from ...operations.secrets import screened
from ...store.draft import Draft
from ...store.records import derive_id
from ..claims import support
from ..entities import ensure_visible_entity
from ..fields import AsText, EntityArg, Evidence, KeepSecrets, Label, Share, Time
from ..records import About, Assertion, Predicate
from ..scopes import writable
from ..slots import Slot
from .base import Edit


class AddAssertion(Edit):
    """Record that somebody said something. It is evidence, and changes no current value."""

    op = "ontology assertion add"

    entity: EntityArg
    text: Annotated[Text, AsText, Arg("What was said; with --slot, the value.", stdin=True)]
    slot: Annotated[Label | None, Opt("The ASPECT/GROUP/KEY that it speaks of.")] = None
    predicate: Annotated[Predicate, Opt("How it was said.")] = "claims"
    speaker: Annotated[Label | None, Opt("Who said it. [default: the actor]")] = None
    at: Annotated[Time | None, Opt("When it was said. [default: now]")] = None
    confidence: Annotated[Share, Opt("How sure the speaker was, from 0 to 1.")] = 0.7
    source: Annotated[Text | None, Opt("Where it was said: a URL, a file, a meeting.")] = None
    evidence: Evidence = []
    keep_secrets: KeepSecrets = False

    def edit(self, ctx: Context, draft: Draft) -> Assertion:
        entity = ensure_visible_entity(ctx, draft, self.entity)
        text = screened(draft, self.text.strip(), self.keep_secrets)
        slot = self.slot and str(Slot.parse(self.slot))
        speaker = self.speaker or ctx.actor
        said = (entity.id, self.predicate, text, slot, speaker, self.at and self.at.timestamp())
        id = derive_id("ast", ctx.scope, *map(str, said))
        assertion = Assertion(
            id=id,
            scope=ctx.scope,
            entity_id=entity.id,
            predicate=self.predicate,
            text=text,
            slot=slot,
            speaker=speaker,
            confidence=self.confidence,
            source=self.source and screened(draft, self.source, self.keep_secrets),
            at=self.at or draft.now,
            recorded_at=draft.now,
        )
        draft.put(About.between(draft.put(assertion), entity))
        support(ctx, draft, assertion, self.evidence)
        return assertion


class ArchiveAssertion(Edit):
    """Take an assertion out of recall and out of the conflicts."""

    op = "ontology assertion archive"

    id: Annotated[str, Arg("The assertion's id.")]

    def edit(self, ctx: Context, draft: Draft) -> Assertion:
        return draft.put(writable(ctx, draft, Assertion, self.id).but(status="archived"))
