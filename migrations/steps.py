"""The vocabulary in which a migration changes the schema."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

Type = Literal["STRING", "INT64", "DOUBLE", "BOOLEAN", "TIMESTAMP", "STRING[]"]

TEXT: Type = "STRING"
INTEGER: Type = "INT64"
REAL: Type = "DOUBLE"
FLAG: Type = "BOOLEAN"
TIME: Type = "TIMESTAMP"
TEXTS: Type = "STRING[]"


@dataclass(frozen=True)
class Table:
    """A node table, or with ``ends`` an edge table.

    As a step, it creates the table or adds its columns and ends to the one of that name.
    """

    name: str
    columns: Mapping[str, Type]
    ends: Sequence[tuple[str, str]] = field(default=())


def nodes(name: str, /, **columns: Type) -> Table:
    """A node table. Its primary key is the column ``id``, which every node has."""
    return Table(name, {"id": TEXT, **columns})


def edges(name: str, /, *ends: tuple[str, str], **columns: Type) -> Table:
    """An edge table between each (from, to) pair of node tables.

    Two nodes have at most one edge of a table, unless the table has an ``id`` column.
    """
    return Table(name, columns, ends)
