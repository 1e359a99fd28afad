"""Digests of a file and its symbols that a formatter does not change.

Code is digested as its tokens and their nesting. Comments, layout, the style of quotes, optional
punctuation and the order of functions and imports are left out.
"""

from __future__ import annotations

import hashlib
import json
import re
import tomllib
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from .definitions import Definitions
from .languages import language_for
from .parsing import MAX_BYTES, Source, plain

if TYPE_CHECKING:
    from tree_sitter import Node

WHOLE_FILE = ""

_OPEN, _CLOSE, _QUOTE = b"\x01", b"\x02", b"\x03"
# The nesting says all that these do.
_PUNCTUATION = {",", "(", ")"}
_TRANSPARENT = {
    "parenthesized_expression",
    "parenthesized_type",
    "formal_parameters",
    "required_parameter",
    "union_type",
}
_ARGUMENTS = {"argument_list", "arguments"}
_LOOP_HEADS = {"for_statement", "for_clause"}
_STRINGS = {"string", "concatenated_string", "encapsed_string"}
_STRING_TEXT = {"string_content", "string_fragment", "escape_sequence"}
_NUMBERS = {"integer", "float", "number"}
_ESCAPED_QUOTE = re.compile(rb"""\\(["'])""")


def fingerprints(path: str, data: bytes) -> dict[str, str]:
    """A digest for each symbol's name, and one of the file under `WHOLE_FILE`."""
    language = language_for(path)
    found = Definitions(Source(language, data)) if language else None
    if found is None or found.root is None:
        return {WHOLE_FILE: _digest(_words(path, plain(data))).hex()}
    tokens = _Tokens(found)
    by_name: dict[str, list[bytes]] = defaultdict(list)
    # Members come after their class, and are digested before it.
    for symbol, nodes in reversed(found.all):
        digest = tokens.digest(nodes)
        by_name[symbol.name].append(digest)
        if symbol.kind != "variable":
            tokens.movable |= dict.fromkeys(nodes, digest)
    by_name[WHOLE_FILE] = [tokens.digest([found.root])]
    return {name: _digest(sorted(digests)).hex() for name, digests in by_name.items()}


def _digest(parts: Iterable[bytes]) -> bytes:
    return hashlib.blake2b(b"\0".join(parts), digest_size=10).digest()


def _words(path: str, data: bytes) -> list[bytes]:
    """What counts in a file that is not code."""
    if len(data) > MAX_BYTES or b"\0" in data:
        return [data]
    if path.endswith((".json", ".toml")):
        load = json.loads if path.endswith(".json") else tomllib.loads
        with suppress(ValueError, RecursionError):
            return [json.dumps(load(data.decode()), sort_keys=True, default=str).encode()]
    if path.endswith((".yaml", ".yml")):
        # Here a line's depth has a meaning, though the width of a step has none.
        lines = [line for line in data.splitlines() if line.strip()[:1] not in (b"", b"#")]
        indents = [len(line) - len(line.lstrip()) for line in lines]
        depths = {indent: depth for depth, indent in enumerate(sorted(set(indents)))}
        return [
            b"%d %s" % (depths[indent], b" ".join(line.replace(b"'", b'"').split()))
            for indent, line in zip(indents, lines, strict=True)
        ]
    return data.split()


class _Tokens:
    def __init__(self, found: Definitions) -> None:
        self.source = found.source
        self.movable: dict[Node, bytes] = {}
        """The digests of the parts whose place among their neighbours has no meaning."""
        for node in found.import_nodes:
            self.movable[node] = self.digest([node], in_order=False)

    def digest(self, nodes: Iterable[Node], in_order: bool = True) -> bytes:
        tokens: list[bytes] = []
        moved: list[bytes] = []
        # A long chain of operators nests deeper than Python may recurse.
        pending: list[Node | bytes] = [*nodes][::-1]  # pyright: ignore[reportAssignmentType]
        while pending:
            node = pending.pop()
            if isinstance(node, bytes):
                tokens.append(node)
            elif node in self.movable:
                moved.append(self.movable[node])
            else:
                pending += reversed(self._parts(node))
        if not in_order:
            tokens = sorted(set(tokens))
        return _digest([*tokens, *sorted(moved)])

    def _parts(self, node: Node) -> list[Node | bytes]:
        type_ = node.type
        if "comment" in type_ or type_ == "line_continuation":
            return []
        if not node.child_count:
            return self._leaf(node, type_)
        if type_ in _STRINGS:
            return self._string(node)
        if type_.endswith("string_literal"):
            return [self.source.raw(node)]
        if type_ == "type":
            return _flattened(node)
        children = node.children
        if type_ == "tuple_pattern" and len(children) == 3:
            return [children[1]]
        if self.source.language.optional_semicolons and type_ not in _LOOP_HEADS:
            children = [child for child in children if child.type != ";"]
        if type_ == "union_type" and children[0].type == "|":
            children = children[1:]
        if type_ in _TRANSPARENT or (type_ in _ARGUMENTS and not node.named_child_count):
            return [*children]
        if type_ == "block" and _only_wraps(node):
            return [*node.named_children]
        return [_OPEN, *children, _CLOSE]

    def _leaf(self, node: Node, type_: str) -> list[Node | bytes]:
        if type_ in _PUNCTUATION:
            return []
        text = self.source.raw(node)
        if type_ in ("jsx_text", "preproc_arg"):
            return [*text.replace(b"\\\n", b" ").split()]
        return [text.lower() if type_ in _NUMBERS else text] if text else []

    def _string(self, node: Node) -> list[Node | bytes]:
        """A string's value, whatever its quotes and however many pieces it is written in."""
        pieces = node.named_children if node.type == "concatenated_string" else [node]
        parts: list[Node | bytes] = [_QUOTE]
        text = b""
        for piece in pieces:
            raw = False
            for child in piece.named_children:
                written = self.source.raw(child)
                if child.type == "string_start":
                    raw = b"r" in written.lower()
                    parts[0] = _QUOTE + b"b" * (b"b" in written.lower())
                elif child.type in _STRING_TEXT and raw:
                    text += written.replace(b"\\", b"\\\\")
                elif child.type in _STRING_TEXT:
                    text += _ESCAPED_QUOTE.sub(rb"\1", written)
                elif child.type != "string_end":
                    parts += [text, child]
                    text = b""
        if node.parent is not None and node.parent.type == "expression_statement":
            text = b" ".join(text.split())  # Formatters indent and wrap a docstring.
        return [*parts, text]


def _flattened(annotation: Node) -> list[Node | bytes]:
    """Python's grammar nests an annotation in another way once it stands in parentheses."""
    leaves: list[Node | bytes] = []
    pending = [annotation]
    while pending:
        node = pending.pop()
        if node.child_count and node.type not in _STRINGS:
            pending += reversed(node.children)
        else:
            leaves.append(node)
    return leaves


def _only_wraps(block: Node) -> bool:
    """Whether these are the braces that rustfmt puts around an expression when it is long."""
    return (
        block.named_child_count == 1
        and block.parent is not None
        and block.parent.type in ("closure_expression", "match_arm")
    )
