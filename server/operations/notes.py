"""A memory, a claim or a lesson: the code that it rests on, and the decision when it is stale."""

from typing import Literal

from ...codegraph.code import Code
from ...ontology.anchors.commands import (
    Confirm,
    Confirmed,
    kind_of,
    recalled_holder,
    stale_entries,
    visible_holder,
)
from ...ontology.anchors.judging import Judge
from ...ontology.anchors.records import Anchor, Holder
from ...ontology.anchors.staleness import Anchors, staleness
from ...ontology.edits.claims import SupersedeClaim
from ...ontology.erasure import withdraw
from ...ontology.evidence import EvidenceInfo, describe_memory, evidence_for
from ...ontology.lessons import Lesson
from ...ontology.records import Claim, Memory, SupportedBy
from ...operations import Context, Job, Operation, Reply, Text, Write
from ...operations.fields import require_seen
from ...sources.commands.citations import stale_citations
from ...sources.commands.remember import Remember
from ...store.draft import Draft
from ...store.view import not_found
from ...workspace.tree import PLAIN, File
from .excerpts import Excerpt, excerpt_now, excerpt_of


class AnchoredCode(Reply):
    #: Where its target is now, or where it was if it is gone.
    path: str
    symbol: str | None
    #: Why the anchor no longer holds.
    stale: str | None
    now: Excerpt | None
    #: For a stale anchor, the code as it was, if git has that.
    before: Excerpt | None
    #: False if the code was not committed as it stood, so that ``before`` is the commit's version.
    is_exact: bool


class NotePage(Reply):
    id: str
    kind: str
    text: str
    status: str
    #: Of a claim, its entity's id.
    entity_id: str | None
    #: Where a memory comes from, or the evidence for a claim.
    origins: list[EvidenceInfo]
    #: The stale ones first.
    anchors: list[AnchoredCode]
    #: The claims for which a memory is evidence.
    taken: list[Claim]
    #: For `workbench settle`. It is null unless the note is stale.
    version: str | None


class ShowNote(Operation[NotePage]):
    op = "workbench note"
    internal = local_only = True

    id: str

    def perform(self, ctx: Context) -> NotePage:
        service = ctx.service(Anchors)
        staleness(ctx, [self.id])  # The reason is sought in history before a view is open.
        with ctx.read(documents=True) as graph:
            if (note := visible_holder(ctx, graph, self.id)) is None:
                raise not_found("memory, claim or lesson", self.id)
            entry = next(iter(stale_entries(ctx, graph, [self.id])), None)
            if isinstance(note, Memory):
                origins = [describe_memory(graph, note)]
                taken = [
                    c for c in graph.sources(note, SupportedBy, Claim) if c.scope in ctx.scopes
                ]
            else:
                origins, taken = evidence_for(ctx, graph, note), []
        anchors = [_code(ctx, service.judge(ctx), a) for a in service.seen_by(ctx).get(self.id, ())]
        return NotePage(
            id=note.id,
            kind=kind_of(note),
            text=note.text,
            status=note.status,
            entity_id=note.entity_id if isinstance(note, Claim) else None,
            origins=origins,
            anchors=sorted(anchors, key=lambda anchor: not anchor.stale),
            taken=taken,
            version=entry and entry.version,
        )


def _code(ctx: Context, judge: Judge, anchor: Anchor) -> AnchoredCode:
    holds, path = judge.verdict(anchor)
    blob, before = (anchor.blob, None) if holds else _before(ctx, judge.code, anchor)
    return AnchoredCode(
        path=path or anchor.path,
        symbol=anchor.symbol,
        stale=None if holds else judge.stale(anchor).reason,
        now=excerpt_now(ctx, judge.code, path, anchor.symbol) if path else None,
        before=before,
        is_exact=blob == anchor.blob,
    )


def _before(ctx: Context, code: Code, anchor: Anchor) -> tuple[str | None, Excerpt | None]:
    """The anchor's own version of the file, or else that of the commit at which it was taken."""
    git, path = ctx.checkout.git, anchor.path
    committed = git.objects(f"{anchor.head}:./{path}") if git and anchor.head else ()
    for blob in filter(None, (anchor.blob, *committed)):
        if (content := ctx.checkout.blobs({path: File(blob, PLAIN)}).get(path)) is not None:
            return blob, excerpt_of(ctx, path, content, code.symbols(path, blob), anchor.symbol)
    return None, None


class ConfirmCitation(Job[Confirmed]):
    """Confirm a stale citation, if its source is still the version that the page showed."""

    op = "workbench confirm"
    internal = local_only = True

    id: str
    seen: str
    reason: str | None = None

    def run(self, ctx: Context) -> Confirmed:
        entry = next((each for each in stale_citations(ctx) if each.id == self.id), None)
        state = entry.reason if entry else "It is no longer stale."
        require_seen(self.seen, entry and entry.version, state)
        return Confirm(id=self.id, reason=self.reason).perform(ctx)


class Settled(Reply):
    #: What stands now: the same id, or that of its replacement.
    id: str
    verdict: str
    notices: list[str]


class Settle(Write[Settled]):
    """Confirm, replace or retire it, if it is still stale in the way that the page showed."""

    op = "workbench settle"
    internal = local_only = True

    id: str
    seen: str
    verdict: Literal["confirm", "replace", "retire"]
    text: Text | None = None
    reason: str | None = None

    def write(self, ctx: Context, draft: Draft) -> Settled:
        entry = next(iter(stale_entries(ctx, draft, [self.id])), None)
        state = entry.reason if entry else "It is no longer stale."
        require_seen(self.seen, entry and entry.version, state)
        holder = recalled_holder(ctx, draft, self.id)
        assert holder, "what is stale is recalled"
        # What is shared shows in every scope, and only the shared scope may change it.
        id = self._apply(ctx.acting_as(agent=holder.scope), draft, holder)
        draft.reason = self.reason
        return Settled(id=id, verdict=self.verdict, notices=draft.notices)

    def _apply(self, ctx: Context, draft: Draft, holder: Holder) -> str:
        if self.verdict == "confirm":
            return Confirm(id=holder.id).write(ctx, draft).id
        if self.verdict == "retire":
            withdraw(ctx, draft, holder)
            return holder.id
        if isinstance(holder, Memory | Lesson):
            said = {"text": self.text, "replaces": holder.id}
            return Remember.parse(said, ctx).write(ctx, draft).id
        said = {"id": holder.id, "value": self.text, "reason": self.reason}
        return SupersedeClaim.parse(said, ctx).write(ctx, draft).id
