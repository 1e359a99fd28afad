"""The vocabulary in which a migration changes the schema.

Both engines reserve some words, so ``group``, ``order``, ``end``, ``default``, ``profile``,
``table``, ``column``, ``when``, ``desc`` and ``exists`` make poor names.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

Type = Literal["STRING", "INT64", "DOUBLE", "BOOLEAN", "TIMESTAMP", "STRING[]"]

INTEGER: Type = "INT64"
REAL: Type = "DOUBLE"
FLAG: Type = "BOOLEAN"
TIME: Type = "TIMESTAMP"
#: Text that does not say what it is. Only the first five migrations use these two.
TEXT: Type = "STRING"
TEXTS: Type = "STRING[]"


@dataclass(frozen=True)
class Text:
    """What a text column holds, which decides what redaction and erasure do to it."""

    role: Literal["key", "prose", "json", "reference", "path", "command"]
    #: What an erasure puts in the place of a whole command.
    stand_in: str = ""
    type: Type = "STRING"


def command(stand_in: str) -> Text:
    """Text that decides what passes, so that no part of it can be changed safely.

    A secret in it is refused. An erasure replaces all of it with ``stand_in``, which must let
    nothing pass that the old text would have stopped.
    """
    return Text("command", stand_in)


def many(text: Text) -> Text:
    """A list of such texts."""
    return replace(text, type="STRING[]")


#: Made by the kernel: an id, a hash, a state. It is never changed.
KEY = Text("key")
#: Written for a reader. A secret in it is redacted, and an erased text is cut out.
PROSE = Text("prose")
#: A JSON document whose strings are prose.
JSON = Text("json")
#: A name by which something is found. A secret in it is refused, and an erased text is cut out.
REFERENCE = Text("reference")
#: A reference to a file that was seen, which keeps its name even if that looks like a secret.
PATH = Text("path")
#: A shell command that has to pass.
COMMAND = command("echo 'This check held a text that was erased. Give it again.'; false")
#: A pattern of paths that a rule protects or binds.
PATTERN = command("**")


@dataclass(frozen=True)
class Table:
    """A node table, or with ``ends`` an edge table.

    As a step, it creates the table or adds its columns and ends to the one of that name.
    """

    name: str
    columns: Mapping[str, Type]
    ends: Sequence[tuple[str, str]] = field(default=())
    texts: Mapping[str, Text] = field(default_factory=dict[str, Text])


def nodes(name: str, /, **columns: Type | Text) -> Table:
    """A node table. Its primary key is the column ``id``, which every node has."""
    return _table(name, {"id": KEY, **columns}, ())


def edges(name: str, /, *ends: tuple[str, str], **columns: Type | Text) -> Table:
    """An edge table between each (from, to) pair of node tables.

    Two nodes have at most one edge of a table, unless the table has an ``id`` column.
    """
    return _table(name, columns, ends)


def _table(name: str, columns: Mapping[str, Type | Text], ends: Sequence[tuple[str, str]]) -> Table:
    types: dict[str, Type] = {c: v.type if isinstance(v, Text) else v for c, v in columns.items()}
    return Table(name, types, ends, {c: v for c, v in columns.items() if isinstance(v, Text)})
