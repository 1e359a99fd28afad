"""What a checkout would bring to another branch, if it were committed and merged."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from ..protocol.errors import KernelError
from .checkout import Checkout
from .forks import commits_named, fork_from
from .git import Git
from .tree import SUBMODULE, File, Tree, printable

_STAGED = ("diff", "--cached", "--raw", "-z", "--no-renames", "--no-abbrev", "--relative")
_NO_FILE = "000000"


class Diff(NamedTuple):
    checkout: Checkout
    #: The other branch as it is now.
    base: Tree
    #: The change leads from the merge base to the working tree, or to what is staged.
    before: Tree
    after: Tree
    #: The files and submodules that differ between those two.
    paths: tuple[str, ...]
    staged: bool

    @classmethod
    def against(cls, root: Path, ref: str, *, staged: bool = False) -> "Diff":
        checkout = Checkout(root)
        if (git := checkout.git) is None:
            raise KernelError(
                "not_a_repository",
                f"{root} is not in a git repository, so it has no base to compare with.",
                hint="Run it in a clone, with git on the PATH.",
            )
        tip, merge_base = fork_from(git, ref)
        base, before = (Tree(id, checkout.committed(id), {}) for id in (tip, merge_base))
        after = _index(checkout, git) if staged else checkout.tree()
        paths = set(after.changes_since(before))
        # A submodule that is not checked out, as is usual in CI, has no files to compare.
        if before.get(".gitmodules") or after.get(".gitmodules"):
            paths |= {path for path, modes, _ in _staged(git, merge_base) if SUBMODULE in modes}
        if ref == "HEAD" and (merging := commits_named(git, "MERGE_HEAD")[0]):
            # What a merge brings in unchanged is not the work of whoever commits it.
            theirs = checkout.committed(merging)
            paths = {path for path in paths if after.get(path) != theirs.get(path)}
        return cls(checkout, base, before, after, tuple(sorted(paths)), staged)

    def read(self, tree: Tree, paths: Collection[str]) -> dict[str, bytes]:
        """The content of those of the paths that one of the trees has; of a link, its target."""
        files = {path: file for path in paths if (file := tree.get(path))}
        on_disk = files.keys() & tree.edits.keys() if not self.staged else set[str]()
        content = self.checkout.blobs({p: file for p, file in files.items() if p not in on_disk})
        if lacking := sorted(files.keys() - on_disk - content.keys()):
            raise KernelError(
                "partial_clone",
                f"This clone is partial, and lacks {lacking[0]} as it is in {tree.head}.",
                hint=f"Let git fetch it: `git archive {tree.head} > /dev/null`.",
            )
        links = self.checkout.read_links({path: files[path] for path in on_disk})
        return self.checkout.read_now(on_disk) | content | links


def _index(checkout: Checkout, git: Git) -> Tree:
    head = commits_named(git, "HEAD")[0]
    edits = {path: file for path, modes, file in _staged(git, head) if modes[1] != SUBMODULE}
    return Tree(head, checkout.committed(head), edits)


def _staged(git: Git, since: str | None) -> Iterator[tuple[str, list[str], File | None]]:
    """Each path at which the index differs from the commit, with its two modes and its file."""
    # The hook of `git commit --all` is given an index of its own.
    index = os.environ.get("GIT_INDEX_FILE")
    arguments = (*_STAGED, "--ignore-submodules=none", *filter(None, [since]), "--")
    output = git.run(*arguments, index=index and str(Path(index).absolute()))
    fields = os.fsdecode(output).split("\0")[:-1]
    for described, path in zip(fields[::2], fields[1::2], strict=True):
        *modes, _, id, _ = described.removeprefix(":").split()
        yield printable(path), modes, None if modes[1] == _NO_FILE else File(id, modes[1])
