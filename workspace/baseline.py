"""A checkout as it stood when some work began, in a form that can be stored."""

import io
import json
import os
import time
import zipfile
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from .authorship import reflog_mark
from .checkout import Checkout
from .folders import files_below
from .ignoring import content_of, is_debris
from .patterns import matches, reaches
from .tree import Edits, File, Files, Tree, printable

_MOST_KEPT_BYTES = 32 * 2**20
_RECORD = "baseline.json"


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

    @classmethod
    def take(
        cls, checkout: Checkout, watched: tuple[str, ...], keep: Callable[[str], bool]
    ) -> "Baseline":
        """``keep`` picks the files whose content will be asked for later."""
        since, mark = time.time(), reflog_mark(checkout.git) if checkout.git else ""
        tree = watched_tree(checkout, checkout.tree(), watched)
        wanted = [p for p, file in tree.edits.items() if file and (keep(p) or is_ignore_file(p))]
        contents = checkout.read(tree, _within_budget(checkout.root, wanted))
        kept = {tree.files[path].id: content for path, content in contents.items()}
        return cls(tree.head, tree.edits, tree.ignored, since, mark, excludes(checkout), kept)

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
        return cls(edits=edits, ignored=tuple(record.pop("ignored")), kept=kept, **record)


def watched_tree(checkout: Checkout, tree: Tree, watched: tuple[str, ...]) -> Tree:
    """The tree with the ignored files that the ``watched`` patterns name."""

    def unwatched(path: str) -> bool:
        return not (reaches if path.endswith("/") else matches)(watched, path)

    found = ignored_files(checkout, tree.ignored, unwatched)
    return replace(tree, edits={**tree.edits, **found}) if found else tree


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
    return b"\n".join(map(content_of, files)).decode(errors="replace")


def _within_budget(root: Path, paths: list[str]) -> list[str]:
    """The smallest files first, for as long as there is room."""
    sizes = sorted((os.lstat(root / p).st_size, p) for p in paths if os.path.lexists(root / p))
    room = _MOST_KEPT_BYTES
    return [path for size, path in sizes if (room := room - size) >= 0]
