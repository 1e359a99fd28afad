"""A checkout as it stood when some work began, and what the work has changed since."""

import io
import json
import os
import time
import zipfile
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from .authorship import Marks, OwnCommits, marks, own_commits
from .change import Change, content_of
from .checkout import Checkout
from .folders import files_below
from .ignoring import IgnoreRules, is_debris, read_or_empty
from .patterns import matches, reaches
from .secret_files import holds_secrets
from .tree import Edits, File, Files, Tree, printable

_MOST_KEPT_BYTES = 32 * 2**20
_RECORD = "baseline.json"
# The file system's clock may lag behind the system's by a tick.
_TICK_SECONDS = 0.05


@dataclass(frozen=True)
class Baseline:
    """Of a repository it holds only what git cannot give again."""

    head: str | None
    edits: Edits
    ignored: tuple[str, ...]
    #: Seconds since the epoch, from when on changes count.
    since: float
    reflog: str = ""
    #: The ignore rules that lie outside the tree.
    excludes: str = ""
    #: The content of some of the edits, by id.
    kept: Mapping[str, bytes] = field(default_factory=dict[str, bytes])
    #: The last commit of each branch. None in a baseline that release 0.2.0 took.
    tips: tuple[str, ...] | None = None

    @classmethod
    def take(
        cls,
        checkout: Checkout,
        watched: tuple[str, ...],
        keep: Callable[[str], bool],
        seen: Tree | None = None,
    ) -> "Baseline":
        """``keep`` picks the files whose content will be asked for later.

        ``seen`` is a look at the files that was taken just now, and spares another.
        """
        since, (mark, tips) = time.time(), marks(checkout.git) if checkout.git else Marks("", ())
        tree = watched_tree(checkout, seen or checkout.tree(), watched)
        wanted = [p for p, file in tree.edits.items() if file and (keep(p) or is_ignore_file(p))]
        kept = _contents(checkout, tree, wanted)
        return cls(tree.head, tree.edits, tree.ignored, since, mark, excludes(checkout), kept, tips)

    def tree(self, checkout: Checkout) -> Tree:
        return Tree(self.head, checkout.committed(self.head), self.edits, self.ignored)

    def read(self, checkout: Checkout, files: Files) -> dict[str, bytes]:
        """By path, the content of those of the files that were kept or that git has."""
        kept = {path: self.kept[file.id] for path, file in files.items() if file.id in self.kept}
        return checkout.blobs({p: file for p, file in files.items() if p not in kept}) | kept

    def before(self, earlier: "Baseline") -> "Baseline":
        """As if ``earlier``'s edits still stood, so that what replaced them counts as changed."""
        edits, kept = {**self.edits, **earlier.edits}, {**self.kept, **earlier.kept}
        return replace(self, edits=edits, kept=kept, since=earlier.since)

    def including(self, checkout: Checkout, tree: Tree, paths: Collection[str]) -> "Baseline":
        """As if these paths had been as the tree has them from the start."""
        edited = [path for path in paths if tree.edits.get(path)]
        kept = {**self.kept, **_contents(checkout, tree, edited)}
        return replace(self, edits={**self.edits, **{p: tree.get(p) for p in paths}}, kept=kept)

    def to_bytes(self) -> bytes:
        record = {name: value for name, value in vars(self).items() if name != "kept"}
        with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, True, 1) as archive:
            for name, content in {_RECORD: json.dumps(record), **self.kept}.items():
                archive.writestr(name, content)
        return packed.getvalue()

    @classmethod
    def from_bytes(cls, packed: bytes) -> "Baseline":
        with zipfile.ZipFile(io.BytesIO(packed)) as archive:
            kept = {name: archive.read(name) for name in archive.namelist()}
        record = json.loads(kept.pop(_RECORD))
        edits = {path: file and File(*file) for path, file in record.pop("edits").items()}
        lists = {n: tuple(record[n]) for n in ("ignored", "tips") if record.get(n) is not None}
        return cls(edits=edits, kept=kept, **record | lists)


class Work(NamedTuple):
    #: What was made in this checkout, committed or not, with the ignored files that count.
    change: Change
    #: The files that a pull, a merge, a rebase or a checkout brought in, as they were at the start.
    arrived: Edits
    #: The paths of the change that were committed.
    committed: frozenset[str]


def work_since(
    baseline: Baseline, checkout: Checkout, tree: Tree, watched: tuple[str, ...]
) -> Work:
    """Ignored files count if ``watched`` names them, or if they were not ignored at the start."""
    start, now = baseline.tree(checkout), watched_tree(checkout, tree, watched)
    commits = OwnCommits({}, start.committed, rewritten=False)
    if checkout.git and now.head and now.head != start.head:
        began = Marks(baseline.reflog, baseline.tips)
        commits = own_commits(checkout, checkout.git, start.head, now.head, began, baseline.since)
    # A file that has left the tree may merely be ignored now.
    left = {p: checkout.file(p) for p, file in start.edits.items() if file and not now.get(p)}
    now = now.edited(left)
    undone, arrived = dict[str, File | None](), dict[str, File | None]()
    for path, after in now.changes_since(start).items():
        if not start.get(path) and _was_ignored_and_untouched(checkout, baseline, path):
            continue
        if (before := _without_the_work(path, start, now, commits)) == after:
            arrived[path] = start.get(path)
        else:
            undone[path] = before
    hidden = _newly_ignored(checkout, baseline, now, undone)
    now = now.edited(hidden)
    content = content_of(checkout, now, baseline.kept)
    change = Change.undone_by(undone | dict.fromkeys(hidden), now, content)
    return Work(change, arrived, frozenset(commits.before))


def _without_the_work(path: str, start: Tree, now: Tree, commits: OwnCommits) -> File | None:
    """The newest version that came in from elsewhere, and else the one at the start."""
    theirs = commits.before[path] if path in commits.before else now.committed.get(path)
    if theirs == start.committed.get(path):
        return start.get(path)
    # An older version is nothing new that came in, unless a checkout alone put it there.
    if theirs == commits.shared.get(path) and (commits.rewritten or theirs != now.get(path)):
        return start.get(path)
    return theirs


def _was_ignored_and_untouched(checkout: Checkout, baseline: Baseline, path: str) -> bool:
    folders = tuple(entry for entry in baseline.ignored if entry.endswith("/"))
    if path not in baseline.edits and (path in baseline.ignored or path.startswith(folders)):
        with suppress(OSError):
            return os.lstat(checkout.root / path).st_ctime < baseline.since - _TICK_SECONDS
    return False


def _newly_ignored(
    checkout: Checkout, baseline: Baseline, now: Tree, undone: Edits
) -> dict[str, File]:
    """New files that only an ignore rule which was written meanwhile keeps out of the tree."""
    if not (entries := set(now.ignored) - set(baseline.ignored)):
        return {}
    earlier = {path: file for path, file in undone.items() if file and is_ignore_file(path)}
    old_text = baseline.read(checkout, earlier)
    outside = excludes(checkout)

    def rules_now(folder: str) -> bytes:
        text = read_or_empty(checkout.root / folder / ".gitignore")
        return text if folder else outside.encode() + b"\n" + text

    def rules_before(folder: str) -> bytes:
        path = f"{folder}.gitignore"
        stood = path not in undone and (now.get(path) or path in baseline.ignored)
        text = read_or_empty(checkout.root / path) if stood else old_text.get(path, b"")
        return text if folder else baseline.excludes.encode() + b"\n" + text

    before, after = IgnoreRules(rules_before), IgnoreRules(rules_now)
    found = ignored_files(checkout, entries, before.ignores)
    # Asking both sets of rules keeps out what git ignores for a reason that neither shows.
    return {
        path: file
        for path, file in found.items()
        if not now.get(path) and after.ignores(path)
        if not _was_ignored_and_untouched(checkout, baseline, path)
    }


def watched_tree(checkout: Checkout, tree: Tree, watched: tuple[str, ...]) -> Tree:
    """The tree with the ignored files that the ``watched`` patterns name."""

    def unwatched(path: str) -> bool:
        return not (reaches if path.endswith("/") else matches)(watched, path)

    found = ignored_files(checkout, tree.ignored, unwatched)
    return tree.edited(found)


def ignored_files(
    checkout: Checkout, entries: Iterable[str], skip: Callable[[str], bool]
) -> dict[str, File]:
    """The files at and below these ignored entries, less debris and other checkouts."""

    def left_out(path: str) -> bool:
        return is_debris(path) or skip(path) or checkout.is_foreign(path)

    paths: list[str] = []
    for entry in (entry for entry in entries if not left_out(entry)):
        below = files_below(checkout.root, left_out, entry) if entry.endswith("/") else [(entry, 0)]
        paths += (path for path, _ in below)
    return {printable(path): file for path in paths if (file := checkout.file(path))}


def is_ignore_file(path: str) -> bool:
    return path.rpartition("/")[2] == ".gitignore"


def excludes(checkout: Checkout) -> str:
    """The user's own ignore rules and then the clone's."""
    if checkout.worktree is None:
        return ""
    usual = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git", "ignore")
    users = checkout.worktree.git.line("config", "--path", "core.excludesFile") or usual
    files = checkout.root / users, checkout.worktree.clone.common / "info" / "exclude"
    return b"\n".join(map(read_or_empty, files)).decode(errors="replace")


def _contents(checkout: Checkout, tree: Tree, paths: Iterable[str]) -> dict[str, bytes]:
    """By id, the content of these edited files, less those that hold secrets or do not fit."""
    wanted = _within_budget(checkout.root, [path for path in paths if not holds_secrets(path)])
    contents = content_of(checkout, tree, {})({path: tree.files[path] for path in wanted})
    return {tree.files[path].id: content for path, content in contents.items()}


def _within_budget(root: Path, paths: list[str]) -> list[str]:
    """The smallest files first, for as long as there is room."""
    sizes = sorted((os.lstat(root / p).st_size, p) for p in paths if os.path.lexists(root / p))
    room = _MOST_KEPT_BYTES
    return [path for size, path in sizes if (room := room - size) >= 0]
