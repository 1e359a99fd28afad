"""``kk ontology claim``."""

from typing import Annotated

from ...operations import Arg, Context, Opt, Text
from ...operations.fields import needs_local_files
from ...operations.paths import project_patterns
from ...store.draft import Draft
from ...store.records import Node
from ..anchors.citing import Cites
from ..anchors.taking import take_anchors
from ..claims import (
    Statement,
    add_claim,
    archive_claim,
    follow_claim,
    require_current,
    restore_claim,
    set_claim,
)
from ..entities import ensure_entity, require_active
from ..fields import AsText, EntityArg, Evidence, KeepSecrets, Share, SlotArg, Time
from ..records import Claim, ClaimKind, Entity, Link
from ..scopes import writable
from ..slots import Slot
from .base import Edit

ClaimArg = Annotated[str, Arg("The claim's id.")]
ValueArg = Annotated[Text, AsText, Arg("The value; - reads standard input.", stdin=True)]


class CitingEdit(Edit):
    """An edit that states a claim, and anchors it."""

    cite: Cites = []

    def draft_into(self, ctx: Context, draft: Draft) -> Node | Link:
        claim = super().draft_into(ctx, draft)
        if isinstance(claim, Claim) and claim.status == "current":
            take_anchors(ctx, draft, claim, self.cite)
        return claim


class _Stating(CitingEdit):
    kind: Annotated[
        ClaimKind | None, Opt("A fact or a binding rule. [default: as before, else attribute]")
    ] = None
    valid_from: Annotated[Time | None, Opt("Since when it holds. [default: now]")] = None
    confidence: Annotated[Share | None, Opt("How sure it is, from 0 to 1.")] = None
    evidence: Evidence = []
    paths: Annotated[
        list[str] | None,
        Opt("A constraint's pattern of paths that no task may change.", flag="--path"),
    ] = None
    check: Annotated[
        str | None, Opt("A constraint's command, which tasks on its entity must pass.")
    ] = None
    keep_secrets: KeepSecrets = False

    def statement(self, ctx: Context, value: str) -> Statement:
        if self.check and ctx.caller.cwd is None:
            raise needs_local_files("A check, which runs a command,")
        return Statement(
            value.strip(),
            kind=self.kind,
            valid_from=self.valid_from,
            confidence=self.confidence,
            evidence=self.evidence,
            paths=self.paths and project_patterns(ctx, self.paths),
            check=self.check,
            keep_secrets=self.keep_secrets,
        )


class SetClaim(_Stating):
    """State a fact or a rule. It replaces the slot's value, which stays as history.

    The entity and the aspect are created if they are missing.
    """

    op = "ontology claim set"

    entity: EntityArg
    slot: SlotArg
    value: ValueArg

    def edit(self, ctx: Context, draft: Draft) -> Claim:
        entity = ensure_entity(ctx, draft, self.entity)
        return set_claim(ctx, draft, entity, Slot.parse(self.slot), self.statement(ctx, self.value))


class AddClaim(SetClaim):
    """Give a slot one more value, beside those that it has."""

    op = "ontology claim add"

    def edit(self, ctx: Context, draft: Draft) -> Claim:
        entity = ensure_entity(ctx, draft, self.entity)
        return add_claim(ctx, draft, entity, Slot.parse(self.slot), self.statement(ctx, self.value))


class SupersedeClaim(_Stating):
    """Replace one particular value. Refused if it is no longer current."""

    op = "ontology claim supersede"

    id: ClaimArg
    value: ValueArg

    def edit(self, ctx: Context, draft: Draft) -> Claim:
        require_current(claim := writable(ctx, draft, Claim, self.id))
        return follow_claim(ctx, draft, claim, self.statement(ctx, self.value))


class RestoreClaim(Edit):
    """Make an earlier value current again, as a new version."""

    op = "ontology claim restore"

    id: ClaimArg

    def edit(self, ctx: Context, draft: Draft) -> Claim:
        claim = writable(ctx, draft, Claim, self.id)
        require_active(draft.need(Entity, claim.entity_id))
        return restore_claim(ctx, draft, claim)


class ArchiveClaim(Edit):
    """End a value without replacing it. It stays as history."""

    op = "ontology claim archive"

    id: ClaimArg

    def edit(self, ctx: Context, draft: Draft) -> Claim:
        return archive_claim(ctx, draft, writable(ctx, draft, Claim, self.id))
