"""Wikilinks and hashtags in Markdown text, outside its code."""

import re

_CODE = re.compile(r"^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)|`[^`\n]*`", re.DOTALL | re.MULTILINE)
# No space may follow the brackets, which tells a link from the shell's `[[ -f file ]]`.
_WIKILINK = re.compile(
    r"\[\[(?!\s)([^\[\]\n|#^]{1,200})(?:[#^][^\[\]\n|]*)?(?:\|([^\[\]\n]*))?\]\]"
)
_ATTACHMENT = re.compile(r".*\.(png|jpe?g|gif|svg|webp|pdf|mp[34]|canvas)", re.IGNORECASE)
_HASHTAG = re.compile(r"(?<!\S)#([^\W\d_][\w/-]{0,60}\w)(?![\w/-])")
_COLOUR = re.compile(r"[0-9a-fA-F]{3}|[0-9a-fA-F]{6}")


def wikilinks(text: str) -> tuple[str, ...]:
    """The notes that ``[[folder/Note#heading|label]]`` links lead to, each once."""
    if "[[" not in text:
        return ()
    names = (_target(found) for found in _WIKILINK.finditer(_CODE.sub(" ", text)))
    notes = (n for n in names if any(map(str.isalnum, n)) and not _ATTACHMENT.fullmatch(n))
    return tuple(dict.fromkeys(notes))


def hashtags(text: str) -> tuple[str, ...]:
    """The ``#tags``, each once. Issue numbers and colours are not tags."""
    if "#" not in text:
        return ()
    tags: list[str] = _HASHTAG.findall(_CODE.sub(" ", text))
    return tuple(dict.fromkeys(tag for tag in tags if not _COLOUR.fullmatch(tag)))


def unlinked(text: str) -> str:
    """The text with each wikilink replaced by what a reader sees of it."""
    return _WIKILINK.sub(lambda found: found[2] or _target(found), text)


def _target(found: re.Match[str]) -> str:
    # Inside a table, the bar before a label is written with a backslash.
    return found[1].rstrip("\\ ").rpartition("/")[2].removesuffix(".md").strip()
