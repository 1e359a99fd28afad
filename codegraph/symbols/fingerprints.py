"""Digests of a file and its symbols that a formatter does not change.

Code is digested as its tokens and their nesting. Comments, layout, the style of quotes, optional
punctuation and the order of functions and imports are left out.

A fingerprint is two digests with a dot between. The first is that of the tokens. It is all that
release 0.2.0 stored, so it must stay as it is. The second covers whatever else bears on the
meaning, such as the condition under which a symbol is defined, and is 0 if nothing does.
"""

from __future__ import annotations

import hashlib
import json
import re
import tomllib
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from .definitions import Definitions
from .languages import language_for
from .parsing import MAX_BYTES, Source, plain
from .surroundings import Surroundings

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
_WITH_UNSEEN_TEXT = {
    *("format_specifier", "token_tree", "heredoc_body", "nowdoc_body", "char_literal"),
    *(
        "interpolation_format_clause",
        "class_specifier",
        "struct_specifier",
        "field_declaration_list",
    ),
}
_ESCAPED_QUOTE = re.compile(rb"""\\(["'])""")
# In other files that are not parsed, such as a shell script or a Makefile, a line's end counts.
_FREE_FORM = re.compile(
    r"\.(?:md|mdx|markdown|rst|txt|adoc|tex|html?|xml|svg|s?css|less|sql|json|toml|ya?ml|ipynb|vue|svelte)$",
    re.I,
)


class _Aside(bytes):
    """A token of the second digest."""


class _Print(NamedTuple):
    tokens: bytes
    #: Empty if there is nothing aside from the tokens.
    aside: bytes = b""

    def __str__(self) -> str:
        return f"{self.tokens.hex()}.{self.aside.hex() or 0}"


def fingerprints(path: str, data: bytes) -> dict[str, str]:
    """One for each symbol's name, and one of the file under `WHOLE_FILE`."""
    language = language_for(path)
    found = Definitions(Source(language, data)) if language else None
    if found is None or found.root is None:
        return {WHOLE_FILE: str(_of_text(path, plain(data)))}
    tokens, surroundings = _Tokens(found), Surroundings(found)
    around = [surroundings.of(each) for each in found.all]
    outside = [b"".join(tokens.digest(parts)) if parts else b"" for parts in around]
    by_name: dict[str, list[_Print]] = defaultdict(list)
    # Members come after their class, and are digested before it.
    for (symbol, nodes, _), context in zip(reversed(found.all), reversed(outside), strict=True):
        own = tokens.digest(nodes)
        if context or own.aside:
            own = _Print(own.tokens, _digest([*own, context]))
        by_name[symbol.name].append(own)
        if symbol.kind != "variable":
            tokens.movable |= dict.fromkeys(nodes, own)
        elif context:
            tokens.asides[nodes[-1]] = _Aside(context)
    # Where a file is run from top to bottom, the last definition of a name wins.
    in_order = found.language.optional_semicolons
    prints = {name: _joined(each, in_order) for name, each in by_name.items()}
    orders = [_Aside(prints[name].aside) for name in sorted(prints) if len(by_name[name]) > 1]
    shebang = (
        [found.source.data.partition(b"\n")[0]] if found.source.data.startswith(b"#!/") else []
    )
    asides = [*filter(None, orders), *map(_Aside, (*surroundings.of_file, *shebang))]
    prints[WHOLE_FILE] = _joined([tokens.digest([found.root, *asides])], in_order)
    if found.language.name == "component":
        prints[WHOLE_FILE] = _of_text(path, found.source.written)
    return {name: str(each) for name, each in prints.items()}


def _joined(prints: list[_Print], in_order: bool) -> _Print:
    """Of all definitions of one name."""
    if in_order and len(prints) > 1:
        asides = [b"".join(each) for each in prints]
    else:
        asides = sorted(each.aside for each in prints if each.aside)
    return _Print(_digest(sorted(p.tokens for p in prints)), _digest(asides) if asides else b"")


def _of_text(path: str, data: bytes) -> _Print:
    words = _digest(_words(path, data))
    if _FREE_FORM.search(path) or len(data) > MAX_BYTES:
        return _Print(words)
    return _Print(words, _digest(_indented([line for line in data.splitlines() if line.strip()])))


def _indented(lines: list[bytes]) -> list[bytes]:
    """A line's depth has a meaning, though the width of a step has none."""
    indents = [len(line) - len(line.lstrip()) for line in lines]
    depths = {indent: depth for depth, indent in enumerate(sorted(set(indents)))}
    pairs = zip(indents, lines, strict=True)
    return [b"%d %s" % (depths[indent], b" ".join(line.split())) for indent, line in pairs]


def _digest(parts: Iterable[bytes]) -> bytes:
    return hashlib.blake2b(b"\0".join(parts), digest_size=10).digest()


def _words(path: str, data: bytes) -> list[bytes]:
    """What counts in a file that is not code."""
    if path.endswith(".ipynb"):
        # Outputs and counters change whenever a notebook is run.
        with suppress(ValueError, RecursionError, LookupError, TypeError):
            cells = [(c["cell_type"], "".join(c["source"])) for c in json.loads(data)["cells"]]
            return [json.dumps([cell for cell in cells if cell[1].strip()]).encode()]
    if len(data) > MAX_BYTES or b"\0" in data:
        return [data]
    if path.endswith((".json", ".toml")):
        load = json.loads if path.endswith(".json") else tomllib.loads
        with suppress(ValueError, RecursionError):
            return [json.dumps(load(data.decode()), sort_keys=True, default=str).encode()]
    if path.endswith((".yaml", ".yml")):
        lines = [line for line in data.splitlines() if line.strip()[:1] not in (b"", b"#")]
        return _indented([line.replace(b"'", b'"') for line in lines])
    return data.split()


class _Tokens:
    def __init__(self, found: Definitions) -> None:
        self.source = found.source
        self.movable: dict[Node, _Print] = {}
        """The digests of the parts whose place among their neighbours has no meaning."""
        self.asides: dict[Node, _Aside] = {}
        for node in found.import_nodes:
            self.movable[node] = self.digest([node], in_order=False)

    def digest(self, nodes: Iterable[Node | bytes], in_order: bool = True) -> _Print:
        tokens: list[bytes] = []
        asides: list[bytes] = []
        moved: list[_Print] = []
        # A long chain of operators nests deeper than Python may recurse.
        pending = [*nodes][::-1]
        while pending:
            node = pending.pop()
            if isinstance(node, _Aside):
                asides.append(b"%d %s" % (len(tokens), node))
            elif isinstance(node, bytes):
                tokens.append(node)
            elif node in self.movable:
                moved.append(self.movable[node])
            else:
                pending += reversed(self._parts(node))
                if node in self.asides:
                    pending.append(self.asides[node])
        if not in_order:
            tokens = sorted(set(tokens))
        asides += sorted(each.aside for each in moved if each.aside)
        whole = _digest([*tokens, *sorted(each.tokens for each in moved)])
        return _Print(whole, _digest(asides) if asides else b"")

    def _between(self, node: Node, children: list[Node]) -> list[_Aside]:
        """Text that has no node, as a format does in `f"{x:.2f}"`, or a macro that was blanked."""
        data, starts = self.source.written, [each.start_byte for each in children]
        ends = [node.start_byte, *(each.end_byte for each in children)]
        gaps = (data[end:start] for end, start in zip(ends, [*starts, node.end_byte], strict=True))
        found = [b"".join(gap.split()).strip(b"\\") for gap in gaps]
        if node.type == "token_tree":
            # A macro's tokens have no nesting that could stand in for their commas.
            found += [b"%d" % at for at, each in enumerate(children[:-2]) if each.type == ","]
        return [_Aside(text) for text in found if text]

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
        unseen = self._between(node, children) if type_ in _WITH_UNSEEN_TEXT else []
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
        return [_OPEN, *unseen, *children, _CLOSE]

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
                    # In Ruby and PHP a backslash means nothing between single quotes.
                    if (
                        child.type == "escape_sequence"
                        and self.source.language.name in ("ruby", "php")
                        and written[1:2].isalnum()
                    ):
                        parts.append(_Aside(written))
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


def tokens_of(fingerprint: str) -> str:
    """Its first digest, which is what release 0.2.0 stored."""
    return fingerprint.partition(".")[0]


def of_tokens_alone(tokens: str) -> str:
    """The fingerprint of something with these tokens, if nothing else bears on its meaning."""
    return f"{tokens}.0"
