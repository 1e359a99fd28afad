"""The sentences of a report that cite something, in Markdown and in LaTeX.

While a paragraph is read, each citation in it is replaced by a mark: one character of a private
range. Sentences, quotations and figures are then found in the same way for both languages.
"""

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain
from typing import Any, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from ...protocol.text import one_line
from ...workspace.reports import LATEX, SOURCE_MATERIAL
from ..formats.latex import BRACED, as_printed, parse_latex
from .places import LOCATOR

_FIRST_MARK, _MARKS = 0xF0000, "\U000f0000-\U000ffffd"
MARK = re.compile(f"[{_MARKS}]")
QUOTATION = re.compile(
    r'(?<!\w)"(?=\S)([^"]+)"|“([^“”]+)”|„([^“”]+)[“”]|«([^«»]+)»'
    r"|(?<!\w)['‘](?=\w)((?:[^'‘’]|(?<=\w)['’](?=\w)){8,})['’](?!\w)"
)

_SENTENCE_END = re.compile(
    rf"""[.!?]["”’')]*(?:\s*(?:[{_MARKS}]|\([^(){_MARKS}]*[{_MARKS}][^()]*\)))*\s+(?![a-z])"""
    "|[。\u2029]"
)
_ABBREVIATION = re.compile(
    r"(?:\b[A-Z]|\b(?i:pp?|al|e\.g|i\.e|cf|vs|figs?|nos?|vol|ch|sec|ca?|approx|dr|prof|mrs?|st))$"
)
_BRACKETED = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
#: What follows a sentence or a quotation only to say where it is from.
_ATTRIBUTION = re.compile(rf"\s*(?:(?:[—–―]|--|Sources?:).*[{_MARKS}].*|\(.*[{_MARKS}].*\)\.?)\s*$")

_UNPRINTED = re.compile(
    r"^[ \t>]*(```|~~~).*?(?:^[ \t>]*\1[^\n]*|\Z)"
    r"|(?<!`)<!--.*?(?:-->|\Z)|^ *(?:!!!|\?\?\?|:::)[^\n]*",
    re.DOTALL | re.MULTILINE,
)
_FOOTNOTE_TEXT = re.compile(r"^ {0,3}\[\^([^\]\s]+)\]:(.*(?:\n[ \t]+\S.*)*)", re.MULTILINE)
_LINK_DEFINITION = re.compile(r"^ {0,3}\[[^\]^][^\]]*\]:.+", re.MULTILINE)
# A block quotation stays with the paragraphs that introduce it and that say where it is from.
_CHUNK = re.compile(r"(?m)^[ \t]*\S.*(?:\n[ \t]*\S.*|\n\s*\n *(?:[>—–]|Sources?:).*)*")
_MATERIAL = "|".join(suffix[1:] for suffix in SOURCE_MATERIAL)
_FORMAL_SIGN = re.compile(rf"\[\^|\^\[|(?<![\w/`])@\w|(?i:\.(?:{_MATERIAL}))\b")
_LINK_SIGN = re.compile(r"\[|://")
_CLAIM_SIGN = re.compile(r"""\d|["“„«‘>]|\s'|\b(?i:two|three|four|five|six|seven|eight|nine|ten)""")
_TARGET_OR_CODE = re.compile(r"\]\([^)]*\)|`[^`]*`|https?://\S+")
_KEY = r"(?<![\w/`])-?@\{?(\w(?:[\w:./-]*\w)?)\}?"
_MARKDOWN_CITATION = re.compile(
    rf"`[^`]*`(?!,? ?\(?p)|`[^`]*`[{_MARKS}]"
    r"|\[\^(?P<note>[^\]\s]+)\]"
    r"|\^\[(?P<inline>[^\[\]]+)\]"
    r"|\[\[(?P<wiki>[^\[\]|]+)(?:\|[^\[\]]*)?\]\]"
    r"|\[(?P<keys>(?:[^\[\]]*[\s;])?-?@\{?\w[^\[\]]*)\]"
    r"|(?P<address>https?://[^\s<>]*[\w/=])"
    rf"|(?P<path>(?<![\w./%-])[\w./%-]+\.(?i:{_MATERIAL})\b(?:#[\w=&%-]+|(?=`?,? ?\(?{LOCATOR})))"
    rf"|(?P<narrative>{_KEY}(?: ?\[[^\[\]]+\])?)"
)
_PATH_IN_A_NOTE = re.compile(r"(?<![\w./%-])[\w./%-]+\.[A-Za-z]{2,8}\b(?:#[\w=&%-]+)?")
_NOT_QUOTED = re.compile(r"""["“„«]|\[!|(?i:note|warning|tip|important|caution)\b""")
_END_OF_QUOTATION = re.compile(
    rf"(?:\n(?:[—–―]|--|Sources?:).*|\s*\([^()]*[{_MARKS}].*|[{_MARKS}\s.]*)$"
)
_LONGEST_ATTRIBUTION = 300
_BARE_LABEL = re.compile(r"[\[\d\]]*|\S*[/.][A-Za-z]\S*")
_FOLLOWING_LOCATOR = re.compile(rf"[`,:\s(]*((?:{LOCATOR}[,\s]*)+)")

_LATEX_CITATION = re.compile(
    r"\\(?!nocite|citestyle)(?P<command>[A-Za-z]*[Cc]ite[a-z]*)\*?"
    r"(?P<arguments>(?:\s*\[[^\]]*\]){0,2}\s*\{[^{}]*\}(?:(?:\[[^\]]*\]){1,2}\{[^{}]*\})*)"
    rf"|\\href\{{(?P<linked>[^{{}}]*)\}}{BRACED}"
    r"|\\(?:url|path)\{(?P<address>[^{}]*)\}"
    rf"|(?P<note>\\footnote{BRACED})"
)
_LATEX_ARGUMENTS = re.compile(r"([^{}]*)\{([^{}]*)\}")
_LATEX_MARKS = re.compile("``|''|[“”]")
_LATEX_QUOTE = re.compile(r"\\begin\{(quote|quotation|displayquote)\}(.*?)\\end\{\1\}", re.DOTALL)


class Reference(NamedTuple):
    #: A path, perhaps with a fragment, or an address, or ``@key``.
    target: str
    #: The words that say where in the source, such as "p. 3".
    locator: str = ""
    #: It is a footnote or a key, which can only be a citation. A link may be a mere pointer.
    is_formal: bool = False


@dataclass(frozen=True)
class Statement:
    """One sentence, in which a mark stands for each of ``groups`` in turn."""

    marked: str
    groups: tuple[tuple[Reference, ...], ...]

    @property
    def text(self) -> str:
        return one_line(re.sub(rf"\s*[{_MARKS}]", "", self.marked))


def statements(text: str, path: str) -> list[tuple[int, Statement]]:
    """Each sentence that cites something, with the line on which it begins."""
    reader = _Latex() if path.lower().endswith(LATEX) else _Markdown()
    return [
        (line + paragraph.count("\n", 0, start), statement)
        for line, paragraph in reader.paragraphs(MARK.sub("", text))
        if MARK.search(paragraph)
        for start, sentence in _sentences(paragraph, reader.labels)
        if (statement := reader.statement(sentence)).groups
    ]


def _sentences(paragraph: str, labels: dict[str, str]) -> Iterator[tuple[int, str]]:
    """Each with its offset. None ends inside a quotation or brackets."""
    # By offset, where the quotation or the bracket that encloses it ends.
    closes = [0] * len(paragraph)
    for found in chain(_BRACKETED.finditer(paragraph), QUOTATION.finditer(paragraph)):
        closes[found.start() : found.end()] = [found.end()] * len(found[0])
    ends = [
        found.end()
        for found in _SENTENCE_END.finditer(paragraph)
        if found.end() > closes[found.start()]
        if not _ABBREVIATION.search(paragraph[max(found.start() - 8, 0) : found.start()])
    ]
    start = 0
    for end, following in zip([*ends, len(paragraph)], [*ends[1:], None, None], strict=False):
        rest = paragraph[end:following].rstrip(". \n")
        is_lone_link = bool(rest) and rest[:-1] == labels.get(rest[-1])
        if not (is_lone_link or _ATTRIBUTION.match(rest)):
            sentence = paragraph[start:end]
            yield start + len(sentence) - len(sentence.lstrip()), sentence.strip()
            start = end


class _Reader:
    """Keeps what each mark stands for."""

    def __init__(self) -> None:
        self._groups: dict[str, Sequence[Reference]] = {}
        #: The visible text of each link, which stands before its mark.
        self.labels: dict[str, str] = {}

    def mark(self, references: Sequence[Reference], label: str = "") -> str:
        mark = chr(_FIRST_MARK + len(self._groups) % 0xFFFE)
        self._groups[mark], self.labels[mark] = references, label
        return label + mark if references else label

    def statement(self, sentence: str) -> Statement:
        """The marks are made alike, so that the same sentence anywhere is the same statement."""
        groups = tuple(self._located(sentence))
        return Statement(one_line(MARK.sub(chr(_FIRST_MARK), sentence)), groups)

    def footnote(self, text: str) -> str:
        """One mark for all that a footnote refers to. It may name a file without linking it."""
        if not MARK.search(text):
            text = _PATH_IN_A_NOTE.sub(lambda found: self.mark([Reference(found[0])]), text)
        cited = (reference for group in self._located(text) for reference in group)
        return self.mark([reference._replace(is_formal=True) for reference in cited])

    def _located(self, text: str) -> Iterator[tuple[Reference, ...]]:
        """A link's page may be given after it, in its label, or anywhere in its own sentence."""
        marks = list(MARK.finditer(text))
        for found in marks:
            following = _FOLLOWING_LOCATOR.match(text, found.end())
            around = text if len(marks) == 1 else self.labels[found[0]]
            near = following[1] if following else " ".join(re.findall(LOCATOR, around))
            yield tuple(r._replace(locator=r.locator or near) for r in self._groups[found[0]])


@cache
def _parser() -> MarkdownIt:
    return MarkdownIt("commonmark").enable("table")


class _Markdown(_Reader):
    def __init__(self) -> None:
        super().__init__()
        self._notes: dict[str, str] = {}
        self._definitions: dict[str, Any] = {}

    def paragraphs(self, text: str) -> Iterator[tuple[int, str]]:
        """Only the parts that may cite are parsed, since a repository can hold much Markdown."""
        text = _UNPRINTED.sub(_blank, text)
        self._notes = dict(_FOOTNOTE_TEXT.findall(text))
        text = _FOOTNOTE_TEXT.sub(_blank, text)
        definitions, line, at = _LINK_DEFINITION.findall(text), 1, 0
        for chunk in _CHUNK.finditer(_LINK_DEFINITION.sub("", text)):
            line, at = line + chunk.string.count("\n", at, chunk.start()), chunk.start()
            if _may_cite(chunk[0]):
                if definitions:
                    self._parse("\n".join(definitions))
                    definitions = []
                blocks = self._blocks(self._parse(textwrap.dedent(chunk[0])).children)
                yield from ((line + n, words) for n, words in blocks)

    def _blocks(self, nodes: Sequence[SyntaxTreeNode]) -> list[tuple[int, str]]:
        """A table's row is one block. A block quotation joins what says where it is from."""
        blocks: list[tuple[int, str]] = []
        for node in nodes:
            line = node.map[0] if node.map else 0
            if node.type == "table":
                header, *rows = (row for part in node.children for row in part.children)
                for row in rows:
                    cells = zip(header.children, row.children, strict=False)
                    words = " | ".join(f"{self._words(a)}: {self._words(b)}" for a, b in cells)
                    blocks.append((row.map[0] if row.map else line, words.replace(". ", "; ")))
            elif node.type == "blockquote":
                words = "\n".join(text for _, text in self._blocks(node.children))
                if blocks and blocks[-1][1].endswith(":"):
                    line, lead_in = blocks.pop()
                    blocks.append((line, f"{lead_in} {_as_quotation(words)}"))
                else:
                    blocks.append((line, _as_quotation(words)))
            elif node.type in ("paragraph", "heading"):
                words = self._words(node)
                if blocks and _ATTRIBUTION.match(words):
                    blocks[-1] = blocks[-1][0], f"{blocks[-1][1]}\n{words}"
                else:
                    blocks.append((line, words))
            else:
                blocks += self._blocks(node.children)
        return blocks

    def _words(self, node: SyntaxTreeNode) -> str:
        return _MARKDOWN_CITATION.sub(self._citation, self._linked(node))

    def _linked(self, node: SyntaxTreeNode) -> str:
        """The text below a node, with a mark after each link."""
        if node.type in ("text", "code_inline"):
            return f"`{node.content}`" if node.type == "code_inline" else node.content
        if node.type in ("softbreak", "hardbreak"):
            return "\n"
        text = "" if node.type == "image" else "".join(map(self._linked, node.children))
        if node.type != "link":
            return text
        # A label that is a number or a path must not be read as a figure or as another reference.
        label = f"`{text.strip('`')}`" if text and _BARE_LABEL.fullmatch(text) else text
        return self.mark([Reference(str(node.attrs["href"]))], label)

    def _citation(self, found: re.Match[str]) -> str:
        if found["note"]:
            # It is taken out meanwhile, since a footnote may refer to itself.
            note = self._notes.pop(found["note"], "")
            words = self._words(self._parse(one_line(note)))
            self._notes[found["note"]] = note
            return self.footnote(words)
        if found["inline"]:
            return self.footnote(_MARKDOWN_CITATION.sub(self._citation, found["inline"]))
        if keys := found["keys"] or found["narrative"]:
            cited = (re.search(f"{_KEY}(.*)", part, re.DOTALL) for part in keys.split(";"))
            # Outside brackets, it is as often a person's handle as a key.
            is_formal = bool(found["keys"])
            references = [Reference(f"@{c[1]}", c[2].strip(), is_formal) for c in cited if c]
            return self.mark(references, "" if is_formal else references[0].target)
        target = found["wiki"] or found["address"] or found["path"]
        return self.mark([Reference(target)]) if target else found[0]

    def _parse(self, text: str) -> SyntaxTreeNode:
        return SyntaxTreeNode(_parser().parse(text, self._definitions))


def _may_cite(chunk: str) -> bool:
    if _FORMAL_SIGN.search(chunk):
        return True
    return bool(_LINK_SIGN.search(chunk) and _CLAIM_SIGN.search(_TARGET_OR_CODE.sub("", chunk)))


def _as_quotation(words: str) -> str:
    """A block quotation in quotation marks, unless it is a callout or links as it goes."""
    end = _END_OF_QUOTATION.search(words, max(len(words) - _LONGEST_ATTRIBUTION, 0))
    body, source = words[: end.start() if end else None], end[0] if end else ""
    if _NOT_QUOTED.match(body) or MARK.search(body):
        return words
    return f"“{re.sub('[“”]', '', body)}”{source.replace('.', '', source.startswith('.'))}"


def _blank(found: re.Match[str]) -> str:
    return "\n" * found[0].count("\n")


class _Latex(_Reader):
    def paragraphs(self, text: str) -> Iterator[tuple[int, str]]:
        for section in parse_latex(text).sections:
            for block in section.blocks:
                marked = _LATEX_CITATION.sub(self._citation, block.source)
                marked = _LATEX_QUOTE.sub(lambda q: f"“{re.sub(_LATEX_MARKS, '', q[2])}”", marked)
                yield block.line, as_printed(marked.replace("\\\\", "\u2029"))

    def _citation(self, found: re.Match[str]) -> str:
        if found["note"]:
            inner = found["note"].removeprefix("\\footnote")
            mark = self.footnote(as_printed(_LATEX_CITATION.sub(self._citation, inner)))
        elif found["command"]:
            references = [
                Reference(f"@{key.strip()}", as_printed(locator).strip(), is_formal=True)
                for locator, keys in _LATEX_ARGUMENTS.findall(found["arguments"])
                for key in keys.split(",")
            ]
            # These print the authors' names, and so may open a sentence.
            is_named = found["command"].lower() in ("citet", "textcite", "citeauthor")
            mark = self.mark(references, references[0].target if is_named else "")
        else:
            target = (found["linked"] or found["address"] or "").replace("\\", "")
            mark = self.mark([Reference(target.removeprefix("run:"))], found[4] or "")
        return mark + "\n" * (found[0].count("\n") - mark.count("\n"))
