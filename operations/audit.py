"""``kk audit``: the store's own check, its log, and saved queries."""

from pathlib import Path
from typing import Annotated

from ..protocol.errors import KernelError
from ..store.records import Audit
from ..store.store import disagreements
from ..store.view import View
from .base import Job, Read, Reply
from .cypher import Cypher, RowLimit, Rows
from .fields import Arg, Opt
from .host import Context

_SAVED = Path(__file__).parents[1] / "datasets" / "audits"


class Verified(Reply):
    ok: bool
    commits: int
    #: The last hash of the chain. Note it elsewhere to detect a journal that was replaced whole.
    head: str


class Verify(Job[Verified]):
    """Check the journal's hash chain, and that graph and indexes agree with it."""

    op = "audit verify"
    local_only = repeatable = True

    def run(self, ctx: Context) -> Verified:
        ctx.store.settle(ctx.progress)
        if problems := disagreements(ctx.store):
            raise KernelError(
                "store_inconsistent",
                f"The journal is sound, but {'; '.join(problems)}.",
                hint="`kk store rebuild` makes graph and indexes anew from the journal.",
                problems=problems,
            )
        seq, head = ctx.store.position
        return Verified(ok=True, commits=seq, head=head)


class AuditLog(Reply):
    operations: list[Audit]


class Log(Read[AuditLog]):
    """List commits, newest first: who did what, when and why."""

    op = "audit log"

    id: Annotated[str | None, Arg("Only the commits that touched this node or link.")] = None
    limit: Annotated[int, Opt("The most commits to show.", ge=1, le=100_000)] = 20

    def read(self, ctx: Context, graph: View) -> AuditLog:
        return AuditLog(operations=commits_touching(ctx, graph, self.id, self.limit))


def commits_touching(ctx: Context, graph: View, id: str | None, limit: int) -> list[Audit]:
    found = graph.select(
        Audit,
        "MATCH (n:Operation) WHERE n.scope IN $scopes "
        "AND ($id = '' OR list_contains(n.touched, $id))",
        "ORDER BY n.at DESC, n.seq DESC LIMIT $most",
        scopes=ctx.scopes,
        id=id or "",
        most=limit,
    )
    return [commit.but(reply=None) for commit in found]


class SavedAudit(Reply):
    name: str
    question: str
    query: str


class SavedAudits(Reply):
    audits: list[SavedAudit]


def saved_audits() -> dict[str, SavedAudit]:
    """Each file's first line is a comment with the question that it answers."""
    audits: dict[str, SavedAudit] = {}
    for file in sorted(_SAVED.glob("*.cypher")):
        comment, _, query = file.read_text().partition("\n")
        audits[file.stem] = SavedAudit(name=file.stem, question=comment[3:], query=query.strip())
    return audits


class ListAudits(Read[SavedAudits]):
    """List the saved Cypher queries."""

    op = "audit list"

    def read(self, ctx: Context, graph: View) -> SavedAudits:
        return SavedAudits(audits=list(saved_audits().values()))


class AuditRows(SavedAudit, Rows): ...


class RunAudit(Job[AuditRows]):
    """Run a saved query, and print its text with its rows."""

    op = "audit run"
    local_only = repeatable = True

    name: Annotated[str, Arg("The query's name, from `kk audit list`.")]
    limit: RowLimit = 1000

    def run(self, ctx: Context) -> AuditRows:
        if (audit := saved_audits().get(self.name)) is None:
            raise KernelError(
                "audit_not_found",
                f"There is no saved query named {self.name!r}.",
                hint=f"Choose one of: {', '.join(saved_audits())}.",
            )
        rows = Cypher(query=audit.query, limit=self.limit).run(ctx)
        return AuditRows(**audit.model_dump(), **rows.model_dump())
