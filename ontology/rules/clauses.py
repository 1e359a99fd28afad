"""What a rule's own words say: what it forbids, what it recommends and what it is about.

Only English is understood. Of a rule in another language, the code that it quotes still counts.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal

from ...codegraph.analysis import STOP_WORDS, stem
from .rule import Rule


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


#: "Use A, not B, for C" recommends A, forbids B and is about C.
Stance = Literal["forbids", "recommends", "about"]

_FENCED = re.compile(r"^(```|~~~).*?\n(.*?)(?:^\1.*?$|\Z)", re.DOTALL | re.MULTILINE)
_LINK = re.compile(r"\[([^\]\n]*)\]\([^)\s]*\)")
_TOKEN = re.compile(
    r"""(?x)
    (?P<quote>`+)(?P<code>.+?)(?P=quote)
  | (?P<skip>(?i:\b(?:e\.g|i\.e|etc|vs)\b\.?|\bno[,!]|\bnot\ (?:only|just)\b))
  | (?P<banned>(?i:\b(?:is|are)\ (?:not\ (?:allowed|permitted)|forbidden|banned|prohibited)\b))
  | (?P<forbids>(?i:\b(?:never|not|no|nor|don['’]?t|\w+n['’]t|avoid|stop|instead\ of|rather\ than
        |forbidden|prohibited|banned)\b(?!-)))
  | (?P<bare>(?<![\w-])--?[a-z][\w-]*|@?\w+(?:[./]\w+)*\(\)|\.?\w+(?:\.[A-Za-z]\w+)+|\w*_\w+
        |\b[a-z]+[A-Z]\w*)
  | (?P<word>[^\W_]+(?:['’][a-z]+)?)
  | (?P<stop>[.!?;](?=[\s*]|$)|[—–]|\ --?\ |\ \|\ )
  | (?P<label>:(?=[\s*]|$)|\ >\ )
  | (?P<mark>[(),])
    """
)
#: At the start of a clause these forbid, as in "Remove dead code".
_REMOVES = word_set("remove omit eliminate drop skip")
_RECOMMENDS = word_set("use prefer call raise return extend run favor favour try via")
#: These end a clause, and what follows says where or when it holds.
_CONDITIONS = word_set(
    "after as because before but except if since so unless until when whenever where which while "
    "without"
)
_PREPOSITIONS = word_set("at by for from in inside into on outside through to with within")
#: Any rule may have these, whatever it is about.
_FILLER = STOP_WORDS | word_set(
    "always anymore anywhere bare call calling calls code direct directly ensure ever every file "
    "files function functions global instead keep keyword let library like make method methods "
    "module need new package plain prefer project raw repo repository run running statement "
    "statements sure use used uses using want"
)
_BAD_EXAMPLE = re.compile(r"(?i)(?://|#|--)\W*(?:wrong|bad|don['’]?t|avoid|never|incorrect)\b|❌")
_GOOD_EXAMPLE = re.compile(r"(?i)(?://|#|--)\W*(?:correct|good|right|do|prefer\w*|instead)\b|✅")
_CALLED = re.compile(r"\b(?:\w+\.)+[A-Za-z]\w*(?=[({,)]|$)|(?<![\w.])[A-Za-z]\w+\(", re.MULTILINE)


@dataclass
class Phrase:
    """One thing that a rule names, such as "floats" in "Never use floats for money"."""

    stance: Stance
    #: Its sentence's place in the rule, from 0. Later sentences mostly give reasons.
    sentence: int
    #: It is the first of its clause, and not a later one of a list.
    opens: bool = True
    code: list[str] = field(default_factory=list[str])
    terms: list[str] = field(default_factory=list[str])
    #: The terms and the code after a preposition, such as "money".
    setting: list[str] = field(default_factory=list[str])
    #: All its words, in lower case.
    words: str = ""


@dataclass(frozen=True)
class Reading:
    phrases: tuple[Phrase, ...]
    #: The names that only its examples of what is wrong use.
    bad_examples: tuple[str, ...]

    def that(self, *stances: Stance) -> list[Phrase]:
        return [phrase for phrase in self.phrases if phrase.stance in stances]


@lru_cache(maxsize=10_000)
def read_rule(text: str) -> Reading:
    examples = "\n".join(found[2] for found in _FENCED.finditer(text))
    phrases = (p for p in _phrases(prose_of(text)) if p.code or p.terms or p.setting)
    return Reading(tuple(phrases), _only_in_bad(examples))


def prose_of(text: str) -> str:
    """The text without its blocks of code and the targets of its links."""
    return _LINK.sub(r"\1", _FENCED.sub("", text)).strip()


def terms_of(words: Iterable[str]) -> list[str]:
    """The stems of those that say what a rule or an act is about."""
    return [stem(word) for word in words if word.lower() not in _FILLER and len(word) > 1]


def _phrases(prose: str) -> Iterator[Phrase]:
    phrase, outer = Phrase("about", 0), list[Stance]()
    in_setting = prefers = False
    for token in _TOKEN.finditer(prose):
        kind, said = token.lastgroup, token[0].lower()
        is_empty = not (phrase.code or phrase.terms or phrase.setting)
        stance: Stance | None = None
        if kind == "banned":
            phrase.stance, stance = "forbids", "about"
        elif (
            kind == "forbids"
            or (said == "over" and prefers)
            or (said in _REMOVES and is_empty and phrase.opens and phrase.stance == "about")
        ):
            stance = "forbids"
        elif kind == "stop" or (kind == "label" and not (is_empty and phrase.stance == "forbids")):
            stance, prefers = "about", False
        elif said in _CONDITIONS:
            stance = "about"
        elif said in _RECOMMENDS and not (phrase.stance == "forbids" and phrase.opens):
            stance, prefers = "recommends", said in ("prefer", "favor", "favour")
        elif said in _PREPOSITIONS and phrase.stance == "recommends":
            stance = "about"
        elif said == ")" and outer:
            stance = outer.pop()
        if stance or said in ("(", ",", "or", "and"):
            outer += [phrase.stance] * (said == "(")
            yield phrase
            sentence = phrase.sentence + (kind == "stop")
            opens = (stance is not None and said != ")") or (is_empty and phrase.opens)
            phrase, in_setting = Phrase(stance or phrase.stance, sentence, opens), False
        elif kind in ("code", "bare"):
            quoted = token[kind].strip()
            phrase.words += f" {quoted.lower()}"
            (phrase.setting if in_setting else phrase.code).append(quoted)
        elif kind == "word":
            phrase.words += f" {said}"
            in_setting |= said in _PREPOSITIONS and not is_empty
            (phrase.setting if in_setting else phrase.terms).extend(terms_of([said]))
    yield phrase


def _only_in_bad(examples: str) -> tuple[str, ...]:
    names, is_bad = {True: list[str](), False: list[str]()}, False
    for line in examples.splitlines():
        is_bad = bool(_BAD_EXAMPLE.search(line)) or (is_bad and not _GOOD_EXAMPLE.search(line))
        names[is_bad] += _CALLED.findall(re.split(r"//|# ", line)[0])
    return tuple(dict.fromkeys(name for name in names[True] if name not in names[False]))


_ORDERS = re.compile(
    r"(?i)\b(?:must|should|shall|never|always|avoid|prefer|do not|don['’]t|may not|required"
    r"|forbidden|prohibited|banned|instead of|rather than)\b|(?:^|[.:;—] )\W*(?:add|call|check"
    r"|ensure|follow|keep|make|place|put|read|run|update|use|write)\b(?!:)"
)
_CONTRASTS = re.compile(r"(?i)[,(] ?not\b|^\W*no\b|\bonly\b")
_HEADS_RULES = re.compile(
    r"(?i)\b(?:rules?|conventions?|style|must|always|never|not|don['’]?ts?|avoid|before|when"
    r"|anti-?patterns?)\b"
)
_HEADS_A_DESCRIPTION = re.compile(
    r"(?i)\b(?:overview|about|architecture|structure|layout|map|stack|directories|background"
    r"|entry points?|key (?:files|exports)|how it works|details|glossary)\b"
)
#: An entry of a listing, a row of a table, or a sentence that says what something is or does.
_DESCRIBES = re.compile(
    r"^\W*?`[^`]+`[*_]*(?: ?/ ?`[^`]+`)*(?: ?\(.*?\))?(?::| [-—–→] )|^[\w ]{1,20}: .* \| "
    r"|(?i:^\W*(?:(?:this|the|it|our) (?:\S+ ){0,4}?)?(?:contains|uses|consists|provides|lives"
    r"|includes|implements|defines|creates|handles|supports|exports|has|does not"
    r"|is (?:an?|the|built|written)|are located)\b)"
)


def is_description(rule: Rule) -> bool:
    """Whether an instruction file only says here how things are. In doubt, it is a rule."""
    lead, words = rule.text[: rule.lead], prose_of(rule.text[rule.lead :])
    if rule.source is None or rule.claim or rule.enforced:
        return False
    if _ORDERS.search(re.sub(r"`[^`]*`", "_", words)) or read_rule(rule.text).bad_examples:
        return False
    if _HEADS_RULES.search(lead):
        return False
    if _HEADS_A_DESCRIPTION.search(lead):
        return True
    return bool(_DESCRIBES.search(words)) and not _CONTRASTS.search(words)


#: A rule restates another if that has this share of its terms.
_RESTATED = 0.7


def restates(rule: Rule, other: Rule) -> bool:
    """Whether the first says little that the other does not, or bans only code that it bans."""
    ours, theirs = read_rule(rule.text[rule.lead :]), read_rule(other.text)
    banned, also_banned = (_code(each.that("forbids")) for each in (ours, theirs))
    if banned and banned <= also_banned:
        return True
    if banned & _code(theirs.that("recommends")) or not all(
        code in other.text for code in _code(ours.phrases)
    ):
        return False
    terms = _terms(ours.phrases)
    # "Use tabs, not spaces" has all the words of its opposite.
    opposed = _terms(ours.that("forbids")) & _terms(theirs.that("recommends"))
    opposed |= _terms(ours.that("recommends")) & _terms(theirs.that("forbids"))
    is_alike = len(terms & _terms(theirs.phrases)) >= _RESTATED * len(terms)
    named = {term for phrase in ours.that("forbids") for term in phrase.terms}
    return bool(terms) and is_alike and not opposed and named <= _terms(theirs.phrases)


def _code(phrases: Iterable[Phrase]) -> set[str]:
    return {code.removesuffix("()") for phrase in phrases for code in phrase.code}


def _terms(phrases: Iterable[Phrase]) -> set[str]:
    return {term for phrase in phrases for term in (*phrase.terms, *phrase.setting, *phrase.code)}
