"""Names of columns and keys, however they were spelled."""

import re
import unicodedata
from functools import lru_cache

_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])")
_WORD = re.compile(r"[^\W_]+")


@lru_cache(maxsize=1024)
def field_name(label: str) -> str:
    """``Entity Type``, ``entityType`` and ``ENTITY-TYPE`` all give ``entity_type``."""
    words = _WORD.findall(_HUMP.sub(" ", unicodedata.normalize("NFKC", label)))
    return "_".join(words).casefold()
