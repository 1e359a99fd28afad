"""Running tree-sitter within limits. Each grammar is loaded when its first file is met."""

from __future__ import annotations

import codecs
import time
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from .languages import Language

if TYPE_CHECKING:
    import tree_sitter
    from tree_sitter import Node

MAX_BYTES = 1_000_000
# Recovery from errors can take minutes on a file that is not in the language its name says.
MAX_SECONDS = 2.0
_CHUNK = 4096


class Source:
    """One file's text as UTF-8 with plain line ends, and the means to parse it."""

    def __init__(self, language: Language, data: bytes) -> None:
        self.language = language
        self.data = plain(data)
        self._deadline = time.thread_time() + MAX_SECONDS

    def parse(self, inside: Node | None = None) -> Node | None:
        """The syntax tree, or None past a limit. `inside` parses what a node's brackets hold."""
        from tree_sitter import Parser, Range

        if len(self.data) > MAX_BYTES:
            return None
        parser = Parser(_grammar(self.language.grammar))
        if inside is not None:
            first, last = inside.children[0], inside.children[-1]
            parser.included_ranges = [
                Range(first.end_point, last.start_point, first.end_byte, last.start_byte)
            ]
        try:
            # The parser reports its progress only if it is fed through a function.
            return parser.parse(self._read, progress_callback=self._is_late).root_node
        except ValueError:
            return None

    def _read(self, offset: int, _: object) -> bytes:
        return self.data[offset : offset + _CHUNK]

    def _is_late(self, *_: object) -> bool:
        return time.thread_time() > self._deadline

    def raw(self, node: Node) -> bytes:
        return self.data[node.start_byte : node.end_byte]

    def text(self, node: Node | None) -> str:
        return "" if node is None else self.raw(node).decode(errors="replace")


def plain(data: bytes) -> bytes:
    """The same bytes for the same text, whichever editor saved it."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        data = data.decode("utf-16", errors="replace").encode()
    return data.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n").replace(b"\r", b"\n")


@cache
def _grammar(name: str) -> tree_sitter.Language:
    import tree_sitter

    module, function = name.split(".")
    grammar: object = getattr(import_module(module), function)()
    return tree_sitter.Language(grammar)  # pyright: ignore[reportDeprecated]
