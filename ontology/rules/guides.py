"""The documents that an instruction file tells agents to follow, as opposed to merely naming."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

_PATH = r"[\w./%-]+\.(?:md|mdx|markdown)\b"
_NAMED = re.compile(rf"\[[^\]\n]*\]\(<?({_PATH})[^)]*\)|(?<![\w./:@%\[-])({_PATH})(?![^\[\]]*\]\()")
_SENTENCE_END = re.compile(r"(?<=[\w)`*]{2}[.!?])\s+(?=[A-Z*])|\n")
_FOLLOW = re.compile(r"(?i)\b(?:follow(?:ed)?|obey|adhere|comply|conform|abide|always read)\b")
_READ = re.compile(r"(?i)\b(?:read|consult|check|see|refer|apply|review|in)\b")
#: Reading alone makes no guide: "Read docs/history.md for background".
_OF_RULES = re.compile(
    r"(?i)rules|convention|guideline|guides\b|style|standards|practices|polic(?:y|ies)"
    r"|\b(?:must|before|when|also read)\b"
)
_OTHERWISE = re.compile(
    r"(?i)\b(?:never|not|don['’]t|no need to) (?:\w+ )?(?:read|follow|consult)\b"
    r"|\b(?:ignore|outdated|obsolete|background|update|add|edit)\b"
)


def may_name_guides(markdown: str) -> bool:
    return ".md" in markdown or ".markdown" in markdown


def guides_named(item: str) -> Iterator[str]:
    """The path of each, as the item writes it. The item comes with its lead-in."""
    for sentence in _SENTENCE_END.split(item) if may_name_guides(item) else ():
        before = sentence[: first.start()] if (first := _NAMED.search(sentence)) else ""
        words = _NAMED.sub("", sentence)
        is_guide = _FOLLOW.search(words) or (_READ.search(before) and _OF_RULES.search(sentence))
        if is_guide and not _OTHERWISE.search(before):
            yield from (unquote(found[1] or found[2]) for found in _NAMED.finditer(sentence))
