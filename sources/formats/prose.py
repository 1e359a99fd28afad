"""Plain text, reStructuredText and AsciiDoc as sections of blocks.

One reader serves all three, because a ``.txt`` file may be any of them and they mark an outline
in nearly the same ways. It finds the outline and drops markup that carries no words; it does not
render the text.
"""

import re
import textwrap

from ...protocol.redaction import without_long_secrets
from .documents import Block, BlockKind, Document, Outline

_TERM_LEVEL = 99
_LONGEST_TITLE = 200
_LONGEST_TERM = 120
_LONGEST_LISTING = 400
_RULE = re.compile(r"""([=\-~^+*#"'`._])\1{2,}""")
_FENCE = re.compile(r"-{4,}|\.{4,}|```")
_MARKED_TITLE = re.compile(r"(={1,6}|#{1,6}) +(\S.*)")
_NUMBERED_TITLE = re.compile(
    r"(?: *(?:Chapter|Appendix|Part) \w{1,3}\.|(\d{1,2}(?:\.\d{1,2})+)\.?)\s+\w.*[^.,;:]"
)
_BULLET = re.compile(r"\s*(?:[-*•]|\d{1,3}[.)]|#\.)\s+(?=\S)")
_TERM = re.compile(r"(?!\.\. )([^\s:](?:.*[^\s:])?)(?::{2,4}|;;)")
_BARE_TERM = re.compile(r"""[`"]{0,2}\w[\w.`"-]{0,30}(?: [\w`"-]{1,20}){0,2}(?<!\.):?""")
_WORDLESS = re.compile(
    r"\+|--|\[\[[^\]]*\]\]|\[[a-z#\"][^\[\]]*\]|(?:ifn?def|ifeval|endif|include)::.*\]|//(?: .*)?"
    r"|\.\. _[^:]+:|\.\. (?:toctree|contents|index|highlight|sectnum)::.*"
)
_REFERENCE = re.compile(
    r":(?P<role>[a-zA-Z][\w:+.-]{0,30}):`(?P<content>[^`]{1,300})`"
    r"|\blink[a-z]{0,8}:(?P<page>[^\s\[]{1,200})\[(?P<label>[^\]]{0,200})\]"
    r"|<<[\w-]{1,80},(?P<cross>[^<>]{1,200})>>"
    r"|\[\[[\w-]{1,80}\]\](?=\w)|(?<=\w)\[\[[\w-]{1,80}\]\]"
)
_TITLED = re.compile(r"(.*\S)\s+<[^<>]+>", re.DOTALL)
#: The content of these roles is shown as it is, angle brackets included.
_LITERAL_ROLES = (
    "code",
    "literal",
    "math",
    "samp",
    "file",
    "kbd",
    "regexp",
    "command",
    "sub",
    "sup",
)
_NUMBERED_ROLES = {
    **dict.fromkeys(("pep", "pep-reference"), "PEP "),
    **dict.fromkeys(("rfc", "rfc-reference"), "RFC "),
    **dict.fromkeys(("pr", "pull"), "PR #"),
    "issue": "issue #",
    "ticket": "ticket #",
    **{name.lower(): f"{name}-" for name in ("CVE", "CWE", "GHSA", "gh", "bpo")},
}


def parse_prose(text: str, *, asciidoc: bool = True) -> Document:
    """The outline of a text, in which a defined term heads its description.

    A closing ``::`` marks a term in AsciiDoc, but announces a listing in reStructuredText.
    """
    return Document(_Reader(without_long_secrets(text), asciidoc).read().sections())


class _Reader:
    def __init__(self, text: str, asciidoc: bool) -> None:
        self._lines = [
            line.rstrip().expandtabs(4) for line in text.replace("\xa0", " ").split("\n")
        ]
        self._asciidoc = asciidoc
        self._in_open_block = False
        self._outline = Outline()
        self._styles: list[str] = []

    def read(self) -> Outline:
        at = 0
        while at < len(self._lines):
            if not self._line(at) or _WORDLESS.fullmatch(self._line(at)):
                self._in_open_block ^= self._line(at) == "--"
                at += 1
            else:
                at = self._title(at) or self._listing(at) or self._paragraph(at)
        return self._outline

    def _line(self, at: int) -> str:
        return self._lines[at] if 0 <= at < len(self._lines) else ""

    def _title(self, at: int) -> int | None:
        first, second, third = self._line(at), self._line(at + 1), self._line(at + 2)
        overlined = first == third and first[0] != "-" and _RULE.fullmatch(first)
        if overlined and _underlines(third, second.strip()):
            return self._styled(second, first[0] * 2, at + 1)
        if _underlines(second, first) and not _RULE.fullmatch(self._line(at - 1)):
            return self._styled(first, second[0], at)
        if len(first) > _LONGEST_TITLE:
            return None
        if (found := _MARKED_TITLE.fullmatch(first)) and (first[0] == "=" or not second):
            self._heading(found[2].rstrip("=# "), len(found[1]), at)
        elif not second and not self._styles and (found := _NUMBERED_TITLE.fullmatch(first)):
            self._heading(first, 2 + (found[1] or "").count("."), at)
        else:
            return None
        return at + 1

    def _styled(self, title: str, style: str, at: int) -> int:
        """An underline's level is its rank among the styles met so far."""
        if style not in self._styles:
            self._styles.append(style)
        rank = self._styles.index(style) + 1
        # A fragment that opens with a lesser underline is a part of some page, not its title.
        self._heading(title, rank + (self._styles[0][0] in "-~^+"), at)
        return at + 2

    def _heading(self, title: str, level: int, at: int) -> None:
        self._outline.heading(
            " ".join(_words(title).replace("`", "").split()).rstrip(":"), level, at + 1
        )

    def _listing(self, at: int) -> int | None:
        fence = _FENCE.match(self._line(at))
        if not fence or not (fence[0] == "```" or _RULE.fullmatch(self._line(at))):
            return at + 1 if _RULE.fullmatch(self._line(at).strip()) else None
        if self._line(at + 1):
            for end in range(at + 1, min(at + _LONGEST_LISTING, len(self._lines))):
                if _FENCE.fullmatch(self._lines[end]) and self._lines[end][0] == fence[0][0]:
                    self._add("code", at + 1, end)
                    return end + 1
        return at + 1

    def _paragraph(self, at: int) -> int:
        first, end = self._line(at), at + 1
        bullet = _BULLET.match(first)
        while (line := self._line(end)) and not _RULE.fullmatch(line):
            if line in ("+", "--") or line.startswith("```") or (bullet and _BULLET.match(line)):
                break
            if self._starts_term(end):
                break
            end += 1
        if self._starts_term(at):
            terms = (self._term(n) for n in range(at, end))
            title = ", ".join(filter(None, terms))
            self._heading(
                textwrap.shorten(title, _LONGEST_TERM, placeholder="") or title[:_LONGEST_TERM],
                _TERM_LEVEL,
                at,
            )
        elif not first.startswith(" ") and not bullet and not self._continues(at):
            self._outline.close(_TERM_LEVEL, at + 1)
        self._add("item" if bullet else "paragraph", at, end)
        return end

    def _continues(self, at: int) -> bool:
        """Whether an unindented paragraph still belongs to the description above it."""
        return self._in_open_block or bool(self._line(at - 1))

    def _term(self, at: int) -> str | None:
        line = self._line(at)
        if self._asciidoc and (found := _TERM.fullmatch(line)):
            return found[1]
        # Elsewhere a term is a few words alone on a line, with its description indented below.
        described = self._line(at + 1).startswith("  ") and not self._line(at - 1)
        return line if described and _BARE_TERM.fullmatch(line) else None

    def _starts_term(self, at: int) -> bool:
        before = self._line(at - 1)
        after_words = before[:1].strip() and not (
            _WORDLESS.fullmatch(before) or _RULE.fullmatch(before) or _MARKED_TITLE.match(before)
        )
        return not after_words and self._term(at) is not None

    def _add(self, kind: BlockKind, start: int, end: int) -> None:
        lines = self._lines[start:end]
        if kind != "code":
            lines = ["" if _WORDLESS.fullmatch(line) else line for line in lines]
        source = textwrap.dedent("\n".join(lines))
        source = (source if kind == "code" else _words(source)).rstrip()
        if source:
            bullet = _BULLET.match(source) if kind == "item" else None
            text = source if kind == "code" else " ".join(source[bullet and bullet.end() :].split())
            self._outline.add(Block(kind, start + 1, end, source, text))


def _underlines(rule: str, title: str) -> bool:
    return (
        _RULE.fullmatch(rule) is not None
        and rule[0] not in "`."
        and 0 < len(title) <= min(len(rule) + 3, _LONGEST_TITLE)
        and not title.startswith((" ", "$ ", "[", "* ", "- "))
        and not title.endswith(":")
        and any(character.isalnum() for character in title)
    )


def _words(text: str) -> str:
    """The text with each cross-reference reduced to what a reader of the page would see."""
    return _REFERENCE.sub(_label, text)


def _label(found: re.Match[str]) -> str:
    if found["page"]:
        section = found["label"].isdigit()
        return f"{found['page']}({found['label']})" if section else found["label"] or found["page"]
    if found["role"]:
        return _role_text(found["role"].lower(), found["content"])
    return (found["cross"] or "").strip(" ")


def _role_text(role: str, content: str) -> str:
    """What Sphinx shows for a role. A number alone would not say what it is the number of."""
    if role not in _LITERAL_ROLES and (titled := _TITLED.fullmatch(content)):
        return titled[1]
    if role in _NUMBERED_ROLES and not content.lower().startswith(role):
        return _NUMBERED_ROLES[role] + content.lstrip("!#")
    return content if role in _LITERAL_ROLES else content.lstrip("!~")
