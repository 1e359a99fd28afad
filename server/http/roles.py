"""What a token's role may ask for.

These are allow-lists: a new operation stays out of reach until somebody has checked that it runs
no command of the caller's choosing, reads no file of the server and shows no other scope.
"""

from typing import Literal

Role = Literal["reader", "writer"]


def _commands(groups: dict[str, str]) -> frozenset[str]:
    return frozenset(
        f"{group} {verb}".strip() for group, verbs in groups.items() for verb in verbs.split()
    )


_READS = _commands({"": "recall"})
_WRITES = _commands(
    {
        "": "remember",
        "ontology claim": "set add supersede restore archive",
        "ontology link": "create",
    }
)

OPERATIONS: dict[Role, frozenset[str]] = {"reader": _READS, "writer": _READS | _WRITES}
