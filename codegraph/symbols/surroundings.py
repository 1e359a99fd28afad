"""What gives a definition its meaning, though it stands outside the definition's own text."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import takewhile
from typing import TYPE_CHECKING

from .definitions import Definition, Definitions

if TYPE_CHECKING:
    from tree_sitter import Node

# The nodes whose heads say when a definition inside them holds, for whom, or how it is declared.
_GUARD = re.compile(
    r"(?:if|try|with|export)_statement|(?:elif|else|except|finally)_clause|preproc_(?:if|el)\w*"
    r"|if|unless|else|begin|call|singleton_class|(?:impl|mod|foreign_mod)_item|macro_invocation"
    r"|(?:lexical|const|var)_declaration|linkage_specification"
)
_HEAD_FIELDS = ("condition", "method", "trait", "type_parameters", "macro")
# Comments and attributes that a compiler or a framework obeys.
_FOR_THE_FILE = re.compile(
    rb"^(?://go:build |// \+build |# *frozen_string_literal:|#!\[cfg\(|/\*+ *@jsx).*", re.MULTILINE
)
_DIRECTIVE = re.compile(rb"^//(?:go:(?!generate|build)|export ).*")
_ANNOTATION = re.compile(rb"@[A-Z][\w\\]*\(.*?\)(?=\s*(?:\*/|\n))", re.DOTALL)
_VISIBILITY = (b"private", b"protected", b"public", b"module_function")
# A statement that starts with a name, and assigns to it, adds to it or calls one of its methods.
_CHANGED = re.compile(
    rb"(?:^|[:;{])[ \t]*(?:del(?:ete)? |Object\.\w+\(|setattr\()?([\w$]+)\s*"
    rb"(?:[.\[,]|<<|\+\+|--|[-+*/%|&^?>]{0,3}=(?![=>]))",
    re.MULTILINE,
)
_RUBY_MARKED = re.compile(rb"\s*(?:private|protected|public|module_function)\w*[ (]+:")


class Surroundings:
    def __init__(self, found: Definitions) -> None:
        self._found, self._source, self._language = found, found.source, found.language.name
        #: It bears on every symbol of the file.
        self.of_file: list[bytes] = _FOR_THE_FILE.findall(found.source.written)
        self._places: dict[Node, dict[Node, list[Node | bytes]]] = {}

    def of(self, definition: Definition) -> list[Node | bytes]:
        node, name = definition.nodes[-1], definition.symbol.name
        return [
            *self.of_file,
            *self._guards(node),
            *self._place(node),
            *self._directives(definition.nodes[0]),
            *self._heredocs(node),
            *self._changed_by(name, node),
        ]

    def _changed_by(self, name: str, node: Node) -> Iterator[Node | bytes]:
        for statement in self._changes.get(name, ()):
            if not statement.start_byte <= node.start_byte < statement.end_byte:
                yield from (statement, *self._guards(statement), *self._heredocs(statement))

    def _guards(self, node: Node) -> Iterator[Node | bytes]:
        """The conditions under which it is defined, and the branch that it is in."""
        while parent := node.parent or self._found.expanded.get(node):
            if _GUARD.fullmatch(parent.type):
                yield from (parent.children[0].type.encode(), *_head(parent))
                for earlier in parent.children_by_field_name("alternative"):
                    if earlier.start_byte <= node.start_byte:
                        yield from (b"else", *_head(earlier))
                yield from takewhile(lambda n: n.type == "attribute_item", _before(parent))
            node = parent

    def _place(self, node: Node) -> list[Node | bytes]:
        """What it takes from its place among its siblings: its number, or who may see it."""
        if node.parent and node.parent.type in ("expression_statement", "template_declaration"):
            node = node.parent
        if (parent := node.parent) is None:
            return []
        if parent not in self._places:
            self._places[parent] = dict(self._places_in(parent))
        return self._places[parent].get(node, [])

    def _places_in(self, parent: Node) -> Iterator[tuple[Node, list[Node | bytes]]]:
        raw, carried, number = self._source.raw, list["Node"](), 0
        for node in parent.named_children:
            if node.type == "const_spec":
                # A constant of Go without a value repeats the last one, with the next `iota`.
                carried = node.named_children[1:] if node.child_by_field_name("value") else carried
                counts = any(b"iota" in raw(n) for n in carried)
                repeated = [] if node.child_by_field_name("value") else carried
                yield node, [*repeated, *[b"%d" % number] * counts]
                number += 1
            elif node.type == "enum_constant" or self._is_numbered(node):
                yield node, [b"%d" % number, *carried]
                number += 1
            elif node.type == "access_specifier" or (
                node.type == "identifier" and raw(node) in _VISIBILITY
            ):
                carried = [] if self._language == "ruby" and raw(node) == b"public" else [node]
            else:
                yield node, [*carried]

    def _is_numbered(self, node: Node) -> bool:
        return self._language == "python" and self._source.data.endswith(
            b"auto()", 0, node.end_byte
        )

    def _directives(self, node: Node) -> Iterator[bytes]:
        pattern = {"go": _DIRECTIVE, "php": _ANNOTATION}.get(self._language)
        holders = [node, node.parent] if node.type == "var_spec" and node.parent else [node]
        for holder in holders if pattern else ():
            for comment in takewhile(lambda each: each.type == "comment", _before(holder)):
                yield from pattern.findall(self._source.raw(comment)) if pattern else ()

    def _heredocs(self, node: Node) -> Iterator[Node]:
        """Ruby's grammar puts the text of a heredoc after the statement that opens it."""
        if self._language == "ruby" and b"<<" in self._source.raw(node):
            following = node.next_named_sibling
            while following is None and node.parent:
                node = node.parent
                following = node.next_named_sibling
            while following and following.type in ("heredoc_body", "comment"):
                yield following
                following = following.next_named_sibling

    @cached_property
    def _changes(self) -> dict[str, list[Node]]:
        """For each name, the statements beside the definitions that change it as the file loads."""
        found = defaultdict[str, list["Node"]](list)
        starters = [(d.nodes[-1], "") for d in self._found.all if d.symbol.name == "init"]
        for statement, scope in (
            *self._found.statements,
            *(starters if self._language == "go" else ()),
        ):
            text = self._source.raw(statement)
            names = (
                re.findall(rb":(\w+[?!=]?)", text)
                if _RUBY_MARKED.match(text)
                else _CHANGED.findall(text)
            )
            for name in dict.fromkeys(names):
                found[scope + name.decode(errors="replace")].append(statement)
        return found


def _head(node: Node) -> list[Node]:
    if node.type in ("except_clause", "with_statement"):
        return [child for child in node.named_children if child.type != "block"]
    fields = ("name",) if node.type.startswith("preproc") else ()
    return [
        child for field in (*_HEAD_FIELDS, *fields) for child in node.children_by_field_name(field)
    ]


def _before(node: Node) -> Iterator[Node]:
    """Its earlier siblings, the nearest first."""
    while earlier := node.prev_named_sibling:
        yield (node := earlier)
