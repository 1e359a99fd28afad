"""What an import statement names, as it is written. Nothing here looks for the file."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from .parsing import Source

if TYPE_CHECKING:
    from tree_sitter import Node

_QUOTED = re.compile(r"""["'`<]([^"'`<>\n]+)["'`>]""")
_LAST_NAME = re.compile(r"([\w.]+?)(?:\.\*)?\s*;")


def imported(source: Source, node: Node) -> list[str]:
    """What this node imports, which may be nothing: not every call in Ruby is a `require`."""
    return [name for name in _READERS[source.language.name](source, node) if name]


def _quoted(source: Source, node: Node | None) -> list[str]:
    return _QUOTED.findall(source.text(node))[:1]


def _python(source: Source, node: Node) -> list[str]:
    module = source.text(node.child_by_field_name("module_name"))
    start = f"{module}." if module.strip(".") else module
    names = [
        start + source.text(name.child_by_field_name("name") or name)
        for name in node.children_by_field_name("name")
    ]
    return names or [module]


def _javascript(source: Source, node: Node) -> list[str]:
    if node.type != "variable_declarator":
        return _quoted(source, node.child_by_field_name("source"))
    value = node.child_by_field_name("value")
    required = value is not None and source.data.startswith(b"require(", value.start_byte)
    return _quoted(source, value) if required else []


def _path(source: Source, node: Node) -> list[str]:
    return _quoted(source, node.child_by_field_name("path"))


def _dotted(source: Source, node: Node) -> list[str]:
    return _LAST_NAME.findall(source.text(node))[:1]


def _rust(source: Source, node: Node) -> list[str]:
    if node.type == "mod_item":
        in_own_file = node.child_by_field_name("body") is None
        return [f"self::{source.text(node.child_by_field_name('name'))}"] if in_own_file else []
    used = node.child_by_field_name("argument")
    return [] if used is None else list(_rust_paths(source, used))


def _rust_paths(source: Source, used: Node) -> Iterator[str]:
    pending = [("", used)]
    while pending:
        start, node = pending.pop()
        if node.type == "use_list":
            pending += [(start, n) for n in reversed(node.named_children) if not n.is_extra]
        elif listed := node.child_by_field_name("list"):
            pending.append((f"{start}{source.text(node.child_by_field_name('path'))}::", listed))
        else:
            path = node.child_by_field_name("path") if node.type == "use_as_clause" else node
            yield (start + source.text(path)).removesuffix("::*").removesuffix("::self")


def _ruby(source: Source, node: Node) -> list[str]:
    start = {"require": "", "require_relative": "./"}.get(
        source.text(node.child_by_field_name("method"))
    )
    if start is None:
        return []
    return [start + name for name in _quoted(source, node.child_by_field_name("arguments"))]


def _php(source: Source, node: Node) -> list[str]:
    if node.type != "namespace_use_declaration":
        return _quoted(source, node)
    group = node.child_by_field_name("body")
    start = f"{source.text(node.named_children[0])}\\" if group else ""
    return [
        start + source.text(clause.named_children[0])
        for clause in (group or node).named_children
        if clause.type == "namespace_use_clause" and clause.named_children
    ]


_READERS: dict[str, Callable[[Source, Node], list[str]]] = {
    "python": _python,
    "javascript": _javascript,
    "typescript": _javascript,
    "tsx": _javascript,
    "go": _path,
    "rust": _rust,
    "java": _dotted,
    "c": _path,
    "cpp": _path,
    "csharp": _dotted,
    "ruby": _ruby,
    "php": _php,
}
