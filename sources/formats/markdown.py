"""Markdown as sections of blocks, with its front matter."""

import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast

from markdown_it.tree import SyntaxTreeNode

from ...ontology.markdown_blocks import block_parser
from ...protocol.errors import KernelError
from ...protocol.field_names import field_name
from ...protocol.injected import SECTION_BEGIN, SECTION_END
from ...protocol.problems import Problem
from ...protocol.redaction import without_long_secrets
from ...workspace import limits
from ...workspace.text import read_text
from .documents import Block, BlockKind, Document, Outline, TableRow
from .yamlfile import parse_yaml

_FRONT_MATTER = re.compile(
    r"\A(\s*)(---|\+\+\+)[ \t]*\n(.*?)^(?:\2|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE
)
_SETTING = re.compile(r"^([A-Za-z_][\w -]{0,40})[:=][ \t]*(.*)$", re.MULTILINE)
# Code is matched only so that a comment inside it is left alone.
_CODE_OR_COMMENT = re.compile(
    r"^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)|`[^`\n]*`|"
    rf"(?P<comment>{SECTION_BEGIN}.*?{SECTION_END}|<!--.*?(?:-->|\Z))",
    re.DOTALL | re.MULTILINE,
)
_CHECKBOX = re.compile(r"\[([ xX]?)\](?:\s+|$)")
_MARKUP = re.compile(r"!?\[([^\[\]]*)\]\([^()]*\)|\*\*|`|\{#[\w-]+\}")
_KINDS: dict[str, BlockKind] = {"fence": "code", "code_block": "code", "blockquote": "quote"}


def read_markdown(path: Path, *, name: str | None = None) -> Document:
    """The outline of a Markdown file, as ``parse_markdown`` gives it."""
    return parse_markdown(read_text(path, limit=limits.DOCUMENT_BYTES), name=name or str(path))


def parse_markdown(text: str, *, name: str) -> Document:
    """The outline of CommonMark with tables and checkboxes.

    HTML comments are not part of it, nor is the section that the kernel writes for agents.
    Broken front matter is reported in ``problems``; its simple lines and the body are still read.
    """
    text = text.replace("\xa0", " ")  # Typed after "#" or "-", it would hide a heading or an item.
    text = without_long_secrets(text)
    front_matter, body, problems = _split_front_matter(text, name)
    if "<!--" in body:
        body = _CODE_OR_COMMENT.sub(_blank_comment, body)
    lines = [line.rstrip() for line in body.split("\n")]
    properties, property_lines = take_properties(lines) if ":: " in body else ({}, {})
    outline = Outline()
    for node in SyntaxTreeNode(block_parser().parse("\n".join(lines))).children:
        if node.type == "heading":
            outline.heading(plain(_words(node)), int(node.tag[1]), _lines_of(node, lines)[0])
        else:
            for block in _blocks(node, lines):
                outline.add(block)
    above = text.split("\n")[: body.count("\n", 0, len(body) - len(body.lstrip()))]
    settings = (_SETTING.match(line) for line in above)
    key_lines = {field_name(found[1]): n for n, found in enumerate(settings, start=1) if found}
    return Document(
        outline.sections(), properties | front_matter, problems, property_lines | key_lines
    )


def plain(text: str) -> str:
    """One line of Markdown without its bold marks, code marks and link targets."""
    return " ".join(_MARKUP.sub(lambda found: found[1] or "", text).split())


def _split_front_matter(text: str, name: str) -> tuple[dict[str, Any], str, tuple[Problem, ...]]:
    found = _FRONT_MATTER.match(text)
    if not found:
        return {}, text, ()
    source, first_line = found[3], found[1].count("\n") + 2
    problems: tuple[Problem, ...] = ()
    try:
        if found[2] == "+++":
            data = _parse_toml(source, name)
        else:
            data = parse_yaml(source, name=name, first_line=first_line, as_written=True)
    except KernelError as error:
        if not _SETTING.match(source.lstrip()):
            return {}, text, ()
        data = {key: value.strip("\"' ") for key, value in _SETTING.findall(source)}
        problems = (Problem.of(error, name, first_line),)
    if not isinstance(data, dict):
        return {}, text, ()  # Prose between two horizontal rules.
    fields = {field_name(key): value for key, value in cast("dict[str, Any]", data).items()}
    return fields, "\n" * found[0].count("\n") + text[found.end() :], problems


def _parse_toml(source: str, name: str) -> dict[str, Any]:
    try:
        return tomllib.loads(source, parse_float=str)
    except (ValueError, RecursionError) as error:
        raise KernelError(
            "invalid_front_matter",
            f"The front matter of {name} is not valid TOML: {error}.",
            hint="Mend the lines between the +++ marks.",
        ) from None


def _blank_comment(found: re.Match[str]) -> str:
    closed = found["comment"] and found[0].endswith("-->")
    return "\n" * found[0].count("\n") if closed else found[0]


def _blocks(node: SyntaxTreeNode, lines: list[str]) -> Iterator[Block]:
    if node.type in ("bullet_list", "ordered_list"):
        yield from (_item(item, lines) for item in node.children)
    elif node.type == "table":
        yield _table(node, lines)
    elif node.type != "hr":
        kind = _KINDS.get(node.type, "paragraph")
        text = node.content.rstrip() if kind == "code" else _words(node)
        yield Block(kind, *_lines_of(node, lines), text)


def _item(node: SyntaxTreeNode, lines: list[str]) -> Block:
    parts = [block for child in node.children for block in _blocks(child, lines)]
    text = "\n".join(part.text for part in parts if part.kind != "item")
    box = _CHECKBOX.match(text)
    return Block(
        "item",
        *_lines_of(node, lines),
        text[box.end() :] if box else text,
        checked=box[1] in ("x", "X") if box else None,
        children=tuple(part for part in parts if part.kind == "item"),
    )


def _table(node: SyntaxTreeNode, lines: list[str]) -> Block:
    header, *body = [row for part in node.children for row in part.children]
    columns = tuple(plain(_words(cell)) for cell in header.children)
    names: list[str] = []
    for number, name in enumerate(map(field_name, columns), start=1):
        names.append(name if name and name not in names else f"column_{number}")
    rows = tuple(
        TableRow(
            _lines_of(row, lines)[0], dict(zip(names, map(_words, row.children), strict=False))
        )
        for row in body
    )
    line, end_line, source = _lines_of(node, lines)
    return Block("table", line, end_line, source, source, columns=columns, rows=rows)


def _words(node: SyntaxTreeNode) -> str:
    """The text below a node, with each paragraph on one line."""
    return "\n".join(
        " ".join(inner.content.split()) for inner in node.walk() if inner.type == "inline"
    )


def _lines_of(node: SyntaxTreeNode, lines: list[str]) -> tuple[int, int, str]:
    start, end = node.map or (0, 1)
    source = "\n".join(lines[start:end]).rstrip()
    return start + 1, start + 1 + source.count("\n"), source


_PROPERTY = re.compile(r"[ \t]*(?:- )?([^\W\d][\w.-]{0,60})::(?:[ \t]+(.*))?")
# What the editor notes on a block for its own use.
_BOOKKEEPING = re.compile(
    r"[ \t]*(?:- )?(?:id|collapsed|heading|background-color|(?:logseq\.|card-|query-)[\w.-]+):: .*"
)
_MEMBER = re.compile(r"(?:\[\[.*?\]\]|[^,，])+")
_LISTS = ("alias", "aliases", "tags", "type")


def take_properties(lines: list[str]) -> tuple[dict[str, str | list[str]], dict[str, int]]:
    """The properties that open a page, and the line of each.

    They are blanked in ``lines``, and so is the bookkeeping of any block.
    """
    properties: dict[str, str | list[str]] = {}
    numbers: dict[str, int] = {}
    opening, fenced = True, False
    for place, line in enumerate(lines):
        fenced ^= line.lstrip(" \t-").startswith(("```", "~~~"))
        if not fenced and _BOOKKEEPING.fullmatch(line):
            lines[place] = ""
        elif opening and (found := _PROPERTY.fullmatch(line)):
            key, value = field_name(found[1]), found[2] or ""
            listed = key in _LISTS or "[[" in value
            properties[key] = [m.strip() for m in _MEMBER.findall(value)] if listed else value
            numbers[key], lines[place] = place + 1, ""
        elif line and (properties or not line.startswith("# ")):
            opening = False
    return properties, numbers
