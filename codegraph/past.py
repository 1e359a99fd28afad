"""What git's history shows to have changed a file, or to have removed a path or a symbol."""

import re
from collections.abc import Collection, Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

from ..protocol.text import clipped
from ..workspace.git import Git
from .code import WORD
from .symbols.languages import LANGUAGES, language_of

_PLAIN_DIFF = ("--relative", "--no-ext-diff", "--no-textconv", "--no-abbrev", "--no-notes")
_HEADER = "--format=%x01%H %s"
_SUBJECT_CHARACTERS = 72
_MOST_COMMITS, _BATCH, _MOST_STEPS = 5000, 250, 8
_SOURCES = [f"*.{suffix}" for language in LANGUAGES for suffix in language.suffixes.split()]
_FILE_HEADER = re.compile(rb"\nindex (\w+)\.\.(\w+).*\n--- a/([^\t\n]+)")
_REMOVED = re.compile(rb"\n-(.*)")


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

    def words(self, wanted: Collection[str]) -> dict[str, list[Step]]:
        """For each word, the last few times that a source file lost a line that had it."""
        found = {word.encode(): list[Step]() for word in wanted}
        for step, words in self._lost_words() if wanted else ():
            for word in found.keys() & words.split():
                found[word].append(step)
        return {word.decode(): steps[:_MOST_STEPS] for word, steps in found.items()}

    def _lost_words(self) -> list[tuple[Step, bytes]]:
        sources = (step for step in self._all if step.before and language_of(step.path))
        commits, known = list(dict.fromkeys(step.commit for step in sources)), _read(self.git)
        new = [commit for commit in commits if commit not in known]
        for start in range(0, len(new), _BATCH):
            batch = {commit: list[tuple[Step, bytes]]() for commit in new[start : start + _BATCH]}
            for step, lines in _removed_lines(self.git, list(batch)):
                batch[step.commit].append((step, b" ".join(set(WORD.findall(lines)))))
            known |= batch
        return [lost for commit in commits for lost in known[commit]]


@lru_cache(maxsize=2)
def _read(git: Git) -> dict[str, list[tuple[Step, bytes]]]:
    """The words that each commit took from each file. It outlasts a move to another commit."""
    return {}


def _removed_lines(git: Git, commits: list[str]) -> Iterator[tuple[Step, bytes]]:
    """Each file from which one of the commits took lines, with those lines."""
    options = ("--no-walk=unsorted", "--stdin", "-p", "-U0", "--no-renames", "--full-index")
    prefixes = ("--src-prefix=a/", "--dst-prefix=b/", "--diff-filter=DM")
    asked = "".join(f"{commit}\n" for commit in commits).encode()
    log = git.run(
        "log", _HEADER, *options, *prefixes, *_PLAIN_DIFF, "--", *_SOURCES, input=asked, check=False
    )
    for entry in (b"\n" + log).split(b"\n\x01")[1:]:
        header, *files = entry.split(b"\ndiff --git ")
        commit, _, subject = header.decode(errors="replace").strip().partition(" ")
        for diff in files:
            if found := _FILE_HEADER.search(diff, 0, 5000):
                before, after, path = (part.decode(errors="replace") for part in found.groups())
                step = Step(commit, subject, path, _blob(before), _blob(after))
                yield step, b"\n".join(_REMOVED.findall(diff, found.end()))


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
