"""Editing JSON with comments in place: every byte outside an edit stays as it was."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

Key = str | int

_GAP = re.compile(r"(?:[\s\ufeff]+|//[^\r\n]*|/\*.*?\*/)*", re.DOTALL)
_INDENT = re.compile(r"^[ \t]+(?=\")", re.MULTILINE)
_CLOSERS = {"{": "}", "[": "]"}
_MAX_DEPTH = 100


@dataclass
class _Node:
    #: Where its key starts, if it has one.
    head: int
    start: int
    end: int = 0
    value: Any = None
    key: Key = 0
    comma: int | None = None
    children: "list[_Node]" = field(default_factory=list["_Node"])


class Document:
    """Raises ``ValueError`` for text that is no JSON, or has another shape than a path needs."""

    def __init__(self, text: str) -> None:
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self._step = found[0] if (found := _INDENT.search(text)) else "  "
        self._load(text if _skip(text, 0) < len(text) else f"{text}{{}}{self._newline}")
        if not isinstance(self._root.value, dict):
            raise ValueError("it is not a JSON object")

    def get(self, *path: Key) -> Any:
        """The value at the path, or None."""
        node = self._find(path)
        return node and node.value

    def set(self, path: tuple[Key, ...], value: Any) -> None:
        """Objects on the way are made as needed."""
        *above, key = path
        if node := self._find(path):
            if node.value != value:
                self._splice(node.start, node.end, self._dump(value, self._indent_at(node.head)))
        elif (parent := self._find(tuple(above))) is None or parent.value is None:
            self.set(tuple(above), {key: value})
        elif isinstance(parent.value, dict):
            self._insert(parent, f"{json.dumps(key)}: ", value)
        else:
            raise ValueError(f"`{'.'.join(map(str, above))}` is not an object")

    def append(self, path: tuple[Key, ...], value: Any) -> None:
        if (node := self._find(path)) is None or node.value is None:
            self.set(path, [value])
        elif isinstance(node.value, list):
            self._insert(node, "", value)
        else:
            raise ValueError(f"`{'.'.join(map(str, path))}` is not a list")

    def remove(self, *path: Key) -> None:
        """Containers that this leaves without values and comments go too."""
        node, parent = self._find(path), self._find(path[:-1])
        if node is None or parent is None:
            return
        text, start = self.text, len(self.text[: node.head].rstrip())
        if "\n" in text[start : node.head] and "\n" not in self._after(node):
            # What follows on this line must not be drawn into a comment on the line above.
            start = node.head
        if node.comma is not None:
            text = text[: node.comma] + text[node.comma + 1 :]
        text = text[:start] + text[node.end :]
        if node.comma is None and len(parent.children) > 1:
            comma = parent.children[-2].comma or 0
            text = text[:comma] + text[comma + 1 :]
        self._load(text)
        parent = self._find(path[:-1])
        if parent and not text[parent.start + 1 : parent.end - 1].strip():
            self._splice(parent.start + 1, parent.end - 1, "")
            if path[1:]:
                self.remove(*path[:-1])

    def _after(self, node: _Node) -> str:
        """The white space that follows a value and its comma."""
        rest = self.text[node.end if node.comma is None else node.comma + 1 :]
        return rest[: len(rest) - len(rest.lstrip())]

    def _insert(self, parent: _Node, label: str, value: Any) -> None:
        text, last = self.text, parent.children[-1] if parent.children else None
        end = len(text[: parent.end - 1].rstrip())
        one_line = "\n" not in text[parent.start : parent.end]
        if last and one_line:
            added = f" {label}{json.dumps(value)}"
        else:
            outer = self._indent_at(parent.start)
            indent = self._indent_at(last.head) if last else outer + self._step
            added = f"{self._newline}{indent}{label}{self._dump(value, indent)}"
            added += f"{self._newline}{outer}" if one_line else ""
        if last and last.comma is None:
            self._splice(last.end, end, f",{text[last.end : end]}{added}")
        else:
            self._splice(end, end, added + ("," if last else ""))

    def _dump(self, value: Any, indent: str) -> str:
        return json.dumps(value, indent=self._step).replace("\n", self._newline + indent)

    def _indent_at(self, position: int) -> str:
        line = self.text[self.text.rfind("\n", 0, position) + 1 : position]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _find(self, path: tuple[Key, ...]) -> _Node | None:
        node = self._root
        for key in path:
            # Of two members with one name, the last counts.
            node = next((child for child in reversed(node.children) if child.key == key), None)
            if node is None:
                return None
        return node

    def _splice(self, start: int, end: int, text: str) -> None:
        self._load(self.text[:start] + text + self.text[end:])

    def _load(self, text: str) -> None:
        start = _skip(text, 0)
        self.text, self._root = text, _parse(text, start, start, 0)
        if (end := _skip(text, self._root.end)) < len(text):
            raise json.JSONDecodeError("Extra data", text, end)


def _skip(text: str, position: int) -> int:
    gap = _GAP.match(text, position)
    return gap.end() if gap else position


def _parse(text: str, head: int, start: int, depth: int) -> _Node:
    node, closer = _Node(head, start), _CLOSERS.get(text[start : start + 1])
    if closer is None:
        node.value, node.end = json.JSONDecoder().raw_decode(text, start)
        return node
    if depth > _MAX_DEPTH:
        raise json.JSONDecodeError("Nested too deeply", text, start)
    position = _skip(text, start + 1)
    while not text.startswith(closer, position):
        if node.children and node.children[-1].comma is None:
            raise json.JSONDecodeError(f"Expecting ',' or '{closer}'", text, position)
        key, at = _key(text, position) if closer == "}" else (len(node.children), position)
        child = _parse(text, position, at, depth + 1)
        child.key, position = key, _skip(text, child.end)
        if text.startswith(",", position):
            child.comma, position = position, _skip(text, position + 1)
        node.children.append(child)
    node.end = position + 1
    members = {child.key: child.value for child in node.children}
    node.value = members if closer == "}" else list(members.values())
    return node


def _key(text: str, position: int) -> tuple[str, int]:
    """A member's name, and where its value starts."""
    if not text.startswith('"', position):
        raise json.JSONDecodeError("Expecting a name in double quotes", text, position)
    key, end = json.JSONDecoder().raw_decode(text, position)
    if not text.startswith(":", end := _skip(text, end)):
        raise json.JSONDecodeError("Expecting ':'", text, end)
    return key, _skip(text, end + 1)
