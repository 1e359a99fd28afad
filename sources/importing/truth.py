"""A file's entities, claims and links. A person's later edits outrank an unchanged record."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime

from ...ontology.claims import Statement, archive_claim, is_extracted_rule, set_claim
from ...ontology.entities import add_name, find_entity
from ...ontology.links import archive_link, ensure_link, find_link
from ...ontology.names import name_key
from ...ontology.records import Claim, Describes, Entity, StatedIn, SupportedBy
from ...ontology.slot_history import SlotHistory
from ...ontology.slots import Slot, find_aspect
from ...operations.fields import MAX_TEXT_CHARACTERS
from ...operations.secrets import screened
from ...protocol.errors import KernelError
from ...store.draft import Draft
from .contents import Contents, FoundClaim, FoundEntity, FoundLink
from .preloading import preload_entities, preload_slots
from .state import FileImport, within
from .subjects import adopt_placeholders, linked_entity, titled_entity

_LINKS = "MATCH (a:Entity)-[l:LINK]->(b:Entity) WHERE l.source_id = $id RETURN a.id, l.type, b.id"


class Truth:
    def __init__(self, file: FileImport, contents: Contents) -> None:
        self._file, self._contents = file, contents
        self._old_claims: dict[str, int | None] = {}
        self._old_links: list[list[str]] = []
        self._claims: set[str] = set()
        self._links: set[str] = set()
        self._values: dict[tuple[str, tuple[str, ...], datetime | None], FoundClaim] = {}

    def look_back(self, draft: Draft) -> None:
        source = self._file.source
        self._old_claims = {e.source.id: e.line for e in draft.edges(StatedIn, target=source)}
        draft.preload(Claim.table, list(self._old_claims))
        # A rule that was extracted from the file's prose is withdrawn by its own review.
        for claim in [draft.need(Claim, id) for id in self._old_claims]:
            if is_extracted_rule(claim) and draft.edges(SupportedBy, claim):
                del self._old_claims[claim.id]
        self._old_links = draft.query(_LINKS, id=source.id)

    def add_entities(self, entities: list[FoundEntity], draft: Draft) -> None:
        preload_entities(draft, self._file.ctx.scope, (found.name for found in entities))
        for found in entities:
            with self._file.record(found.line):
                self._entity(draft, found)

    def add_claims(
        self, claims: list[FoundClaim], memory_id: Callable[[tuple[str, ...]], str], draft: Draft
    ) -> None:
        preload_slots(draft, self._file.ctx.scope, claims)
        for found in claims:
            with self._file.record(found.line):
                self._claim(draft, found, [memory_id(found.evidence)] if found.evidence else [])

    def add_links(self, links: list[FoundLink], draft: Draft) -> None:
        ends = (name for found in links for name in (found.source, found.target))
        preload_entities(draft, self._file.ctx.scope, ends)
        for found in links:
            with self._file.record(found.line):
                self._link(draft, found)

    def finish(self, draft: Draft, keep: bool) -> None:
        file, subject = self._file, self._contents.subject
        described = subject and find_entity(
            draft, file.ctx.scope, file.own_names.get(subject, subject)
        )
        for edge in draft.edges(Describes, file.source):
            draft.remove(edge)
        if described:
            draft.put(Describes.between(file.source, described))
        # With a record unread, there is no telling which of the old ones it stood for.
        if keep or any(problem.line for problem in self._contents.problems):
            return
        for id in self._old_claims.keys() - self._claims:
            self._drop_claim(draft, draft.need(Claim, id))
        for source, type, target in self._old_links:
            ends = draft.need(Entity, source), draft.need(Entity, target)
            link = find_link(draft, file.ctx.scope, ends[0], type, ends[1])
            if link and link.id not in self._links:
                file.tally.retired += link.status == "active"
                draft.put(archive_link(draft, link).but(source_id=None))

    def _entity(self, draft: Draft, found: FoundEntity) -> None:
        file = self._file
        name = file.name(draft, found.name)
        # A note speaks for its own subject. Any other record only fills gaps.
        speaks = found.name == self._contents.subject
        titled = speaks and self._contents.subject_is_title
        if titled and (apart := titled_entity(file, draft, name)):
            file.own_names[found.name] = apart.id
        before = find_entity(draft, file.ctx.scope, file.own_names.get(found.name, name))
        if before and before.status != "active":
            return
        adopt_placeholders(file, draft, found, before.id if before else name)
        entity = file.entity(draft, found.name, found.type and file.name(draft, found.type))
        description = found.description and screened(draft, found.description, file.keep_secrets)
        if speaks:
            draft.put(Describes.between(file.source, entity))
        changed = entity.but(
            type=(speaks and found.type and file.name(draft, found.type)) or entity.type,
            description=(speaks and description) or entity.description or description,
            pinned=entity.pinned or (found.pinned and not before),
        )
        if changed != entity:
            entity = draft.put(changed.but(updated_at=draft.now))
        for alias in found.aliases:
            with suppress(KernelError):  # It stays with the entity that had it first.
                add_name(file.ctx, draft, entity, file.name(draft, alias))
        if found.declared:
            file.count("entities", new=entity != before)

    def _claim(self, draft: Draft, found: FoundClaim, evidence: list[str]) -> None:
        file = self._file
        within(found.value, MAX_TEXT_CHARACTERS, "The value")
        slot = Slot.parse(file.name(draft, found.slot))
        entity = file.entity(draft, found.entity)
        self._refuse_second_value(entity, slot, found)
        value = screened(draft, found.value, file.keep_secrets)
        current, rivals = _standing(draft, entity, slot, found)
        ours = [c for c in (*rivals, *current) if c.id in self._old_claims or c.id in self._claims]
        claim = next((c for c in [*ours, *current] if _says(c, found, value)), None)
        if claim is not None:
            file.count("claims", new=False)
            if claim not in ours and not draft.edges(StatedIn, claim):
                return  # A person stated it, so no file may withdraw it.
        else:
            self._claims.update(c.id for c in current if c.kind == "constraint" and c in ours)
            _refuse_to_replace_constraint(current, found)
            said = Statement(
                found.value,
                found.kind,
                found.valid_from,
                found.confidence,
                evidence,
                keep_secrets=file.keep_secrets,
            )
            draft.reason = f"Imported from {file.source.uri}" + f":{found.line}" * bool(found.line)
            claim = set_claim(file.ctx, draft, entity, slot, said)
            file.count("claims", new=True)
        self._claims.add(claim.id)
        if self._old_claims.get(claim.id, -1) != found.line:
            draft.put(StatedIn.between(claim, file.source, line=found.line))

    def _refuse_second_value(self, entity: Entity, slot: Slot, found: FoundClaim) -> None:
        place = entity.id, tuple(map(name_key, slot)), found.valid_from
        first = self._values.setdefault(place, found)
        if first.value != found.value:
            raise KernelError(
                "conflicting_rows",
                f"Line {first.line} gives {entity.name} {slot} another value for the same time.",
                hint="Keep one, give each its own key, or date them in a column valid_from.",
            )

    def _drop_claim(self, draft: Draft, claim: Claim) -> None:
        file = self._file
        alone = len(draft.edges(StatedIn, claim)) == 1 and claim.status == "current"
        draft.remove(StatedIn.between(claim, file.source))
        if alone and claim.kind == "constraint":
            draft.notices.append(
                f"{file.source.uri} no longer states the constraint {claim.entity} {claim.slot}. "
                f"It binds until you run: kk ontology claim archive {claim.id}"
            )
        elif alone:
            archive_claim(file.ctx, draft, claim)
            file.tally.retired += 1

    def _link(self, draft: Draft, found: FoundLink) -> None:
        file = self._file
        source = file.entity(draft, found.source)
        if found.path and "/" in found.path:
            target = linked_entity(file, draft, file.name(draft, found.path))
        else:
            target = file.entity(draft, found.target)
        if source.id == target.id and self._contents.subject:
            return  # A note that links to itself, or is tagged with its own name.
        type = file.name(draft, found.type)
        old = link = find_link(draft, file.ctx.scope, source, type, target)
        if old and old.id in self._links:
            return
        # Left alone: a live link that another made, and one of ours that a person archived.
        if not old or (old.status == "active") == (old.source_id == file.source.id):
            reason = found.reason or f"Stated in {file.source.uri}"
            link = ensure_link(
                file.ctx,
                draft,
                source,
                type,
                target,
                confidence=found.confidence,
                strength=found.strength,
                reason=found.reason if old and old.reason else reason,
                source_id=file.source.id,
            )
        if link:
            self._links.add(link.id)
        file.count("links", new=link != old)


def _standing(
    draft: Draft, entity: Entity, slot: Slot, found: FoundClaim
) -> tuple[list[Claim], list[Claim]]:
    """The slot's current versions, and those that might say what was found."""
    if not (aspect := find_aspect(draft, entity, slot.aspect)):
        return [], []
    known = SlotHistory.of(draft, aspect.id, slot.group, slot.key)
    return known.current, known.starting_at(found.valid_from) if found.valid_from else known.claims


def _says(claim: Claim, found: FoundClaim, value: str) -> bool:
    return (
        claim.value == value
        and (claim.kind == "constraint" or found.kind == "attribute")
        and found.valid_from in (None, claim.valid_from)
        and found.confidence in (None, claim.confidence)
    )


def _refuse_to_replace_constraint(current: list[Claim], found: FoundClaim) -> None:
    if rule := next((claim for claim in current if claim.kind == "constraint"), None):
        raise KernelError(
            "constraint_kept",
            f"{rule.entity} {rule.slot} is a constraint, which an import never replaces. "
            f"It still says: {rule.value}",
            hint=f"If the file is right: kk ontology claim supersede {rule.id} VALUE",
        )
