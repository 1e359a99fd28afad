"""The workbench's inbox: what waits, and the decision on knowledge that has gone stale."""

from typing import Literal

from ...kernel.model.waiting import waiting_gates
from ...kernel.tasks.lifecycle.upkeep import settle_overdue
from ...ontology.anchors.commands import Confirm, recalled_holder, stale_entries, stale_ids
from ...ontology.anchors.records import Holder
from ...ontology.anchors.staleness import Anchors
from ...ontology.edits.claims import SupersedeClaim
from ...ontology.erasure import withdraw
from ...ontology.following import follows
from ...ontology.lessons import Lesson
from ...ontology.project_name import project_name
from ...ontology.records import Memory
from ...operations import Context, Job, Reply, Text, Write
from ...operations.fields import require_seen
from ...sources.commands.remember import Remember
from ...store.draft import Draft


class Counts(Reply):
    project: str
    #: It moves with every commit.
    commits: int
    #: It changes with the checkout's files, on which rules and staleness depend.
    files: str
    operator: bool
    #: What waits in the inbox.
    approvals: int
    gates: int
    proposals: int
    stale: int
    #: How many proposals wait in each scope that the caller does not see.
    elsewhere: dict[str, int]
    #: Every scope that holds an entity, a memory or a proposal, for the page's chooser.
    scopes: list[str]


class Pulse(Job[Counts]):
    """The page asks this every few seconds, to learn whether it is out of date."""

    op = "workbench pulse"
    internal = local_only = repeatable = True

    def run(self, ctx: Context) -> Counts:
        settle_overdue(ctx)  # So that an open page sees a lease run out.
        # Do not scan a large folder every few seconds unless something depends on it.
        tree = ctx.tree if follows(ctx) or ctx.service(Anchors).of else None
        files, stale = f"{tree.head} {tree.key}" if tree else "", len(stale_ids(ctx))
        with ctx.read() as graph:
            used = {scope for text in _SCOPES for (scope,) in graph.query(text)}
            proposals: dict[str, int] = {row[0]: row[1] for row in graph.query(_PROPOSALS)}
            return Counts(
                project=project_name(ctx),
                commits=graph.query("MATCH (n:Operation) RETURN count(*)")[0][0],
                files=files,
                operator=ctx.caller.operator,
                approvals=graph.query(_APPROVALS)[0][0],
                gates=len(waiting_gates(ctx, graph)),
                proposals=sum(n for scope, n in proposals.items() if scope in ctx.scopes),
                stale=stale,
                elsewhere={s: n for s, n in sorted(proposals.items()) if s not in ctx.scopes},
                scopes=sorted(used | {"default", *ctx.scopes}),
            )


_SCOPES = [
    f"MATCH (n:{table}) RETURN DISTINCT n.scope" for table in ("Entity", "Memory", "Proposal")
]
_APPROVALS = "MATCH (n:Approval {status: 'pending'}) RETURN count(*)"
_PROPOSALS = "MATCH (n:Proposal {status: 'pending'}) RETURN n.scope, count(*)"


class Settled(Reply):
    #: What stands now: the same id, or that of its replacement.
    id: str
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
        return Settled(id=id, notices=draft.notices)

    def _apply(self, ctx: Context, draft: Draft, holder: Holder) -> str:
        if self.verdict == "confirm":
            return Confirm(id=holder.id).write(ctx, draft).id
        if self.verdict == "retire":
            withdraw(ctx, draft, holder)
            return holder.id
        if isinstance(holder, Lesson):
            withdraw(ctx, draft, holder)
            return Remember.parse({"text": self.text}, ctx).write(ctx, draft).id
        if isinstance(holder, Memory):
            said = {"text": self.text, "replaces": holder.id}
            return Remember.parse(said, ctx).write(ctx, draft).id
        said = {"id": holder.id, "value": self.text, "reason": self.reason}
        return SupersedeClaim.parse(said, ctx).write(ctx, draft).id
