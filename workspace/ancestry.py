"""What one commit has done to a folder that another does not know of."""

from collections.abc import Mapping

from .git import Git
from .history import Commit, Revision, read_commits
from .past import steps

_NAMES = ("-z", "--name-only", "--no-renames", "--relative", "--no-ext-diff", "--no-textconv")
_MOST_COMMITS = 100_000


def has_commit(git: Git, commit: str) -> bool:
    return git.line("cat-file", "-t", commit) == "commit"


def is_before(git: Git, commit: str, other: str) -> bool:
    return commit != other and git.line("merge-base", commit, other) == commit


def changed_since(git: Git, old: str | None, new: str, folder: str) -> set[str]:
    """The files that ``new`` has changed apart from ``old``, even if it changed them back."""
    if old == new:
        return set()
    changed = _touched(git, folder, new, *([f"^{old}"] if old else []))
    if old:
        # A merge can change a file too. In a shallow clone the two may have no commit in common.
        base = git.line("merge-base", old, new) or old
        changed.update(git.fields("diff", *_NAMES, base, new, "--", folder))
    return changed


def changed_on_other_branches(git: Git, head: str, folder: str) -> set[str]:
    return _touched(git, folder, "--branches", f"^{head}")


def last_commits(
    git: Git, since: str | None, head: str, folder: str, blobs: Mapping[str, str | None]
) -> dict[str, Commit]:
    """For each path, the commit that gave it this content, or with None removed it."""
    ids: dict[str, str] = {}
    for step in steps(git, f"{since}..{head}" if since else head, folder, _MOST_COMMITS):
        if blobs.get(step.path, "") == step.after:
            ids.setdefault(step.path, step.commit)
    for path in blobs.keys() - ids.keys():
        ids[path] = git.line("rev-list", "-1", head, "--", f":(literal){path}") or head
    wanted = [Revision(id, is_cut_off=False) for id in dict.fromkeys(ids.values())]
    commits = {commit.id: commit for commit in read_commits(git, wanted)}
    return {path: commits[id] for path, id in ids.items()}


def _touched(git: Git, folder: str, *revisions: str) -> set[str]:
    options = ("--full-history", "--no-merges", "--root", "--format=", *_NAMES)
    return set(git.fields("log", *options, *revisions, "--", folder))
