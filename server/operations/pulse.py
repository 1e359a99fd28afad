"""What the workbench asks every few seconds, to learn whether its page is out of date."""

from ...operations import Context, Read, Reply
from ...store.view import View


class Beat(Reply):
    project: str
    #: It moves with every commit.
    commits: int
    operator: bool
    approvals: int
    proposals: int
    #: Every scope that holds an entity, a memory or a proposal, for the page's chooser.
    scopes: list[str]


class Pulse(Read[Beat]):
    op = "workbench pulse"
    internal = local_only = True

    def read(self, ctx: Context, graph: View) -> Beat:
        used = {scope for text in _SCOPES for (scope,) in graph.query(text)}
        return Beat(
            project=ctx.project.root.name,
            commits=graph.query("MATCH (n:Operation) RETURN count(*)")[0][0],
            operator=ctx.caller.operator,
            approvals=graph.query("MATCH (n:Approval {status: 'pending'}) RETURN count(*)")[0][0],
            proposals=graph.query(_PROPOSALS, scopes=ctx.scopes)[0][0],
            scopes=sorted(used | {"default", *ctx.scopes}),
        )


_SCOPES = [
    f"MATCH (n:{table}) RETURN DISTINCT n.scope" for table in ("Entity", "Memory", "Proposal")
]
_PROPOSALS = "MATCH (n:Proposal {status: 'pending'}) WHERE n.scope IN $scopes RETURN count(*)"
