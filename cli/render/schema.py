from ...protocol.client import Record
from ..output import say, style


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


RENDERERS = {"schema": schema}
