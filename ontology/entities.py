"""Finding entities by name, and creating them."""

from itertools import count

from ..operations import Context
from ..protocol.errors import KernelError
from ..store.draft import Draft
from ..store.records import derive_id
from ..store.view import View
from .mentions import link_mentions
from .names import known_names, name_id, name_key, spelling_id
from .records import ABSENT, Entity, HasName, Name
from .scopes import require_own
from .slots import claims_of


def find_name(graph: View, scope: str, text: str) -> Name | None:
    """The name in any spelling, unless this very spelling has been kept apart."""
    known = graph.get(Name, name_id(scope, text))
    if known and known.text.casefold() != text.casefold():
        return graph.get(Name, spelling_id(scope, text)) or known
    return known


def find_entity(graph: View, scope: str, name: str) -> Entity | None:
    """The entity with this name, alias or id in exactly this scope, looking through merges."""
    known = find_name(graph, scope, name)
    entity = None
    if known or "_" in name:
        entity = graph.get(Entity, known.entity_id if known else name)
    while entity and entity.merged_into:
        entity = graph.get(Entity, entity.merged_into)
    return entity if entity and entity.scope == scope else None


def resolve_all(ctx: Context, graph: View, name: str) -> list[Entity]:
    """The entities of this name that the caller sees: its own, then the shared one. Never none."""
    if found := [entity for scope in ctx.scopes if (entity := find_entity(graph, scope, name))]:
        # An id finds one entity, whose namesake in the other scope is the same thing to the caller.
        others = [scope for scope in ctx.scopes if len(found) == 1 and name == found[0].id]
        twins = (find_entity(graph, scope, found[0].name) for scope in others)
        return list({entity.id: entity for entity in (*found, *twins) if entity}.values())
    from rapidfuzz import fuzz, process

    known = {n.key: n.text for n in known_names(ctx).names() if n.scope in ctx.scopes}
    close = process.extract(name_key(name), list(known), scorer=fuzz.WRatio, score_cutoff=70)
    near = [known[key] for key, _, _ in close[:3]]
    raise KernelError(
        "entity_not_found",
        f"There is no entity named {name!r}.",
        hint=f"Did you mean {' or '.join(map(repr, near))}?"
        if near
        else "`kk knowledge entities` lists them; `kk ontology entity create` makes one.",
        suggestions=near,
    )


def as_one(entities: list[Entity]) -> dict[str, Entity]:
    """For each id, the first of the entities that has its name in another scope, or itself."""
    first: dict[str, Entity] = {}
    found = {entity.id: first.setdefault(name_key(entity.name), entity) for entity in entities}
    return {e.id: e if found[e.id].scope == e.scope else found[e.id] for e in entities}


def resolve(ctx: Context, graph: View, name: str) -> Entity:
    return resolve_all(ctx, graph, name)[0]


def own_entity(ctx: Context, graph: View, name: str) -> Entity:
    """An active entity that the caller may change."""
    entity = resolve(ctx, graph, name)
    require_own(ctx, entity.scope, repr(entity.name))
    return require_active(entity)


def require_active(entity: Entity) -> Entity:
    if entity.status != "active":
        raise KernelError(
            "entity_archived",
            f"The entity {entity.name!r} is archived.",
            hint=f"Bring it back with `kk ontology entity restore {entity.id}`.",
        )
    return entity


def ensure_entity(ctx: Context, draft: Draft, name: str, type: str | None = None) -> Entity:
    """The active entity of this name in the caller's scope, created if there is none.

    ``type`` is given to a new entity, and to one whose type is unknown.
    """
    if entity := find_entity(draft, ctx.scope, name):
        require_active(entity)
        if type and entity.type == "unknown" and type != "unknown":
            entity = draft.put(entity.but(type=type, updated_at=draft.now))
        return entity
    return create_entity(ctx, draft, name, type)


def create_entity(
    ctx: Context, draft: Draft, name: str, type: str | None = None, *, apart: bool = False
) -> Entity:
    """With ``apart``, another entity may have the name in another spelling."""
    # A name that was taken from an entity can be given to a new one. An entity that only other
    # checkouts know is the same entity here.
    ids = (derive_id("ent", ctx.scope, name_key(name), str(attempt)) for attempt in count())
    id = next(id for id in ids if not (old := draft.get(Entity, id)) or old.status == ABSENT)
    entity = Entity(
        id=id,
        scope=ctx.scope,
        name=name,
        type=type or "unknown",
        created_at=draft.now,
        updated_at=draft.now,
    )
    add_name(ctx, draft, draft.put(entity), name, apart=apart)
    return entity


def ensure_visible_entity(ctx: Context, draft: Draft, name: str) -> Entity:
    """The caller's entity of this name, else the shared one, else a new one of the caller's."""
    found = (entity for scope in ctx.scopes if (entity := find_entity(draft, scope, name)))
    return require_active(next(found, None) or ensure_entity(ctx, draft, name))


def with_merged(graph: View, entities: list[Entity]) -> list[Entity]:
    """The entities, and all that were merged into them: together they hold their past."""
    merged = [old for entity in entities for old in graph.find(Entity, merged_into=entity.id)]
    return [*entities, *with_merged(graph, merged)] if merged else entities


def rename_entity(ctx: Context, draft: Draft, entity: Entity, name: str) -> Entity:
    """Its old name stays as an alias."""
    draft.put(add_name(ctx, draft, entity, name).but(text=name))
    for claim in claims_of(draft, entity):
        draft.put(claim.but(entity=name))
    return entity if entity.name == name else draft.put(entity.but(name=name, updated_at=draft.now))


def add_name(ctx: Context, draft: Draft, entity: Entity, text: str, *, apart: bool = False) -> Name:
    """Make the entity findable by ``text``; refuses a name that another entity has."""
    id = (spelling_id if apart else name_id)(entity.scope, text)
    old = None if apart else find_name(draft, entity.scope, text)
    if old and old.entity_id != entity.id:
        raise KernelError(
            "name_taken",
            f"{text!r} already names the entity {old.entity_id}.",
            hint=f"If they are one thing: kk ontology entity merge {old.entity_id} {entity.id}",
        )
    name = old or Name(
        id=id, scope=entity.scope, key=name_key(text), text=text, entity_id=entity.id
    )
    draft.put(HasName.between(entity, draft.put(name)))
    link_mentions(ctx, draft)
    return name
