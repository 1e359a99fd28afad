"""What makes a graph less trustworthy: duplicates, orphans, claims with no ground, hubs."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from ..operations import SHARED, Context, Opt, Read, Reply, Write
from ..store.draft import Draft
from ..store.view import View
from .edits.base import file_proposal
from .edits.entities import MergeEntities
from .fields import Limit
from .names import name_key
from .records import Claim, Entity, Link, Proposal

FindingKind = Literal["duplicate", "orphan", "no_evidence", "source_gone", "hub"]

_LIKENESS = 88
# One letter is too large a share of a shorter name to pass for a slip.
_MIN_FUZZY_LETTERS = 7
_HUB_MIN_DEGREE = 25
_HUB_SHARE = 0.2


class Finding(Reply):
    kind: FindingKind
    #: The entities or the claim. For a duplicate: the one to merge away, then the one to keep.
    ids: list[str]
    text: str


def findings(graph: View, scope: str) -> list[Finding]:
    """Everything that deserves a look in one scope."""
    entities = sorted(graph.find(Entity, scope=scope, status="active"), key=lambda e: e.name)
    mentions = _count(graph, scope, "(n:Memory)-[:MENTIONS]->(e:Entity)")
    active = (k for k in graph.edges(Link) if k.status == "active" and k.scope in (scope, SHARED))
    links = Counter(end.id for link in active for end in (link.source, link.target))
    claims = graph.find(Claim, scope=scope, status="current")
    held = Counter(claim.entity_id for claim in claims)
    held += _count(graph, scope, "(n:Assertion)-[:ABOUT]->(e:Entity)")
    ties = mentions + links + held
    found = list(_duplicates(entities, ties))
    found += [
        Finding(kind="orphan", ids=[e.id], text=f"{e.name} has no claim, link or mention")
        for e in entities
        if not ties[e.id] and e.type != "task"
    ]
    found += _ungrounded(graph, scope, claims)
    memories = graph.query(_MEMORIES, scope=scope)[0][0]
    found += [
        Finding(
            kind="hub",
            ids=[e.id],
            text=f"{e.name} has {mentions[e.id]} mentions and {links[e.id]} links, so says little",
        )
        for e in entities
        if mentions[e.id] >= max(_HUB_MIN_DEGREE, _HUB_SHARE * memories)
        or links[e.id] >= max(_HUB_MIN_DEGREE, _HUB_SHARE * len(entities))
    ]
    return found


_MEMORIES = "MATCH (m:Memory {scope: $scope, status: 'active'}) RETURN count(*)"


def _count(graph: View, scope: str, pattern: str) -> Counter[str]:
    text = f"MATCH {pattern} WHERE n.status = 'active' AND n.scope IN [$scope, 'shared']"
    return _tally(graph.query(f"{text} RETURN e.id, count(*)", scope=scope))


def _tally(rows: list[list[Any]]) -> Counter[str]:
    return Counter({row[0]: row[1] for row in rows})


def _duplicates(entities: list[Entity], ties: Counter[str]) -> Iterator[Finding]:
    for one, other in _alike(entities):
        if "unknown" in (one.type, other.type) or one.type == other.type:
            goes, stays = sorted(
                (one, other), key=lambda e: (ties[e.id], -e.created_at.timestamp())
            )
            text = f"{goes.name} looks like {stays.name}"
            yield Finding(kind="duplicate", ids=[goes.id, stays.id], text=text)


def _alike(entities: list[Entity]) -> list[tuple[Entity, Entity]]:
    """Pairs whose names differ by an article, a plural, word order or a slip of the keys."""
    from rapidfuzz import fuzz, process

    # Only names with the same numbers and the same single letters are compared, so that node-1 is
    # never node-2, nor "shard a" "shard b".
    blocks = defaultdict[tuple[str, ...], list[tuple[Entity, str]]](list)
    for entity in (e for e in entities if e.type != "task"):
        words = [name_key(w) for w in re.split(r"[\s_/-]+", entity.name) if w.lower() != "the"]
        marks = [*re.findall(r"\d+|[+#]+", entity.name), *(w for w in words if len(w) == 1)]
        stems = sorted(word.removesuffix("s") if len(word) > 3 else word for word in words)
        blocks[tuple(marks)].append((entity, "".join(stems)))
    pairs: list[tuple[Entity, Entity]] = []
    for block in blocks.values():
        forms = [form for _, form in block]
        for at, (entity, form) in enumerate(block):
            cutoff = _LIKENESS if len(form) >= _MIN_FUZZY_LETTERS else 100
            close = process.extract(
                form, forms[:at], scorer=fuzz.ratio, score_cutoff=cutoff, limit=1
            )
            pairs += [(block[index][0], entity) for _, _, index in close]
    return pairs


def _ungrounded(graph: View, scope: str, claims: list[Claim]) -> Iterator[Finding]:
    grounds = defaultdict[str, set[str]](set)
    for edge in ("SUPPORTED_BY", "STATED_IN"):
        text = f"MATCH (c:Claim {{scope: $scope}})-[:{edge}]->(e) RETURN c.id, e.status"
        for id, status in graph.query(text, scope=scope):
            grounds[id].add(status)
    for entity, slot, id in sorted((claim.entity, claim.slot, claim.id) for claim in claims):
        if id not in grounds:
            yield Finding(kind="no_evidence", ids=[id], text=f"{entity} {slot} has no evidence")
        elif "active" not in grounds[id]:
            text = f"{entity} {slot} rests on text that is gone"
            yield Finding(kind="source_gone", ids=[id], text=text)


class Findings(Reply):
    counts: dict[str, int]
    findings: list[Finding]


class Hygiene(Read[Findings]):
    """List likely duplicates, orphans, claims with no evidence or a lost source, and hubs."""

    op = "knowledge hygiene"

    kind: Annotated[FindingKind | None, Opt("Only findings of this kind.")] = None
    limit: Annotated[Limit, Opt("The most findings of each kind.")] = 20

    def read(self, ctx: Context, graph: View) -> Findings:
        counts = Counter[str]()
        shown: list[Finding] = []
        for finding in findings(graph, ctx.scope):
            counts[finding.kind] += 1
            if self.kind in (None, finding.kind) and counts[finding.kind] <= self.limit:
                shown.append(finding)
        return Findings(counts=counts, findings=shown)


class Consolidated(Reply):
    #: The merges that wait for review, new and old.
    proposals: list[Proposal]


class Consolidate(Write[Consolidated]):
    """File a merge proposal for each pair of likely duplicates. It merges nothing itself."""

    op = "ontology consolidate"

    def write(self, ctx: Context, draft: Draft) -> Consolidated:
        filed: list[Proposal] = []
        for finding in findings(draft, ctx.scope):
            if finding.kind == "duplicate":
                source, target = (draft.need(Entity, id).name for id in finding.ids)
                merge = MergeEntities(source=source, target=target, reason=finding.text)
                filed.append(file_proposal(ctx, draft, merge)[0])
        return Consolidated(proposals=[p for p in filed if p.status == "pending"])
