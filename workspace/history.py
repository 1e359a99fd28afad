"""A repository's commits, with the files that each changed."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from ..protocol.errors import KernelError
from .git import Git

# Git compares every removed file of a commit with every added one. Past this many it only finds
# the files that moved unchanged.
_MOST_RENAMES_COMPARED = 200


class Revision(NamedTuple):
    id: str
    #: What it changed is unknown: it is at the edge of a shallow clone, or its trees are missing.
    is_cut_off: bool

    @property
    def key(self) -> str:
        """Differs once a deeper fetch has shown what it changed."""
        return f"{self.id} cut off" if self.is_cut_off else self.id


class ChangedPath(NamedTuple):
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
    changes: Sequence[ChangedPath]


def revisions(git: Git, head: str, limit: int) -> list[Revision]:
    """The newest commits that led to ``head``, each before its parents.

    In a subfolder of a repository, these are the commits that changed the subfolder.
    """
    shallow, prefix = git.run("rev-parse", "--is-shallow-repository", "--show-prefix").split(
        b"\n", 1
    )
    filters = git.settings(r"^remote\..*\.partialclonefilter$").values()
    is_treeless = any("tree:" in filter for filter in filters)
    within = ["."] if prefix.strip() and not is_treeless else []
    listed = git.run("rev-list", "--date-order", "--parents", f"-n{limit}", head, "--", *within)
    lines = [line.split() for line in listed.decode().splitlines()]
    lacking = (
        _without_trees(git, {id for line in lines for id in line}) if is_treeless else set[str]()
    )
    return [
        Revision(id, (shallow == b"true" and not parents) or not lacking.isdisjoint([id, *parents]))
        for id, *parents in lines
    ]


def _without_trees(git: Git, commits: set[str]) -> set[str]:
    """Git lists what it has, because asking for a missing tree would make it try to fetch one."""
    listed = git.run(
        "cat-file", "--batch-all-objects", "--unordered", "--batch-check=%(objectname)"
    )
    asked = "".join(f"{id}\n" for id in commits).encode()
    log = git.run("log", "--no-walk", "--stdin", "--format=%H %T", input=asked)
    present, pairs = set(listed.split()), (line.split() for line in log.splitlines())
    return {id.decode() for id, tree in pairs if tree not in present}


def read_commits(git: Git, wanted: Sequence[Revision]) -> list[Commit]:
    whole = [revision.id for revision in wanted if not revision.is_cut_off]
    # Only old contents show that an edited file was renamed, and a partial clone lacks them.
    is_partial = bool(whole and git.settings(r"^remote\..*\.promisor$"))
    found: dict[str, Commit] = {}
    for renames in ("-M100%",) if is_partial else ("-M", "-M100%"):
        with suppress(KernelError):
            options = "--name-status", "--relative", renames, f"-l{_MOST_RENAMES_COMPARED}"
            found = _read(git, whole, *options)
            break
    found |= _read(git, [revision.id for revision in wanted if revision.id not in found])
    return [found[revision.id] for revision in wanted]


def _read(git: Git, ids: Sequence[str], *options: str) -> dict[str, Commit]:
    if not ids:
        return {}
    log = git.run(
        *("log", "--no-walk=unsorted", "--stdin", "-z", "--format=%x00%H%x00%ct%x00%an%x00%B"),
        *("--no-ext-diff", "--no-textconv", "--no-notes", *options),
        input="".join(f"{id}\n" for id in ids).encode(),
    )
    commits = _parsed(iter(log.decode(errors="replace").split("\0")[1:]))
    return {commit.id: commit for commit in commits}


def _parsed(fields: Iterator[str]) -> Iterator[Commit]:
    """Each commit is its four fields, then a status and paths for each file, then an empty one."""
    for id in fields:
        at, author, message = int(next(fields) or 0), next(fields), next(fields)
        changes: list[ChangedPath] = []
        while status := next(fields, "").strip()[:1]:
            old_path = next(fields) if status == "R" else None
            changes.append(ChangedPath(status, next(fields), old_path))
        yield Commit(id, at, author, message.strip(), changes)


def through_renames(
    commits: Iterable[Sequence[ChangedPath]],
) -> tuple[list[list[str]], dict[str, str]]:
    """For each commit's changes, newest commit first, the paths that those files have now.

    With them comes the path now of each that was renamed. A file that was moved and then made
    again, as when it is split in two, shares its earlier commits with the moved one.
    """
    changed, heirs, added = list[list[str]](), dict[str, list[str]](), set[str]()
    for changes in commits:
        now = [heirs.get(change.path, [change.path]) for change in changes]
        added.update(change.path for change in changes if change.status == "A")
        for (_, _, old), paths in zip(changes, now, strict=True):
            if old:
                again = heirs.get(old, [old]) if old in added else []
                heirs[old] = list(dict.fromkeys([*paths, *again]))
                added.discard(old)
        changed.append(list(dict.fromkeys(path for paths in now for path in paths)))
    return changed, {old: paths[0] for old, paths in heirs.items()}
