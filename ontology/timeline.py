"""The two times of a claim: when its value held, and when the store learned of it."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from itertools import zip_longest

from .records import Claim


def settled(lineage: Iterable[Claim]) -> list[Claim]:
    """One value's versions in the order in which they held, with status and end worked out.

    Each holds until the next begins or until it is archived, whichever comes first. Order goes
    by ``valid_from``, so a fact that arrives late takes its place in the past.
    """
    ordered = sorted(lineage, key=lambda claim: (claim.valid_from, claim.version))
    result: list[Claim] = []
    for claim, following in zip_longest(ordered, ordered[1:]):
        ends = [end for end in (claim.archived_at, following and following.valid_from) if end]
        status = "archived" if claim.archived_at else "superseded" if following else "current"
        end = min(ends, default=None)
        unchanged = (claim.status, claim.valid_to) == (status, end)
        result.append(claim if unchanged else claim.but(status=status, valid_to=end))
    return result


def holding(
    claims: Iterable[Claim], as_of: datetime | None = None, known_at: datetime | None = None
) -> list[Claim]:
    """The claims that held at ``as_of``, going by what had been recorded at ``known_at``.

    Each defaults to the present. With ``known_at``, pass every version of each lineage.
    """
    if known_at:
        lineages = defaultdict[str, list[Claim]](list)
        for claim in claims:
            if claim.recorded_at <= known_at:
                later = claim.archived_at and claim.archived_at > known_at
                lineages[claim.lineage].append(claim.but(archived_at=None) if later else claim)
        claims = [claim for lineage in lineages.values() for claim in settled(lineage)]
    if as_of is None:
        return [claim for claim in claims if claim.status == "current"]
    return [c for c in claims if c.valid_from <= as_of and (not c.valid_to or as_of < c.valid_to)]
