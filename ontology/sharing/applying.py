"""Making the graph say what a knowledge file says, through the rules that any edit passes."""

from itertools import zip_longest

from ...operations import Context
from ...operations.paths import valid_pattern
from ...operations.secrets import screened
from ...protocol.errors import KernelError
from ...store.draft import Draft
from ...store.records import derive_id
from ..anchors.records import Anchor, AnchoredTo, Holder, anchor_id
from ..anchors.staleness import Anchors
from ..claims import Statement, add_claim, archive_claim, follow_claim, set_claim
from ..entities import add_name, create_entity, find_entity, find_name, rename_entity
from ..links import archive_link, ensure_link, find_link
from ..memories import memory_id, retire_memory
from ..mentions import link_mentions
from ..merging import merge
from ..names import name_key
from ..project_name import project_name
from ..records import SHARED_FILE, Claim, Entity, HasName, Link, Memory, Name, Source, StatedIn
from ..rules.commands import added_rule_slot
from ..rules.formats import without_braces
from ..rules.reach import is_dependency
from ..slots import Slot, claims_of, slot_versions, versions
from ..timeline import holding
from .format import (
    Content,
    SharedAnchor,
    SharedClaim,
    SharedEntity,
    SharedLink,
    SharedMemory,
    SharedSlot,
)
from .keys import Key, key_of
from .news import Origin


class FileEdit:
    """The change that one file makes. ``ctx`` has the file's scope and its author."""

    def __init__(self, ctx: Context, draft: Draft, path: str, origin: Origin) -> None:
        self._ctx, self._draft, self._path, self._origin = ctx, draft, path, origin

    def state(self, content: Content) -> Key:
        self._draft.reason = screened(self._draft, self._origin.words)
        match content:
            case SharedSlot():
                return key_of(self._slot(content.claims))
            case SharedLink():
                return key_of(self._link(content))
            case SharedEntity():
                return key_of(self._entity(content))
            case SharedMemory():
                return key_of(self._memory(content))

    def withdraw(self, key: Key) -> None:
        """End what a file no longer says. It stays as history."""
        draft = self._draft
        table, id, *more = key
        if table == Claim.table:
            for claim in holding(versions(draft, id, *more)):
                archive_claim(self._ctx, draft, claim)
        elif table == Link.table:
            for link in draft.edges(Link, Entity.handle_of(id)):
                if key_of(link) == key:
                    self._guard_link(link, archive_link(draft, link))
        elif table == Memory.table and (memory := draft.get(Memory, id)):
            retire_memory(draft, memory)
        elif table == Entity.table and (entity := draft.get(Entity, id)) and not entity.merged_into:
            self._describe(entity, SharedEntity(entity.name))

    def release_names(self, entity_id: str, said: Content | None) -> None:
        """Drop the aliases that its file has lost, so that other files may take them."""
        entity = self._draft.need(Entity, entity_id)
        named = (said.name, *said.aliases) if isinstance(said, SharedEntity) else ()
        kept = {name_key(name) for name in (entity.name, *named)}
        for name in self._draft.targets(entity, HasName, Name):
            if name.key not in kept:
                self._guard(entity, f"Taking the name {name.text!r} from")
                self._draft.remove(name)

    def _slot(self, said: tuple[SharedClaim, ...]) -> Claim:
        first = said[0]
        entity = self._named(first.entity or project_name(self._ctx), self._ctx.scope)
        slot = Slot.parse(first.slot) if first.slot else added_rule_slot(first.value)
        held = holding(slot_versions(self._draft, entity, slot))
        for check in (claim.check for claim in said if claim.check):
            if all(old.check != check for old in held):
                self._ctx.require_operator(f"Adding the command `{check}`")
        values, old = {claim.value: claim for claim in said}, {c.value: c for c in held}
        pairs: list[tuple[Claim | None, SharedClaim | None]] = [
            (old[value], claim) for value, claim in values.items() if value in old
        ]
        # A value that went and one that came are taken for two versions of one.
        gone = (claim for claim in held if claim.value not in values)
        pairs += zip_longest(gone, (new for value, new in values.items() if value not in old))
        for before, new in pairs:
            if new:
                held.append(self._claim(entity, slot, before, new, alone=not held))
            elif before:
                archive_claim(self._ctx, self._draft, before)
        return held[-1]

    def _claim(
        self, entity: Entity, slot: Slot, before: Claim | None, said: SharedClaim, *, alone: bool
    ) -> Claim:
        ctx, draft = self._ctx, self._draft
        statement = Statement(
            said.value,
            said.kind,
            confidence=said.confidence,
            paths=_patterns(said.protects),
            check=said.check or "",
            applies_to=_patterns(said.applies_to),
            anchored=False,
        )
        if before:
            claim = follow_claim(ctx, draft, before, statement)
        else:
            claim = (set_claim if alone else add_claim)(ctx, draft, entity, slot, statement)
        if draft.old_row(claim.handle) is None:
            draft.put(StatedIn.between(claim, self._source(), line=said.line))
        self._anchor(claim, said.anchors)
        return claim

    def _link(self, said: SharedLink) -> Link:
        ctx, draft = self._ctx, self._draft
        source, target = (self._named(name, *ctx.scopes) for name in (said.source, said.target))
        before = find_link(draft, ctx.scope, source, said.type, target)
        terms = {"confidence": said.confidence, "strength": said.strength, "reason": said.reason}
        link = ensure_link(ctx, draft, source, said.type, target, **terms)
        if link.reason and not said.reason:
            link = draft.put(link.but(reason=None, updated_at=draft.now))
        if before:
            self._guard_link(before, link)
        return link

    def _entity(self, said: SharedEntity) -> Entity:
        ctx, draft = self._ctx, self._draft
        known = find_name(draft, ctx.scope, said.name)
        if said.exact and not (known and known.text.casefold() == said.name.casefold()):
            create_entity(ctx, draft, said.name, apart=True)
        names = [name for name in (said.name, *said.aliases) if find_name(draft, ctx.scope, name)]
        entity = self._named(next(iter(names), said.name), ctx.scope)
        if entity.name != said.name:
            entity = rename_entity(ctx, draft, entity, said.name)
        for alias in said.aliases:
            other = find_entity(draft, ctx.scope, alias)
            if other and other.id != entity.id:
                merge(ctx, draft, other, entity)
            add_name(ctx, draft, entity, alias)
        return self._describe(draft.need(Entity, entity.id), said)

    def _describe(self, entity: Entity, said: SharedEntity) -> Entity:
        if entity.pinned and not said.pinned:
            self._guard(entity, "Unpinning")
        new = entity.but(type=said.type, description=said.description, pinned=said.pinned)
        return entity if new == entity else self._draft.put(new.but(updated_at=self._draft.now))

    def _memory(self, said: SharedMemory) -> Memory:
        ctx, draft = self._ctx, self._draft
        text = screened(draft, said.text.strip())
        id = memory_id(ctx.scope, text, said.ref, said.speaker, said.session, said.at)
        old = draft.get(Memory, id)
        if old and old.status == "erased":
            return old
        blank = Memory(
            id=id,
            scope=ctx.scope,
            text=text,
            ref=said.ref,
            speaker=said.speaker,
            session=said.session,
            at=said.at or draft.now,
            recorded_at=draft.now,
            actor=ctx.actor,
        )
        memory = (old if old and old.status == "active" else blank).but(
            hints=said.hints, tags=said.tags, expires_at=said.expires_at, shared=True
        )
        self._anchor(draft.put(memory), said.anchors)
        link_mentions(ctx, draft)
        return memory

    def _named(self, name: str, *scopes: str) -> Entity:
        """The active entity of this name in the first of the scopes that has one, or a new one."""
        draft = self._draft
        found = (entity for scope in scopes if (entity := find_entity(draft, scope, name)))
        entity = next(found, None) or create_entity(self._ctx, draft, name)
        return draft.put(entity.but(status="active"))

    def _anchor(self, holder: Holder, said: tuple[SharedAnchor, ...]) -> None:
        """The anchors are the file's. Taken anew, they would make what is stale look fresh."""
        old = {anchor.id: anchor for anchor in self._ctx.service(Anchors).of.get(holder.id, ())}
        for each in said:
            anchor = Anchor(
                id=anchor_id(holder, each.path, each.symbol),
                scope=holder.scope,
                holder_id=holder.id,
                path=each.path,
                symbol=each.symbol,
                cited=each.cited,
                fingerprint=each.fingerprint,
                blob=each.blob,
                at=self._draft.now,
            )
            same = old.pop(anchor.id, None)
            if not same or (same.cited, same.fingerprint) != (each.cited, each.fingerprint):
                self._draft.put(AnchoredTo.between(holder, self._draft.put(anchor)))
        for anchor in old.values():
            self._draft.remove(anchor)

    def _source(self) -> Source:
        """The file as one commit left it."""
        origin, draft = self._origin, self._draft
        id = derive_id("src", self._ctx.scope, SHARED_FILE, self._path, origin.commit or "")
        source = Source(
            id=id,
            scope=self._ctx.scope,
            kind=SHARED_FILE,
            uri=self._path,
            title=draft.reason,
            hash=origin.commit,
            records=1,
            at=origin.at or draft.now,
        )
        return draft.put(source)

    def _guard_link(self, old: Link, new: Link) -> None:
        """A dependency carries its target's rules to its source."""
        if _binds(old) and not _binds(new):
            self._guard(self._draft.need(Entity, old.target.id), "Ending a dependency on")

    def _guard(self, entity: Entity, act: str) -> None:
        if any(claim.enforced for claim in holding(claims_of(self._draft, entity))):
            self._ctx.require_operator(f"{act} {entity.name!r}, which has enforced rules,")


def _binds(link: Link) -> bool:
    return link.status == "active" and is_dependency(link.type, link.confidence, link.strength)


def _patterns(written: tuple[str, ...]) -> list[str]:
    try:
        return list(without_braces([valid_pattern(pattern) for pattern in written]))
    except ValueError as error:
        hint = "Write it as in .gitignore, from the checkout's root."
        raise KernelError("invalid_knowledge", f"{error}.", hint=hint) from None
