"""``kk ontology link``."""

from difflib import get_close_matches
from typing import Annotated

from ...operations import Arg, Context, Opt
from ...protocol.errors import KernelError
from ...store.draft import Draft
from ..entities import ensure_visible_entity, resolve
from ..fields import Label, Share
from ..links import LINK_TYPES, archive_link, ensure_link, find_link
from ..records import Entity, Link
from .base import Edit


class _LinkEdit(Edit):
    source: Annotated[Label, Arg("The entity that the link leads from.")]
    type: Annotated[Label, Arg("Such as depends_on, uses, owned_by, part_of or related_to.")]
    target: Annotated[Label, Arg("The entity that it leads to.")]

    def existing(self, ctx: Context, draft: Draft) -> tuple[Entity, Link, Entity]:
        source, target = resolve(ctx, draft, self.source), resolve(ctx, draft, self.target)
        link = find_link(draft, ctx.scope, source, self.type, target)
        if link is None or link.status != "active":
            raise KernelError(
                "link_not_found",
                f"There is no link {source.name} {self.type} {target.name} in your scope.",
                hint=f"`kk knowledge entity {source.id}` shows its links.",
            )
        return source, link, target


class CreateLink(_LinkEdit):
    """Link two entities, creating those that are missing.

    Recall follows links: the constraints of what an entity depends on bind it too.
    """

    op = "ontology link create"

    confidence: Annotated[Share | None, Opt("How sure it is, 0 to 1. [default: 0.7]")] = None
    strength: Annotated[Share | None, Opt("How much it matters, 0 to 1. [default: 1]")] = None

    def edit(self, ctx: Context, draft: Draft) -> Link:
        source, target = (ensure_visible_entity(ctx, draft, n) for n in (self.source, self.target))
        return self.put(ctx, draft, source, target)

    def put(self, ctx: Context, draft: Draft, source: Entity, target: Entity) -> Link:
        given = {"confidence": self.confidence, "strength": self.strength, "reason": self.reason}
        link = ensure_link(ctx, draft, source, self.type, target, **given)
        if link.type not in LINK_TYPES and (
            near := get_close_matches(link.type, LINK_TYPES, 1, 0.8)
        ):
            draft.notices.append(f"`{link.type}` is not a usual type. Did you mean `{near[0]}`?")
        return link


class UpdateLink(CreateLink):
    """Change a link's confidence, strength or reason."""

    op = "ontology link update"

    def edit(self, ctx: Context, draft: Draft) -> Link:
        source, _, target = self.existing(ctx, draft)
        return self.put(ctx, draft, source, target)


class ArchiveLink(_LinkEdit):
    """End a link. It stays as history."""

    op = "ontology link archive"

    def edit(self, ctx: Context, draft: Draft) -> Link:
        return archive_link(draft, self.existing(ctx, draft)[1])
