"""Turns code, paths and commit messages into index terms.

``HttpCache``, ``http_cache`` and ``httpcache`` share a term, and the first two have one for each
part. Stop words are kept, since ``Once`` and ``before`` are names in code.
"""

import re
from functools import lru_cache

from .analysis import HUMP, analyse, stem
from .imports import FOLDER_FILES

WORD = re.compile(r"\w+")
# A longer word is a hash or encoded data.
_LONGEST_WORD = 64

#: A term of a name that a file defines, of its path or of a commit's message starts with its mark.
NAME, PATH, MESSAGE = "n ", "p ", "m "
#: Which part of a path a term is from. It takes the place of a posting's line.
FOLDER, FILE_NAME, TOPIC = range(3)


@lru_cache(maxsize=10_000)
def word_terms(word: str) -> tuple[str, ...]:
    """The terms of the word's parts, and last that of the whole."""
    if not word.isascii():
        return tuple(analyse(word).running)
    if len(word) > _LONGEST_WORD or not (parts := HUMP.findall(word)):
        return ()
    several = [stem(part) for part in parts if len(part) > 1] if len(parts) > 1 else []
    return (*several, stem("".join(parts)))


def topic(path: str) -> list[str]:
    """The words that name it: ``retry`` for ``retry.py``, ``RetryTest.cs``, ``retry/mod.rs``."""
    *folders, name = path.split("/")
    name = name.lstrip(".").partition(".")[0]
    if name in FOLDER_FILES and folders:
        name = folders[-1]
    words = (HUMP if name.isascii() else WORD).findall(name)
    words = [word.lower() for word in words]
    return [word for word in words if word not in ("test", "tests", "spec")] or words


def terms(text: str) -> list[str]:
    return [term for word in WORD.findall(text) for term in word_terms(word)]
