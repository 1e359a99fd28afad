"""Running tree-sitter within limits. Each grammar is loaded when its first file is met."""

from __future__ import annotations

import codecs
import re
import time
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from .languages import MACRO, Language

if TYPE_CHECKING:
    import tree_sitter
    from tree_sitter import Node

MAX_BYTES = 1_000_000
# Recovery from errors can take minutes on a file that is not in the language its name says.
MAX_SECONDS = 2.0
_CHUNK = 4096

# Each stretch of a Vue or Svelte file up to a script, and that script.
_COMPONENT = re.compile(
    rb"""(.*?(?:<script\b(?:"[^"]*"|'[^']*'|[^>"'])*>|\Z))(.*?(?=</script|\Z))""", re.DOTALL
)
# In C++: `API` in `class API Local {`, Qt's words, and a macro that stands alone on its line.
_CPP_MACROS = re.compile(
    rb"(\b(?:class|struct)[ \t]+)(?:[A-Z][A-Z\d_]+(?:\([^()\n]*\))?[ \t]+)+"
    rb"(?=(?!final\b)\w+\s*(?:final\s*)?[:{])"
    rb"|(?<=[ \t])(?:slots|Q_SLOTS)(?=\s*:)|^[ \t]*(?:signals|Q_SIGNALS)[ \t]*:"
    rb"|^[ \t]*(?:Q_INVOKABLE\b|(?:Q|QT|QML)_[A-Z_]+(?:\(.*\))?[ \t]*$)"
    rb"|^[ \t]*[A-Z][A-Z\d]*_[A-Z\d_]+(?:\(.*\))?[ \t]*$"
    rb"(?=\s*(?:public|private|protected|class|struct|namespace|template)\b)",
    re.MULTILINE,
)
# Rust's grammar sees only tokens in a macro's brackets. As `extern {` or as a call, they are code.
_RUST_ITEMS = re.compile(
    rb"^([ \t]*)(?:\w+::)*\w+! ?\{(?=\s*(?:#!?\[|//|(?:pub|fn|use|mod|impl|struct|enum|trait|type"
    rb"|const|static|async fn|unsafe (?:impl|fn)|macro_rules|cfg_\w+)\b))",
    re.MULTILINE,
)
# A macro with a syntax of its own stays as it is, or its errors would spread to what follows.
_RUST_CALL = re.compile(rb"(\w)!\((?![^;\n\"]*(?:\): |=>|\$))")


class Source:
    """One file's text as UTF-8 with plain line ends, and the means to parse it."""

    def __init__(self, language: Language, data: bytes, *, for_references: bool = False) -> None:
        self.language = language
        self.written = plain(data)
        #: What the parser is given. Its lines are those of ``written``.
        self.data = self.written
        if len(self.data) <= MAX_BYTES:
            self.data = _prepared(language, self.written, for_references)
        self._deadline = time.thread_time() + MAX_SECONDS

    def parse(self, inside: Node | None = None) -> Node | None:
        """The syntax tree, or None past a limit. `inside` parses what a node's brackets hold."""
        from tree_sitter import Parser, Range

        if len(self.data) > MAX_BYTES:
            return None
        parser = Parser(grammar(self.language.grammar))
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


def _prepared(language: Language, data: bytes, for_references: bool) -> bytes:
    """The text without what the grammar would stumble over, or would not look into."""
    if language.name == "component":
        return _COMPONENT.sub(lambda m: _blank(m[1]) + (m[2] or b""), data)
    if language.name == "cpp":
        return _CPP_MACROS.sub(lambda m: (m[1] or b"") + _blank(m[0][len(m[1] or b"") :]), data)
    if language.name == "rust" and for_references:
        data = _RUST_ITEMS.sub(rb"\1extern {", data)
        return _RUST_CALL.sub(rb"\1%s(" % MACRO.encode(), data.replace(b"vec![", b"["))
    return data


def _blank(text: bytes) -> bytes:
    return re.sub(rb"[^\n]", b" ", text)


def plain(data: bytes) -> bytes:
    """The same bytes for the same text, whichever editor saved it."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        data = data.decode("utf-16", errors="replace").encode()
    return data.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n").replace(b"\r", b"\n")


@cache
def grammar(name: str) -> tree_sitter.Language:
    import tree_sitter

    module, function = name.split(".")
    grammar: object = getattr(import_module(module), function)()
    return tree_sitter.Language(grammar)  # pyright: ignore[reportDeprecated]
