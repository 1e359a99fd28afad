"""Making the graph say what a knowledge file says.

New content is *stated*, through the rules that any edit passes. Content that the store has seen
before is *restored*: its old rows are made current again, so that no row has to be added.
"""

from collections.abc import Collection, Iterable
from itertools import zip_longest

from ...ontology.anchors.records import Anchor, AnchoredTo, Holder, anchor_id
from ...ontology.claims import Statement, add_claim, archive_claim, follow_claim, set_claim
from ...ontology.entities import add_name, create_entity, find_entity, find_name, rename_entity
from ...ontology.links import archive_link, ensure_link, find_link, link_key, links_of
from ...ontology.memories import memory_id, retire_memory
from ...ontology.mentions import link_mentions
from ...ontology.names import name_key
from ...ontology.project_name import project_name
from ...ontology.records import (
    ABSENT,
    SHARED_FILE,
    About,
    Aspect,
    Claim,
    Entity,
    HasClaim,
    HasName,
    Link,
    Memory,
    Name,
    Source,
    StatedIn,
    Supersedes,
)
from ...ontology.rules.binder import is_dependency
from ...ontology.scrubbing import ERASED
from ...ontology.slots import Slot, added_rule_slot, claims_of, ensure_aspect, versions
from ...ontology.timeline import holding, settled
from ...operations import Context
from ...operations.secrets import screened
from ...protocol.errors import KernelError
from ...store.draft import Draft
from ...store.records import derive_id
from ...workspace.patterns import read_pattern
from .folder import Origin
from .format import (
    Content,
    SharedAnchor,
    SharedClaim,
    SharedEntity,
    SharedLink,
    SharedMemory,
    SharedSlot,
)
from .items import Key, SharedItem, entities_of, link_of, slot_key


class FileEdit:
    """The change that one file makes. ``ctx`` has the file's scope and its author."""

    def __init__(self, ctx: Context, draft: Draft, path: str, origin: Origin) -> None:
        self._ctx, self._draft, self._path, self._origin = ctx, draft, path, origin

    def key_for(self, said: Content) -> Key:
        """Which item the content is about. Entities and aspects that it names are created."""
        ctx, draft = self._ctx, self._draft
        match said:
            case SharedSlot():
                first = said.claims[0]
                entity = self._named(first.entity or project_name(ctx), ctx.scope)
                aspect, group, key = _slot_of(first)
                return slot_key(entity.id, ensure_aspect(draft, entity, aspect).id, group, key)
            case SharedLink():
                source, target = (self._named(n, *ctx.scopes) for n in (said.source, said.target))
                link = link_key(ctx.scope, source, said.type, target)
                return Link.table, source.id, target.id, link.id
            case SharedEntity():
                known = find_name(draft, ctx.scope, said.name)
                if said.exact and not (known and known.text.casefold() == said.name.casefold()):
                    return Entity.table, create_entity(ctx, draft, said.name, apart=True).id
                names = (n for n in (said.name, *said.aliases) if find_name(draft, ctx.scope, n))
                return Entity.table, self._named(next(names, said.name), ctx.scope).id
            case SharedMemory():
                given = said.ref, said.speaker, said.session, said.at
                return Memory.table, memory_id(ctx.scope, self._text_of(said), *given)

    def state(self, key: Key, said: Content) -> None:
        self._draft.reason = screened(self._draft, self._origin.words)
        entities = [self._present(id) for id in entities_of(key)]
        match said:
            case SharedSlot():
                self._state_slot(entities[0], key, said.claims)
            case SharedLink():
                self._state_link(entities[0], entities[1], said)
            case SharedEntity():
                self._state_entity(entities[0], said)
            case SharedMemory():
                self._state_memory(key[1], said)

    def has_held(self, key: Key, said: Content) -> bool:
        """Whether the slot has a version for each of these values, so that none would be new."""
        if not isinstance(said, SharedSlot):
            return False
        known = versions(self._draft, *key[2:])
        return all(self._version_for(claim, known) for claim in said.claims)

    def restore(self, key: Key, said: Content) -> None:
        """Put content back that was in force before. ``ctx`` must be the operator's."""
        if not isinstance(said, SharedSlot):
            self.state(key, said)
            return
        draft, known = self._draft, versions(self._draft, *key[2:])
        found = [(claim, self._version_for(claim, known)) for claim in said.claims]
        self._present(key[1])
        self._make_current(key, {version.id: version for _, version in found if version}.values())
        for claim, version in found:
            if version:
                self._anchor(version, claim.anchors)
        # What was erased stays out, even though a file still says it.
        if not all(version for _, version in found) and all(c.value != ERASED for c in known):
            self.state(key, said)
        draft.put(draft.need(Aspect, key[2]).but(status="active"))

    def withdraw(self, key: Key) -> None:
        """End what a deleted file said. It stays as history."""
        draft, (table, id, *_) = self._draft, key
        if table == Claim.table:
            for claim in holding(versions(draft, *key[2:])):
                archive_claim(self._ctx, draft, claim)
        elif table == Link.table and (link := link_of(draft, key)):
            self._guard_link(link, archive_link(draft, link))
        elif table == Memory.table and (memory := draft.get(Memory, id)):
            retire_memory(draft, memory)
        elif table == Entity.table and (entity := draft.need(Entity, id)).status == "active":
            self._state_entity(entity, SharedEntity(entity.name))

    def set_aside(self, item: SharedItem) -> None:
        """Make it as if the file had never been there, since this checkout never had it."""
        draft, (table, id, *_) = self._draft, item.key
        if table == Claim.table:
            self._make_current(item.key, [])
            aspect = draft.need(Aspect, item.key[2])
            if all(claim.is_absent for claim in draft.targets(aspect, HasClaim, Claim)):
                draft.put(aspect.but(status="archived"))
        elif table == Link.table and (link := link_of(draft, item.key)):
            draft.put(link.but(status="archived", archived_at=link.created_at))
        elif table == Entity.table and (entity := draft.need(Entity, id)).status == "active":
            self._state_entity(entity, SharedEntity(item.first_name or entity.name))
        else:
            self.withdraw(item.key)

    def _state_slot(self, entity: Entity, key: Key, said: tuple[SharedClaim, ...]) -> None:
        slot, known = _slot_of(said[0]), versions(self._draft, *key[2:])
        for check in (claim.check for claim in said if claim.check):
            if all(old.check != check for old in known):
                self._ctx.require_operator(f"Adding the command `{check}`")
        held = holding(known)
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

    def _version_for(self, said: SharedClaim, known: list[Claim]) -> Claim | None:
        """The current version that says this, or else the last one."""
        alike = [
            claim
            for claim in known
            if (claim.kind, claim.confidence, claim.check)
            == (said.kind, said.confidence, said.check)
            if claim.value == said.value or claim.value == screened(self._draft, said.value)
            if _same_patterns(claim.paths, said.protects)
            if _same_patterns(claim.applies_to, said.applies_to)
        ]
        return next(iter(holding(alike) or alike[-1:]), None)

    def _make_current(self, key: Key, wanted: Collection[Claim]) -> None:
        """Branches make a tree of a value's versions. Each one wanted gets its own ancestors."""
        draft, known = self._draft, versions(self._draft, *key[2:])
        kept: dict[str, Claim] = {}
        for claim in wanted:
            line = [claim]
            while older := draft.targets(line[-1], Supersedes, Claim):
                line += older[:1]
            lineage = next((each.lineage for each in line if not each.is_absent), line[-1].id)
            if any(each in wanted or each.id in kept for each in line[1:]):
                line, lineage = [claim], f"{claim.id}_apart"
            line[0] = claim.but(archived_at=None)
            kept |= {each.id: each for each in settled(c.revived(lineage) for c in line)}
        taken = {claim.lineage for claim in kept.values()}
        # Of a value that is not wanted at all, what was archived earlier stays as history.
        running = {claim.lineage for claim in holding(known)} - taken
        ended = {c.lineage: c.valid_from for c in known if c.archived_at and not c.is_absent}
        for claim in known:
            is_past = claim.lineage in ended and claim.valid_from <= ended[claim.lineage]
            if claim.id in kept:
                draft.put(kept[claim.id])
            elif claim.lineage in taken or (claim.lineage in running and not is_past):
                draft.put(claim.absent())

    def _state_link(self, source: Entity, target: Entity, said: SharedLink) -> None:
        ctx, draft = self._ctx, self._draft
        before = find_link(draft, ctx.scope, source, said.type, target)
        terms = {"confidence": said.confidence, "strength": said.strength, "reason": said.reason}
        link = ensure_link(ctx, draft, source, said.type, target, **terms)
        if link.reason and not said.reason:
            link = draft.put(link.but(reason=None, updated_at=draft.now))
        if before:
            self._guard_link(before, link)

    def _state_entity(self, entity: Entity, said: SharedEntity) -> None:
        ctx, draft = self._ctx, self._draft
        wanted = {name_key(text): text for text in (*said.aliases, said.name)}
        held = {name.key: name for name in draft.targets(entity, HasName, Name)}
        for name in (name for key, name in held.items() if key not in wanted):
            self._guard(entity, f"Taking the name {name.text!r} from")
            draft.remove(name)
            for merged in draft.find(Entity, merged_into=entity.id):
                if name_key(merged.name) == name.key:
                    self._present(merged.id)
        for text in (text for key, text in wanted.items() if key not in held):
            self._take_name(entity, text, apart=said.exact and text == said.name)
        if entity.name != said.name:
            entity = rename_entity(ctx, draft, entity, said.name)
        if entity.pinned and not said.pinned:
            self._guard(entity, "Unpinning")
        new = entity.but(type=said.type, description=said.description, pinned=said.pinned)
        if new != entity:
            draft.put(new.but(updated_at=draft.now))

    def _take_name(self, entity: Entity, text: str, *, apart: bool) -> None:
        """An entity that loses its own name is merged. Its files then speak of the other one."""
        draft = self._draft
        if not apart and (name := find_name(draft, entity.scope, text)):
            other = draft.need(Entity, name.entity_id)
            self._guard(other, f"Taking the name {name.text!r} from")
            draft.remove(HasName.between(other, name))
            draft.put(name.but(entity_id=entity.id))
            if name_key(other.name) == name.key:
                draft.put(other.but(status="merged", merged_into=entity.id))
        add_name(self._ctx, draft, entity, text, apart=apart)

    def _state_memory(self, id: str, said: SharedMemory) -> None:
        ctx, draft = self._ctx, self._draft
        old = draft.get(Memory, id)
        if old and old.status == "erased":
            return
        memory = old or Memory(
            id=id,
            scope=ctx.scope,
            text=self._text_of(said),
            ref=said.ref,
            speaker=said.speaker,
            session=said.session,
            at=said.at or draft.now,
            recorded_at=draft.now,
            actor=ctx.actor,
        )
        memory = memory.but(hints=said.hints, tags=said.tags, expires_at=said.expires_at)
        self._anchor(
            draft.put(memory.but(status="active", retired_at=None, shared=True)), said.anchors
        )
        link_mentions(ctx, draft)

    def _text_of(self, said: SharedMemory) -> str:
        return screened(self._draft, said.text.strip())

    def _named(self, name: str, *scopes: str) -> Entity:
        """The active entity of this name in the first of the scopes that has one, or a new one."""
        draft = self._draft
        found = (entity for scope in scopes if (entity := find_entity(draft, scope, name)))
        return self._present((next(found, None) or create_entity(self._ctx, draft, name)).id)

    def _present(self, entity_id: str) -> Entity:
        draft = self._draft
        if (entity := draft.need(Entity, entity_id)).status != "active":
            entity = draft.put(entity.but(status="active", merged_into=None))
            if not find_name(draft, entity.scope, entity.name):
                add_name(self._ctx, draft, entity, entity.name)
        return entity

    def _anchor(self, holder: Holder, said: tuple[SharedAnchor, ...]) -> None:
        """The anchors are the file's. Taken anew, they would make what is stale look fresh."""
        old = {anchor.id: anchor for anchor in self._draft.targets(holder, AnchoredTo, Anchor)}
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
        if self._ctx.caller.operator:
            return
        if any(claim.enforced for claim in holding(claims_of(self._draft, entity))):
            self._ctx.require_operator(f"{act} {entity.name!r}, which has enforced rules,")


def set_aside_unused(draft: Draft, entity: Entity) -> None:
    """Hide an entity that only another checkout's files speak of."""
    is_used = (
        any(not claim.is_absent for claim in claims_of(draft, entity))
        or any(link.status == "active" for link in links_of(draft, entity, None))
        or draft.edges(About, target=entity)
    )
    if entity.status == "active" and not is_used:
        draft.put(entity.but(status=ABSENT))
        for name in draft.targets(entity, HasName, Name):
            draft.remove(name)


def _slot_of(claim: SharedClaim) -> Slot:
    return Slot.parse(claim.slot) if claim.slot else added_rule_slot(claim.value)


def _binds(link: Link) -> bool:
    return link.status == "active" and is_dependency(link.type, link.confidence, link.strength)


def _same_patterns(stored: tuple[str, ...], written: tuple[str, ...]) -> bool:
    return stored == written or stored == tuple(_patterns(written))


def _patterns(written: Iterable[str]) -> list[str]:
    try:
        return [each for pattern in written for each in read_pattern(pattern)]
    except ValueError as error:
        hint = "Write it as in .gitignore, from the checkout's root."
        raise KernelError("invalid_knowledge", f"{error}.", hint=hint) from None
