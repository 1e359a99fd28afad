"""Wikilinks and hashtags in Markdown text, outside its code."""

import re
from collections.abc import Iterator

from ...protocol.field_names import field_name

_CODE = re.compile(r"^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)|`[^`\n]*`", re.DOTALL | re.MULTILINE)
# No space may follow the brackets, which tells a link from the shell's `[[ -f file ]]`.
_WIKILINK = re.compile(
    r"\[\[(?!\s)([^\[\]\n|#^]{1,200})(?:[#^][^\[\]\n|]*)?(?:\|([^\[\]\n]*))?\]\]"
)
_RELATION = re.compile(
    r"""[ \t]*(?:(?:[-*+]|\d+[.)])[ \t]+)?[*"`]*([^\W\d_][\w-]*(?: [\w-]+){0,3})[*"`]*"""
    r"(:{0,2})[*\s]*(?=\[\[)"
)
_ATTACHMENT = re.compile(r".*\.(png|jpe?g|gif|svg|webp|pdf|mp[34]|canvas)", re.IGNORECASE)
_HASHTAG = re.compile(r"(?<!\S)#([^\W\d_][\w/-]{0,60}\w)(?![\w/-])")
_COLOUR = re.compile(r"[0-9a-fA-F]{3}|[0-9a-fA-F]{6}")


def wikilinks(text: str) -> tuple[str, ...]:
    """The notes that ``[[folder/Note#heading|label]]`` links lead to, each once."""
    return tuple(dict.fromkeys(map(note_name, linked_paths(text))))


def linked_paths(text: str) -> list[str]:
    """Like ``wikilinks``, with the folders that a link gives."""
    if "[[" not in text:
        return []
    paths = (_path(found) for found in _WIKILINK.finditer(_CODE.sub(" ", text)))
    named = (path for path in paths if any(map(str.isalnum, note_name(path))))
    return [path for path in named if not _ATTACHMENT.fullmatch(path)]


def typed_links(text: str, *, among_relations: bool) -> Iterator[tuple[str, str]]:
    """The type and path of each link. The type is ``links_to`` unless its line opens with one.

    Anywhere, a type is written ``depends_on [[Note]]`` or ``uses:: [[Note]]``. In a list of
    relations, any few words before the link are its type.
    """
    for line in _CODE.sub(_without_blocks, text).split("\n") if "[[" in text else ():
        found = _RELATION.match(line)
        listed = among_relations and line.lstrip()[:1] in "-*+123456789"
        typed = found and (
            listed or found[2] == "::" or re.fullmatch(r"[a-z]+(_[a-z]+)+", found[1])
        )
        type = field_name(found[1]) if found and typed else "links_to"
        # What follows in brackets is a remark, and its links are plain ones.
        stated, _, remark = re.sub(r"(?<=\]\])\s*\(", "\0", line, count=1).partition("\0")
        yield from ((type, path) for path in linked_paths(stated))
        yield from (("links_to", path) for path in linked_paths(remark))


def note_name(path: str) -> str:
    return path.rpartition("/")[2].strip()


def hashtags(text: str) -> tuple[str, ...]:
    """The ``#tags``, each once. Issue numbers and colours are not tags."""
    if "#" not in text:
        return ()
    tags: list[str] = _HASHTAG.findall(_CODE.sub(" ", text))
    return tuple(dict.fromkeys(tag for tag in tags if not _COLOUR.fullmatch(tag)))


def unlinked(text: str) -> str:
    """The text with each wikilink replaced by what a reader sees of it."""
    return _WIKILINK.sub(lambda found: found[2] or note_name(_path(found)), text)


def _without_blocks(found: re.Match[str]) -> str:
    return " " if found[1] else found[0]


def _path(found: re.Match[str]) -> str:
    # Inside a table, the bar before a label is written with a backslash.
    return found[1].rstrip("\\ ").removesuffix(".md").strip()
