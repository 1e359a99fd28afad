"""Rows that only Cypher's copy of the graph holds. The daemon writes them, a worker loads them."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from ...migrations import schema
from ...migrations.cached import CACHED, REFERENCES, WROTE
from ..bulk import copy_rows
from ..changes import ChangeSet
from ..draft import Draft
from ..engine import LABEL, Connection
from ..journal import Position
from ..records import now
from ..view import View
from ..writer import POSITION, Plan

OF_CHECKOUT, JOINED = "checkout.jsonl", "joined.jsonl"
#: The rows in which the caller's checkout differs from the graph, as a change set.
OVERLAY = "overlay.json"
_ROWS_A_LINE = 50_000

_ANY_EDGE = re.compile(r"-\s*\[\s*\w*\s*[]*{]|\)\s*<?-\s*->?\s*\(")
_ANY_NODE = re.compile(r"(?i:MATCH|,)\s*\(\s*\w*\s*(?:\{[^}]*\}\s*)?\)(?!\s*[-<])")


class Rows(NamedTuple):
    table: str
    #: An edge's row has the ids of its ends as ``_from`` and ``_to``.
    rows: Iterable[dict[str, Any]]
    #: For edges, the tables of those ends.
    ends: tuple[str, str] | None = None


@dataclass(frozen=True)
class Extra:
    #: Equal for equal rows, as long as the journal stands still. It must suit a file's name.
    key: str
    #: The rows that follow from the checkout alone. Nodes come before their edges.
    of_checkout: Callable[[], Iterable[Rows]]
    #: Those that join them to the graph. Writers wait while it is called.
    joined: Callable[[View], Iterable[Rows]]


def tables_read_by(query: str) -> frozenset[str]:
    """The tables of extra rows to fill for it: none, or all but the slow ones that it lacks.

    With so few choices, one copy serves most later queries too.
    """
    # The engines take a label in any case.
    labels = {label.lower() for label in LABEL.findall(query)}
    named = {name for name in CACHED if name.lower() in labels}
    if _ANY_EDGE.search(query):
        return frozenset(CACHED)
    unread = (slow for slow in (REFERENCES, {WROTE}) if named.isdisjoint(slow))
    return frozenset(CACHED if named or _ANY_NODE.search(query) else ()).difference(*unread)


def write(path: Path, extra: Iterable[Rows]) -> None:
    with path.open("wb") as file:
        for table, rows, ends in extra:
            remaining = iter(rows)
            while some := list(islice(remaining, _ROWS_A_LINE)):
                file.write(orjson.dumps((table, ends, some), option=orjson.OPT_APPEND_NEWLINE))


def load(connection: Connection, folder: Path) -> None:
    if (overlay := folder / OVERLAY).exists():
        before, changes = Draft(connection, now()), orjson.loads(overlay.read_bytes())
        at = before.row(POSITION) or {}
        plan = Plan.of(ChangeSet.from_json(changes), before)
        plan.apply(connection, Position(at["seq"], at["hash"]), bulk=plan.is_large)
        overlay.unlink()
    for path in filter(Path.exists, (folder / OF_CHECKOUT, folder / JOINED)):
        with path.open("rb") as file:
            for table, ends, rows in map(orjson.loads, file):
                copy_rows(connection, (CACHED | schema())[table], rows, ends)
        path.unlink()
