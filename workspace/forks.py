"""Where a checkout's history parted from that of another branch, or how to let git tell."""

from shlex import quote
from typing import NamedTuple

from ..protocol.errors import KernelError
from .git import Git


class Fork(NamedTuple):
    #: The other branch's last commit, and the merge base. None before the first commit.
    tip: str | None
    merge_base: str | None


def fork_from(git: Git, ref: str) -> Fork:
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
