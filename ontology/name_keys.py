"""When two spellings are one name. It needs no store."""

import re
import unicodedata

# Scripts written without spaces, and pictographs: each character is a word.
_SINGLE = "\u0e00-\u0eff\u2190-\u2bff\u3040-\u30ff\u3400-\u9fff\U0001f000-\U0003ffff"
_BETWEEN = "\x00-/:-@\\[-`{-\xbf\u2000-\u206f\u3000-\u303f\ufe00-\ufe0f"
WORD = re.compile(f"[{_SINGLE}]|[^{_BETWEEN}{_SINGLE}]+(?:(?:\\+\\+|#)(?!\\w))?")
_LATIN_ACCENT = re.compile("(?<=[a-z])[\u0300-\u036f]+")


def fold(word: str) -> str:
    if word.isascii():
        return word.lower()
    bare = _LATIN_ACCENT.sub("", unicodedata.normalize("NFKD", word.casefold()))
    return unicodedata.normalize("NFC", bare)


def joined(key: str, word: str) -> str:
    # v1.2 is not v12.
    return f"{key}.{word}" if key[-1:].isdigit() and word[:1].isdigit() else key + word


def name_key(name: str) -> str:
    """What all spellings of a name share: case, Latin accents and separators do not count.

    ``Billing Service``, ``billing-service`` and ``BillingService`` have one key. ``C``, ``C++``
    and ``C#`` have three, and so do names that differ in a digit.
    """
    key = ""
    for word in WORD.findall(name):
        key = joined(key, fold(word))
    return key or name.strip()
