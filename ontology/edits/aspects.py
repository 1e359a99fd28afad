"""``kk ontology aspect``."""

from typing import Annotated

from ...operations import Arg, Context
from ...protocol.errors import KernelError
from ...store.draft import Draft
from ..claims import archive_claim
from ..entities import own_entity
from ..fields import EntityArg, Label
from ..records import Aspect, Claim, HasClaim
from ..slots import Slot, ensure_aspect, find_aspect, need_aspect
from ..timeline import holding
from .base import Edit

_NO_SLASH = r"^[^/]*$"


class CreateAspect(Edit):
    """Create an aspect of an entity, ahead of its claims."""

    op = "ontology aspect create"

    entity: EntityArg
    aspect: Annotated[Label, Arg("The aspect's name.", pattern=_NO_SLASH)]

    def edit(self, ctx: Context, draft: Draft) -> Aspect:
        return ensure_aspect(draft, own_entity(ctx, draft, self.entity), self.aspect)


class RenameAspect(CreateAspect):
    """Rename an aspect. Its claims keep their ids and their history."""

    op = "ontology aspect rename"

    name: Annotated[Label, Arg("The new name.", pattern=_NO_SLASH)]

    def edit(self, ctx: Context, draft: Draft) -> Aspect:
        entity = own_entity(ctx, draft, self.entity)
        aspect = need_aspect(draft, entity, self.aspect)
        if (other := find_aspect(draft, entity, self.name)) and other.id != aspect.id:
            raise KernelError(
                "name_taken",
                f"{entity.name!r} has an aspect {other.name!r} already.",
                hint="Choose another name.",
            )
        for claim in draft.targets(aspect, HasClaim, Claim):
            draft.put(claim.but(slot=str(Slot(self.name, claim.group_name, claim.key))))
        return draft.put(aspect.but(name=self.name))


class ArchiveAspect(CreateAspect):
    """Archive an aspect with its claims. A new claim in it brings the aspect back."""

    op = "ontology aspect archive"

    def edit(self, ctx: Context, draft: Draft) -> Aspect:
        aspect = need_aspect(draft, own_entity(ctx, draft, self.entity), self.aspect)
        for claim in holding(draft.targets(aspect, HasClaim, Claim)):
            archive_claim(ctx, draft, claim)
        return draft.put(aspect.but(status="archived"))
