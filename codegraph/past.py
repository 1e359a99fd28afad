"""What git's history shows to have changed a file, or to have removed a path or a symbol."""

import re
from collections.abc import Collection, Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

from ..protocol.text import clipped
from ..workspace.git import Git
from .contents import words_in
from .file_kinds import is_test
from .symbols.languages import language_of

_PLAIN_DIFF = ("--relative", "--no-ext-diff", "--no-textconv", "--no-abbrev", "--no-notes")
_HEADER = "--format=%x01%H %s"
_SUBJECT_CHARACTERS = 72
_MOST_COMMITS, _MOST_STEPS = 5000, 8
_BLOCK = 2048
_SAMPLE = re.compile(r"(?:^|/)_?(?:examples?|samples?|demos?|docs?)/")


class Step(NamedTuple):
    """What one commit did to one file."""

    commit: str
    subject: str
    path: str
    #: The ids of the content before and after; None where there was no file.
    before: str | None
    after: str | None

    def __str__(self) -> str:
        return f'commit {self.commit[:7]} "{clipped(self.subject, _SUBJECT_CHARACTERS)}"'


def steps(git: Git, revisions: str, path: str, limit: int) -> list[Step]:
    """The last of the commits that changed the path or what is below it, newest first."""
    return log_steps(git, f"-n{limit}", revisions, "--", f":(literal){path}")


def new_path(git: Git, removal: Step) -> str | None:
    """Where the file went, if git takes its removal for a renaming."""
    options = ("-z", "-r", "-M", "-l1000", "--no-commit-id", "--name-status", "--diff-filter=R")
    fields = git.run("diff-tree", *options, *_PLAIN_DIFF, removal.commit, check=False)
    names = fields.decode(errors="replace").split("\0")
    return dict(zip(names[1::3], names[2::3], strict=False)).get(removal.path)


class Removals:
    """What the last commits before ``head`` removed. It is read when it is first asked for."""

    def __init__(self, git: Git, head: str) -> None:
        self.git, self._head = git, head

    @staticmethod
    @lru_cache(maxsize=4)
    def of(git: Git, head: str) -> "Removals":
        return Removals(git, head)

    @cached_property
    def _all(self) -> list[Step]:
        return log_steps(self.git, f"-n{_MOST_COMMITS}", self._head)

    @cached_property
    def paths(self) -> dict[str, Step]:
        """For each path, and each folder above it, the last commit that took a file from there."""
        found: dict[str, Step] = {}
        for step in self._all:
            path = step.path
            while step.after is None and path and path not in found:
                found[path] = step
                path = path.rpartition("/")[0]
        return found

    @cached_property
    def lost(self) -> list[tuple[Step, bytes]]:
        """Each edit of the product's source, with the words of the lines that it took away."""
        paths = set(filter(is_product_source, {step.path for step in self._all}))
        edits = [step for step in self._all if step.before and step.path in paths]
        known = _read(self.git)
        known.update(_lost_words(self.git, [step for step in edits if step not in known]))
        return [(step, known[step]) for step in edits]

    @cached_property
    def lost_words(self) -> set[str]:
        words = {word for _, words in self.lost for word in words.split()}
        return {word.decode(errors="replace") for word in words}

    def words(self, wanted: Collection[str]) -> dict[str, list[Step]]:
        """For each word, the last few times that a source file lost a line that had it."""
        found = {word.encode(): list[Step]() for word in wanted}
        for step, words in self.lost if wanted else ():
            for word in found.keys() & words.split():
                found[word].append(step)
        return {word.decode(): steps[:_MOST_STEPS] for word, steps in found.items()}


def is_product_source(path: str) -> bool:
    """A document that shares a name with a sample or a test seldom means that one."""
    return bool(language_of(path)) and not (is_test(path) or _SAMPLE.search(path))


@lru_cache(maxsize=2)
def _read(git: Git) -> dict[Step, bytes]:
    """The words of the lines that each step took away. It outlasts a move to another commit."""
    return {}


def _lost_words(git: Git, steps: list[Step]) -> Iterator[tuple[Step, bytes]]:
    """Git gives one file's versions in a row far quicker than it makes their diffs."""
    steps = sorted(steps, key=lambda step: step.path)
    contents = git.each_blob([id for step in steps for id in (step.after, step.before) if id])
    for step in steps:
        after, before = next(contents) if step.after else b"", next(contents)
        lost = () if before is None or after is None else _lost_lines(before, after)
        yield step, words_in(b"\n".join(lost))


def _lost_lines(before: bytes, after: bytes) -> set[bytes]:
    """The blocks in which both begin or end alike are passed over, up to a line's end."""
    shorter, start, end = min(len(before), len(after)), 0, 0
    while start + _BLOCK <= shorter and before.startswith(after[start : start + _BLOCK], start):
        start += _BLOCK
    while start + end + _BLOCK <= shorter and before.endswith(
        after[-end - _BLOCK : len(after) - end], 0, len(before) - end
    ):
        end += _BLOCK
    start = before.rfind(b"\n", 0, start) + 1
    line_end = before.find(b"\n", len(before) - end)
    end = len(before) - line_end if line_end >= 0 else 0
    old, new = (content[start : len(content) - end].split(b"\n") for content in (before, after))
    return set(old).difference(new)


def log_steps(git: Git, *wanted: str) -> list[Step]:
    """What ``git log`` lists for these arguments. An unknown commit gives no steps."""
    log = git.run("log", "-z", "--raw", "--no-renames", _HEADER, *_PLAIN_DIFF, *wanted, check=False)
    found: list[Step] = []
    commit = subject = ""
    fields = iter(log.decode(errors="replace").split("\0"))
    for field in fields:
        if field.startswith("\x01"):
            commit, _, subject = field[1:].partition(" ")
        elif field.lstrip().startswith(":"):
            before, after = field.split()[2:4]
            found.append(Step(commit, subject, next(fields), _blob(before), _blob(after)))
    return found


def _blob(id: str) -> str | None:
    return id if id.strip("0") else None
