"""Tests that stand inside source files: Rust's, Python's doctests, and Vitest's in-source ones."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from tree_sitter import Node


class _Place(NamedTuple):
    """A stretch of a file that holds tests. An empty one is where tests could be added."""

    owner: tuple[bytes, ...]
    """The names of the modules, classes or functions that it belongs to."""
    start: int
    end: int
    before: bytes = b"\n"
    after: bytes = b"\n"
    """These two surround tests that are put into an empty stretch."""
    is_prose: bool = False
    """Whether it is a docstring without tests, which gives way to one with them."""


def with_old_tests(path: str, old: bytes, new: bytes) -> bytes | None:
    """The new file with the old file's tests in place of its own.

    None if it has no such tests, or they did not change. The doctests of something that was
    removed or renamed are not put back.
    """
    suffix = path.rpartition(".")[2]
    kind = next((kind for kind in _KINDS if suffix in kind.suffixes.split()), None)
    if kind is None or not (kind.sign.search(old) or kind.sign.search(new)):
        return None
    from ....codegraph.symbols.languages import language_for
    from ....codegraph.symbols.parsing import Source

    language = language_for(path)
    assert language is not None
    before, after = Source(language, old), Source(language, new)
    old_tree, new_tree = before.parse(), after.parse()
    if old_tree is None or new_tree is None:
        return None
    old_tests = _by_owner(before.data, list(kind.places(old_tree, before.data, ())))
    places = list(kind.places(new_tree, after.data, ()))
    new_tests = _by_owner(after.data, places)
    changed = {owner for owner, tests in new_tests.items() if tests != old_tests.get(owner, b"")}
    if not changed:
        return None
    content = after.data
    # An owner's old tests all go where its last tests are, or else into its empty stretch.
    last = {place.owner: place for place in sorted(places, key=lambda p: (p.end > p.start, p.end))}
    for place in sorted(places, key=lambda place: (place.start, place.end), reverse=True):
        if place.owner in changed:
            tests = old_tests.get(place.owner, b"") if place == last[place.owner] else b""
            if place.start == place.end:
                tests = tests and place.before + tests + place.after
            else:
                tests = tests or kind.blank
            content = content[: place.start] + tests + content[place.end :]
    return content


def _by_owner(data: bytes, places: list[_Place]) -> dict[tuple[bytes, ...], bytes]:
    texts: dict[tuple[bytes, ...], list[bytes]] = {}
    for place in places:
        text = b"" if place.is_prose else data[place.start : place.end]
        texts.setdefault(place.owner, []).append(text)
    return {owner: b"\n".join(filter(None, parts)) for owner, parts in texts.items()}


def _text(node: Node | None, data: bytes) -> bytes:
    return data[node.start_byte : node.end_byte] if node else b""


_RUST_TEST = re.compile(
    rb"#\[\s*(?:cfg\(\s*(?:all\((?:[^()]|\([^()]*\))*?)?\btest\s*[,)]"
    rb"|(?:\w+::)*(?:test|rstest|test_case|quickcheck|wasm_bindgen_test)\b)"
)
_RUST_LEADING = ("attribute_item", "line_comment", "block_comment")


def _rust(body: Node, data: bytes, owner: tuple[bytes, ...]) -> Iterator[_Place]:
    leading: list[Node] = []
    seen = Counter[bytes]()
    for item in body.named_children:
        if item.type in _RUST_LEADING:
            leading.append(item)
            continue
        attributes = [node for node in leading if node.type == "attribute_item"]
        inner = item.child_by_field_name("body")
        if any(_RUST_TEST.match(_text(node, data)) for node in attributes):
            docs = [node for node in leading if _text(node, data).startswith((b"///", b"#["))]
            yield _Place(owner, docs[0].start_byte, item.end_byte)
        elif inner and item.type in ("mod_item", "impl_item"):
            head = b" ".join(data[item.start_byte : inner.start_byte].split())
            seen[head] += 1
            yield from _rust(inner, data, (*owner, head, b"%d" % seen[head]))
        leading = []
    end = body.end_byte - 1 if owner else len(data)
    yield _Place(owner, end, end)


def _python(body: Node, data: bytes, owner: tuple[bytes, ...]) -> Iterator[_Place]:
    statements = [node for node in body.named_children if node.type != "comment"]
    if statements:
        first = statements[0]
        kinds = [node.type for node in (first, *first.named_children)]
        is_docstring = kinds == ["expression_statement", "string"]
        if is_docstring:
            is_prose = b">>>" not in _text(first, data)
            yield _Place(owner, first.start_byte, first.end_byte, is_prose=is_prose)
        else:
            indent = data[first.start_byte - first.start_point.column : first.start_byte]
            after = b"; " if indent.strip() else b"\n" + indent
            yield _Place(owner, first.start_byte, first.start_byte, b"", after)
    seen = Counter[bytes]()
    for statement in statements:
        node = statement.child_by_field_name("definition") or statement
        inner = node.child_by_field_name("body")
        if inner and node.type in ("function_definition", "class_definition"):
            name = _text(node.child_by_field_name("name"), data)
            seen[name] += 1
            yield from _python(inner, data, (*owner, name, b"%d" % seen[name]))


def _vitest(body: Node, data: bytes, owner: tuple[bytes, ...]) -> Iterator[_Place]:
    for node in body.named_children:
        condition = node.child_by_field_name("condition")
        if node.type == "if_statement" and b"import.meta.vitest" in _text(condition, data):
            yield _Place(owner, node.start_byte, node.end_byte)
    yield _Place(owner, len(data), len(data))


class _Kind(NamedTuple):
    suffixes: str
    sign: re.Pattern[bytes]
    """What a file with such tests contains, so that no other file is parsed."""
    places: Callable[[Node, bytes, tuple[bytes, ...]], Iterator[_Place]]
    blank: bytes = b""
    """What stands where tests were taken out."""


_KINDS = (
    _Kind("rs", _RUST_TEST, _rust),
    _Kind("py", re.compile(rb">>>"), _python, blank=b'""'),
    _Kind("js jsx mjs ts tsx mts", re.compile(rb"import\.meta\.vitest"), _vitest),
)
