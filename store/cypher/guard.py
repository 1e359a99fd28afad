"""Which Cypher a user may run.

A read-only transaction is not enough: it still reads and writes files, attaches databases and
changes settings. A statement's first word decides its kind, so only queries pass; within a query,
the clauses that write or reach outside the graph are refused by name.
"""

import re
from dataclasses import dataclass

from ...protocol.errors import KernelError

MAX_QUERY_CHARACTERS = 100_000

_OPENERS = {"MATCH", "OPTIONAL", "WITH", "UNWIND", "RETURN", "CALL"}
_WRITING = {"CREATE", "MERGE", "SET", "DELETE", "DETACH", "REMOVE"}
_PROCEDURES = {"SHOW_TABLES", "TABLE_INFO", "SHOW_CONNECTION", "SHOW_FUNCTIONS", "DB_VERSION"}

_TOKEN = re.compile(
    r"""(?P<blank>\s+|//[^\n\r]*|/\*.*?\*/)
    |(?P<quoted>'(?:[^'\\]|\\[\\'"bfnrtuUxX])*+'|"(?:[^"\\]|\\[\\'"bfnrtuUxX])*+"|`[^`]*`)
    |(?P<parameter>\$[A-Za-z0-9_]+)
    |(?P<number>[0-9]+(?:[eE]-?[0-9]+)?)
    |(?P<word>[A-Za-z_][A-Za-z0-9_]*)
    |(?P<mark>(?!/\*)[-+*/%^=<>!~&|.,:;()\[\]{}])""",
    re.VERBOSE | re.DOTALL,
)


@dataclass(frozen=True)
class Checked:
    #: Without its comments, so that the engine cannot read them differently than we did.
    text: str
    parameters: frozenset[str]


def check(query: str) -> Checked:
    """The query as it may be run, or a refusal."""
    pieces = _tokens(query)
    while pieces and (pieces[-1][0] == "blank" or pieces[-1][1] == ";"):
        pieces.pop()
    tokens = [(kind, text) for kind, text in pieces if kind != "blank"]
    spelled = [text.upper() if kind != "quoted" else "" for kind, text in tokens]
    opener = spelled[1:2] if spelled[:1] == ["EXPLAIN"] else spelled[:1]
    if not _OPENERS.intersection(opener):
        raise _refused(f"A query starts with one of {', '.join(sorted(_OPENERS))}")
    for index, word in enumerate(spelled):
        following = spelled[index + 1 : index + 3]
        if word == ";":
            raise _refused("Only one statement can be run at a time")
        if word == "CALL" and not (following[1:] == ["("] and following[0] in _PROCEDURES):
            raise _refused(f"CALL is limited to {', '.join(sorted(_PROCEDURES)).lower()}")
        if word == "LOAD" or (word in _WRITING and spelled[index - 1] not in (".", "AS")):
            raise _refused(f"{word} is not allowed (as a name, put it in `backticks`)")
    text = "".join(_blank(text) if kind == "blank" else text for kind, text in pieces)
    return Checked(text, frozenset(text[1:] for kind, text in tokens if kind == "parameter"))


def _tokens(query: str) -> list[tuple[str, str]]:
    if len(query) > MAX_QUERY_CHARACTERS:
        raise _refused(f"A query has at most {MAX_QUERY_CHARACTERS:,} characters")
    tokens: list[tuple[str, str]] = []
    at = 0
    while at < len(query):
        if (token := _TOKEN.match(query, at)) is None or "\0" in token[0]:
            raise KernelError(
                "invalid_cypher",
                f"The query cannot be read from here on: {query[at : at + 30]!r}",
                hint="Close quotes and comments, double a backslash, and quote other scripts.",
            )
        tokens.append((str(token.lastgroup), token[0]))
        at = token.end()
    return tokens


def _blank(text: str) -> str:
    return "\n" * text.count("\n") or " "


def _refused(why: str) -> KernelError:
    return KernelError(
        "cypher_refused",
        f"{why}.",
        hint="Cypher only reads the graph. Change it with `kk ontology`; see `kk schema`.",
    )
