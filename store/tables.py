"""The schema's tables in the engine. Each is created when it is first needed.

Kuzu sets aside 5 MB of memory for a node table, even an empty one, and most projects fill few.
"""

import re
from collections.abc import Iterable
from functools import lru_cache

from ..migrations import schema
from ..migrations.steps import Table
from .engine import Connection, transaction

#: The name of a table, where a query gives one.
LABEL = re.compile(r"[:|]\s*`?(\w+)")


def create_missing(connection: Connection, names: Iterable[str]) -> None:
    """Create these tables, and those at the ends of their edges. Call it outside a transaction."""
    database, wanted = connection.database, set(names)
    if wanted <= database.tables:
        return
    wanted |= {end for name in wanted for ends in schema()[name].ends for end in ends}
    with database.writing:
        with transaction(connection):
            for name, table in schema().items():
                if name in wanted and name not in database.tables:
                    connection.run(definition(table))
        database.tables |= wanted


@lru_cache(maxsize=2048)
def named_in(query: str) -> frozenset[str]:
    return frozenset(LABEL.findall(query)).intersection(schema())


def definition(table: Table) -> str:
    columns = [f"`{name}` {type}" for name, type in table.columns.items()]
    if not table.ends:
        return f"CREATE NODE TABLE {table.name}({', '.join(columns)}, PRIMARY KEY (id))"
    ends = [f"FROM {start} TO {end}" for start, end in table.ends]
    return f"CREATE REL TABLE {table.name}({', '.join(ends + columns)})"
