"""The base's tests, in a form that can run against the changed source.

A change may follow its source in the tests without changing what they expect: it renames a
function in both, adds a file to the build, or adds whole tests. Such edits are carried over.
"""

import keyword
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from difflib import SequenceMatcher
from functools import cached_property

from ...codegraph.symbols import language_of, outline
from ...workspace.change import Change, Replaced
from ...workspace.secret_files import holds_secrets
from ...workspace.tree import File, Tree
from .runners import TestResult, with_old_tests
from .suite import SuiteFiles, configures_tests_alike, is_configuration, is_test_file

_WORD = re.compile(r"\w+")
_WORD_OR_STRING = re.compile(r"""\w+|"[^"]*"|'[^']*'""")
_NAMES_IN_QUOTES = re.compile(r"\b(import|from|require|include|patch|mock|spyOn|[gs]etattr)\b")
#: The first line of a test, with its name or title.
_TEST = re.compile(
    r"(?:async )?def (test\w*)|class (Test\w*|\w+Tests?)\b|func (Test(?!Main\b)\w+)"
    r"""|(?:describe|it|test)\((['"`].+['"`])"""
)
_BESIDE_A_TEST = re.compile(r"[)}\]]|#|//|@pytest\.mark\.parametrize")
#: A line by which a test may change what the tests after it use. Pytest undoes a ``monkeypatch``.
_MAY_PATCH = re.compile(
    r"^\s*+(?!self\.\w+ =|const |let |var |\w+: )[^=]*(?:\.\w+|\]) ?[-+|]?=(?![=>])"
    r"|(?<![\w.])(?:global|setattr|delattr|exec|reload)\b|\.start\(\)|__dict__|\.Setenv\("
    r"|\b(?:vi|jest|sinon|mock)\.(?:spyOn|mock|doMock|stub\w*|method|useFake\w+)\("
    r"|\bObject\.(?:assign|defineProperty)\("
)
_MOST_LINES = 20_000


class OldTests:
    """It reads all that it needs at once, since a check may then write to the files."""

    def __init__(self, change: Change, suite: SuiteFiles) -> None:
        self._change, self._suite = change, suite
        accepted, after = change.accepted, change.after
        paths = [path for path in accepted.changes_since(after) if not path.startswith(".kk/")]
        paths = [path for path in paths if path in suite or language_of(path)]
        self._old, self._new = change.read(accepted, paths), change.read(after, paths)
        self._sources = [path for path in paths if path not in suite]
        #: The base's version of each file whose tests differ. None is an absent or a lost one.
        self._versions = {path: self._version(path) for path in paths}
        self.changed = [
            path
            for path, old in self._versions.items()
            if old != self._new.get(path) or (path in suite and self._is_lost(path))
        ]

    def replacing(self, tree: Tree) -> Replaced | None:
        """What turns the changed files into those of the tree. None if one of them is lost."""
        edits = tree.changes_since(self._change.after)
        # A secret file is never kept, nor one that is too large to hash. Both stay as they are.
        wanted = {
            path: file
            for path, file in edits.items()
            if not (file and file.id.startswith("stat:")) and not path.startswith(".kk/")
        }
        content = self._change.read(tree, wanted)
        lost = [path for path, file in wanted.items() if file and path not in content]
        if not all(map(holds_secrets, lost)):
            return None
        return {p: file and (file, content[p]) for p, file in wanted.items() if p not in lost}

    @cached_property
    def restored(self) -> Replaced | None:
        """What puts the base's tests back. None if one is lost, and empty if none need be."""
        if any(self._is_lost(path) for path in self.changed):
            return None
        if all(map(self._only_gains_tests, self.changed)):
            return {}
        return {path: self._as_file(path, self._versions[path]) for path in self.changed}

    @property
    def sparing_new_tests(self) -> Replaced:
        """``restored``, but with the tests and the test data that the change adds left in."""
        return {
            path: version
            for path, version in (self.restored or {}).items()
            if version or not self._suite.holds_tests(path)
        }

    @cached_property
    def new_tests_on_old_source(self) -> Replaced | None:
        """What takes the source back and leaves the new tests. None if that shows nothing."""
        undone = self.replacing(self._change.before) if self.changed else None
        replaced = {path: file for path, file in (undone or {}).items() if path not in self._suite}
        for path, version in replaced.items():
            if version and (mixed := with_old_tests(path, self._new.get(path, b""), version[1])):
                replaced[path] = version[0], mixed
        return replaced or None

    def paired(
        self, gone: Sequence[TestResult], come: Sequence[TestResult]
    ) -> dict[str, TestResult]:
        """The test that each new id stands for: one of the same name, or else the same body."""
        pairs, by_name = dict[str, TestResult](), dict[str, list[TestResult]]()
        for test in gone:
            by_name.setdefault(test.name, []).append(test)
        for test in come:
            if same := by_name.get(test.name):
                same.sort(key=lambda old, path=test.path: old.path != path)
                pairs[test.id] = same.pop(0)
        left = [(t, self._body(t, self._old)) for tests in by_name.values() for t in tests]
        for test in (test for test in come if left and test.id not in pairs):
            body = set(self._body(test, self._new))
            if match := next((each for each in left if each[1] and body >= {*each[1]}), None):
                left.remove(match)
                pairs[test.id] = match[0]
        return pairs

    def was_edited(self, test: TestResult) -> bool:
        old = self._body(test, self._old)
        return bool(old) and old != self._body(test, self._new)

    def _is_lost(self, path: str) -> bool:
        return bool(self._change.accepted.get(path)) and path not in self._old

    def _as_file(self, path: str, content: bytes | None) -> tuple[File, bytes] | None:
        file = self._change.accepted.get(path) or self._change.after.get(path)
        return (file, content) if file and content is not None else None

    def _version(self, path: str) -> bytes | None:
        old, new = self._old.get(path), self._new.get(path)
        if path not in self._suite:
            old = old and new and with_old_tests(path, old, new)
            if not old:
                return new
        if old is None or new is None:
            return old
        if configures_tests_alike(path, old, new) or self._follows_the_build(path, old, new):
            return new
        moves = {_module(path): home for path, home in self._moves.items()}
        # In a file that does not use the moved module, its old name means something else.
        words = set(_WORD.findall(_text(new)))
        renames = {
            was: now for was, now in self._renames.items() if was not in moves or now in words
        }
        return _with_renames(old, new, renames, moves)

    @cached_property
    def _moves(self) -> dict[str, str]:
        """By path, the module to which a file's symbols went."""
        before, after = self._definitions
        return {
            min(gone): _module(min(come))
            for name, paths in before.items()
            if (gone := paths - after[name]) and (come := after[name] - paths)
            if not keyword.iskeyword(_module(min(gone)))
        }

    @cached_property
    def _renames(self) -> dict[str, str]:
        """The new name of each symbol and of each module that the source renamed."""
        before, after = self._definitions
        renames = {_module(p): home for p, home in self._moves.items() if p not in self._new}
        for path in (path for path in self._sources if path in self._old and path in self._new):
            for old, new in _swapped_words(self._old[path], self._new[path]):
                if path in before[old] - after[old] and path in after[new] - before[new]:
                    renames[old] = new
        return renames

    @cached_property
    def _definitions(self) -> list[defaultdict[str, set[str]]]:
        """The source files that define each name, before the change and after it."""
        found = [defaultdict[str, set[str]](set), defaultdict[str, set[str]](set)]
        for definers, texts in zip(found, (self._old, self._new), strict=True):
            for path in (path for path in self._sources if path in texts):
                for symbol in outline(path, texts[path]).symbols:
                    definers[symbol.name.rpartition(".")[2]].add(path)
        return found

    def _follows_the_build(self, path: str, old: bytes, new: bytes) -> bool:
        """Whether a build file differs only in naming the source files that came or went."""
        stems = {_stem(p) for p in self._sources if (p in self._old) != (p in self._new)}
        if not stems or not is_configuration(path):
            return False
        file = rf"(?<![^\s=])[\w./$()]*\b(?:{'|'.join(map(re.escape, stems))})\.\w+"
        rule_or_word = re.compile(rf"^{file}\s*:.*(?:\n\t.*)*|{file}|\\$", re.MULTILINE)
        return (
            rule_or_word.sub(" ", _text(old)).split() == rule_or_word.sub(" ", _text(new)).split()
        )

    def _only_gains_tests(self, path: str) -> bool:
        """Whole new tests that patch nothing leave the old ones as they were, which saves a run."""
        old, new = self._versions[path], self._new.get(path)
        if old is None or new is None or not is_test_file(path):
            return False
        before, after = _text(old).splitlines(), _text(new).splitlines()
        names = {name for line in before for name in _test_named(line)}
        for kind, _, _, start, end in _differences(before, after):
            added = [line for line in after[start:end] if line.strip()]
            outer = [line.strip() for line in added if _depth(line) == min(map(_depth, added))]
            tests = [name for line in outer for name in _test_named(line)]
            plain = all(_TEST.match(line) or _BESIDE_A_TEST.match(line) for line in outer)
            if kind != "insert" or (added and not (tests and plain and names.isdisjoint(tests))):
                return False
            if any(map(_MAY_PATCH.search, added)):
                return False
            # A test that begins in the middle of another takes the rest of that one's body.
            following = next((line for line in after[end:] if line.strip()), "")
            if added and _depth(following) > min(map(_depth, added)):
                return False
        return True

    def _body(self, test: TestResult, texts: Mapping[str, bytes]) -> list[str]:
        """The lines that are indented below the test's name, without their white space."""
        named = re.compile(rf"(?<!\w){re.escape(test.name)}(?!\w)")
        for path in [test.path] if test.path in texts else texts:
            lines = [line for line in _text(texts[path or ""]).splitlines() if line.strip()]
            for at in (at for at, line in enumerate(lines) if named.search(line)):
                end = at + 1
                while end < len(lines) and _depth(lines[end]) > _depth(lines[at]):
                    end += 1
                if body := lines[at + 1 : end]:
                    return ["".join(_renamed(line, self._renames).split()) for line in body]
        return []


def _swapped_words(old: bytes, new: bytes) -> Iterable[tuple[str, str]]:
    """Each word that an edit replaced, with the word that took its place."""
    before, after = _text(old).splitlines(), _text(new).splitlines()
    for _, *ends in _differences(before, after):
        were, are = (
            _WORD.findall(" ".join(x))
            for x in (before[ends[0] : ends[1]], after[ends[2] : ends[3]])
        )
        for _, start, end, new_start, new_end in _differences(were, are):
            yield from zip(were[start:end], are[new_start:new_end], strict=False)


def _with_renames(
    old: bytes, new: bytes, renames: Mapping[str, str], moves: Mapping[str, str]
) -> bytes:
    """The old text, taking from the new one each line that differs only by renames and moves."""
    either = {**moves, **renames}
    if not any(name.encode() in old for name in either):
        return old
    before, after = (_text(content).splitlines(keepends=True) for content in (old, new))
    plain = [[_renamed(line, either) for line in lines] for lines in (before, after)]
    for _, start, end, new_start, new_end in reversed(_differences(*plain)):
        after[new_start:new_end] = [_renamed(line, renames) for line in before[start:end]]
    return "".join(after).encode(errors="surrogateescape")


def _differences(old: Sequence[str], new: Sequence[str]) -> list[tuple[str, int, int, int, int]]:
    if len(old) + len(new) > _MOST_LINES:
        return [("replace", 0, len(old), 0, len(new))]
    return [step for step in SequenceMatcher(None, old, new).get_opcodes() if step[0] != "equal"]


def _renamed(line: str, renames: Mapping[str, str]) -> str:
    """A word in quotes is a value that a test expects, unless the line imports or patches."""
    words = _WORD if _NAMES_IN_QUOTES.search(line) else _WORD_OR_STRING
    return words.sub(lambda word: renames.get(word[0], word[0]), line) if renames else line


def _test_named(line: str) -> list[str]:
    return [*filter(None, found.groups())] if (found := _TEST.match(line.strip())) else []


def _module(path: str) -> str:
    """The name by which a file is imported."""
    is_package = _stem(path) in ("__init__", "index", "mod")
    return posixpath.basename(posixpath.dirname(path)) if is_package else _stem(path)


def _stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip())


def _text(content: bytes) -> str:
    return content.decode(errors="surrogateescape")
