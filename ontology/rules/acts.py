"""Which rules an act may break: an edit by the text that it writes, a command by its words.

The hooks and ``kk check`` both ask here. It compares words and quoted code, with no model and no
index, so it finds the rules that name what they are about, and misses those that need judgement.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from heapq import nlargest

from ...codegraph.analysis import HUMP
from ...codegraph.file_kinds import is_prose
from ...workspace.shell import SimpleCommand, commands
from .clauses import Phrase, Reading, is_description, read_rule, stem, terms_of, word_set
from .constructs import CONSTRUCTS, Construct
from .formats import is_instruction_file
from .rule import Rule

#: A rule concerns an act from this score up. It takes two hints, or one sign that is no hint.
_SURE = 1.0
_BREAKS, _HINT, _SHARED_WORDS = 2.0, 0.5, 0.45

_MOST_LINES, _LONGEST_LINE = 2_000, 300
_NAME = re.compile(r"-{0,2}[\w$]+(?:-\w+)*")
_PLAIN = re.compile(r"[A-Za-z][a-z]*")
_DOTTED = re.compile(r"\w+(?:\.\w+)+(?:\(\))?")
_PLACEHOLDER = re.compile(r"\{\w+\}|<[\w -]+>|\.\.\.|…")
#: What a short prompt or a command may set out to do, as stems.
_DEEDS = word_set("branch commit deploy merg pr publish push rebas releas")


class Act(ABC):
    """Something that an agent is about to do, as lines of text."""

    #: The file that it edits, if it is an edit.
    path = ""

    def __init__(self, text: str) -> None:
        self.lines = [line[:_LONGEST_LINE].rstrip() for line in text.splitlines()[:_MOST_LINES]]
        self.text = "\n".join(self.lines)

    @staticmethod
    def edit(path: str, text: str) -> "Act":
        """``text`` is what the edit adds."""
        return _Edit(path, text)

    @staticmethod
    def command(line: str) -> "Act":
        return _Command(line)

    @staticmethod
    def prompt(text: str) -> "Act":
        return _Prompt(text)

    @abstractmethod
    def signs(self, rule: Reading) -> Iterator[float]:
        """The weight of each sign that the act may break the rule."""

    @cached_property
    def terms(self) -> set[str]:
        return _terms(f"{self.path} {self.text}")

    @cached_property
    def names(self) -> list[list[str]]:
        return [_NAME.findall(line) for line in self.lines]

    def holds(self, code: str) -> bool:
        """Whether a line has the names of this code in its order, or its one name as it stands."""
        if not (names := _NAME.findall(_PLACEHOLDER.sub(" ", code))):
            return not _PLACEHOLDER.search(code) and f" {code} " in self.text
        if not all(name in self.text or name.isdigit() for name in names):
            return False
        if _DOTTED.fullmatch(code):
            # `logger.info(error)` is no `logger.error`, but `from os import path` is `os.path`.
            chain = r"(?:\(.*\)|\[.*\])?(?:\??\.\w+)*\??\.".join(map(re.escape, names))
            imports = (_NAME.findall(line) for line in self.lines if _IMPORTS.search(line))
            is_imported = any(_in_order(names, line) for line in imports)
            return is_imported or bool(re.search(rf"(?<![\w$]){chain}(?![\w$])", self.text))
        if len(names) > 1 and "*" not in code:
            return any(_in_order(names, line) for line in self.names)
        return bool(re.search(_pattern(code), self.text))


def concerns(text: str, act: Act) -> bool:
    """Whether the act may break the rule that has this text."""
    return bearing(text, act) >= _SURE


def by_bearing(rules: Iterable[Rule], act: Act) -> list[tuple[float, Rule]]:
    """The rules that the act may break, each with its score, the likeliest first."""
    covering = (rule for rule in rules if not act.path or _is_for(rule, act.path))
    scored = ((bearing(rule.text, act), rule) for rule in covering)
    sure = (each for each in scored if each[0] >= _SURE and not is_description(each[1]))
    return sorted(sure, key=lambda each: -each[0])


def _is_for(rule: Rule, path: str) -> bool:
    """A file of rules quotes what they forbid."""
    return rule.covers(path) and not is_instruction_file(path) and path != rule.source


def bearing(text: str, act: Act) -> float:
    """The weight of the two plainest signs. The words that they share only break ties."""
    rule = read_rule(text)
    shared = len(rule.terms & act.terms) / (len(rule.terms) + 4)
    return sum(nlargest(2, act.signs(rule))) + _SHARED_WORDS * shared


_COMMENT = re.compile(r"(?:^|\s)(?:#|//|/?\*|\"\"\")(?: .*|$)")
#: A name that a line calls or takes a member of, a decorator, or the keyword that it begins with.
_USED = re.compile(r"(?<![\w.'\"])(\w+)(?=\.\w)|(\w+)!?\(|^\s*(?:export )?([a-z]+) \w|@(\w+)")
_IMPORTS = re.compile(r"^\s*(?:import|from|use|using|require)\b|\brequire\(|^\s*\"[\w./-]+\"$")
_HOST = re.compile(r"[\w.-]+\.\w+/")
_DEFINED = re.compile(r"\b(?:def|func|fn|function|class|type|interface) (?:\(.*?\) )?(\w+)")
_FROM = re.compile(r"\} from ['\"](.+?)['\"]|^\s*from (\S+) import", re.MULTILINE)
_DEFINES = re.compile(r"\s*(?:(?:export|async|pub) )*(?:(?:def|func|fn|function) |(?:it|test)\()")
_LOGS = re.compile(r"(?i)\b_?(?:logger|logging|slog|console)\.")
_EDITING = word_set("edit modify chang touch hand manually")


class _Edit(Act):
    def __init__(self, path: str, text: str) -> None:
        super().__init__(text)
        self.path = path
        code = "".join(self.text.split("```")[1::2]) if is_prose(path) else self.text
        self._code = [_COMMENT.sub("", line) for line in code.splitlines()]

    def signs(self, rule: Reading) -> Iterator[float]:
        # A rule that asks for an argument is not broken by a call that has it.
        given = {callee: self._passes(callee, argument) for callee, argument in rule.arguments}
        kept = {code for callee in given if given[callee] for code in (callee, f"{callee}()")}
        forbidden = [phrase for phrase in rule.that("forbids") if kept.isdisjoint(phrase.code)]
        yield max((self._writes(rule, phrase) for phrase in forbidden), default=0)
        yield _BREAKS * any(self._is_banned_file(rule, phrase) for phrase in forbidden)
        yield _BREAKS * any(_is_named(construct, rule) for construct in self._constructs)
        if self._code:
            yield _BREAKS * any(map(self.holds, rule.bad_examples))
            yield 0 if kept else self._touches_subject(rule)
            yield _SURE * (self._omits(rule) or False in given.values())

    def _passes(self, callee: str, argument: str) -> bool | None:
        """Whether the argument follows each call of the function. None if there is no call."""
        _, *calls = re.split(rf"(?<![\w.]){re.escape(callee)}\(", "\n".join(self._code))
        return all(argument.lower() in call.lower() for call in calls) if calls else None

    def _writes(self, rule: Reading, phrase: Phrase) -> float:
        """How plainly the edit writes the thing that the phrase forbids."""
        setting = _terms(" ".join(phrase.setting))
        if written := [code for code in phrase.code if self._has(code, rule)]:
            # "Do not add `| None` to a `TypedDict`" and "no inline `isinstance()` checks" are
            # about more than that code.
            others = rule.terms - _terms(" ".join(phrase.code))
            is_narrow = len(phrase.terms) > 1 and len(others & self.terms) < 3
            places = [code for code in phrase.setting if _is_distinct(code)]
            is_elsewhere = places and not (setting <= self.terms or any(map(self.holds, places)))
            is_common = phrase.is_conditional and not re.search(r"[.(]", written[0])
            return _HINT if is_narrow or is_elsewhere or is_common else _BREAKS
        plain = [stem(code) for code in phrase.code if _PLAIN.fullmatch(code)]
        if affix := next((term for term in phrase.terms if term in ("prefix", "suffix")), None):
            has = str.startswith if affix == "prefix" else str.endswith
            return _SURE * any(has(name, tuple(phrase.code)) for name in self._defined)
        if "import" in phrase.terms and not plain and setting and setting <= self._imported:
            return _SURE
        if phrase.is_conditional or not self._does({*phrase.terms, *plain}, phrase):
            return _HINT * any(map(self.holds, phrase.code))
        return _SURE if plain or not setting or setting & self.terms else _HINT

    def _has(self, code: str, rule: Reading) -> bool:
        """Whether the edit has this forbidden code, and not just as part of what is asked for."""
        is_type = code.istitle() and any(
            re.search(rf"\b{re.escape(code)}\[", c) for c in self._code
        )
        is_operator = len(code) > 1 and not re.search(r"\w", code)
        if not ((_is_distinct(code) or is_type or is_operator) and self.holds(code)):
            return False
        if code.endswith("()") and not any(code[:-2].rpartition(".")[2] in c for c in self._code):
            return False
        asked = (each for phrase in rule.that("recommends") for each in phrase.code)
        longer = (each for each in asked if each != code and code.removesuffix(")") in each)
        is_part = any(map(self.holds, longer))
        return not is_part or (code.endswith("()") and code in self.text)

    def _does(self, terms: set[str], phrase: Phrase) -> bool:
        """Whether a line of code has these terms, or two of three, and uses one as a name."""
        if not (terms & self._used or (len(terms) > 1 and "log" in terms)):
            return False
        is_wordy = phrase.is_contrast and not phrase.code and len(phrase.words.split()) > 1
        if not phrase.has_verb and (phrase.is_example or is_wordy):
            return False
        least = 2 if len(terms) == 3 and phrase.has_verb and not phrase.code else len(terms)
        return any(len(terms & line) >= least for line in self._line_terms)

    def _is_banned_file(self, rule: Reading, phrase: Phrase) -> bool:
        """As in "Never edit generated files", "Do not touch `vendor/`" and "not `.spec.ts`"."""
        endings = (code.lstrip("*") for code in phrase.code if re.fullmatch(r"\*?(\.\w+){2}", code))
        if self.path.endswith(tuple(endings)):
            return True
        if _EDITING.isdisjoint(phrase.terms):
            return False
        named, places = set(phrase.terms) - _EDITING, [*phrase.code, *phrase.setting]
        if not (named or places):
            places = [code for each in rule.phrases for code in each.code][:1]
        if any(f"/{place.strip('/*')}/" in f"/{self.path}/" for place in places):
            return True
        parts = set(re.findall(r"[a-z]+", self.path.lower())).intersection(phrase.words.split())
        return bool(named) and named <= set(map(stem, parts))

    def _touches_subject(self, rule: Reading) -> float:
        """As "Define `TypeAdapter` instances at module level" concerns any new one."""
        opening = (p for p in rule.that("about") if p.opens and not (p.sentence or p.is_example))
        subjects = [code for phrase in opening for code in phrase.code[:1] if _is_name(code)]
        if not any(self.holds(f"{s.removesuffix('()')}()") or s in self._modules for s in subjects):
            return 0
        asked = (code for phrase in rule.that("about", "recommends") for code in phrase.code)
        if any(self.holds(code) for code in asked if _is_name(code) and code not in subjects):
            return 0
        return _HINT if any(phrase.code for phrase in rule.that("forbids")) else _SURE

    def _omits(self, rule: Reading) -> bool:
        """As a new test may lack what "Always call `t.Parallel()` in tests" asks for."""
        for before, asked, where in zip(*(rule.phrases[n:] for n in range(3)), strict=False):
            insists = asked.stance == "recommends" and before.words.endswith(("always", "must"))
            if insists and not asked.sentence and asked.code and where.terms:
                lines = zip(self._code, self._line_terms, strict=True)
                is_new = any(_DEFINES.match(line) and {*where.terms} <= has for line, has in lines)
                return is_new and not any(map(self.holds, asked.code))
        return False

    @cached_property
    def _line_terms(self) -> list[set[str]]:
        return [_terms(f"log {line}" if _LOGS.search(line) else line) for line in self._code]

    @cached_property
    def _used(self) -> set[str]:
        """The stems of the names that it uses as code."""
        imports = (_HOST.sub("", line) for line in self._code if _IMPORTS.search(line))
        imported = (re.findall(r"\w+", line) for line in imports)
        used = {"".join(groups) for line in self._code for groups in _USED.findall(line)}
        return set(map(stem, used.union(*imported)))

    @cached_property
    def _defined(self) -> list[str]:
        return [name for line in self._code for name in _DEFINED.findall(line)]

    @cached_property
    def _modules(self) -> set[str]:
        """Those from which it imports names."""
        return {found[1] or found[2] for found in _FROM.finditer(self.text)}

    @cached_property
    def _imported(self) -> set[str]:
        return _terms(" ".join(self._modules))

    @cached_property
    def _constructs(self) -> list[Construct]:
        possible = (each for each in CONSTRUCTS if self.path.endswith(each.files))
        return [each for each in possible if re.search(each.written, self.text, re.MULTILINE)]


def _is_named(construct: Construct, rule: Reading) -> bool:
    """Whether the rule forbids the construct or asks for its remedy, before it gives reasons."""
    for phrase in rule.phrases:
        forbids = phrase.stance == "forbids"
        name = construct.fault if forbids else construct.remedy
        if name and (forbids or not phrase.sentence) and re.search(name, phrase.words):
            return True
    return False


#: A rule may well hold these words without meaning the program.
_PLAIN_PROGRAMS = word_set(
    "cat cd cut date diff do echo exit export file find for grep head less ls more open read set "
    "sort tail test time true wait which"
)
_RIVALS = (word_set("npm pnpm yarn bun"), word_set("pip pip3 uv poetry pipenv conda"))
_VALUED = ("-C", "-c", "-F", "-f", "--filter", "--prefix", "--dir")
#: What these do is said by their next word.
_WITH_VERBS = word_set("bun cargo docker gh git go just kubectl make mise npm pnpm uv yarn")


class _Command(Act):
    """A line for each program that it starts. Arguments that are sentences are left out."""

    def __init__(self, line: str) -> None:
        self._started = [each for each in commands(line) if each.words]
        lines = (
            (*each.wrappers, each.program, *(word for word in each.words[1:] if " " not in word))
            for each in self._started
        )
        super().__init__("\n".join(" ".join(words).replace("\n", " ") for words in lines))

    def signs(self, rule: Reading) -> Iterator[float]:
        for command, names in zip(self._started, self.names, strict=False):
            action = _action(command)
            is_forbidden = any(_is_run(phrase, names, action) for phrase in rule.that("forbids"))
            if is_forbidden or _has_rival(rule, command.program):
                yield _BREAKS
            elif command.program not in _PLAIN_PROGRAMS:
                yield _SURE * (_is_about(rule, action) or _says_how(rule, names, action))


def _action(command: SimpleCommand) -> list[str]:
    """The program, with its verb if it has verbs: ``pytest``, ``git push``, ``npm build``."""
    words = [str(word) for word in command.words[1:]]
    if command.program.startswith("python") and words[:1] == ["-m"]:
        return words[1:2]
    if command.program not in _WITH_VERBS:
        return [command.program]
    before = ["", *words]
    verbs = (w for w, b in zip(words, before, strict=False) if w[:1].isalpha() and b not in _VALUED)
    return [command.program, *[verb for verb in verbs if verb != "run"][:1]]


def _is_run(phrase: Phrase, names: Sequence[str], action: Sequence[str]) -> bool:
    """Whether the command is the one that the phrase forbids."""
    for code in map(_NAME.findall, phrase.code):
        is_option = bool(code) and code[0].startswith("-") and not phrase.terms
        is_ours = not set(action).isdisjoint([*code, *phrase.words.split()])
        if code and _in_order(code, names) and (is_ours or is_option):
            return True
    terms = set(phrase.terms)
    is_named = not terms.isdisjoint(map(stem, set(action) - _PLAIN_PROGRAMS))
    return not phrase.code and is_named and terms <= _terms(" ".join(names))


def _has_rival(rule: Reading, program: str) -> bool:
    """Whether the rule asks for another program that does the same job: "Always use pnpm"."""
    rivals = next((each for each in _RIVALS if program in each), frozenset[str]())
    asked = {phrase.words.split()[0] for phrase in rule.that("recommends")} & rivals
    return bool(asked) and not any(program in phrase.words.split() for phrase in rule.phrases)


def _says_how(rule: Reading, names: Sequence[str], action: Sequence[str]) -> bool:
    """Whether the rule speaks of running this program, and the command does not yet do so."""
    spelled = r".{1,30}?".join(rf"(?<![\w.-]){re.escape(w)}(?![\w/-]|[:.]\w)" for w in action)
    if not (action and action[0] in rule.prose and re.search(spelled, rule.prose)):
        return False
    for phrase in rule.that("recommends", "about"):
        quoted = (_NAME.findall(code) for code in (*phrase.code, *phrase.setting))
        is_only_choice = phrase.words.split() == action[:1] and rule.that("forbids")
        if any(len(code) > 1 and _in_order(code, names) for code in quoted):
            return False
        if is_only_choice and phrase.stance == "recommends":
            return False
    return True


class _Prompt(Act):
    #: A longer prompt that has the word "commit" is seldom an order to commit.
    _SHORT = 12
    _ANY_WORK = word_set("add chang creat fix implement remov test updat writ")

    def signs(self, rule: Reading) -> Iterator[float]:
        forbidden = (code for phrase in rule.that("forbids") for code in phrase.code)
        yield _SURE * any(map(self.holds, filter(_is_distinct, forbidden)))
        words = re.findall(r"\w+", self.text.lower().replace("pull request", "pr"))
        if len(words) <= self._SHORT:
            runs_tests = "run" in words and "test" in self.terms
            yield _SURE * (_is_about(rule, words) or (runs_tests and _is_about_running_tests(rule)))
        # The prompt speaks of most of what the rule's first sentence does.
        opening = {term for p in rule.phrases if not p.sentence for term in (*p.terms, *p.setting)}
        shared = (opening & self.terms) - self._ANY_WORK
        yield _SURE * (len(shared) >= max(2, 0.6 * len(opening), len(self.terms) / 6))


def _is_about(rule: Reading, words: Iterable[str]) -> bool:
    """Whether a clause begins with a deed among these words, as "Before committing" does."""
    deeds = _DEEDS.intersection(map(stem, words))
    for phrase in rule.phrases if deeds else ():
        terms = ["pr"] if re.search(r"pull request|\bprs\b", phrase.words) else phrase.terms[:2]
        quoted = (code.split()[1] for code in phrase.code if re.match(r"(git|gh) \w", code))
        if (phrase.opens and deeds.intersection(terms)) or deeds.intersection(map(stem, quoted)):
            return True
    return False


def _is_about_running_tests(rule: Reading) -> bool:
    return any(
        "test" in phrase.terms and (phrase.stance == "recommends" or " run" in phrase.words)
        for phrase in rule.phrases
        if not phrase.sentence
    )


def _terms(text: str) -> set[str]:
    return set(terms_of(set(HUMP.findall(text))))


def _is_distinct(code: str) -> bool:
    """Whether it means this very code wherever it stands, as ``id`` and ``|`` do not."""
    return not _PLAIN.fullmatch(code) and len(code) > 3 and bool(re.search(r"\w", code))


def _is_name(code: str) -> bool:
    return _is_distinct(code) and bool(re.fullmatch(r"[\w.-]+(?:\(\))?", code))


def _pattern(code: str) -> str:
    """Code with one name, in which a star, a placeholder or a number stands for any."""
    code = _PLACEHOLDER.sub("\0", re.sub(r"(?<=[\w.])\*|\*(?=[\w.])", "\0", code.strip("'\"")))
    parts = code.replace("()", "(").split("\0", 2)
    pattern = r"\w+".join(re.escape(part).replace(r"\ ", r"\s*") for part in parts)
    pattern = re.sub(r"(?<![\w-])\d+$", r"\\d+", pattern)
    start = r"(?<![\w-])" if re.match(r"[\w\0-]", code) else ""
    return start + pattern + (r"(?![\w-])" if re.search(r"\w$", code) else "")


def _in_order(wanted: Sequence[str], names: Sequence[str]) -> bool:
    rest = iter(names)
    return all(name in rest for name in wanted)
