"""``kk ontology entity``."""

from typing import Annotated

from ...operations import Arg, Context, Lifecycle, Opt, Text
from ...operations.secrets import screened
from ...protocol.errors import KernelError
from ...store.draft import Draft
from ..claims import archive_claim, restore_claim
from ..entities import add_name, ensure_entity, find_name, own_entity, rename_entity, resolve
from ..fields import EntityArg, Label
from ..links import archive_link, links_of
from ..merging import merge, unmerge
from ..names import name_key
from ..records import Entity
from ..scopes import require_own
from ..slots import claims_of
from ..timeline import holding
from .base import Edit

ENTITY = Lifecycle(
    Entity, {"archive": (("active",), "archived"), "restore": (("archived",), "active")}
)


class CreateEntity(Edit):
    """Create an entity, or set the type and description of the one with this name."""

    op = "ontology entity create"

    name: Annotated[Label, Arg("Its name. Case and separators do not tell names apart.")]
    type: Annotated[Label | None, Opt("Such as person, project, system, tool or concept.")] = None
    description: Annotated[Text | None, Opt("What it is, in a line.")] = None
    aliases: Annotated[list[Label], Opt("Another name for it.", flag="--alias")] = []

    def edit(self, ctx: Context, draft: Draft) -> Entity:
        entity = ensure_entity(ctx, draft, self.name)
        for alias in self.aliases:
            add_name(ctx, draft, entity, alias)
        description = screened(draft, self.description) if self.description else entity.description
        return _updated(
            draft, entity, entity.but(type=self.type or entity.type, description=description)
        )


class RenameEntity(Edit):
    """Rename an entity. Its old name stays as an alias."""

    op = "ontology entity rename"

    entity: EntityArg
    name: Annotated[Label, Arg("The new name.")]

    def edit(self, ctx: Context, draft: Draft) -> Entity:
        return rename_entity(ctx, draft, own_entity(ctx, draft, self.entity), self.name)


class AliasEntity(Edit):
    """Give an entity another name to be found by."""

    op = "ontology entity alias"

    entity: EntityArg
    alias: Annotated[Label, Arg("The other name.")]
    remove: Annotated[bool, Opt("Take the alias away instead.")] = False

    def edit(self, ctx: Context, draft: Draft) -> Entity:
        entity = own_entity(ctx, draft, self.entity)
        if not self.remove:
            add_name(ctx, draft, entity, self.alias)
            return entity
        name = find_name(draft, entity.scope, self.alias)
        if not name or name.entity_id != entity.id or name.key == name_key(entity.name):
            raise KernelError(
                "alias_not_found",
                f"{self.alias!r} is not an alias of {entity.name!r}.",
                hint=f"`kk knowledge entity {entity.id}` shows its aliases.",
            )
        draft.remove(name)
        return draft.put(entity.but(updated_at=draft.now))


class PinEntity(Edit):
    """Make an entity focal in every recall, so that its constraints always bind."""

    op = "ontology entity pin"

    entity: EntityArg

    def edit(self, ctx: Context, draft: Draft) -> Entity:
        entity = own_entity(ctx, draft, self.entity)
        return _updated(draft, entity, entity.but(pinned=True))


class UnpinEntity(PinEntity):
    """Make an entity focal only when a query names it."""

    op = "ontology entity unpin"

    def edit(self, ctx: Context, draft: Draft) -> Entity:
        entity = own_entity(ctx, draft, self.entity)
        return _updated(draft, entity, entity.but(pinned=False))


class ArchiveEntity(Edit):
    """Archive an entity with its claims and links. All of it stays as history."""

    op = "ontology entity archive"

    entity: EntityArg

    def edit(self, ctx: Context, draft: Draft) -> Entity:
        entity = own_entity(ctx, draft, self.entity)
        for claim in holding(claims_of(draft, entity)):
            archive_claim(ctx, draft, claim)
        for link in links_of(draft, entity, (ctx.scope,)):
            archive_link(draft, link)
        return ENTITY.move(draft, entity.id, "archive", updated_at=draft.now)


class RestoreEntity(Edit):
    """Bring back an archived entity, with the claims and links that were archived with it."""

    op = "ontology entity restore"

    entity: EntityArg

    def edit(self, ctx: Context, draft: Draft) -> Entity:
        archived = resolve(ctx, draft, self.entity)
        require_own(ctx, archived.scope, repr(archived.name))
        entity = ENTITY.move(draft, archived.id, "restore", updated_at=draft.now)
        claims = claims_of(draft, entity)
        last = {
            claim.lineage: claim
            for claim in sorted(claims, key=lambda c: (c.valid_from, c.version))
        }
        for claim in last.values():
            if claim.archived_at == archived.updated_at:
                restore_claim(ctx, draft, claim)
        for link in links_of(draft, entity, (ctx.scope,)):
            if link.archived_at == archived.updated_at:
                draft.put(link.but(status="active", archived_at=None, updated_at=draft.now))
        return entity


class MergeEntities(Edit):
    """Fold one entity into another. Both names stay findable, and `unmerge` undoes it.

    Where both hold a fact in one slot, the target's stays. Constraints of both are kept.
    """

    op = "ontology entity merge"

    source: Annotated[Label, Arg("The entity that goes.")]
    target: Annotated[Label, Arg("The entity that stays.")]

    def edit(self, ctx: Context, draft: Draft) -> Entity:
        source, target = own_entity(ctx, draft, self.source), own_entity(ctx, draft, self.target)
        return merge(ctx, draft, source, target)


class UnmergeEntity(Edit):
    """Undo the merge that folded an entity into another."""

    op = "ontology entity unmerge"

    entity: Annotated[Label, Arg("The name or id of the entity that was merged away.")]

    def edit(self, ctx: Context, draft: Draft) -> Entity:
        return unmerge(ctx, draft, self.entity)


def _updated(draft: Draft, old: Entity, new: Entity) -> Entity:
    return old if new == old else draft.put(new.but(updated_at=draft.now))
