"""Which rules an act may break: an edit by the text that it writes, a command by its words.

The hooks and ``kk check`` both ask here. It compares words and quoted code, with no model and no
index, so it finds the rules that name what they are about, and misses those that need judgement.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

from ...codegraph.analysis import HUMP, stem
from ...workspace.shell import commands
from .clauses import Phrase, Reading, is_description, read_rule, terms_of, word_set
from .constructs import CONSTRUCTS, Construct
from .rule import Rule

#: A rule concerns an act from this score up.
SURE = 1.0
_BREAKS, _HINT = 2.0, 0.5

_MOST_LINES, _LONGEST_LINE = 2_000, 300
_NAME = re.compile(r"-{0,2}[\w$]+(?:-\w+)*")
_PLAIN = re.compile(r"[A-Za-z][a-z]*")
_PLACEHOLDER = re.compile(r"\{\w+\}|<[\w -]+>|\.\.\.|…")
_QUOTED_OR_COMMENT = re.compile(r"(?:^|\s)(?:#|//|/?\*|\"\"\")(?: .*|$)")
#: A name that a line calls, imports or takes a member of, or the keyword that it begins with.
_USED = re.compile(r"(?<![\w.'\"])(\w+)(?=\.\w)|(\w+)!?\(|^\s*(?:export )?([a-z]+) \w|@(\w+)")
_IMPORTS = re.compile(r"^\s*(?:import|from|use|using|require)\b|\brequire\(|^\s*\"[\w./-]+\"$")
_EDITING = word_set("edit modifi chang touch hand manual")
#: A rule may well hold these words without meaning the program.
_PLAIN_PROGRAMS = word_set(
    "cat cd cut date diff do echo exit export file find for grep head less ls more open read set "
    "sort tail test time true wait which"
)
#: What a short prompt or a command may set out to do, as stems.
_DEEDS = word_set("branch commit deploy merg pr publish push rebas releas")
_SHORT_PROMPT = 12


@dataclass(frozen=True)
class Act:
    kind: Literal["edit", "command", "prompt"]
    lines: tuple[str, ...]
    path: str = ""

    @classmethod
    def edit(cls, path: str, text: str) -> Self:
        """``text`` is what the edit adds."""
        return cls("edit", _lines(text), path)

    @classmethod
    def command(cls, line: str) -> Self:
        """A line for each program that it starts. Arguments that are sentences are left out."""
        started = (
            (*each.wrappers, each.program, *(word for word in each.words[1:] if " " not in word))
            for each in commands(line)
            if each.words and each.program not in _PLAIN_PROGRAMS
        )
        return cls("command", _lines("\n".join(map(" ".join, started))))

    @classmethod
    def prompt(cls, text: str) -> Self:
        return cls("prompt", _lines(text))

    @cached_property
    def text(self) -> str:
        return "\n".join(self.lines)

    @cached_property
    def names(self) -> list[list[str]]:
        return [_NAME.findall(line) for line in self.lines]

    @cached_property
    def terms(self) -> list[set[str]]:
        """Those of each line, with the parts of its names. An edit's comments have none."""
        is_code = self.kind == "edit"
        code = (_QUOTED_OR_COMMENT.sub("", line) if is_code else line for line in self.lines)
        return [set(terms_of(HUMP.findall(line))) for line in code]

    @cached_property
    def all_terms(self) -> set[str]:
        return set(terms_of(HUMP.findall(self.path))).union(*self.terms)

    @cached_property
    def used(self) -> set[str]:
        """The stems of the names that an edit uses as code."""
        used = set[str]()
        for line in (_QUOTED_OR_COMMENT.sub("", line) for line in self.lines):
            is_import = _IMPORTS.search(line)
            used.update(
                re.findall(r"\w+", line) if is_import else map("".join, _USED.findall(line))
            )
        return set(map(stem, used))

    @cached_property
    def constructs(self) -> list[Construct]:
        possible = (each for each in CONSTRUCTS if self.path.endswith(each.files))
        return [each for each in possible if re.search(each.written, self.text, re.MULTILINE)]

    def holds(self, code: str) -> bool:
        """Whether a line has the names of this code in its order, or its one name as it stands."""
        if len(names := _NAME.findall(_PLACEHOLDER.sub(" ", code))) > 1 and "*" not in code:
            is_there = all(name in self.text for name in names)
            return is_there and any(_in_order(names, line) for line in self.names)
        if not all(name in self.text or name.isdigit() for name in names):
            return False
        return bool(re.search(_pattern(code), self.text))


def concerns(text: str, act: Act) -> bool:
    """Whether the act may break the rule that has this text."""
    return bearing(text, act) >= SURE


def by_bearing(rules: Iterable[Rule], acts: Sequence[Act]) -> list[tuple[float, Rule]]:
    """Each rule with its score for the act that it bears on most, the highest first.

    A rule is tried only on edits of paths that it covers. A description scores 0.
    """

    def score(rule: Rule) -> float:
        covered = (act for act in acts if not act.path or rule.covers(act.path))
        best = max((bearing(rule.text, act) for act in covered), default=0)
        return 0 if best and is_description(rule) else best

    return sorted(((score(rule), rule) for rule in rules), key=lambda scored: -scored[0])


def bearing(text: str, act: Act) -> float:
    """The weight of the signs that the act may break the rule. Shared words only break ties."""
    reading = read_rule(text)
    signs = {"edit": _in_edit, "command": _in_command, "prompt": _in_prompt}[act.kind]
    terms = {term for phrase in reading.phrases for term in (*phrase.terms, *phrase.setting)}
    shared = len(terms & act.all_terms) / (len(terms) + 4)
    first, second, *_ = *sorted(signs(reading, act), reverse=True), 0, 0
    return first + second + _HINT * 0.9 * shared


def _in_edit(reading: Reading, act: Act) -> Iterator[float]:
    forbidden = reading.that("forbids")
    for phrase in forbidden:
        yield _written(phrase, act)
        if _bans_the_path(reading, phrase, act.path):
            yield _BREAKS
    yield _BREAKS * any(map(act.holds, reading.bad_examples))
    yield _BREAKS * _names_a_construct(reading, act)
    recommended = [code for phrase in reading.that("recommends") for code in phrase.code]
    if any(map(act.holds, filter(_is_distinct, recommended))):
        return
    subjects = [c for p in reading.that("about") if not p.sentence for c in (*p.code, *p.setting)]
    if any(map(act.holds, filter(_is_distinct, subjects))):
        yield _HINT if any(phrase.code for phrase in forbidden) else SURE


def _written(phrase: Phrase, act: Act) -> float:
    """How plainly the edit writes the forbidden thing."""
    if any(map(act.holds, filter(_is_distinct, phrase.code))):
        return _BREAKS
    plain = [code for code in phrase.code if _PLAIN.fullmatch(code)]
    named = {*phrase.terms, *map(stem, plain)}
    if named and named & act.used and any(named <= terms for terms in act.terms):
        setting = {term for each in phrase.setting for term in terms_of(HUMP.findall(each))}
        return SURE if plain or not setting or setting & act.all_terms else _HINT
    return _HINT * any(map(act.holds, phrase.code))


def _bans_the_path(reading: Reading, phrase: Phrase, path: str) -> bool:
    """As in "Never edit generated files", "Do not touch `vendor/`" and "not `.spec.ts`"."""
    if any(re.fullmatch(r"\*?\.[\w.]+", c) and path.endswith(c.lstrip("*")) for c in phrase.code):
        return True
    if _EDITING.isdisjoint(phrase.terms):
        return False
    places = (code for each in reading.phrases for code in (*each.code, *each.setting))
    if any(f"/{code.strip('/*')}/" in f"/{path}/" for code in places):
        return True
    named = set(phrase.terms) - _EDITING
    return bool(named) and named <= set(terms_of(HUMP.findall(path)))


def _names_a_construct(reading: Reading, act: Act) -> bool:
    forbidden, others = reading.that("forbids"), reading.that("recommends", "about")
    return any(
        any(construct.fault and re.search(construct.fault, p.words) for p in forbidden)
        or any(construct.remedy and re.search(construct.remedy, p.words) for p in others)
        for construct in act.constructs
    )


def _in_command(reading: Reading, act: Act) -> Iterator[float]:
    for names in act.names:
        program, *arguments = names or [""]
        verbs = [name for name in arguments if not name.startswith("-")][:2]
        for phrase in reading.that("forbids"):
            yield _BREAKS * _runs(phrase, names)
        yield SURE * _is_about(reading, verbs[:1] if program in ("git", "gh", "jj") else verbs)
        yield SURE * _names_program(reading, names)


def _runs(phrase: Phrase, names: Sequence[str]) -> bool:
    """Whether the command is the forbidden one."""
    if phrase.code:
        return any(_in_order(_NAME.findall(code) or [""], names) for code in phrase.code)
    terms = set(phrase.terms)
    said = set(terms_of(part for name in names for part in name.split("-")))
    return terms <= said and not terms.isdisjoint(map(stem, names[:2]))


def _names_program(reading: Reading, names: Sequence[str]) -> bool:
    """Whether the rule says how to run this program, and the command does not yet do so."""
    mentions: list[list[str]] = []
    for phrase in reading.phrases:
        quoted = [_NAME.findall(code) for code in (*phrase.code, *phrase.setting)]
        said = [*quoted, _NAME.findall(phrase.words)]
        if phrase.stance != "forbids" and any(len(q) > 1 and _in_order(q, names) for q in quoted):
            return False
        if phrase.stance == "recommends" and said[-1] == names[:1] and reading.that("forbids"):
            return False
        mentions += said
    return any(_is_same_command(mention, names) for mention in mentions)


def _is_same_command(mention: Sequence[str], names: Sequence[str]) -> bool:
    """``git push`` is not ``git status``, while ``pytest -x`` is ``pytest tests``."""
    start = next((place for place, name in enumerate(names) if name not in _RUNNERS), 0)
    program, verb = [*names[start:], "", ""][:2]
    if program not in mention:
        return False
    return program not in _WITH_VERBS or _in_order([program, verb], mention)


_RUNNERS = word_set("sudo env timeout uv uvx run npx python python3 -m poetry bash sh")
_WITH_VERBS = word_set("git gh go make just mise cargo npm pnpm yarn bun docker kubectl")


def _in_prompt(reading: Reading, act: Act) -> Iterator[float]:
    forbidden = (code for phrase in reading.that("forbids") for code in phrase.code)
    yield SURE * any(map(act.holds, filter(_is_distinct, forbidden)))
    if len(words := act.text.lower().replace("pull request", "pr").split()) <= _SHORT_PROMPT:
        yield SURE * _is_about(reading, (word.strip(".,!?") for word in words))


def _is_about(reading: Reading, verbs: Iterable[str]) -> bool:
    """Whether a clause begins with one of these deeds, as "Before committing" does."""
    deeds = _DEEDS.intersection(map(stem, verbs))
    for phrase in reading.phrases if deeds else ():
        terms = ["pr"] if re.search(r"pull request|\bprs\b", phrase.words) else phrase.terms[:2]
        if phrase.opens and not deeds.isdisjoint(terms):
            return True
    return False


def _is_distinct(code: str) -> bool:
    """Whether it means this very code wherever it stands, as ``id`` and ``|`` do not."""
    return not _PLAIN.fullmatch(code) and len(code) > 3 and bool(re.search(r"\w", code))


def _pattern(code: str) -> str:
    """Code with one name, in which a star, a placeholder or a number stands for any."""
    parts = _PLACEHOLDER.sub("*", code.strip("'\"")).replace("()", "(").split("*")
    pattern = r"\w+".join(re.escape(part).replace(r"\ ", r"\s*") for part in parts)
    pattern = re.sub(r"(?<![\w-])\d+$", r"\\d+", pattern)
    start = r"(?<![\w-])" if re.match(r"[\w-]", code) else ""
    return start + pattern + (r"(?![\w-])" if re.search(r"\w$", code) else "")


def _in_order(wanted: Sequence[str], names: Sequence[str]) -> bool:
    rest = iter(names)
    return all(name in rest for name in wanted)


def _lines(text: str) -> tuple[str, ...]:
    return tuple(line[:_LONGEST_LINE].rstrip() for line in text.splitlines()[:_MOST_LINES])
