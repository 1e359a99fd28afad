"""The documents that an instruction file tells agents to follow, as opposed to merely naming."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from ...codegraph.file_kinds import is_change_log

_LONGEST_ITEM = 4_000
_PATH = r"[\w./%-]+\.(?:md|mdx|markdown)\b"
_NAMED = re.compile(rf"\[[^\]\n]*\]\(<?({_PATH})[^)]*\)|(?<![\w./:@%\[-])({_PATH})(?![^\[\]]*\]\()")
_SENTENCE_END = re.compile(r"(?<=[\w)`*]{2}[.!?;])\s+|\n")
#: The verb stands a few words before the path, or in the lead-in of a list of paths.
_VERB = re.compile(
    r"(?i)(?P<negated>\b(?:never|not|don['’]t|no need to) )?"
    r"\b(?:(?P<follow>follow|obey|adhere|comply|conform|abide)|(?P<read>read|consult|check|review)"
    r"|see|refer|apply|(?:are|is|live|lives) (?:\w+ )?in)\b(?:(?:\W+\w+){0,8}?\W*|[^:]*:\W*)$"
)
_OF_RULES = re.compile(r"(?i)rules|convention|guidelines|style|standards|practices")
#: Reading alone makes no guide, as in "Read docs/history.md for the background".
_OBLIGES = re.compile(r"(?i)\b(?:always|must|before|when|also)\b")
_FOLLOWED = re.compile(r"(?i)\b(?:be followed|(?:and|to) (?:follow|obey))\b")


def may_name_guides(markdown: str) -> bool:
    return ".md" in markdown or ".markdown" in markdown


def guides_named(item: str) -> Iterator[str]:
    """The path of each, as the item writes it. The item comes with its lead-in."""
    for sentence in _SENTENCE_END.split(item[:_LONGEST_ITEM]) if may_name_guides(item) else ():
        if (first := _NAMED.search(sentence)) and _is_order(sentence, first.start()):
            paths = (unquote(found[1] or found[2]) for found in _NAMED.finditer(sentence))
            yield from (path for path in paths if not is_change_log(path))


def _is_order(sentence: str, path_at: int) -> bool:
    if not (verb := _VERB.search(sentence, max(path_at - 200, 0), path_at)):
        return bool(_FOLLOWED.search(sentence, path_at))
    obliges = verb["read"] and (_OBLIGES.search(sentence) or _FOLLOWED.search(sentence))
    return not verb["negated"] and bool(verb["follow"] or obliges or _OF_RULES.search(sentence))
