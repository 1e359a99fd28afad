"""Which paths a ``find`` command would act on, worked out without running it."""

import os
import re
import stat
import time
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from itertools import chain, takewhile
from pathlib import Path
from typing import NamedTuple

from .folders import walk
from .shell import Word


class _Entry(NamedTuple):
    path: Path
    #: As ``find`` prints it.
    shown: str
    status: os.stat_result


class Search:
    """The expression of a ``find``. A test that is not known here counts as met."""

    def __init__(self, words: list[Word]) -> None:
        self._words, self._depths = words, {"-mindepth": 0, "-maxdepth": 10**6}
        self._reached: list[tuple[Word, ...]] = []
        self._pruned = self._acts = False
        self._expression = self._either()

    def below(
        self, start: Path, shown: str, left_out: Callable[[str], bool]
    ) -> Iterator[tuple[Path, tuple[Word, ...]]]:
        """Each path that reaches an action, with its command, which is empty if it only prints."""
        pruned: set[str] = set()

        def skip(name: str) -> bool:
            parent, depth = name.rstrip("/").rpartition("/")[0], name.rstrip("/").count("/") + 1
            return parent in pruned or depth > self._depths["-maxdepth"] or left_out(name)

        entries = walk(start, skip, on_error=lambda _folder, _error: None)
        for name, status in chain([("", start.stat())], entries):
            if (name.count("/") + 1 if name else 0) < self._depths["-mindepth"]:
                continue
            self._reached, self._pruned = [], False
            entry = _Entry(start / name, os.path.join(shown, name) if name else shown, status)  # noqa: PTH118
            met = self._expression(entry)
            pruned |= {name} if self._pruned else set()
            for action in self._reached if self._acts else [()] * met:
                yield entry.path, action

    def _either(self) -> Callable[[_Entry], bool]:
        choices: list[list[Callable[[_Entry], bool]]] = [[]]
        while self._words and (word := self._words.pop(0)) != ")":
            if word in ("-o", "-or"):
                choices.append([])
            elif word not in ("-a", "-and"):
                choices[-1].append(self._term(word) or (lambda _: True))
        return lambda entry: any(all(term(entry) for term in terms) for terms in choices)

    def _term(self, word: Word) -> Callable[[_Entry], bool] | None:
        def value() -> Word:
            return self._words.pop(0) if self._words else Word("")

        match word:
            case "(":
                return self._either()
            case "!" | "-not":
                term = self._term(value())
                return term and (lambda entry: not term(entry))
            case "-mindepth" | "-maxdepth":
                self._depths[word] = int(value())
                return None
            case "-prune":
                return self._prune
            case "-print" | "-print0" | "-delete":
                # Without -r, because find deletes only a folder that is empty.
                return self._action((Word("rm"), Word("{}")) if word == "-delete" else ())
            case "-exec" | "-execdir":
                words = takewhile(lambda word: word not in ("", ";", "+"), iter(value, None))
                return self._action(tuple(words))
            case _:
                return _find_test(word, value)

    def _prune(self, _: _Entry) -> bool:
        self._pruned = True
        return True

    def _action(self, action: tuple[Word, ...]) -> Callable[[_Entry], bool]:
        self._acts = True
        return lambda _: self._reached.append(action) is None


def _find_test(name: str, value: Callable[[], str]) -> Callable[[_Entry], bool] | None:
    fold = str.lower if name.startswith("-i") else str
    match name:
        case "-name" | "-iname":
            pattern = fold(value())
            return lambda entry: fnmatchcase(fold(Path(entry.shown).name or entry.shown), pattern)
        case "-regex" | "-iregex":
            # By default find writes groups and choices with a backslash, and with -E without.
            pattern = re.sub(r"\\([(|)])", r"\1", fold(value()))
            return lambda entry: bool(re.fullmatch(pattern, fold(entry.shown)))
        case "-path" | "-ipath" | "-wholename":
            pattern = fold(value())
            return lambda entry: fnmatchcase(fold(entry.shown), pattern)
        case "-type":
            kinds = value().replace("f", "-")
            return lambda entry: stat.filemode(entry.status.st_mode)[0] in kinds
        case "-empty":
            return lambda e: not (any(e.path.iterdir()) if e.path.is_dir() else e.status.st_size)
        case "-mtime" | "-mmin":
            bound, unit = value(), 86_400 if name == "-mtime" else 60
            return lambda entry: _within(bound, (time.time() - entry.status.st_mtime) // unit)
        case "-size":
            bound = value()
            unit = {"c": 1, "k": 2**10, "M": 2**20, "G": 2**30}.get(bound[-1:], 512)
            return lambda entry: _within(bound.rstrip("bckMG"), -(-entry.status.st_size // unit))
        case _:
            return None


def _within(bound: str, amount: float) -> bool:
    number = abs(int(bound))
    return {"+": amount > number, "-": amount < number}.get(bound[0], amount == number)
