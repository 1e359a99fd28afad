"""The rules in an instruction file's Markdown, word for word.

Nothing here judges what sounds like a rule. Each item, paragraph and table row is one, and it
keeps the headings and the lead-in above it: "Push to main" under "Never:" is not an order.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import NamedTuple

from markdown_it.tree import SyntaxTreeNode

from ...protocol.injected import SECTION_BEGIN, SECTION_END
from ..markdown_blocks import block_parser

# Code is matched only so that what stands inside it is left alone.
_CODE = r"^[ \t]*(?P<fence>```|~~~)(?![^\n]*```).*?(?:^[ \t]*(?P=fence)|\Z)|`[^`\n]*`"
_UNSAID = re.compile(
    rf"{_CODE}|(?P<hidden>{SECTION_BEGIN}.*?{SECTION_END}|<!--.*?-->"
    r"|^[ \t]*<(?:details|div|p|br)\b[^>\n]*>[ \t]*$|</?summary>)"
    r"|(?P<closing>^[ \t]*</[\w -]+>[ \t]*$)|(?P<bullet>^[ \t]*[•◦▪‣][ \t]*)",
    re.DOTALL | re.MULTILINE,
)
_STRUCK = re.compile(r"(`[^`]*`)|~~(?=\S).+?~~|<(del|s|strike)>.*?</\2>")
_CHECKBOX = re.compile(r"\[([ xX-]?)\](?:\s+|$)")
_IMPORT = re.compile(r"`[^`]*`|(?<![^\s(*])@((?:\\ |[^\s`])*[^\s`.,;:!?)*\"'])")
#: Lines that only import a file, and that are no part of a sentence.
_IMPORT_LINES = re.compile(r"(?:\A|(?<=[.!?]\n))(?:@\S+\.(?:md|markdown|txt)[ \t]*(?:\n|\Z))+")
_EMPHASIS = re.compile(r"\A(\*\*|__|\*|_)((?:(?!\1).)+)\1(:?)\Z")
_SENTENCE_END = re.compile(r"(?<=[a-z`)]{2}[.!?]) (?=[A-Z])")
_POINTS_ON = re.compile(r"(?i)\b(?:these|following|follows|below)\b")
_RULES = r"(?:rules?|conventions?|guidelines|guidance|instructions|polic(?:y|ies)|practices)"
_GONE = (
    r"(?:retired|obsolete|superseded|withdrawn|rescinded"
    r"|no longer (?:appl(?:y|ies|icable)|valid|in (?:force|effect|use)|enforced))"
)
# "Deprecated APIs" and "Legacy module" head rules that hold, so those words count only alone.
_OLD = rf"(?:{_GONE}|deprecated|archived?|outdated)"
_RETIRED_PART = re.compile(
    rf"(?i)\W*(?:{_OLD}(?: ?/ ?{_OLD})?(?: {_RULES})?|(?:old|former|removed) {_RULES}"
    rf"|(?:[\w ]* )?{_RULES}\W+(?:(?:that|which|are|is|below) )*{_OLD}"
    rf"|(?:these|the following) (?:are )?{_GONE})(?:\W*[(—–-].*)?\W*"
)
_RETIRED_MARK = re.compile(rf"(?i)\A\W*{_GONE}[*_]*\s*[:)\]—–]|[(\[]{_GONE}\b[^()]*[)\]]\W*\Z")
#: A heading of such words alone says no more than that rules follow.
_EMPTY_HEADING = re.compile(
    rf"(?i)(?:\W|{_RULES}|agents?|claude|gemini|copilot|cursor|md|ai|for|and|general|project"
    r"|repository|repo|coding)*"
)
_FORBIDS = re.compile(
    r"(?i)\b(?:never|not|no|don['’]?ts?|avoid|forbidden|prohibited|banned|disallowed|anti-?\w+"
    r"|bad|wrong|mistakes|when|before|after|if|unless|only)\b"
)


class Item(NamedTuple):
    line: int
    text: str


class Wording(NamedTuple):
    rules: tuple[Item, ...]
    #: What each ``@path`` names, as it is written.
    imports: tuple[Item, ...]
    #: By a rule's line, how many of its characters are the headings and the lead-in above it.
    leads: Mapping[int, int]


def read_wording(markdown: str) -> Wording:
    """The rules and the imports of a text without front matter."""
    said = _UNSAID.sub(_blanked, markdown.replace("\xa0", " "))
    nodes = SyntaxTreeNode(block_parser().parse(said)).children
    reader = _Reader()
    for headings, line, blocks in _sections(nodes):
        if any(map(_is_retired, headings)):
            continue
        above = [_label(heading) for heading in headings if not _EMPTY_HEADING.fullmatch(heading)]
        if blocks:
            reader.blocks(blocks, above)
        elif above and len(above[-1].split()) > 2:
            # A heading with nothing below it, such as "## Never push to main".
            reader.say(line, above[:-1], above[-1])
    return Wording(tuple(reader.rules), tuple(reader.imports), reader.leads)


@dataclass
class _Reader:
    rules: list[Item] = field(default_factory=list[Item])
    imports: list[Item] = field(default_factory=list[Item])
    leads: dict[int, int] = field(default_factory=dict[int, int])

    def blocks(self, nodes: Sequence[SyntaxTreeNode], above: list[str]) -> None:
        """Read blocks that stand side by side, under the headings and lead-ins ``above``."""
        first, lead_in = len(self.rules), list[str]()
        # The blocks belong to something that is struck or retired.
        skipping = False
        for node, following in zip_longest(nodes, nodes[1:]):
            if node.type in ("paragraph", "heading"):
                words = _standing(self._without_import_lines(node))
                if _IMPORT_LINES.fullmatch(_source(node)):
                    lead_in, skipping = [], False
                    continue
                leads = following is not None and _leads(words or _words(node), following)
                if skipping := not words or (leads and _is_retired(words)):
                    skipping, lead_in = leads or _is_code(following), []
                    continue
                chained = lead_in if _follows_paragraph(node) else []
                carried = _last_sentence(words) if leads else words
                if not leads or carried != words or _stands_alone(words, node):
                    self.say(_line(node), [*above, *chained], words)
                else:
                    self._note_imports(_line(node), words)
                lead_in = [*chained, _label(carried)] if leads else []
            elif node.type == "hr":
                lead_in, skipping = [], False
            elif skipping:
                continue
            elif not _is_code(node):
                self._container(node, [*above, *lead_in])
            elif len(self.rules) > first and not _is_struck_item(node.previous_sibling):
                line, text = self.rules[-1]
                self.rules[-1] = Item(line, f"{text}\n{_fenced(node)}")
            elif node.content.strip() and not _is_struck_item(node.previous_sibling):
                self.rules.append(Item(_line(node), _joined(above, f"\n{_fenced(node)}").strip()))

    def say(self, line: int, above: list[str], words: str) -> None:
        self._note_imports(line, words)
        if re.search(r"\w", _IMPORT.sub(lambda found: "" if found[1] else found[0], words)):
            self.rules.append(Item(line, text := _joined(above, words)))
            self.leads[line] = len(text) - len(words)

    def _without_import_lines(self, node: SyntaxTreeNode) -> str:
        for lines in _IMPORT_LINES.findall(_source(node)):
            self._note_imports(_line(node), lines)
        return " ".join(_IMPORT_LINES.sub("", _source(node)).split())

    def _container(self, node: SyntaxTreeNode, above: list[str]) -> None:
        if node.type == "blockquote":
            self.blocks(node.children, above)
        elif node.type == "table":
            for line, words in _rows(node):
                self.say(line, above, words)
        else:
            for item in node.children:
                if not _is_struck_item(item):
                    self.blocks(item.children, above)

    def _note_imports(self, line: int, words: str) -> None:
        named = (found[1].replace("\\ ", " ") for found in _IMPORT.finditer(words) if found[1])
        self.imports += [Item(line, path) for path in named]


def _sections(
    nodes: Sequence[SyntaxTreeNode],
) -> Iterator[tuple[list[str], int, list[SyntaxTreeNode]]]:
    """Each run of blocks with the headings above it, and the line of the last of those."""
    places = [place for place, node in enumerate(nodes) if node.type == "heading"]
    titles = [place for place in places if nodes[place].tag == "h1"]
    title = nodes[titles[0]] if titles == places[:1] and titles else None
    yield [], 1, list(nodes[: places[0] if places else None])
    open: list[SyntaxTreeNode] = []
    for place, end in zip(places, [*places[1:], len(nodes)], strict=False):
        heading, blocks = nodes[place], list(nodes[place + 1 : end])
        open = [*(outer for outer in open if outer.tag < heading.tag), heading]
        has_subheadings = end < len(nodes) and nodes[end].tag > heading.tag
        if blocks or not (has_subheadings or heading is title):
            # The title mostly names the project. It is kept where nothing nearer says more.
            kept = [h for h in open if h is not title or h is heading or _qualifies(_words(h))]
            yield [_words(outer) for outer in kept], _line(heading), blocks


def _qualifies(title: str) -> bool:
    return bool(_FORBIDS.search(title)) or _is_retired(title)


def _leads(words: str, following: SyntaxTreeNode) -> bool:
    """Whether the block that follows can be understood only with these words."""
    if _is_code(following) or following.type == "hr":
        return False
    if _label(words).rstrip("*_").endswith((":", "：")):
        return True
    if following.type == "paragraph":
        return len(words.split()) < 4 and not _is_sentence(words) and "@" not in words
    if words.rpartition(" ")[2].startswith("@") and not (
        _FORBIDS.search(words) or _POINTS_ON.search(words)
    ):
        return False
    is_nested = following.parent is not None and following.parent.type == "list_item"
    return is_nested or not _is_sentence(words) or bool(_POINTS_ON.search(words))


def _last_sentence(lead_in: str) -> str:
    """All that the items need of a long lead-in, unless what comes before it could turn them."""
    *earlier, last = _SENTENCE_END.split(lead_in)
    return lead_in if _FORBIDS.search(" ".join(earlier)) or len(last.split()) < 4 else last


def _stands_alone(lead_in: str, node: SyntaxTreeNode) -> bool:
    """Whether it is a rule as well. Items often lack the full stop that shows a sentence."""
    is_item = node.parent is not None and node.parent.type == "list_item"
    is_label = _label(lead_in) != lead_in or lead_in.rstrip("*_").endswith((":", "："))
    return _is_sentence(lead_in) or (is_item and not is_label and len(lead_in.split()) > 1)


def _is_sentence(words: str) -> bool:
    return words.rstrip("*_)\"'”").endswith((".", "!", "。", "！"))


def _follows_paragraph(node: SyntaxTreeNode) -> bool:
    return node.previous_sibling is not None and node.previous_sibling.type == "paragraph"


def _is_code(node: SyntaxTreeNode | None) -> bool:
    return node is not None and node.type in ("fence", "code_block")


def _is_struck_item(node: SyntaxTreeNode | None) -> bool:
    """Whether an item, or the last one of a list, is struck, unchecked or retired."""
    if node and node.type.endswith("_list"):
        node = node.children[-1]
    opening = node.children[0] if node and node.type == "list_item" and node.children else None
    return opening is not None and opening.type == "paragraph" and not _standing(_words(opening))


def _is_retired(words: str) -> bool:
    """Whether a heading or a lead-in puts what is below it out of force."""
    return bool(words) and (not _standing(words) or bool(_RETIRED_PART.fullmatch(words)))


def _standing(words: str) -> str:
    """The words that are in force: none of an unchecked or retired item, nor those struck out."""
    if box := _CHECKBOX.match(words):
        words = words[box.end() :] if box[1] in ("x", "X") else ""
    left = " ".join(_STRUCK.sub(lambda found: found[1] or "", words).split())
    # What trails a struck rule is a remark on it, unless it is a sentence of its own.
    is_remark = not words.startswith(left[:1]) and not re.match(r"[*_`]*[^\W\d_a-z]", left)
    if left != words and (is_remark or _RETIRED_PART.match(left)):
        return ""
    return "" if _RETIRED_MARK.search(left) else left


def _rows(table: SyntaxTreeNode) -> Iterator[tuple[int, str]]:
    header, *rows = [row for part in table.children for row in part.children]
    columns = [_label(_words(cell)) for cell in header.children]
    for row in rows:
        cells = [_words(cell) for cell in row.children]
        if all(_standing(cell) for cell in cells if cell):
            named = zip(columns, map(_standing, cells), strict=False)
            yield _line(row), " | ".join(f"{n}: {c}" if n else c for n, c in named if c)


def _joined(above: list[str], words: str) -> str:
    """``Conventions > Don't: Store money as floats``"""
    text = ""
    for place, part in enumerate(above, start=1):
        is_closed = part.rstrip("*_").endswith((":", "：", "?")) or _is_sentence(part)
        text += part + (" " if is_closed else ": " if place == len(above) else " > ")
    return text.rstrip(" ") + words if words.startswith("\n") else text + words


def _label(words: str) -> str:
    """A heading or a lead-in without the emphasis around the whole of it."""
    return _EMPHASIS.sub(r"\2\3", _standing(words))


def _source(node: SyntaxTreeNode) -> str:
    return "\n".join(inner.content for inner in node.children)


def _words(node: SyntaxTreeNode) -> str:
    return " ".join(_source(node).split())


def _fenced(code: SyntaxTreeNode) -> str:
    fence = code.markup or "```"
    return f"{fence}{code.info.strip()}\n{code.content.rstrip()}\n{fence}"


def _line(node: SyntaxTreeNode) -> int:
    return node.map[0] + 1 if node.map else 1


def _blanked(found: re.Match[str]) -> str:
    """What is not said to the agent goes, and every line keeps its number."""
    if found["bullet"]:
        return re.sub(r"\S[ \t]*", "- ", found[0])
    if found["closing"]:
        return "***"  # A closing tag ends what its opening tag led in, as a rule across does.
    return "\n" * found[0].count("\n") if found["hidden"] else found[0]
