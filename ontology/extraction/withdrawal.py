"""An extracted rule binds for as long as its note states it."""

import re
from collections import defaultdict
from pathlib import Path

from ...operations import Context, Host, Service
from ...store.draft import Draft
from ..claims import archive_claim, restore_claim, support
from ..documents.following import Followed, follow_documents
from ..following import follows
from ..records import EXTRACTED_RULES, FOLLOWED, Claim
from ..rules.formats import is_instruction_file
from ..slots import versions
from .passages import notes
from .patterns import CONFIDENCE
from .rules import Statement, statements

_WITHDRAWN = "Its note no longer states it"
_EXTRACTED = (
    "MATCH (c:Claim)-[:SUPPORTED_BY]->(m:Memory)-[:FROM_SOURCE]->(s:Source) "
    "WHERE c.kind = 'constraint' AND c.scope = $scope AND c.slot STARTS WITH $slots "
    "AND c.confidence = $confidence AND m.kind = 'passage' "
    "AND (c.status = 'current' OR (c.status = 'archived' AND c.reason = $withdrawn)) "
    "RETURN c.id, s.uri, s.kind, m.status"
)
_FORBIDS = re.compile(r"(?i)\b(?:never|not|no|don['’]?ts?|avoid)\b")


def keep_up_with_documents(ctx: Context, *, wait: bool = False) -> Followed:
    """Follow the caller's documents, and withdraw the rules that were taken from what is gone."""
    followed, reviewed = follow_documents(ctx, wait=wait), ctx.service(_Reviewed).documents
    key = (ctx.project.root, ctx.scope)
    if follows(ctx) and not followed.unread and reviewed.get(key) is not followed:
        review_rules(ctx)
        reviewed[key] = followed
    return followed


class _Reviewed(Service):
    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self.documents: dict[tuple[Path, str], Followed] = {}


def review_rules(ctx: Context) -> list[str]:
    """Archive the extracted rules whose words are gone, and bring back those that have returned.

    An instruction file's rules go too once the project follows it, as they would bind twice.
    Returns what the caller should be told. No view or draft may be open.
    """
    paths, held = defaultdict[str, set[str]](set), set[str]()
    with ctx.read() as graph:
        given = {"slots": EXTRACTED_RULES, "confidence": CONFIDENCE, "withdrawn": _WITHDRAWN}
        for id, uri, kind, status in graph.query(_EXTRACTED, scope=ctx.scope, **given):
            paths[id].add(uri)
            if (kind, status) == (FOLLOWED, "active"):
                held.add(id)  # Some checkout has it, if not the caller's.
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
