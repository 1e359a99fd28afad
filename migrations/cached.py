"""The tables of code and history. They exist only in the copy of the graph that Cypher reads.

Git can give their rows again, so no store holds them and they need no migration.
"""

from .steps import FLAG, INTEGER, KEY, PATH, PROSE, REFERENCE, TIME, edges, nodes

_TABLES = [
    nodes("File", path=PATH, language=KEY, lines=INTEGER, is_test=FLAG),
    nodes(
        "Symbol", name=PATH, kind=KEY, path=PATH, line=INTEGER, end_line=INTEGER, signature=PROSE
    ),
    nodes("Commit", subject=PROSE, message=PROSE, author=REFERENCE, at=TIME),
    edges("DEFINES", ("File", "Symbol")),
    edges("IMPORTS", ("File", "File")),
    edges("CHANGED", ("Commit", "File"), ("Task", "File"), ("Turn", "File")),
    edges("WROTE", ("Turn", "Commit")),
    edges("BINDS", ("Claim", "File"), ("FileRule", "File")),
    edges(
        "CITES",
        ("Memory", "File"),
        ("Memory", "Symbol"),
        ("Claim", "File"),
        ("Claim", "Symbol"),
        ("Lesson", "File"),
        ("Lesson", "Symbol"),
        ("Source", "Source"),
        stale=FLAG,
        # These say which sentence of a report cites which place of a source.
        line=INTEGER,
        sentence=PROSE,
        place=PATH,
        passage=PROSE,
        verdict=KEY,
    ),
]
# Code at the top of a file belongs to no symbol, so its references start at the file.
_ENDS = ("Symbol", "Symbol"), ("File", "Symbol")
_REFERENCES = [
    *(edges(name, *_ENDS, line=INTEGER, certain=FLAG) for name in ("CALLS", "USES", "EXTENDS")),
    edges("REACHES", ("File", "Symbol"), steps=INTEGER),
]
CACHED = {table.name: table for table in (*_TABLES, *_REFERENCES)}
#: These take far longer to fill than the others.
REFERENCES = frozenset(table.name for table in _REFERENCES)
#: This takes a look at the diffs of many commits.
WROTE = "WROTE"
