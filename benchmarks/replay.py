"""A repository as it stood at one commit, and its later commits as questions."""

import re
import subprocess
from pathlib import Path
from typing import NamedTuple

_BOOKKEEPING = re.compile(
    r"(?:^|/)(?:change(?:s|log)|news|history|releases?|release[-_]notes|authors|contributors)"
    r"(?:\.(?:md|rst|txt))?$|\.lockb?$|-lock\.\w+$|(?:^|/)go\.sum$|(?:^|/)\.changeset/",
    re.IGNORECASE,
)
_SOURCE = re.compile(r"\.(?:pyi?|[cm]?[jt]sx?|go|rs|java|kt|[ch]|[ch]pp|cc|cs|rb|php|swift|scala)$")
_TRAILER = re.compile(r"^(?:[\w-]+-by|Change-Id|Refs?|Fixes|Closes):.*$", re.I | re.M)
_QUESTION_CHARACTERS, _FEWEST_WORDS, _MOST_FILES = 500, 4, 8


class Question(NamedTuple):
    commit: str
    text: str
    answer: frozenset[str]


def git(folder, *args):
    done = subprocess.run(["git", "-C", folder, *map(str, args)], capture_output=True, check=True)
    return done.stdout.decode(errors="replace")


def check_out(repository, snapshot, folder):
    """Make ``folder`` a clone that holds the snapshot and no later commit."""
    commit = git(repository, "rev-parse", f"{snapshot}^{{commit}}").strip()
    git(folder, "init", "-q")
    serve = "git -c uploadpack.allowAnySHA1InWant=true upload-pack"
    git(folder, "fetch", "-q", "--no-tags", "--upload-pack", serve, Path(repository), commit)
    git(folder, "checkout", "-q", "-B", "main", commit)


def questions(repository, snapshot, last):
    """Each later commit's message, with the files that it changed and that the snapshot has."""
    existing = set(git(repository, "ls-tree", "-r", "-z", "--name-only", snapshot).split("\0"))
    log = git(
        *(repository, "log", "--no-merges", "--no-renames", "--name-only", "-z"),
        *("--format=%x01%H%x00%an%x00%B", f"{snapshot}..{last}"),
    )
    found = {}
    for entry in log.split("\x01")[1:]:
        commit, author, message, *paths = entry.split("\0")
        text = _TRAILER.sub("", message).strip()[:_QUESTION_CHARACTERS]
        changed = {path.strip("\n") for path in paths} - {""}
        changed = {path for path in changed if not _BOOKKEEPING.search(path)}
        answer = frozenset(changed & existing)
        if (
            "[bot]" not in author
            and len(text.split()) >= _FEWEST_WORDS
            and len(changed) <= _MOST_FILES
            and any(map(_SOURCE.search, answer))
        ):
            found.setdefault(text, Question(commit, text, answer))
    return list(found.values())


def parse_span(argument):
    """``FOLDER@SNAPSHOT..LAST``. A folder alone stands for its last 300 commits."""
    folder, _, span = argument.partition("@")
    snapshot, _, last = (span or "HEAD~300..HEAD").partition("..")
    return Path(folder).resolve(), snapshot, last or "HEAD"
