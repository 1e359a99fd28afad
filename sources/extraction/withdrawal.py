"""An extracted rule binds for as long as its note states it."""

import re
from collections import defaultdict

from ...ontology.claims import archive_claim, restore_claim, support
from ...ontology.following import follows
from ...ontology.records import EXTRACTED_RULES, Claim
from ...ontology.rules.formats import is_instruction_file
from ...ontology.slots import versions
from ...operations import Context
from ...store.draft import Draft
from ..documents.service import Documents
from .passages import notes
from .patterns import CONFIDENCE
from .rules import Statement, statements

_WITHDRAWN = "Its note no longer states it"
_EXTRACTED = (
    "MATCH (c:Claim)-[:SUPPORTED_BY]->(m:Memory)-[:FROM_SOURCE]->(s:Source) "
    "WHERE c.kind = 'constraint' AND c.scope = $scope AND c.slot STARTS WITH $slots "
    "AND c.confidence = $confidence AND m.kind = 'passage' "
    "RETURN c.id, s.uri, m.id"
)
_FORBIDS = re.compile(r"(?i)\b(?:never|not|no|don['’]?ts?|avoid)\b")


def review_rules(ctx: Context) -> list[str]:
    """Archive the extracted rules whose words are gone, and bring back those that have returned.

    An instruction file's rules go too once the project follows it, as they would bind twice.
    Returns what the caller should be told. No view or draft may be open.
    """
    paths, held = defaultdict[str, set[str]](set), set[str]()
    with ctx.read() as graph:
        given = {"slots": EXTRACTED_RULES, "confidence": CONFIDENCE}
        rows = graph.query(_EXTRACTED, scope=ctx.scope, **given)
        checked_out = ctx.service(Documents).checked_out() if rows else set[str]()
        for id, uri, passage in rows:
            paths[id].add(uri)
            if passage in checked_out:
                held.add(id)  # Some checkout or branch has it, if not the caller's.
        if not paths:
            return []
        wanted, following = set[str]().union(*paths.values()), follows(ctx)
        found = notes(ctx, graph, lambda path: path in wanted, every_kind=False)
    stated = {
        note[0].path: list(statements(note))
        for note in found
        if not (following and is_instruction_file(note[0].path))
    }
    with ctx.write("ontology extract") as draft:
        for id, uris in paths.items():
            claim = draft.need(Claim, id)
            was_withdrawn = claim.reason == _WITHDRAWN and not claim.is_absent
            if claim.status != "current" and not (claim.status == "archived" and was_withdrawn):
                continue
            said = (statement for uri in uris for statement in stated.get(uri, ()))
            statement = next((each for each in said if _says(each.text, claim.value)), None)
            if statement:
                _keep(ctx, draft, claim, statement)
            elif claim.status == "current" and not (id in held or claim.enforced):
                draft.put(archive_claim(ctx, draft, claim).but(reason=_WITHDRAWN))
                if not (following and all(map(is_instruction_file, uris))):
                    draft.notices.append(f"{min(uris)} no longer states the rule: {claim.value}")
    return draft.notices


def _keep(ctx: Context, draft: Draft, claim: Claim, statement: Statement) -> None:
    if claim.status == "archived":
        slot = versions(draft, claim.aspect_id, claim.group_name, claim.key)
        if any(other.version > claim.version for other in slot):
            return
        claim = restore_claim(ctx, draft, claim)
    support(ctx, draft, claim, [statement.passage.memory_id])


def _says(text: str, rule: str) -> bool:
    """A heading before the words changes nothing, unless it forbids them."""
    before = text.removesuffix(rule)
    return text == rule or (
        before != text and before.endswith(": ") and not _FORBIDS.search(before)
    )
