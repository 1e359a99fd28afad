"""Turns text into index terms. Documents and queries go through the same steps.

No query syntax exists: quotes, colons and ``OR`` are text like any other.
"""

import re
import unicodedata
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import TYPE_CHECKING

# `kk check` needs the stop words, and must start without the stemmer.
if TYPE_CHECKING:
    import tantivy

_LONGEST_TERM = 128

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: no spaces, or particles joined to the word.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
    "\U00020000-\U0002ffff"
)
# Python's \w leaves out the vowel signs of the Indic scripts.
_LETTER = rf"(?:[^\W_{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])"
_SYMBOLS = "\u2190-\u2bff\U0001f300-\U0001faff"
_CAMEL_CASE = re.compile(r"\b[A-Za-z][A-Za-z0-9]*?(?:[a-z][A-Z]|[A-Z]{2}[a-z]{2})[A-Za-z0-9]*")
HUMP = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")
_ACCENT = re.compile("[\u0300-\u036f\u00ad\u200b-\u200d\ufe0f]")
_CLITIC = re.compile(r"(?<=\w)['’](?:s|t|d|m|re|ve|ll)\b", re.IGNORECASE)
_PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "Ø": "O", "Ł": "L", "Đ": "D"}
)

_STOP_WORDS = """
a about above after again against all also am an and any anything are aren as at be because been
before being below between both but by can could couldn did didn do does doesn doing don during
each for from further had hadn has hasn have haven having he her here hers herself him himself his
how i if in into is isn it its itself just kind kinds many may me might more most much must my
myself no nor not of off on once only or other our ours ourselves out over please same shall she
should shouldn so some something such than that the their theirs them themselves then there these
they thing things this those through to too under until up us very was wasn we were weren what
when where which while who whom whose why will with would wouldn you your yours yourself
s t d m re ve ll
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())

# A question asks "did we buy" and the answer says "bought"; no stemmer joins the two. Forms that
# are also common words of their own (left, saw, bit, rose) are not listed.
_IRREGULAR = """
become:became begin:began,begun break:broke,broken bring:brought build:built buy:bought
catch:caught child:children choose:chose,chosen come:came draw:drew,drawn drink:drank,drunk
drive:drove,driven eat:ate,eaten fall:fell,fallen feed:fed feel:felt fight:fought find:found
fly:flew,flown foot:feet forget:forgot,forgotten freeze:froze,frozen get:got,gotten
give:gave,given go:went,gone,goes grow:grew,grown hang:hung hear:heard hide:hid,hidden hold:held
index:indices keep:kept know:knew,known lead:led learn:learnt lend:lent lose:lost make:made
man:men mean:meant meet:met mouse:mice pay:paid rebuild:rebuilt rewrite:rewrote,rewritten
ride:rode,ridden run:ran say:said see:seen sell:sold send:sent shoot:shot show:shown sing:sang,sung
sit:sat sleep:slept speak:spoke,spoken spend:spent stand:stood steal:stole,stolen stick:stuck
swim:swam take:took,taken teach:taught tell:told think:thought throw:threw,thrown tooth:teeth
understand:understood wake:woke,woken wear:wore,worn win:won woman:women write:wrote,written
"""
_BASE_FORMS = {
    form: base
    for base, forms in (entry.split(":") for entry in _IRREGULAR.split())
    for form in forms.split(",")
}


@dataclass(frozen=True, slots=True)
class Terms:
    """A text's terms: ``running`` in reading order, and the other spellings that it matches."""

    running: list[str]
    identifiers: list[str]
    fragments: list[str]

    @property
    def all(self) -> list[str]:
        return self.running + self.identifiers + self.fragments


def analyse(text: str) -> Terms:
    """Stemmed words, whole identifiers (``foo::bar``, ``C++``) and their camel-case parts.

    Scripts without spaces give overlapping pairs of characters, and single ones as fragments.
    """
    text = _CLITIC.sub("", unaccented(text))
    words, identifier = _patterns(is_ascii=text.isascii())
    running: list[str] = []
    fragments = [stem(hump) for word in _CAMEL_CASE.findall(text) for hump in HUMP.findall(word)]
    for unspaced, word in words.findall(text):
        if word:
            running.append(stem(word))
        elif len(unspaced) == 1:
            running.append(unspaced)
        else:
            running.extend(unspaced[i : i + 2] for i in range(len(unspaced) - 1))
            fragments.extend(unspaced)
    identifiers = [found.casefold()[:_LONGEST_TERM] for found in identifier.findall(text)]
    return Terms(running, identifiers, fragments)


@cache
def _patterns(*, is_ascii: bool) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """Those of a word and of an identifier. Those for ASCII alone are the quicker."""
    letter = "[A-Za-z0-9]" if is_ascii else _LETTER
    word = rf"()({letter}+)" if is_ascii else rf"([{_UNSPACED}]+)|({letter}+|[{_SYMBOLS}])"
    identifier = (
        rf"(?<!{letter})(?:{letter}++(?:[-_.:/\\@]{{1,2}}{letter}++)+|{letter}++(?:\+\+|#))"
        rf"|(?<![^\s`'\"(])(?:(?:--?|[.$@]|__?){letter}++(?![-_.]{letter})"
        r"|[-+*/%&|^<>=!?:~.]{2,3}(?!\S))"
    )
    return re.compile(word), re.compile(identifier)


def unaccented(text: str) -> str:
    if text.isascii():
        return text
    bare = _ACCENT.sub("", unicodedata.normalize("NFKD", text))
    return unicodedata.normalize("NFC", bare).translate(_PLAIN_LETTERS)


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    word = word.casefold()[:_LONGEST_TERM]
    return _stemmer().analyze(_BASE_FORMS.get(word, word))[0]


@cache
def _stemmer() -> "tantivy.TextAnalyzer":
    import tantivy

    builder = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.raw())
    return builder.filter(tantivy.Filter.stemmer("english")).build()
