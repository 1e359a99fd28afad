"""What a checkout would bring to another branch, if it were committed and merged."""

import os
from collections.abc import Iterator
from pathlib import Path
from shlex import quote
from typing import NamedTuple

from ..protocol.errors import KernelError
from .change import Change, content_of
from .checkout import Checkout
from .git import Git
from .tree import SUBMODULE, File, Files, Tree, printable

_STAGED = ("diff", "--cached", "--raw", "-z", "--no-renames", "--no-abbrev", "--relative")
_NO_FILE = "000000"


def change_for(checkout: Checkout, ref: str, *, staged: bool = False) -> tuple[Tree, Change]:
    """The other branch as it is now, and the change from the merge base to the files.

    With ``staged``, the change leads to what is staged instead.
    """
    if (git := checkout.git) is None:
        raise KernelError(
            "not_a_repository",
            f"{checkout.root} is not in a git repository, so it has no base to compare with.",
            hint="Run it in a clone, with git on the PATH.",
        )
    tip, merge_base = _fork_from(git, ref)
    branch, before = (Tree(id, checkout.committed(id), {}) for id in (tip, merge_base))
    after = _index(checkout, git) if staged else checkout.tree()
    paths = set(after.changes_since(before))
    # A submodule that is not checked out, as is usual in CI, has no files to compare.
    if before.get(".gitmodules") or after.get(".gitmodules"):
        paths |= {path for path, modes, _ in _staged(git, merge_base) if SUBMODULE in modes}
    read = content_of(checkout, before if staged else after, {})

    known: dict[tuple[str, File], bytes] = {}

    def content(files: Files) -> dict[str, bytes]:
        """The trees have most files in common, and each reading of git's takes two processes."""
        new = read({path: file for path, file in files.items() if (path, file) not in known})
        known.update({(path, files[path]): data for path, data in new.items()})
        found = {path: known[path, file] for path, file in files.items() if (path, file) in known}
        committed = (p for p, file in files.items() if staged or after.edits.get(p) != file)
        absent = {path: files[path] for path in committed if path not in found}
        if lacking := min(absent.keys() - checkout.blobs(absent).keys(), default=None):
            commit = next(
                t.head for t in (branch, before, after) if t.get(lacking) == files[lacking]
            )
            raise KernelError(
                "partial_clone",
                f"This clone is partial, and lacks {lacking} as it is in {commit}.",
                hint=f"Let git fetch it: `git archive {commit} > /dev/null`.",
            )
        return found

    change = Change(before, after, tuple(sorted(paths)), content)
    if ref == "HEAD" and (merging := commits_named(git, "MERGE_HEAD")[0]):
        # What a merge brings in unchanged is not the work of whoever commits it.
        theirs = checkout.committed(merging)
        change = change.without(path for path in paths if after.get(path) == theirs.get(path))
    return branch, change


def remote_main(checkout: Checkout) -> Tree | None:
    """The main branch of the remote, as it was last fetched."""
    if (git := checkout.git) is None:
        return None
    remotes = sorted(git.line("remote").split(), key=["upstream", "origin"].__contains__)[::-1]
    refs = (f"refs/remotes/{r}/{name}" for r in remotes for name in ("HEAD", "main", "master"))
    commit = next(filter(None, commits_named(git, *refs)), None) if remotes else None
    return Tree(commit, checkout.committed(commit), {}) if commit else None


def once_held(checkout: Checkout, branch: Tree, path: str, file: File | None) -> bool:
    """Whether the branch's history has this version of the file."""
    if not (checkout.git and branch.head and file):
        return False
    asked = ("log", "-1", "--format=%H", f"--find-object={file.id}", branch.head)
    return bool(checkout.git.line(*asked, "--", f":(literal){path}"))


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


class Fork(NamedTuple):
    #: The other branch's last commit, and the merge base. None before the first commit.
    tip: str | None
    merge_base: str | None


def _fork_from(git: Git, ref: str) -> Fork:
    """A merge that is under way counts as made."""
    tip, head, merging = commits_named(git, ref, "HEAD", "MERGE_HEAD")
    if ref == "HEAD" or (tip and tip == head):
        return Fork(head, head)
    ours = list(filter(None, (head, merging)))
    found = git.line("merge-base", tip, *ours) if tip and ours else ""
    if tip and found == tip:
        return Fork(tip, found)
    is_shallow = git.line("rev-parse", "--is-shallow-repository") == "true"
    # Where history is cut off, a nearer merge base may lie behind the cut.
    if tip and found and not (is_shallow and _is_cut_off(git, found, tip, *ours)):
        return Fork(tip, found)
    if not tip and (remote := _on_a_remote(git, ref)):
        raise _unknown(ref, f"Give `--base {remote}`.")
    if is_shallow:
        lacking = f"the commit where it parted from {ref}" if tip else ref
        raise KernelError(
            "shallow_clone",
            f"This clone is shallow, and lacks {lacking}.",
            hint=f"Run `{_fetch_command(git, None if tip else ref)}`. In GitHub Actions, give "
            "actions/checkout `fetch-depth: 0`; in GitLab CI, set `GIT_DEPTH: 0`.",
        )
    if not tip:
        raise _unknown(ref, "Check its spelling with `git branch --all`, or fetch it.")
    raise KernelError(
        "no_merge_base",
        f"This checkout and {ref} have no commit in common.",
        hint="Name the branch that this change is to be merged into.",
    )


def commits_named(git: Git, *refs: str) -> list[str | None]:
    """The commit that each names, if any."""
    return git.objects(*(f"{ref}^{{commit}}" for ref in refs))


def _is_cut_off(git: Git, merge_base: str, *tips: str) -> bool:
    return bool(git.line("rev-list", "--max-parents=0", *tips, f"^{merge_base}"))


def _on_a_remote(git: Git, ref: str) -> str | None:
    names = [f"{remote}/{ref}" for remote in git.line("remote").split()]
    return next((n for n, id in zip(names, commits_named(git, *names), strict=True) if id), None)


def _fetch_command(git: Git, missing: str | None) -> str:
    """It brings the whole history, and the missing ref under the name that it was asked by."""
    remotes = git.line("remote").split() or ["origin"]
    remote = "origin" if "origin" in remotes else remotes[0]
    name = (missing or "").replace("^", "~").partition("~")[0]
    first, _, branch = name.removeprefix("refs/remotes/").partition("/")
    if not name or commits_named(git, name)[0]:
        wanted = []
    elif first in remotes and branch:
        remote, wanted = first, [f"{branch}:refs/remotes/{first}/{branch}"]
    elif len(name) >= 7 and set(name) <= set("0123456789abcdef"):
        # A server knows a commit only by its whole id.
        wanted = [name if len(name) >= 40 else f"+refs/heads/*:refs/remotes/{remote}/*"]
    else:
        wanted = [f"{name}:{name}"]
    return " ".join(["git fetch --unshallow", *map(quote, [remote, *wanted])])


def _unknown(ref: str, hint: str) -> KernelError:
    return KernelError("unknown_base", f"This clone has no branch or commit {ref!r}.", hint=hint)
