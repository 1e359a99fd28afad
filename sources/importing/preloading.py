"""Looking up a batch's rows at once, where the rules would ask for each on its own.

These are only guesses at the ids that the rules will derive. A wrong one costs a look-up.
"""

from collections.abc import Iterable
from contextlib import suppress

from ...ontology.names import name_id, name_key
from ...ontology.records import Aspect, Claim, Entity, Name
from ...ontology.slots import Slot, claim_id, preload_claims
from ...protocol.errors import KernelError
from ...store.draft import Draft
from ...store.records import derive_id
from .contents import FoundClaim


def preload_entities(draft: Draft, scope: str, names: Iterable[str]) -> dict[str, str]:
    """Returns the id that each name's entity has, or is about to get."""
    name_ids = {name: name_id(scope, name) for name in set(names)}
    draft.preload(Name.table, list(name_ids.values()))
    ids: dict[str, str] = {}
    for name, id in name_ids.items():
        known = draft.get(Name, id)
        ids[name] = known.entity_id if known else derive_id("ent", scope, name_key(name), "0")
    draft.preload(Entity.table, list(ids.values()))
    return ids


def preload_slots(draft: Draft, scope: str, claims: list[FoundClaim]) -> None:
    entities = preload_entities(draft, scope, (claim.entity for claim in claims))
    aspects: set[str] = set()
    new: set[str] = set()
    for claim in claims:
        with suppress(KernelError):
            slot = Slot.parse(claim.slot)
            aspect = derive_id("asp", entities[claim.entity], name_key(slot.aspect), "0")
            aspects.add(aspect)
            new.add(claim_id(scope, claim.entity, slot, claim.value, claim.kind))
    draft.preload(Aspect.table, list(aspects))
    preload_claims(draft, aspects)
    draft.preload(Claim.table, list(new))
