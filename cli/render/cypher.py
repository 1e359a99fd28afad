from ...protocol.client import Record
from ..output import say, style, table


def rows(reply: Record) -> None:
    table(reply.columns, reply.rows)
    count = f"{len(reply.rows)} row{'' if len(reply.rows) == 1 else 's'}"
    say(style(f"{count}; there are more: raise --limit" if reply.truncated else count, "dim"))


RENDERERS = {"cypher": rows}
