"""Words as they are compared between a report and its source."""

import re
import unicodedata
from functools import lru_cache

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+(?:\.\d+)?|[^\W\d_]")
_RUN = re.compile(r"\d+(?:\.\d+)+|[^\W_]+")
_GROUPING = re.compile(r"(?<=\d)[, ](?=\d{3}\b)")
_DECIMAL_COMMA = re.compile(r"(?<=\d),(?=\d)")
# A PDF often puts a space before a hyphen, so only a decimal or a percentage is given a sign.
_MINUS = re.compile(r"(?:(?<=[a-z] )|(?<=[(=]))[-−–](?=\d+(?:\.\d| ?%))")
# Many PDFs lose these letters, which their fonts print as one sign.
_LIGATURE = re.compile("ff[il]?|f[il]")
_STEM_LETTERS = 5
_FUNCTION_WORD = re.compile(
    "a|about|after|all|also|an|and|are|as|at|be|been|before|between|both|but|by|can|for|from|had"
    "|has|have|he|her|his|if|in|into|is|it|its|more|most|not|of|on|only|or|our|out|over|per|she|so"
    "|some|such|than|that|the|their|them|there|these|they|this|those|to|under|up|was|we|were|what"
    "|when|where|which|while|who|will|with|would|you|your"
)


def is_content(word: str) -> bool:
    return not _FUNCTION_WORD.fullmatch(word.lower())


def stem(word: str) -> str:
    return word if word[0].isdigit() else (word.lower().removesuffix("s") or "s")[:_STEM_LETTERS]


@lru_cache(maxsize=4096)
def stems(text: str) -> frozenset[str]:
    """Those of the words and numbers that carry meaning. A column's ``camelCase`` is split."""
    words = _WORD.findall(_GROUPING.sub("", _unaccented(text)))
    return frozenset(stem(word) for word in words if is_content(word))


def spelled(text: str) -> list[str]:
    """The words without case, accents or punctuation, which a quotation need not keep."""
    text = _DECIMAL_COMMA.sub(".", _GROUPING.sub("", _unaccented(text)))
    return _RUN.findall(_LIGATURE.sub("", _MINUS.sub(" minus ", text).casefold()))


def _unaccented(text: str) -> str:
    if text.isascii():
        return text
    return "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
