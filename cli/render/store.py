"""Queries, audits and the sharing of the store."""

from typing import Any

from ...protocol.client import Record
from ..output import notices, records, say, style, table


def rows(reply: Record) -> None:
    table(reply.columns, reply.rows)
    count = f"{len(reply.rows)} row{'' if len(reply.rows) == 1 else 's'}"
    say(style(f"{count}; there are more: raise --limit" if reply.truncated else count, "dim"))


def schema(reply: Record) -> None:
    for node in reply.nodes:
        say(style(f"(:{node.name})", "bold"))
        say(_columns(node), indent=4)
    for edge in reply.edges:
        say(style(f"[:{edge.name}]", "bold"), [f"{start} -> {end}" for start, end in edge.ends])
        if edge.columns:
            say(_columns(edge), indent=4)
    say(style("A column with no type beside it is a STRING. Times are UTC.", "dim"))


def _columns(table: Record) -> str:
    columns: dict[str, str] = table.columns
    return ", ".join(
        name if type == "STRING" else f"{name} {type}" for name, type in columns.items()
    )


def verify(reply: Record) -> None:
    say(style("Sound.", "green"), f"Chain, graph and indexes agree on {reply.commits} commits.")
    say(style(f"Head: {reply.head}", "dim"))


def log(reply: Record) -> None:
    commits = [
        {**c, "touched": _some(c.touched), "operator": c.operator or None} for c in reply.operations
    ]
    records(commits, "seq", "at", "name", "actor", "operator", "reason", "touched")


def _some(ids: list[str]) -> str:
    return f"{ids[0]} and {len(ids) - 1} more" if len(ids) > 1 else "".join(ids)


def audits(reply: Record) -> None:
    records(reply.audits, "name", "question")
    say(style("Run one, and see its Cypher: kk audit run NAME", "dim"))


def audit_rows(reply: Record) -> None:
    say(style(f"// {reply.question}", "dim"))
    say(style(reply.query, "cyan"))
    say()
    rows(reply)


def _joined(reply: Any) -> None:
    done = "Moved this store's journal to" if reply.moved else "Joined"
    say(f"{done} {reply.name}, which has {reply.commits:,} commits.")
    notices(reply)


def _left(reply: Any) -> None:
    say(f"Left {reply.name}. This store is embedded again, with {reply.commits:,} commits.")


def _allowed(reply: Any) -> None:
    for command in reply.allowed:
        say(f"Allowed: {command}")
    if reply.all:
        say("This node runs any check in its journal.")
    elif not reply.allowed:
        say("This node runs only the checks that were given or allowed here.")


RENDERERS = {
    "cypher": rows,
    "schema": schema,
    "audit verify": verify,
    "audit log": log,
    "audit list": audits,
    "audit run": audit_rows,
    "store join": _joined,
    "store leave": _left,
    "store allow": _allowed,
}
