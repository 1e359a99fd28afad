"""A repository's commits, with the files that each changed."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ..protocol.errors import KernelError
from .git import Git

# Git compares every removed file of a commit with every added one. Past this many it only finds
# the files that moved unchanged.
_MOST_RENAMES_COMPARED = 200


class Revision(NamedTuple):
    id: str
    #: It stands at the edge of a shallow clone, so what it changed is unknown.
    is_cut_off: bool

    @property
    def key(self) -> str:
        """Differs once a deeper fetch has shown what it changed."""
        return f"{self.id} cut off" if self.is_cut_off else self.id


class Change(NamedTuple):
    #: ``A`` added, ``M`` modified, ``D`` deleted, ``R`` renamed or ``T`` changed in type.
    status: str
    path: str
    old_path: str | None = None


class Commit(NamedTuple):
    id: str
    #: Seconds since 1970.
    at: int
    author: str
    message: str
    #: A merge has none: its changes are those of the commits that it brought in.
    changes: Sequence[Change]


def revisions(git: Git, head: str, limit: int) -> list[Revision]:
    """The newest commits that led to ``head``, each before its parents.

    In a subfolder of a repository, these are the commits that changed the subfolder.
    """
    shallow, prefix = git.run("rev-parse", "--is-shallow-repository", "--show-prefix").split(
        b"\n", 1
    )
    within = ["."] if prefix.strip() else []
    listed = git.run("rev-list", "--date-order", "--parents", f"-n{limit}", head, "--", *within)
    lines = (line.split() for line in listed.decode().splitlines())
    return [Revision(id, shallow == b"true" and not parents) for id, *parents in lines]


def read_commits(git: Git, wanted: Sequence[Revision]) -> list[Commit]:
    if not wanted:
        return []
    # A partial clone lacks the old contents that show an edited file to be a renamed one.
    partial = git.run("config", "--get-regexp", r"^remote\..*\.promisor$", check=False)
    try:
        return _read(git, wanted, "-M100%" if partial else "-M")
    except KernelError:
        # So does a copy from which large files were left out.
        return _read(git, wanted, "-M100%")


def _read(git: Git, wanted: Sequence[Revision], renames: str) -> list[Commit]:
    log = git.run(
        *("log", "--no-walk=unsorted", "--stdin", "-z", "--format=%x00%H%x00%ct%x00%an%x00%B"),
        *("--name-status", "--root", "--relative", "--no-ext-diff", "--no-textconv"),
        *("--no-show-signature", "--no-notes", "--no-color", "--encoding=UTF-8"),
        *(renames, f"-l{_MOST_RENAMES_COMPARED}"),
        input="".join(f"{revision.id}\n" for revision in wanted).encode(),
    )
    cut_off = {revision.id for revision in wanted if revision.is_cut_off}
    return [
        commit._replace(changes=[]) if commit.id in cut_off else commit
        for commit in _parsed(iter(log.decode(errors="replace").split("\0")[1:]))
    ]


def _parsed(fields: Iterator[str]) -> Iterator[Commit]:
    """Each commit is its four fields, then a status and paths for each file, then an empty one."""
    for id in fields:
        at, author, message = int(next(fields) or 0), next(fields), next(fields)
        changes: list[Change] = []
        while status := next(fields, "").strip()[:1]:
            old_path = next(fields) if status == "R" else None
            changes.append(Change(status, next(fields), old_path))
        yield Commit(id, at, author, message.strip(), changes)


def through_renames(commits: Iterable[Sequence[Change]]) -> tuple[list[list[str]], dict[str, str]]:
    """For each commit's changes, newest commit first, the paths that those files have now.

    With them comes the path now of each that was renamed.
    """
    changed, now = list[list[str]](), dict[str, str]()
    for changes in commits:
        paths = [now.get(change.path, change.path) for change in changes]
        for change, path in zip(changes, paths, strict=True):
            if change.old_path:
                now[change.old_path] = path
        changed.append(paths)
    return changed, now
