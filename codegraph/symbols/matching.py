"""Runs a language's query file, and reads its imports from the matches."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from .languages import Language
from .parsing import Source, grammar

if TYPE_CHECKING:
    from tree_sitter import Node, Query

FOLDER = Path(__file__).with_name("queries")
_NODE_TYPE = re.compile(r"(?<!@)\(([a-z]\w*)")
_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\]|\\.)*"|;.*')
_QUOTED = re.compile(r"""["'`<]([^"'`<>\n]+)["'`>]""")
_SEPARATOR = re.compile(r"::|[./\\]")
# Go imports `example.com/go-yaml/v3` and `example.com/yaml.v3` as `yaml`.
_VERSION = re.compile(r"[./]v\d+$")
_IMPORT_DEPTH = 8


class Match(NamedTuple):
    #: The place of its pattern in the file.
    pattern: int
    nodes: Mapping[str, Sequence[Node]]
    settings: Mapping[str, str | None]


class Import(NamedTuple):
    #: As it is written. Nothing here looks for the file.
    module: str
    #: What is taken from the module, if not all of it.
    name: str
    #: The name that it gets in this file: `*` for all its names, and empty for none.
    bound: str
    match: Match


def paragraphs(language: Language) -> list[str]:
    """The parts of its query file, less those that name a node which this grammar lacks.

    That is how JavaScript shares a file with TypeScript, and C with C++.
    """
    has = grammar(language.grammar).id_for_node_kind
    parts = (FOLDER / f"{language.family}.scm").read_text("utf-8").split("\n\n")
    types = (_NODE_TYPE.findall(_STRING_OR_COMMENT.sub("", part)) for part in parts)
    return [p for p, named in zip(parts, types, strict=True) if all(has(t, True) for t in named)]


@cache
def _query(language: Language, imports_only: bool) -> tuple[Query, list[dict[str, str | None]]]:
    from tree_sitter import Query

    parts = [part for part in paragraphs(language) if not imports_only or "@import" in part]
    query = Query(grammar(language.grammar), "\n".join(parts))
    return query, [query.pattern_settings(each) for each in range(query.pattern_count)]


def matches(source: Source, node: Node, *, imports_only: bool = False) -> list[Match]:
    from tree_sitter import QueryCursor

    query, settings = _query(source.language, imports_only)
    cursor = QueryCursor(query)
    if imports_only:
        cursor.set_max_start_depth(_IMPORT_DEPTH)
    return [Match(pattern, nodes, settings[pattern]) for pattern, nodes in cursor.matches(node)]


def imported_by(source: Source, statement: Node) -> list[str]:
    """What it imports, which may be nothing: not every call in Ruby is a `require`."""
    found = matches(source, statement, imports_only=True)
    found = [each for each in found if statement in each.nodes.get("import", [statement])]
    if not any("import" in each.nodes for each in found):
        return []
    # In Python the imported name may be a module itself.
    joined = source.language.family == "python"
    return [
        f"{module}{'.' * bool(module.strip('.'))}{name}" if name and joined else module
        for module, name, _, _ in imports(source, found)
    ]


def imports(source: Source, found: Sequence[Match]) -> Iterator[Import]:
    groups = [
        (each.nodes["within"][0], source.text(each.nodes["prefix"][0]))
        for each in found
        if "prefix" in each.nodes
    ]
    groups.sort(key=lambda group: group[0].start_byte)
    separator = "\\" if source.language.family == "php" else "::"
    for match in sorted((m for m in found if "module" in m.nodes), key=_position):
        texts = {name: source.text(nodes[0]) for name, nodes in match.nodes.items()}
        module, at = texts["module"], _position(match)
        module = "".join(_QUOTED.findall(module)[:1]) or module
        prefixes = [text for node, text in groups if node.start_byte <= at < node.end_byte]
        module = separator.join([*prefixes, module]).removesuffix("::self")
        name = texts.get("imported") or match.settings.get("imported") or ""
        last = parts_of(_VERSION.sub("", module))[-1].rpartition("-")[2] if "last" in texts else ""
        bound = "*" if "star" in texts else texts.get("alias") or texts.get("root") or name or last
        yield Import((match.settings.get("start") or "") + module, name, bound, match)


def parts_of(name: str) -> list[str]:
    return [part for part in _SEPARATOR.split(name) if part] or [""]


def _position(match: Match) -> int:
    return match.nodes["module"][0].start_byte
