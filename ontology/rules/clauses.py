"""What a rule's own words say: what it forbids, what it recommends and what it is about.

Only English is understood. Of a rule in another language, the code that it quotes still counts.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Literal

from ...codegraph.analysis import HUMP, STOP_WORDS
from .rule import Rule

#: "Use A, not B, for C" recommends A, forbids B and is about C.
Stance = Literal["forbids", "recommends", "about"]

#: A longer rule is read up to here.
_LONGEST_RULE = 4_000
_FENCED = re.compile(r"^(```|~~~).*?\n(.*?)(?:^\1.*?$|\Z)", re.DOTALL | re.MULTILINE)
_LINK = re.compile(r"\[([^\]\n]*)\]\([^)\s]*\)")
_TOKEN = re.compile(
    r"""(?x)
    (?P<quote>`+)(?P<code>.+?)(?P=quote)
  | (?P<banned>(?i:\b(?:is|are)\ (?:not\ (?:allowed|permitted)|forbidden|banned|prohibited)\b))
  | (?P<allowed>(?i:\b(?:is|are)\ (?:allowed|fine|ok|okay|acceptable|(?:an|the)\ exception)\b))
  | (?P<skip>(?i:\b(?:i\.e|etc|vs)\b\.?|\bno[,!]|\bnot\ (?:only|just)\b
        |\b(?:(?:is|are|was|does|did|will)\ not|(?:it|they|which)\ never
        |(?:has|have|is|are)\ no)\b))
  | (?P<example>(?i:\be\.g\b\.?|\b(?:such\ as|for\ example|like|to\ avoid(?=\ ))\b))
  | (?P<forbids>(?i:\b(?:never|no|nor|(?:do|must|should|may|shall)(?:\ not|n['’]?ts?)|avoid|stop
        |forbidden|prohibited|banned)\b(?!-)))
  | (?P<contrast>(?i:\b(?:not|instead\ of|rather\ than)\b))
  | (?P<library>\b[A-Za-z]+)\.js\b(?!\.\w)
  | (?P<bare>(?<![\w-])--?[a-z][\w-]*|(?<![\w.])(?:@?\w+(?:[./]\w+)*\(\)|(?:[\w.-]+/)+(?!\w)
        |\.?\w+(?:\.[A-Za-z]\w+)+|\w*_\w+|[a-z]+[A-Z]\w*))
  | (?P<word>[^\W_]+(?:['’][a-z]+)?)
  | (?P<stop>[.!?;](?=[\s*]|$)|[—–]|\ --?\ |\ \|\ )
  | (?P<label>:(?=[\s*]|$)|\ >\ )
  | (?P<mark>[(),])
    """
)


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


#: At the start of a clause these forbid, as in "Remove dead code".
_REMOVES = word_set("remove omit eliminate drop skip")
_RECOMMENDS = word_set("use prefer call raise return extend run favor favour try via")
#: These end a clause, and what follows says where or when it holds.
_CONDITIONS = word_set(
    "after because before but except if since so unless until when whenever where which while "
    "without"
)
_PREPOSITIONS = word_set("as at by for from in inside into on outside through to with within")
#: "Never log tokens or passwords" forbids logging passwords, and not passwords as such.
_CARRIED = word_set("cach catch commit expos import log mock print read return send store write")
#: A colon after these leads on to what is forbidden.
_INTRODUCES = re.compile(r"\b(?:following|these|forbidden|prohibited|banned)\b")
#: Any rule may have these, whatever it is about.
_FILLER = STOP_WORDS | word_set(
    "always anymore anywhere bare call calling calls code direct directly ensure ever every file "
    "files function functions global instead keep keyword let library like make method methods "
    "module need new package plain prefer project raw repo repository run running statement "
    "statements sure use used uses using want"
)
_INFLECTION = re.compile(r"(?<=\w{3})(?:ing|ed|(?<![su])s)$")
_BAD_EXAMPLE = re.compile(
    r"(?i)❌|(?://|#|--)\W*"
    r"(?:wrong|bad|incorrect|(?:don['’]t|avoid|never)(?: do)?(?: this)?(?! \w))\b"
)
_GOOD_EXAMPLE = re.compile(r"(?i)(?://|#|--)\W*(?:correct|good|right|do|prefer\w*|instead)\b|✅")
_CALLED = re.compile(r"\b(?:\w+\.)+[A-Za-z]\w*(?=[({,)]|$)|(?<![\w.])[A-Za-z]\w+\(", re.MULTILINE)
_CALLEE = r"(?:every |each )?(?P<callee>\w+(?:\.\w+)+|\w+(?=\())(?:\(\))?"
_ARGUMENT = r"(?:an? |the )?(?:explicit )?(?P<argument>\w+)"
_ORDER = r"(?i)(?:^|[.:;,] |\b(?:always|must|should|please) )"
_ASKS_FOR_ARGUMENT = [
    re.compile(pattern)
    for pattern in (
        rf"{_ORDER}(?:pass|set|give|specify|provide|use) {_ARGUMENT}\S*(?: argument| parameter)? "
        rf"(?:to|in|on|for|with|when (?:calling|you call)) {_CALLEE}",
        rf"{_ORDER}(?:call|use) {_CALLEE} with {_ARGUMENT}\b(?! (?!argument|parameter)\w)",
        rf"(?i)(?:never|not|n['’]t) (?:call|use) {_CALLEE} without {_ARGUMENT}",
    )
]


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
    #: It stands in brackets, after "such as", or in a list of places.
    is_example: bool = False
    #: It is forbidden only as the other half of "A, not B".
    is_contrast: bool = False
    #: "When" or "if" follows it.
    is_conditional: bool = False

    @property
    def has_verb(self) -> bool:
        """Whether it begins with something that code does, as "log passwords" does."""
        return bool(self.terms) and self.terms[0] in _CARRIED

    @property
    def is_empty(self) -> bool:
        return not (self.code or self.terms or self.setting)


@dataclass(frozen=True)
class Reading:
    prose: str
    phrases: tuple[Phrase, ...]
    #: The names that only its examples of what is wrong use.
    bad_examples: tuple[str, ...]

    def that(self, *stances: Stance) -> list[Phrase]:
        return [phrase for phrase in self.phrases if phrase.stance in stances]

    @cached_property
    def terms(self) -> frozenset[str]:
        """Those of its words and of the names in its code."""
        code = (each for p in self.phrases for each in (*p.code, *p.setting))
        parts = terms_of(part for each in code for part in HUMP.findall(each))
        return frozenset(parts).union(*(phrase.terms for phrase in self.phrases))

    @cached_property
    def arguments(self) -> list[tuple[str, str]]:
        """Each function with what it must be given, as in "Pass a timeout to `requests.get`"."""
        plain = re.sub(r"[`*]", "", self.prose)
        found = (each for form in _ASKS_FOR_ARGUMENT for each in form.finditer(plain))
        return [(each["callee"], each["argument"]) for each in found]


@lru_cache(maxsize=10_000)
def read_rule(text: str) -> Reading:
    examples = "\n".join(found[2] for found in _FENCED.finditer(text[:_LONGEST_RULE]))
    prose = prose_of(text)
    phrases = (phrase for phrase in _Parser().parse(prose) if phrase.words)
    return Reading(prose, tuple(phrases), _only_in_bad(examples))


def prose_of(text: str) -> str:
    """The text without its blocks of code and the targets of its links."""
    return _LINK.sub(r"\1", _FENCED.sub("", text[:_LONGEST_RULE])).strip()


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    """The word without its inflection. ``kk check`` cannot wait for recall's stemmer."""
    bare = _INFLECTION.sub("", re.sub(r"(?<=\w\w)ie[sd]$", "y", word.lower()))
    return re.sub(r"(?<=\w\w)(?:([^aeiou])\1|e)$", r"\1", bare)


def terms_of(words: Iterable[str]) -> list[str]:
    """The stems of those that say what a rule or an act is about."""
    return [stem(word) for word in words if word.lower() not in _FILLER and len(word) > 1]


class _Parser:
    """Cuts a rule into phrases at its punctuation and at the words that turn its stance."""

    def __init__(self) -> None:
        self._phrases = [Phrase("about", 0)]
        #: The stance outside each open bracket.
        self._outer: list[Stance] = []
        #: The token that began the clause, and the one that began the phrase.
        self._turn = self._joint = ""
        self._in_setting = False

    def parse(self, prose: str) -> list[Phrase]:
        for token in _TOKEN.finditer(prose):
            kind, said, phrase = token.lastgroup, token[0].lower(), self._phrases[-1]
            if stance := self._stance_after(kind, said, phrase):
                sentence = 0 if kind == "label" else phrase.sentence + (kind == "stop")
                self._begin(
                    Phrase(stance, sentence, said != ")", is_contrast=kind == "contrast"), said
                )
                self._turn = said if said not in _PREPOSITIONS else self._turn
            elif said in ("(", ",", "or", "and"):
                if said == "(":
                    self._outer.append(phrase.stance)
                opens, is_example = phrase.opens and phrase.is_empty, phrase.is_example
                following = Phrase(phrase.stance, phrase.sentence, opens)
                following.is_example = is_example or said == "(" or self._in_setting
                following.is_contrast = phrase.is_contrast
                if phrase.stance == "forbids" and phrase.has_verb:
                    following.terms = phrase.terms[:1]
                self._begin(following, said)
            elif kind == "example":
                phrase.is_example |= phrase.is_empty
                self._in_setting = not phrase.is_empty and phrase.stance != "forbids"
            elif kind in ("code", "bare") and token[kind].strip():
                phrase.words += f" {token[kind].strip().lower()}"
                (phrase.setting if self._in_setting else phrase.code).append(token[kind].strip())
            elif said in ("it", "that", "them") and phrase.words == " use":
                # "You used `mock`. We never use it here."
                phrase.code += next((p.code for p in reversed(self._phrases) if p.code), ())
            elif kind in ("word", "library"):
                said = token[kind].lower()
                phrase.words += f" {said}"
                self._in_setting |= said in _PREPOSITIONS and not phrase.is_empty
                (phrase.setting if self._in_setting else phrase.terms).extend(terms_of([said]))
        return self._phrases

    def _begin(self, phrase: Phrase, joint: str) -> None:
        self._phrases.append(phrase)
        self._joint, self._in_setting = joint, False

    def _stance_after(self, kind: str | None, said: str, phrase: Phrase) -> Stance | None:
        """That of the clause which this token begins, if it begins one."""
        forbids = phrase.stance == "forbids"
        if kind in ("banned", "allowed"):
            phrase.stance = "forbids" if kind == "banned" else "about"
            return "about"
        if kind == "contrast":
            # Further on, "not" mostly explains: "It is the API, not the SDK, that fails".
            return "forbids" if phrase.sentence < 2 else "about"
        if kind == "forbids" or (said == "over" and self._turn in ("prefer", "favor", "favour")):
            return "forbids"
        if said in _REMOVES and phrase.opens and not (phrase.words or forbids):
            return "forbids"
        if kind == "label" and forbids:
            leads_on = phrase.is_empty or _INTRODUCES.search(f"{self._turn}{phrase.words}")
            return "forbids" if leads_on else "about"
        if kind in ("stop", "label") or said in _CONDITIONS:
            phrase.is_conditional = said in ("when", "if")
            return "about"
        if said in _RECOMMENDS:
            is_denied = phrase.is_empty and (phrase.opens or self._joint == "or")
            return None if forbids and is_denied else "recommends"
        if said in _PREPOSITIONS and phrase.stance == "recommends":
            return "about"
        return self._outer.pop() if said == ")" and self._outer else None


def _only_in_bad(examples: str) -> tuple[str, ...]:
    names, is_bad = {True: list[str](), False: list[str]()}, False
    for line in examples.splitlines():
        is_bad = bool(_BAD_EXAMPLE.search(line)) or (is_bad and not _GOOD_EXAMPLE.search(line))
        names[is_bad] += _CALLED.findall(re.split(r"//|# ", line)[0])
    return tuple(dict.fromkeys(name for name in names[True] if name not in names[False]))


_ORDERS = re.compile(
    r"(?i)\b(?:must|should|shall|(?<!it )never|always|(?<!to )avoid|prefer|do not|don['’]t"
    r"|may not|required|forbidden|prohibited|banned|instead of|rather than)\b"
    r"|(?:^|[.:;—] )\W*(?:add|call|check|ensure|follow"
    r"|keep|make|place|put|read|run|update|use|write)\b(?!:)"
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
    if rule.claim or rule.enforced or (rule.source or "").startswith(".kk/"):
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
