"""Finding a user's standing corrections in a prompt, by their wording alone. It reads English.

Most prompts that sound like a correction are about one moment, so a sentence counts only if it
says that it holds from now on, as "we never", "always" and "in this project" do, or if it forbids a
whole practice, as "please don't use mocks" does.
"""

import re
from collections.abc import Iterator

from ....ontology.rules.clauses import read_rule, terms_of
from ....protocol.text import clean, one_line

#: A longer prompt is a brief or a paste. Only its first paragraph is read.
_LONGEST_PROMPT = 1_200
#: In a longer one, a bare "always" or "never" specifies the program that is being asked for.
_LONGEST_REMARK = 400
_LONGEST_SENTENCE, _MOST_CORRECTIONS = 300, 5


def _words(pattern: str) -> re.Pattern[str]:
    """A verbose pattern in which a tilde stands for a space."""
    return re.compile(pattern.replace("~", "[ ]"), re.IGNORECASE | re.VERBOSE)


# What the user did not write

_ENCLOSED = re.compile(
    r"(?s)(```|~~~).*?(?:\1|\Z)|\"\"\".*?(?:\"\"\"|\Z)|<([a-zA-Z][\w-]*)(?: [^>\n]*)?>.*?</\2>"
    r"|(?<!\S)[\"“](?=[^\"“”]*[.!?]\s)\S[^\"“”]*(?:[\"”]|\Z)"
)
_QUOTED = re.compile(r"`[^`]*`|[\"“][^\"“”]*[\"”]|(?<!\w)'.*?'(?!\w)")
_COPIED_LINE = re.compile(r"\s{2,}\S|\t|\s*(?:[>|+│]|//|/\*|# )")
#: From such a line on, the prompt is what a terminal, a log or a harness has printed.
_BEGINS_OUTPUT = _words(
    r"""(?m)^~*(?:[$%❯➜⎿●⏺✖✗×⚠] | \[(?!image) | \w+@[\w.-]+[:\ ].*[$%\#]~
      | \S+:\d+ | \d{4}-\d\d-\d\d
      | (?:[\w.]*(?:error|exception|warning)|warn|fatal|hint|help|info|panic|remote)(?:\[\w+\])?:
      | npm~(?:warn|err) | traceback~\( | i~ran~the~following | this~session~is~being~continued)
    | <[a-z][\w-]*>~*$"""
)
_MATERIAL = (
    "article|blog|comments?|docs?|document(?:ation)?|e-?mail|error|excerpt|feedback|guide(?:lines)?"
    "|issue|log|message|notes|output|page|plan|post|readme|reply|review|snippet|text|thread|ticket"
    "|transcript|website"
)
#: From here on, the prompt is somebody else's text.
_BEGINS_PASTE = _words(
    rf"""(?m)^\#{{2,6}}~ | ^---+$ | \b(?<!\bi~)(?<!\bi've~)(?:says?|said|wrote|writes|reads|printed
      |prints|suggests|suggested|recommends|replied|commented|claims)\b | \baccording~to\b
    | \b(?:{_MATERIAL}|following|this|below|found|got|\w+\.(?:md|txt|rst))\b[^.:\n]{{0,40}}:(?=\s)
    | \b(?:read|look~at|explain|review)\b[^.\n]{{0,30}}\b(?:this|following|below)\b[^\n]{{0,60}}\n
    | \b(?:(?:th[ei]se?|the|an?)~(?:\w+~)?(?:errors?|warnings?|output)|(?:fail|crash)\w*~with)~*\n
    | :~*\n(?!\s*(?:[-*•]|\d+[.)])~) | \bfrom~[^.:\n]{{1,40}}:~*\n
    | \bhttps?://\S+\s*\n | \bhere(?:'s|~is|~are)\b[^.:\n]*(?::|\n|\b(?:{_MATERIAL})\b)"""
)
#: A lead-in to the user's own rules, unless it names where they come from.
_LISTS_RULES = _words(
    r"""^(?!.*\b(?:from~(?!now)|their|output|linter))
    .*\b(?:remember|rules?|conventions?|from~now|going~forward|future)\b"""
)
#: The whole prompt is then about a text that it holds.
_ABOUT_A_PASTE = _words(
    r"""\b(?:pasted?|pasting|copied|summari[sz]e|translate|proofread|rephrase|reword|the~above
    | what~do~you~(?:think|make)|do~you~agree|thoughts\?|is~(?:this|that)~(?:right|true|correct))"""
)

# What makes a sentence stand

_SENTENCE_END = re.compile(r"(?<!e\.g\.)(?<!i\.e\.)(?<=[.!?])\s+")
_BULLET = re.compile(r"\s*(?:[-*•]|\d+[.)])\s+")
_PLACE = r"(?:repo(?:sitory)?|project|code~?base|team|company|org|monorepo)"
_LASTS = _words(
    rf"""\b(?:from~(?:now|here)~on|going~forwards?|moving~forward|in~(?:the~)?future|henceforth
    | for~(?:the~)?future|next~time|as~a~(?:general~)?rule|by~convention|wherever|anywhere
    | (?:in|on|for|across|throughout)~(?:this|our)~(?:whole~|entire~)?{_PLACE}|around~here
    | (?:our|the|house|team|project)~(?:convention|policy|rule|style)s?(?:~here)?(?:~is|:)
    | (?:is|'s)~our~(?:convention|policy|rule)
    | i(?:'ve|~have)?~(?:already~)?(?:told|keep~telling)~you|how~many~times|ever(?!~since)
    | (?:every|each|any)~time~you|whenever~you)(?!\w)"""
)
#: A clause begins a sentence, or follows a mark or a word that only leads in.
_CLAUSE = r"""(?:^\W*|[,;:—–(]~?|~-+~)(?:(?:no|nope|and|but|also|so|ok|okay|oh|hey|please|pls|just
    |actually|btw|fyi|again|remember|note|that|here|make~sure|be~sure|to|you|should|must
    |i~want|i'd~like|from~now~on|going~forward|in~(?:the~)?future|next~time
    |in~(?:this|our)~\w+)\W+)*"""
#: These tell what happens or what a program should do, and not how to work.
_NOT_A_PRACTICE = r"""(?!(?:bring|embed|focus|alias|be~sure)\b)
    (?:mind|seem|get|got|see|saw|seen|had|have|has|been|be|was|were|is|are|did
    |know|knew|thought|said|heard|hit|reach|end|fail|need|want|find|found|ran|made|wrote|forget~to
    |show|display|render|return|exit|receive|enter|the|an?|in|on|at|with|when|if|again|ever|not
    |true|false|good|happy|nice|care|think|\w+(?<!e)ed|\w+[^s\W]s|\w{2,}ing)\b"""
_ALWAYS = r"(?:never(?:,?~ever)?|always|only~ever|(?:don'?t|do~not)~ever)"
_BANNED = r"(?:banned|forbidden|prohibited|off.limits|(?:never|not)~allowed)"
_HABIT = _words(
    rf"""{_CLAUSE}we~(?:(?:should|must|do|will)~)?{_ALWAYS}~(?!{_NOT_A_PRACTICE})\w
    | {_CLAUSE}(?:we|(?:this|our)~{_PLACE})~(?:(?:don'?t|do~not|doesn'?t|does~not|no~longer)
        ~(?:use|allow|permit|do)|avoids?|prefers?|bans?|forbids?|only~uses?
        |standardi[sz]ed?~on)~(?!(?:it|this|that|these|those|them|the)\b(?!.*\bhere))
    | {_CLAUSE}(?:we|(?:this|our)~{_PLACE})~(?:use|uses|write|indent)~(?!(?:it|this|that|the)\b).*
        \b(?:(?<!to~)not|never|instead~of|rather~than|here|everywhere|exclusively)\b
    | {_CLAUSE}we~(?:don'?t|do~not)~
        (?:mock|commit|push|force|squash|rebase|merge|write|put|import|edit|pin|vendor)\b.*\bhere\b
    | (?:(?-i:CODE)|\w\.\w+)~(?:is|are)~{_BANNED} | \b(?:is|are)~{_BANNED}~here\b
    | {_CLAUSE}(?:don'?t|do~not|never)~(?!{_NOT_A_PRACTICE}|try|ask).*\b(?:again|any~?more)\W*$
    | {_CLAUSE}i~(?:always~prefer|never~want|always~want|(?:don'?t|do~not)~ever~want)~"""
)
_BARE_ORDER = _words(
    rf"""{_CLAUSE}(?:{_ALWAYS}~(?!{_NOT_A_PRACTICE})\w|(?:stop|quit)~(?:using|importing|adding)~
      (?!(?:it|this|that|the)\b))
    | {_CLAUSE}(?:(?:please|pls),?~(?:don'?t|do~not)|(?:don'?t|do~not)(?=.*[,;]~we~))
      ~(?:use|import|call|add|write|leave|put|mock|hard.?code|force.push|push~to|commit~to)
      ~(?!(?:it|th(?:is|at|e[ms]?e?|ose)|an?|any(?:thing)?|more|new|another|my|your|me|to)\b)
      (?!(?!.*\b(?:we|our)\b).*\b(?:here|there|now|just|this|that~one)\b)
    | \b(?:must|should)~{_ALWAYS}~(?:use|import|go|live|be~(?:run|written|used|edited|committed))"""
)
_DIRECTS = _words(
    rf"""{_CLAUSE}(?:{_ALWAYS}|don'?t|do~not|not|stop|avoid|no~(?:more~)?\w+|use(?!.*~to~)|prefer|only
      |we~(?:use|don'?t|do~not|write|put|keep|run|name|prefer))\b
    | \b(?:must|should(?:n'?t)?|instead~of|rather~than|{_BANNED}|told~you~(?:not~)?to
      |to~(?:never|always))\b"""
)
_ORDERS = _words(
    rf"{_CLAUSE}(?:use|run|write|put|keep|name|call|import|ask|add|update|bump|check|make~sure)\b"
)
#: After "from now on" any order stands. "In this project" and "anywhere" also begin single tasks.
_FROM_NOW = _words(r"\b(?:from~(?:now|here)~on|going~forwards?(?!~with)|henceforth)\b")
#: "Every time you" also reports a fault, so it needs an order beside it.
_EACH_TIME = _words(r"\b(?:time|whenever)~you\b")
_PERMITS = _words(
    r"""\b(?:is|are|'s)~(?:now~|actually~)?(?:fine|ok(?:ay)?|allowed|permitted|acceptable)\b
    | \b(?:you|we)~(?:can|may|do|now)~(?:now~)?use\b | \b(?:fine|ok(?:ay)?|free)~to~use\b"""
)
_CHANGES_MIND = _words(r"\b(?:now|again|actually|after~all|changed~my~mind|scratch~that)\b")
_PASSING = _words(
    r"""\?|:$|\b(?:for~now|right~now|just~now|for~the~moment|at~the~moment|this~(?:time|once)|today
    | tonight|yet|until|temporar\w+|currently|maybe|perhaps|probably|might|wonder\w*|i~guess
    | not~sure|seems?|apparently|looks~like|why|bug
    | (?:in|for|on|during)~(?:this|that|these|those)~(?:one|case|pr|commit|branch|change|task
      |session|function|method|file|tests?|script|step|run|line|instance|fix|refactor|demo|prototype)
    | so~(?:you~can|we~can|let'?s|it|this|that)|uses?~(?:this|that|these|those)~(?!here|in)\w+)\b
    | ^\W*(?:if|unless|can|could|would|does|did|is|are|what|how(?!~many~times)|do~(?:we|you))\b
    | (?:\bso|\band|[,;])~(?:please~)?(?:remove|delete|drop|fix)~(?:it|them|this|that)\b"""
)
_SEQUEL = _words(
    r"""(?:[,;]|~[-—–]+)~(?:(?:so|please|now)~)*(?:(?:can|could|would)~you|it~seems|why
    | (?:fix|redo|rewrite|remove|delete|drop|change|revert|undo)~(?:it|them|this|that|the))\b"""
)
_POINTS_BACK = _words(r"\b(?:do|does|doing|use|using)~(?:that|this|it|them)\b")
_GOES_WITH_IT = _words(
    r"""^\W*(?:(?:no|please|just)\W+)*(?:don'?t|do~not|stop|avoid|use|prefer|we~use|not)\b
    | \binstead\b"""
)
_SETTING = _words(r"\b(?:in|inside|for|to|on|when|before|after|during)~(?!use)([^,;.]*)")
_SAYS_NOTHING = (
    "again actually allowed never anymore changed codebase fine forward future going mind now "
    "ok okay please remember scratch team told"
)
_EMPTY_TERMS = frozenset(terms_of(_SAYS_NOTHING.split()))


def corrections_in(prompt: str) -> list[str]:
    """Each standing correction, word for word, with a neighbouring sentence that completes it."""
    found: list[str] = []
    for sentences, is_remark in _own_lines(prompt):
        stands = [_stands(sentence, is_remark) for sentence in sentences]
        run: list[str] = []
        for place, sentence in enumerate([*sentences, ""]):
            if sentence and (stands[place] or _completes(sentences, stands, place)):
                run.append(sentence)
            elif run:
                found.append(" ".join(run))
                run = []
    return [words for words in found if _terms(words)][:_MOST_CORRECTIONS]


def permissions_in(prompt: str) -> list[str]:
    """Sentences such as "mocks are fine now", which matter only if they undo a correction."""
    sentences = (sentence for line, _ in _own_lines(prompt) for sentence in line)
    return [s for s in sentences if _permits(_plain(s)) and not _PASSING.search(_plain(s))]


def opposes(later: str, earlier: str) -> bool:
    """Whether the later correction allows what the earlier forbids, or forbids what it asks for."""
    new_setting, old_setting = (_terms(*_SETTING.findall(words)) for words in (later, earlier))
    return any(
        new_forbids != old_forbids
        and new == old
        # "Never run the tests in parallel" leaves "always run the tests" standing.
        and (new_setting <= old_setting or (old_forbids and not old_setting))
        for new_forbids, new in _subjects(later)
        for old_forbids, old in _subjects(earlier)
    )


def _own_lines(prompt: str) -> Iterator[tuple[list[str], bool]]:
    """The sentences of each line that the user typed, and whether the prompt is a short remark."""
    # A transcript gives the user's answer together with the agent's question.
    text = clean(prompt[: 5 * _LONGEST_PROMPT]).partition(" (in answer to: ")[0]
    # A lead-in that is followed by an enclosed text speaks only of that.
    text = re.sub(r":\s*\0|\0", "\n", _ENCLOSED.sub("\0", text)).strip("\n")
    if len(text) > _LONGEST_PROMPT:
        text = first if len(first := text.partition("\n\n")[0]) <= _LONGEST_REMARK else ""
        is_remark = False
    else:
        is_remark = len(text) <= _LONGEST_REMARK
    if text.lstrip().startswith(("<", "/", "# ")) or _ABOUT_A_PASTE.search(text):
        return
    if output := _BEGINS_OUTPUT.search(text):
        text = text[: output.start()]
    for paste in _BEGINS_PASTE.finditer(text.replace("’", "'")):
        start = max(text.rfind(mark, 0, paste.start()) for mark in ("\n", ". ", "! ")) + 1
        lead_in = text[start : paste.end()].strip()
        is_own = _LISTS_RULES.search(lead_in) or _stands(lead_in[:-1], is_remark=True)
        if not (is_own and lead_in.endswith(":")):
            text = text[:start]
            break
    for line in text.split("\n"):
        if line.strip() and not _COPIED_LINE.match(line):
            typed = line[bullet.end() :] if (bullet := _BULLET.match(line)) else line
            sentences = _SENTENCE_END.split(one_line(typed))
            yield [part for each in sentences for part in _without_sequel(each)], is_remark


def _without_sequel(sentence: str) -> list[str]:
    """In "We never use mocks here, can you redo it?" only the first clause stands.

    An empty sentence takes the place of the rest, so that no quotation spans the gap.
    """
    head = sentence[: sequel.start()] if (sequel := _SEQUEL.search(sentence)) else sentence
    is_marked = _LASTS.search(head) or re.search(r"(?i)\bhere\b|^\W*(?:no|never|always)\b", head)
    is_cut = sequel and is_marked and _stands(head, is_remark=True)
    return [head, ""] if is_cut else [sentence]


def _stands(sentence: str, is_remark: bool) -> bool:
    if len(sentence) > _LONGEST_SENTENCE or _PASSING.search(plain := _plain(sentence)):
        return False
    if _HABIT.search(plain) or (_FROM_NOW.search(plain) and not _permits(plain)):
        return True
    if _LASTS.search(plain):
        takes_orders = _LASTS.match(plain) or _EACH_TIME.search(plain)
        return bool(_DIRECTS.search(plain) or (takes_orders and _ORDERS.search(plain)))
    return is_remark and bool(_BARE_ORDER.search(plain))


def _completes(sentences: list[str], stands: list[bool], place: int) -> bool:
    """As the first does in "Don't use npm. We use pnpm here." and "You pushed. Never do that."."""
    sentence, comes_before = _plain(sentences[place]), any(stands[place + 1 : place + 2])
    if len(sentence) > _LONGEST_SENTENCE:
        return False
    if comes_before and _POINTS_BACK.search(sentences[place + 1]):
        return True
    is_beside = comes_before or (place > 0 and stands[place - 1])
    return is_beside and bool(_GOES_WITH_IT.search(sentence)) and not _PASSING.search(sentence)


def _permits(sentence: str) -> bool:
    lasts = _CHANGES_MIND.search(sentence) or _LASTS.search(sentence)
    return bool(lasts and _PERMITS.search(sentence))


def _plain(sentence: str) -> str:
    """With one kind of apostrophe, and without emphasis or the words inside quotes."""
    return _QUOTED.sub("CODE", sentence.replace("’", "'")).replace("*", "")


def _subjects(words: str) -> list[tuple[bool, frozenset[str]]]:
    """For each thing that the words name, whether they forbid it, and its terms."""
    return [
        (phrase.stance == "forbids", named)
        for phrase in read_rule(_LASTS.sub(",", words)).phrases
        if (named := _terms(*phrase.code) or frozenset(phrase.terms) - _EMPTY_TERMS)
    ]


def _terms(*parts: str) -> frozenset[str]:
    return frozenset(terms_of(re.findall(r"[^\W_]+", " ".join(parts)))) - _EMPTY_TERMS
