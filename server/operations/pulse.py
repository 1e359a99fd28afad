"""What the workbench asks every few seconds, to learn whether its page is out of date."""

from ...kernel.lifecycle.tasks.upkeep import settle_overdue
from ...kernel.model.waiting import waiting_gates
from ...ontology.anchors.commands import stale_ids
from ...ontology.anchors.staleness import Anchors
from ...ontology.following import follows
from ...ontology.project_name import project_name
from ...operations import Context, Job, Reply


class Beat(Reply):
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


class Pulse(Job[Beat]):
    """It lets time take effect, so that an open page sees a lease run out."""

    op = "workbench pulse"
    internal = local_only = repeatable = True

    def run(self, ctx: Context) -> Beat:
        settle_overdue(ctx)
        # Looking at a large folder every few seconds is spared where nothing depends on it.
        tree = ctx.tree if follows(ctx) or ctx.service(Anchors).of else None
        files, stale = f"{tree.head} {tree.key}" if tree else "", len(stale_ids(ctx))
        with ctx.read() as graph:
            used = {scope for text in _SCOPES for (scope,) in graph.query(text)}
            proposals: dict[str, int] = {row[0]: row[1] for row in graph.query(_PROPOSALS)}
            return Beat(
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
