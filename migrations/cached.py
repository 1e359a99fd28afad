"""The tables of code and history. They exist only in the copy of the graph that Cypher reads.

Git can give their rows again, so no store holds them and they need no migration.
"""

from .steps import FLAG, INTEGER, KEY, PATH, PROSE, REFERENCE, TIME, edges, nodes

_TABLES = [
    nodes("File", path=PATH, language=KEY, lines=INTEGER, is_test=FLAG),
    nodes("Symbol", name=PATH, kind=KEY, path=PATH, line=INTEGER, end_line=INTEGER),
    nodes("Commit", subject=PROSE, message=PROSE, author=REFERENCE, at=TIME),
    edges("DEFINES", ("File", "Symbol")),
    edges("IMPORTS", ("File", "File")),
    edges("CHANGED", ("Commit", "File"), ("Task", "File")),
    edges("BINDS", ("Claim", "File"), ("FileRule", "File")),
    edges(
        "CITES", ("Memory", "File"), ("Memory", "Symbol"), ("Claim", "File"), ("Claim", "Symbol")
    ),
]
CACHED = {table.name: table for table in _TABLES}
