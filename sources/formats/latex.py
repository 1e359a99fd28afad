"""LaTeX as sections of paragraphs, which stay as they are written, and as a reader sees them."""

import re

from ...protocol.redaction import without_long_secrets
from ...protocol.text import one_line
from .documents import Block, Document, Outline

#: An argument in braces, which may hold two more levels of them.
BRACED = r"\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*)\}"

_LEVELS = ("part", "chapter", "section", "subsection", "subsubsection", "paragraph")
_HEADING = re.compile(rf"\s*\\({'|'.join(_LEVELS)})\*?(?:\[[^\]]*\])?{BRACED}")
_TITLE = re.compile(rf"\\title(?:\[[^\]]*\])?{BRACED}")
# An address is matched only so that a percent sign inside it is left alone.
_UNPRINTED = re.compile(
    r"(?P<kept>\\[%\\]|\\(?:url|href)\{[^{}\n]*\})|%[^\n]*|\A(?:.*?\n)??[ \t]*\\begin\{document\}"
    r"|\\end\{document\}.*|\\begin\{(comment|verbatim|lstlisting|minted)\}.*?(?:\\end\{\2\}|\Z)",
    re.DOTALL,
)
_ITEM = re.compile(r"\s*\\item\b")
_WORDLESS = re.compile(
    r"\\(?:label|(?:eq|page|auto|[cC])?ref|input|include(?:graphics)?|bibliography(?:style)?"
    r"|begin|end|[hv]space\*?)(?:\[[^\]]*\])?\{[^{}]*\}"
)
_ACCENT = re.compile(r"""\\(['"`^~=.])\{?([A-Za-z])\}?""")
_MARKS = dict(zip("'\"`^~=.", "\u0301\u0308\u0300\u0302\u0303\u0304\u0307", strict=True))
_SYMBOLS = {
    "``": "“",
    "''": "”",
    "---": "—",
    "--": "–",
    "~": " ",
    "{,}": ",",
    "}{": " ",
    "\\\\": " ",
    "\\,": " ",
    "\\;": " ",
    "\\ ": " ",
    "\\%": "%",
    "\\&": "&",
    "\\$": "$",
    "\\_": "_",
    "\\#": "#",
    "\\percent": "%",
    "\\euro": "€",
    "\\pounds": "£",
    "\\ldots": "…",
    "\\dots": "…",
    "\\approx": "≈",
    "\\sim": "≈",
    "\\times": "×",
    "\\pm": "±",
    "\\textendash": "–",
    "\\textminus": "−",
    "\\textquotesingle": "'",
    "`": "‘",
}
_MARKUP = re.compile(r"``|''|---?|\{,\}|\}\{|\\[A-Za-z]+\*?|\\.|[{}$~`]")
_BETWEEN_DIGITS = re.compile(r"(?<=\d)(?=\\(?!textendash)[A-Za-z]+\{?\}?\d)")
_ENQUOTE = re.compile(rf"\\(?:enquote|textquote|say)\*?{BRACED}")


def parse_latex(text: str) -> Document:
    """The body of the document, without its comments and listings."""
    title = _TITLE.search(text)
    printed = _UNPRINTED.sub(lambda found: found["kept"] or "\n" * found[0].count("\n"), text)
    outline, held = Outline(), list[str]()
    for number, line in enumerate([*without_long_secrets(printed).split("\n"), ""], start=1):
        heading = _HEADING.match(line)
        if held and (heading or not line.strip() or _ITEM.match(line)):
            if words := one_line(as_printed(source := "\n".join(held))):
                outline.add(Block("paragraph", number - len(held), number - 1, source, words))
            held = []
        if heading:
            outline.heading(one_line(as_printed(heading[2])), _LEVELS.index(heading[1]) + 1, number)
            line = line[heading.end() :]
        if line.strip():
            held.append(line.rstrip())
    return Document(outline.sections(), {"title": title and one_line(as_printed(title[1]))})


def as_printed(latex: str) -> str:
    """The words, numbers and quotation marks, without the commands. Lines stay where they are."""
    text = _ENQUOTE.sub(r"“\1”", _WORDLESS.sub("", latex))
    text = _ACCENT.sub(lambda found: found[2] + _MARKS[found[1]], text)
    # A command that is dropped must not join two numbers into one.
    text = _BETWEEN_DIGITS.sub(" ", text)
    return _MARKUP.sub(lambda found: _SYMBOLS.get(found[0], ""), text)
