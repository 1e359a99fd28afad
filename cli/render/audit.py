from ...protocol.client import Record
from ..output import records, say, style
from .cypher import rows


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


def listing(reply: Record) -> None:
    records(reply.audits, "name", "question")
    say(style("Run one, and see its Cypher: kk audit run NAME", "dim"))


def run(reply: Record) -> None:
    say(style(f"// {reply.question}", "dim"))
    say(style(reply.query, "cyan"))
    say()
    rows(reply)


RENDERERS = {"audit verify": verify, "audit log": log, "audit list": listing, "audit run": run}
