"""``kk export``."""

from collections.abc import Mapping
from typing import Any

from ..output import say, style

_NEXT = {
    "jsonl": "`kk import` reads it back.",
    "markdown": "Start reading at index.md.",
    "neo4j": "In that folder, run: neo4j-admin database import full @import.args",
}


def _exported(reply: Mapping[str, Any]) -> None:
    say(f"Wrote {reply['nodes']:,} nodes and {reply['edges']:,} edges to {reply['path']}")
    if reply["format"] in _NEXT:
        say(style(_NEXT[reply["format"]], "dim"))


RENDERERS = {"export": _exported}
