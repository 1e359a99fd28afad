"""The symbols that a file defines, and what it imports."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, NamedTuple

from .languages import Kind, language_for
from .matching import imported_by
from .parsing import Source

if TYPE_CHECKING:
    from tree_sitter import Node


class Symbol(NamedTuple):
    name: str
    """With what encloses it, as in `Class.method`. Overloads share a name."""
    kind: Kind
    line: int
    """The line of its name, counted from 1."""
    end_line: int
    signature: str = ""
    """Its text up to its body, in one line. A variable has none. Redact it before showing it."""


class Outline(NamedTuple):
    symbols: tuple[Symbol, ...] = ()
    imports: tuple[str, ...] = ()


class Definition(NamedTuple):
    symbol: Symbol
    nodes: tuple[Node, ...]
    """All that belongs to it: its attributes or decorators, and then itself."""
    named: Node


def outline(path: str, data: bytes) -> Outline:
    """What can be read of the file. It is empty for an unknown language, or past a limit."""
    language = language_for(path)
    if language is None:
        return Outline()
    found = Definitions(Source(language, data))
    return Outline(tuple(each.symbol for each in found.all), tuple(dict.fromkeys(found.imports)))


_MAX_DEPTH = 40
_SIGNATURE_BYTES = 600
_LINE_COMMENT = re.compile(rb"\s(?:#|//) .*")
_NAME = re.compile(r"[\w$#~][\w$.]*[?!=]?|(?:[\w.]+\.)?operator\W+")
_TYPE_ARGUMENTS = re.compile(r"<.*>|\[.*\]", re.DOTALL)
_LEADING = {"attribute_item", "decorator"}
_FUNCTION_VALUES = {"arrow_function", "function_expression", "generator_function"}
_C_DECLARATIONS = {"function_definition", "declaration", "field_declaration", "type_definition"}
_NOT_A_SCOPE = re.compile(r"^(module\.)?exports\b\.?|\.prototype\b")


class Definitions:
    """One walk over a file's declarations. It never enters a function, which keeps it quick."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.language = source.language
        self.all: list[Definition] = []
        self.imports: list[str] = []
        self.import_nodes: list[Node] = []
        #: What stands among the definitions and defines nothing, each with its scope.
        self.statements: list[tuple[Node, str]] = []
        #: For the items in a Rust macro's braces, which are parsed anew, that macro.
        self.expanded: dict[Node, Node] = {}
        self.root = source.parse()
        if self.root is not None:
            self._search(self.root, "", in_class=False, depth=0)

    def _search(
        self, parent: Node, scope: str, in_class: bool, depth: int, wrapper: Node | None = None
    ) -> None:
        if depth > _MAX_DEPTH:
            return
        language = self.language
        leading: list[Node] = []
        for node in parent.named_children:
            type_ = node.type
            if type_ in _LEADING and wrapper is None:
                leading.append(node)
                continue
            known = len(self.all), len(self.statements), len(self.imports)
            if type_ in language.imports and (names := imported_by(self.source, node)):
                self.imports += names
                self.import_nodes.append(node)
            elif type_ in language.definitions:
                self._define(node, (*leading, wrapper or node), scope, in_class, depth)
            elif type_ in language.wrappers:
                self._search(node, scope, in_class, depth + 1, wrapper or node)
            elif type_ in language.containers or type_ == "ERROR":
                self._search(node, scope, in_class, depth + 1)
            elif type_ == "macro_invocation" and (items := self._macro_items(node)):
                self.expanded[items] = node
                self._search(items, scope, in_class, depth + 1)
            if (len(self.all), len(self.imports)) == known[::2] and not node.is_extra:
                self.statements[known[1] :] = [(node, scope)]
            if leading and not node.is_extra:
                leading = []

    def _macro_items(self, node: Node) -> Node | None:
        """Rust's grammar sees only tokens in `cfg_unix! { fn f() {} }`, so they are parsed anew."""
        tokens = node.children[-1]
        braced = tokens.child_count > 2 and tokens.children[0].type == "{"
        return self.source.parse(inside=tokens) if braced else None

    def _define(
        self, node: Node, nodes: tuple[Node, ...], scope: str, in_class: bool, depth: int
    ) -> None:
        kind: Kind = self.language.definitions[node.type]
        body = node.child_by_field_name("body")
        if self.language.name in ("c", "cpp"):
            if node.type in _C_DECLARATIONS:
                self._define_c(node, nodes, scope, in_class, depth)
                return
            if body is None and node.type.endswith("_specifier"):
                return
        named = self._name_node(node)
        name = self.name(named)
        if node.type == "impl_item":
            # Its methods belong to the type, which is defined elsewhere.
            if body is not None and name:
                self._search(body, f"{scope}{name}.", True, depth + 1)
            return
        if receiver := node.child_by_field_name("receiver"):
            owner = (
                receiver.named_children[0].child_by_field_name("type")
                if receiver.named_children
                else None
            )
            scope, in_class = f"{self.name(owner)}.", True
        if kind == "variable":
            value = node.child_by_field_name("value") or node.child_by_field_name("right")
            value_type = value.type if value else ""
            if value_type in _FUNCTION_VALUES:
                kind = "function"
            elif value is not None and value_type == "class":
                kind, body = "class", value.child_by_field_name("body")
            elif node.type == "pair":
                return
            elif value_type == "object":
                body = value
            if node.type == "assignment_expression":
                name = _NOT_A_SCOPE.sub("", name)
            if "." in name and kind == "variable":
                return  # This sets a field of something else, and defines nothing.
        if named is not None and name:
            self._add(scope + name, kind, in_class, named, nodes)
            scope = f"{scope}{name}."
        anonymous_type = kind == "class" and not name
        if body is not None and kind in ("class", "module", "variable") and not anonymous_type:
            self._search(body, scope, kind == "class", depth + 1)

    def _define_c(
        self, node: Node, nodes: tuple[Node, ...], scope: str, in_class: bool, depth: int
    ) -> None:
        """In C the name lies at the bottom of a declarator, as in `int *(*name)(void)`."""
        type_ = node.child_by_field_name("type")
        if type_ is not None and type_.type in self.language.definitions:
            self._define(type_, (type_,), scope, in_class, depth + 1)
        for named in node.children_by_field_name("declarator"):
            kind: Kind = self.language.definitions[node.type]
            if type_ is None and (arguments := self._macro_arguments(named, scope)):
                name = ".".join(map(self.name, arguments))
                self._add(scope + name, "function", in_class, arguments[-1], nodes)
                continue
            while named.type.endswith("declarator") and named.named_children:
                if named.type == "function_declarator" and kind == "variable":
                    kind = "function"
                named = named.child_by_field_name("declarator") or named.named_children[-1]
            if name := self.name(named):
                self._add(scope + name, kind, in_class or "." in name, named, nodes)

    def _macro_arguments(self, declarator: Node, scope: str) -> list[Node]:
        """The names in `NATIVE_FN(get_version) {…}` or `TEST(Cart, Adds) {…}`, which name it."""
        macro = self.name(declarator.child_by_field_name("declarator"))
        listed = declarator.child_by_field_name("parameters")
        if listed is None or not macro.isupper() or "." in macro or scope.endswith(f"{macro}."):
            return []
        arguments = listed.named_children
        return arguments if all(self.source.text(a).isidentifier() for a in arguments) else []

    def _name_node(self, node: Node) -> Node | None:
        if node.type == "impl_item":
            return node.child_by_field_name("type")
        for field in ("name", "left", "property", "key"):
            if named := node.child_by_field_name(field):
                return named
        return node.named_child(0) if node.type == "const_element" else None

    def name(self, node: Node | None) -> str:
        """The node as a dotted name, or nothing if it is a pattern or an expression."""
        text = self.source.text(node)
        if text.isidentifier():
            return text
        if "operator" not in text:
            text = _TYPE_ARGUMENTS.sub("", text).lstrip("*&")
        text = text.replace("::", ".")
        return text if _NAME.fullmatch(text) else ""

    def _add(
        self, name: str, kind: Kind, in_class: bool, named: Node, nodes: tuple[Node, ...]
    ) -> None:
        end_row, end_column = nodes[-1].end_point
        symbol = Symbol(
            name,
            "method" if kind == "function" and in_class else kind,
            named.start_point[0] + 1,
            end_row + 1 if end_column else end_row,
            "" if kind == "variable" else self._signature(named, nodes[-1]),
        )
        self.all.append(Definition(symbol, nodes, named))

    def _signature(self, named: Node, whole: Node) -> str:
        data, node, body = self.source.data, named, None
        while body is None and node != whole and node.parent is not None:
            node = node.parent
            body = (node.child_by_field_name("value") or node).child_by_field_name("body")
        start = max(whole.start_byte, data.rfind(b"\n", 0, named.start_byte) + 1)
        text = data[start : body.start_byte if body else whole.end_byte][:_SIGNATURE_BYTES]
        text = _LINE_COMMENT.sub(b"", text if body else text.partition(b"{\n")[0])
        line = " ".join(text.decode(errors="replace").split()).rstrip(":; ")
        return line.replace("( ", "(").replace(", )", ")").replace(" )", ")")
