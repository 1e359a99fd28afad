"""Properties as Logseq and Dataview write them: ``key:: value``, each on its own line."""

import re

from .fields import field_name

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
