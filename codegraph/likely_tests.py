"""Orders a checkout's test files by how likely a change is to break them.

No static graph finds every test that a change reaches, so this orders a suite and must never be
used to shorten one. It needs no store.
"""

import heapq
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from posixpath import basename
from typing import NamedTuple

import numpy as np

from ..protocol.text import counted
from .code import Code, Place, last_part
from .companions import changed_with, commits_of, counterparts, path_words
from .file_kinds import is_test
from .layout import Layout, Values
from .postings import occurring, rarity
from .references import Reference
from .symbols import language_of
from .terms import topic, word_terms

WEIGHTS = {
    "changed": 20.0,
    "counterpart": 1.5,
    "topic": 0.9,
    "folder": 2.5,
    "together": 0.65,
    "names": 1.6,
    "name parts": 1.0,
    "module": 0.8,
    "calls": 1.0,
    "direct": 0.5,
    "callers named": 0.5,
    "callers together": 0.3,
    "size": 0.45,
    "failed before": 0.5,
}
# The walk from the change up to the tests looks for the callers of so many symbols.
_MOST_STEPS = 25
# It passes over a name that so many files have, which says little, and reads so many files in all.
_HUB_FILES, _MOST_FILES = 30, 80
# What is left of a way's weight after a step and after a possible one, and the least that counts.
_STEP, _POSSIBLE, _FAINTEST = 0.7, 0.3, 0.02
_SUPPORT = re.compile(
    r"(?:^|/)(?:conftest|__init__|setup(?![^/]*[._](?:test|spec)\.)[^/]*)\.\w+$"
    r"|/(?:fixtures?|testdata|roots|__mocks__)/"
    r"|(?:^|/)(?!test|[^/]*_tests?\.py)[^/]*\.py$|(?<!_test)\.go$"
)
_TEST_NAME = re.compile(r"test|^(?:Benchmark|Example|Fuzz)", re.IGNORECASE)
_INLINE_TEST = re.compile(r"(?:^|\.)tests?\.")
_LONGEST_TEST = 150
_TITLE = re.compile(r"""\s*(?:it|test|specify)(?:\.\w+)*[( ]\s*(['"`])(.+?)\1""")


class LikelyTest(NamedTuple):
    path: str
    #: The tests in it that reach the change through calls, the nearest first.
    names: list[str]
    why: list[str]
    reaches: bool


class _Use(NamedTuple):
    """A reference in a test, and how surely it leads to the change."""

    weight: float
    reference: Reference
    #: The changed symbol that it leads to, and whether it refers to that itself.
    changed: str
    is_direct: bool
    #: Whether every step from its target to the changed symbol is certain.
    is_sure: bool


@dataclass
class _Reach:
    uses: defaultdict[str, list[_Use]] = field(default_factory=lambda: defaultdict(list))
    #: The code between the tests and the change, by path and name.
    between: dict[tuple[str, str], float] = field(default_factory=dict[tuple[str, str], float])


def likely_tests(
    code: Code,
    paths: Collection[str],
    symbols: Sequence[Place],
    callers: Sequence[Reference],
    failures: Mapping[str, int] = {},
) -> list[LikelyTest]:
    """Every test file with a tie to the changed files and symbols, the likeliest to break first.

    ``callers`` are the references to the symbols, and ``failures`` says how often earlier changes
    broke each test file.
    """
    layout, reach = code.layout, _walk(code, symbols, callers)
    signals = _signals(code, paths, symbols, reach, failures)
    scores = np.sum([WEIGHTS[name] * values for name, values in signals.items()], axis=0)
    is_listed = layout.where(holds_tests).copy()
    is_listed[[layout.place[path] for path in reach.uses if path in layout.place]] = True
    ties = ("changed", "counterpart", "topic", "together", "names", "calls", "module")
    is_listed &= np.any([signals[name] > 0 for name in ties], axis=0)
    order = np.argsort(-scores.round(6), kind="stable")
    files: list[int] = order[is_listed[order]].tolist()
    commits = {
        p: set(commits_of(layout, layout.place[p]).tolist()) for p in paths if p in layout.place
    }
    titles = _titles(code, reach)
    return [
        LikelyTest(
            path := layout.paths[file],
            list(dict.fromkeys(_names(reach.uses.get(path, ()), titles))),
            list(_reasons(layout, file, signals, reach.uses.get(path, ()), commits)),
            path in reach.uses,
        )
        for file in files
    ]


def holds_tests(path: str) -> bool:
    """A file of tests, and not one of the helpers and samples that lie among them."""
    return is_test(path) and language_of(path) is not None and not _SUPPORT.search(path)


def _walk(code: Code, symbols: Sequence[Place], callers: Sequence[Reference]) -> _Reach:
    """From the change up through its callers, the surest way first."""
    reach, queue = _Reach(), list[tuple[float, str, str, str, bool]]()
    seen, read = {(path, symbol.name) for path, symbol in symbols}, set[str]()

    def follow(
        path: str, name: str, found: Sequence[Reference], weight: float, changed: str, is_sure: bool
    ) -> None:
        holders = {(each.path, each.holder) for each in found if not _is_in_test(each)}
        for each in found:
            passed = weight * (1 if each.certain else _POSSIBLE)
            if passed < _FAINTEST:
                continue
            if _is_in_test(each):
                reach.uses[each.path].append(_Use(passed, each, changed, weight == 1, is_sure))
            elif each.holder:
                passed *= _STEP / len(holders) ** 0.5
                heapq.heappush(
                    queue, (-passed, each.path, each.holder, changed, is_sure and each.certain)
                )
        # A method with no known caller runs through its class, as an operator or a hook does.
        if (owner := name.rpartition(".")[0]) and not any(each.certain for each in found):
            heapq.heappush(queue, (-weight * _STEP / 2, path, owner, changed, False))

    direct = defaultdict[tuple[str, str], list[Reference]](list)
    for each in callers:
        direct[each.target_path, each.target].append(each)
    for path, symbol in symbols:
        follow(path, symbol.name, direct[path, symbol.name], 1, symbol.name, True)
    while queue and len(reach.between) < _MOST_STEPS:
        lost, path, name, changed, is_sure = heapq.heappop(queue)
        if (path, name) not in seen:
            seen.add((path, name))
            reach.between[path, name] = -lost
            files = code.files_with([last_part(name)])[last_part(name)]
            is_worth_reading = len(files) <= _HUB_FILES and len(read.union(files)) <= _MOST_FILES
            read.update(files if is_worth_reading else ())
            found = code.references.to(path, name) if is_worth_reading else ()
            follow(path, name, found, -lost, changed, is_sure)
    return reach


def _is_in_test(reference: Reference) -> bool:
    return holds_tests(reference.path) or (
        reference.path.endswith(".rs") and _INLINE_TEST.search(reference.holder) is not None
    )


def _signals(
    code: Code,
    paths: Collection[str],
    symbols: Sequence[Place],
    reach: _Reach,
    failures: Mapping[str, int],
) -> dict[str, Values]:
    layout = code.layout
    changed = _per_file(layout, dict.fromkeys(paths, 1.0))
    sources = changed * ~layout.where(is_test)
    between = defaultdict[str, float](float)
    for (path, _), weight in reach.between.items():
        between[path] += weight * (path not in paths)
    names = {part: 1.0 for _, symbol in symbols for part in symbol.name.split(".")}
    parts = {part: 1.0 for name in names for part in word_terms(name)[:-1]}
    upstream = {last_part(name): weight for (_, name), weight in reach.between.items()}
    modules = {"_".join(topic(path)): 1.0 for path in paths if not is_test(path)}
    calls = {path: sum(use.weight for use in uses) for path, uses in reach.uses.items()}
    direct = {
        path: max(use.weight * use.is_direct for use in uses) for path, uses in reach.uses.items()
    }
    return {
        "changed": changed,
        **_from_paths(layout, np.flatnonzero(sources).tolist()),
        "together": np.log1p(100 * changed_with(layout, sources / max(sources.sum(), 1))),
        "names": _mentions(code, names),
        "name parts": _mentions(code, parts),
        "module": _mentions(code, modules),
        "calls": np.log1p(3 * _per_file(layout, calls)),
        "direct": _per_file(layout, direct),
        "callers named": _mentions(code, upstream),
        "callers together": np.log1p(100 * changed_with(layout, _per_file(layout, between))),
        "size": np.log1p(code.table[2]),
        "failed before": np.log1p(_per_file(layout, failures)),
    }


def _from_paths(layout: Layout, changed: Sequence[int]) -> dict[str, Values]:
    """A test is named for a changed file, has a word of its name, or lies in a like folder."""
    counterpart, named, folder = np.zeros((3, len(layout.paths)))
    tests: list[int] = np.flatnonzero(layout.where(holds_tests)).tolist()
    for file in changed:
        if twins := counterparts(layout, file):
            counterpart[twins] = np.maximum(counterpart[twins], len(twins) ** -0.5)
    topics = {frozenset(topic(layout.paths[file])) for file in changed}
    folders = {path_words(layout.paths[file]) for file in changed}
    for test in tests if changed else ():
        path = layout.paths[test]
        named[test] = max(_overlap(frozenset(topic(path)), words) for words in topics)
        folder[test] = max(_overlap(path_words(path), words) for words in folders)
    return {"counterpart": counterpart, "topic": named, "folder": folder}


def _overlap(some: frozenset[str], others: frozenset[str]) -> float:
    return len(some & others) / max(len(some | others), 1)


def _mentions(code: Code, names: Mapping[str, float]) -> Values:
    """How often each test has these names, the rare ones counting most; from 0 to nearly 1."""
    tests, scores = code.layout.where(holds_tests), np.zeros(len(code.entries))
    terms = {term: weight for name, weight in names.items() for term in word_terms(name)[-1:]}
    for term, postings in code.cache.postings(terms).items():
        files, counts = occurring(postings, code.place_of_number).totals()
        files, counts = files[tests[files]], counts[tests[files]]
        scores[files] += terms[term] * rarity(len(files), int(tests.sum())) * counts / (counts + 3)
    return scores / (scores.max(initial=0) + 0.5)


def _per_file(layout: Layout, values: Mapping[str, float]) -> Values:
    spread = np.zeros(len(layout.paths))
    for path in values.keys() & layout.place.keys():
        spread[layout.place[path]] = values[path]
    return spread


def _titles(code: Code, reach: _Reach) -> dict[tuple[str, int], str]:
    """The title of the test around each use in a nameless callback, as `it("adds", …)` has."""
    lines = {
        p: {u.reference.line for u in uses if not u.reference.holder}
        for p, uses in reach.uses.items()
    }
    scripts = [path for path in lines if lines[path] and not path.endswith(".py")]
    titles: dict[tuple[str, int], str] = {}
    for path, content in code.contents.each(code.ids(scripts)):
        text = content.decode(errors="replace").split("\n")
        titles |= {(path, n): title for n in lines[path] if (title := _title_around(text, n))}
    return titles


def _title_around(text: Sequence[str], number: int) -> str | None:
    """It looks at the line itself, and then upward at each line that is indented less."""
    depth = None
    for line in reversed(text[max(number - _LONGEST_TEST, 0) : number]):
        indent = len(line) - len(line.lstrip())
        if line.strip() and (depth is None or indent < depth):
            if found := _TITLE.match(line):
                return found[2]
            if (depth := indent) == 0:
                break
    return None


def _names(uses: Sequence[_Use], titles: Mapping[tuple[str, int], str]) -> Iterator[str]:
    for use in sorted(uses, key=lambda use: (-use.weight, use.reference.line)):
        path, holder, line = use.reference.path, use.reference.holder, use.reference.line
        is_helper = path.endswith((".py", ".go")) and not _TEST_NAME.search(last_part(holder))
        if name := titles.get((path, line)) or (not is_helper and holder):
            yield name


def _reasons(
    layout: Layout,
    file: int,
    signals: Mapping[str, Values],
    uses: Sequence[_Use],
    commits: Mapping[str, set[int]],
) -> Iterator[str]:
    said: list[str] = ["it is part of the change"] * bool(signals["changed"][file])
    if use := max(uses, key=lambda use: use.weight, default=None):
        verb = "calls" if use.reference.kind == "calls" else "uses"
        verb = verb if use.reference.certain else f"may {verb[:-1]}"
        leads = "leads" if use.is_sure else "may lead"
        way = "" if use.is_direct else f", which {leads} to {use.changed}"
        said.append(f"{verb} {use.reference.target}{way}")
    elif signals["names"][file]:
        said.append("mentions the code by name")
    if signals["counterpart"][file] or signals["topic"][file]:
        said.append("is named for the code's file")
    if signals["together"][file]:
        own = set(commits_of(layout, file).tolist())
        both, other = max((len(own & theirs), path) for path, theirs in commits.items())
        said.append(f"changed with {basename(other)} in {counted(both, 'commit')}")
    if signals["failed before"][file]:
        said.append("an earlier change broke it")
    yield from said or ["mentions the code's file by name"]
