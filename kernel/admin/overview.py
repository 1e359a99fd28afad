"""For ``kk status``: what is followed, what is stale, what waits and what to do next."""

from collections import Counter
from typing import Any

from ...ontology.anchors.commands import stale_ids
from ...ontology.following import follows
from ...ontology.records import Proposal
from ...ontology.rules.binding import every_rule
from ...ontology.scopes import in_scopes
from ...operations import Context, Reply, Service
from ...recall.code.index import CodeIndex
from ...sources.documents.service import follow_documents
from ..model.approvals import Approval
from ..model.waiting import waiting_gates

_PATIENCE_SECONDS = 2.0


class Following(Reply):
    rules: int
    documents: int
    #: Both are null while the code is still being read.
    files: int | None = None
    commits: int | None = None


class Work(Reply):
    #: Null until ``kk sync``.
    following: Following | None
    #: Memories, claims and rules. Only ``kk stale`` searches documents, which takes longer.
    stale: int
    #: Approvals and gates, and proposed changes of knowledge, that wait for the operator.
    approvals: int
    proposals: int
    tasks_in_progress: int
    tasks_ready: int

    @property
    def next(self) -> str:
        """The most pressing command."""
        commands = {
            "kk inbox": self.approvals or self.proposals,
            "kk sync": not self.following,
            "kk stale": self.stale,
            "kk task list": self.tasks_in_progress,
            "kk task next": self.tasks_ready,
        }
        return next((command for command, due in commands.items() if due), "kk recall TASK")


class Overview(Service):
    eager = True
    needed_by = ()

    def status(self, ctx: Context) -> dict[str, Any]:
        following, stale = _following(ctx), len(stale_ids(ctx))
        with ctx.read() as graph:
            tasks = Counter(status for (status,) in graph.query("MATCH (t:Task) RETURN t.status"))
            approvals = graph.find(Approval, status="pending")
            work = Work(
                following=following,
                stale=stale,
                approvals=len(approvals) + len(waiting_gates(ctx, graph)),
                proposals=len(in_scopes(ctx, graph, Proposal, status="pending")),
                tasks_in_progress=tasks["in_progress"],
                tasks_ready=tasks["ready"],
            )
        return {"work": work, "next": work.next}


def _following(ctx: Context) -> Following | None:
    if not follows(ctx):
        return None
    found = Following(rules=len(every_rule(ctx)), documents=len(follow_documents(ctx).versions))
    if not (index := ctx.service(CodeIndex)).is_current_within(ctx, _PATIENCE_SECONDS):
        return found
    code = index.ask(ctx, lambda code: code)
    return found.model_copy(update={"files": len(code.entries), "commits": len(code.history)})
