"""``kk cypher`` and ``kk schema``."""

from functools import partial
from typing import Annotated, Any

from ..migrations import current_format, schema
from ..migrations.cached import CACHED
from ..store.cypher.extra_rows import Extra
from ..store.cypher.running import CypherRunner
from ..store.view import View
from .base import Job, Read, Reply
from .extensions import CODE_ROWS
from .fields import Arg, Opt, Text
from .host import Context, Host, Service

RowLimit = Annotated[int, Opt("The most rows to return.", ge=1, le=1_000_000)]


class Snapshots(Service):
    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self.runner = CypherRunner(host.store)


class Rows(Reply):
    columns: list[str]
    rows: list[list[Any]]
    #: There were more rows than the limit.
    truncated: bool


class Cypher(Job[Rows]):
    """Ask the graph in Cypher. It can only read, and it sees every agent's scope."""

    op = "cypher"
    local_only = repeatable = reads_documents = True

    query: Annotated[Text, Arg("The query; - reads standard input.", stdin=True)]
    parameters: Annotated[dict[str, Any], Opt("Values for its $names.")] = {}
    limit: RowLimit = 100_000
    timeout: Annotated[int, Opt("Seconds after which it is stopped.", ge=1, le=3600)] = 20

    def run(self, ctx: Context) -> Rows:
        runner = ctx.service(Snapshots).runner

        def extra(tables: frozenset[str]) -> Extra | None:
            return next((rows(ctx, tables) for rows in CODE_ROWS.load()), None)

        limit, seconds = self.limit, self.timeout
        return Rows(
            **runner.run(
                self.query,
                self.parameters,
                limit=limit,
                seconds=seconds,
                extra=extra,
                overlay=partial(ctx.overlay, documents=True),
            )
        )


class TableInfo(Reply):
    name: str
    columns: dict[str, str]
    #: For an edge table, the (from, to) pairs of node tables.
    ends: list[tuple[str, str]]


class SchemaReply(Reply):
    format: int
    nodes: list[TableInfo]
    edges: list[TableInfo]


class Schema(Read[SchemaReply]):
    """Print the graph's tables and columns, for writing Cypher."""

    op = "schema"

    def read(self, ctx: Context, graph: View) -> SchemaReply:
        tables = [
            TableInfo(name=table.name, columns=dict(table.columns), ends=list(table.ends))
            for table in (schema() | CACHED).values()
        ]
        return SchemaReply(
            format=current_format(),
            nodes=[table for table in tables if not table.ends],
            edges=[table for table in tables if table.ends],
        )
