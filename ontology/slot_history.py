"""A slot's versions, indexed so that recording one more does not mean reading all the others."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from datetime import datetime

from ..store.draft import Draft
from .names import name_key
from .records import Claim
from .slots import versions


class SlotHistory:
    """Get it from ``of``, and put the slot's claims through ``put``."""

    def __init__(self, draft: Draft, claims: list[Claim]) -> None:
        self._draft = draft
        #: In the order of recording, so a claim's version less one is its place.
        self.claims: list[Claim] = []
        self._current: set[int] = set()
        self._by_start = defaultdict[datetime, list[int]](list)
        self._lineages = defaultdict[str, list[tuple[datetime, int]]](list)
        for claim in claims:
            self._note(claim)

    @classmethod
    def of(cls, draft: Draft, aspect_id: str, group: str, key: str) -> "SlotHistory":
        known = draft.derived.setdefault(Claim.table, {})
        if (slot := (aspect_id, name_key(group), name_key(key))) not in known:
            known[slot] = cls(draft, versions(draft, aspect_id, group, key))
        return known[slot]

    @property
    def current(self) -> list[Claim]:
        return [self.claims[version - 1] for version in sorted(self._current)]

    def starting_at(self, time: datetime) -> list[Claim]:
        return [self.claims[version - 1] for version in self._by_start.get(time, ())]

    def latest(self, lineage: str) -> Claim | None:
        """The version of that value which began last."""
        line = self._lineages.get(lineage)
        return self.claims[line[-1][1] - 1] if line else None

    def neighbours(self, claim: Claim) -> tuple[Claim | None, Claim | None]:
        """The versions that hold just before and just after a new one."""
        line = self._lineages.get(claim.lineage, [])
        at = bisect_left(line, (claim.valid_from, claim.version))
        before = self.claims[line[at - 1][1] - 1] if at else None
        return before, self.claims[line[at][1] - 1] if at < len(line) else None

    def put(self, claim: Claim) -> Claim:
        # The draft forgets every history when a claim changes, but this change is accounted for.
        known = self._draft.derived.get(Claim.table, {})
        claim = self._draft.put(claim)
        self._note(claim)
        self._draft.derived[Claim.table] = known
        return claim

    def _note(self, claim: Claim) -> None:
        if claim.version > len(self.claims):
            self.claims.append(claim)
            self._by_start[claim.valid_from].append(claim.version)
            line, place = self._lineages[claim.lineage], (claim.valid_from, claim.version)
            line.insert(bisect_right(line, place), place)
        self.claims[claim.version - 1] = claim
        (self._current.add if claim.status == "current" else self._current.discard)(claim.version)
