"""One worktree or plain folder, and its files as they are now."""

import os
import shutil
import stat
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from ..protocol.errors import KernelError
from ..protocol.project import Clone
from .conversions import Conversions, Pointer
from .folders import files_below, inside
from .git import Git
from .hashes import Hashes
from .ignoring import IgnoreRules, debris_around, is_debris, is_reserved, read_or_empty
from .status import Listing, Status, Worktree
from .tree import EXECUTABLE, LINK, PLAIN, File, Files, Tree, printable

#: Larger files are told apart by size and time, or a data set would be read at every change.
LARGEST_HASHED = 32 * 2**20
_TICK_NS = 50_000_000
_STORE = ".kk/store/"


class Checkout:
    """Keep it between requests: it remembers what it has read. Threads may share it."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.worktree = _worktree(root)
        #: None in a plain folder.
        self.git = self.worktree and self.worktree.git
        newer = self.git and self.git.line("config", "extensions.objectFormat") == "sha256"
        self.hashes = Hashes(root, "blob-sha256" if newer else "blob-sha1")
        self._sha256 = Hashes(root, "sha256")
        self._submodules: dict[str, Checkout] = {}
        self._listing = lru_cache(maxsize=3)(self._list)
        self._joined = lru_cache(maxsize=3)(self._join)
        self._last = Tree(None, {}, {})
        #: When git was last asked, by the file system's clock, which may lag by a tick.
        self._asked_ns = 0
        #: What was on disk and in the index when the edits were last converted, and the result.
        self._converted: tuple[object, dict[str, File]] = (None, {})
        self._index = ""
        #: With git's settings as they were at the last look at the files.
        self._last_conversions = self.worktree and self._conversions(self.worktree)
        self._lock = threading.Lock()

    def tree(self) -> Tree:
        """The files now. It is the same object for as long as nothing changes."""
        with self._lock:
            asked_ns = time.time_ns() - _TICK_NS
            new, old = self._ask_git(self.worktree) if self.worktree else self._walk(), self._last
            same = new.committed is old.committed or new.committed == old.committed
            if not (same and (new.head, new.edits, new.ignored) == _state(old)):
                self._last = new
            self._asked_ns = asked_ns
            return self._last

    def branch(self) -> str | None:
        """None in a plain folder, and on a commit that is checked out by itself."""
        name = self.git and self.git.line("symbolic-ref", "--quiet", "HEAD")
        return printable(name.removeprefix("refs/heads/")) if name else None

    def committed(self, commit: str | None) -> Files:
        """The files of a commit, with those of the submodules that are checked out."""
        present = tuple(path for path in self._listing(commit).submodules if self._submodule(path))
        return self._joined(commit, present)

    def file(self, path: str) -> File | None:
        """What git would store of the path now, ignored or not. A folder gives None."""
        asked_ns, tree = self._asked_ns, self._last
        on_disk, known = self._identify(self.hashes, path, None), tree.get(path)
        if on_disk is None or on_disk == known or self.worktree is None:
            return on_disk
        for folder, submodule in list(self._submodules.items()):
            if path.startswith(f"{folder}/"):
                return submodule.file(path.removeprefix(f"{folder}/"))
        if known:
            with suppress(OSError):
                if os.lstat(self.root / path).st_ctime_ns < asked_ns:
                    return known
        elif tree.ignores(path):
            # Git stores nothing of an ignored file, and there may be very many.
            return on_disk
        tracked = {path: committed} if (committed := tree.committed.get(path)) else {}
        return self._conversions(self.worktree).stored({path: on_disk}, tracked)[path]

    def sha256(self, path: str) -> str | None:
        """The hash that people can check with their own tools."""
        return (file := self._identify(self._sha256, path, None)) and file.id

    def read(self, tree: Tree, paths: Iterable[str]) -> dict[str, bytes]:
        """The content of these files of the tree. Links and what cannot be read are left out."""
        files = {p: file for p in paths if (file := tree.get(p)) and file.mode != LINK}
        stored = self.blobs({p: file for p, file in files.items() if p not in tree.edits})
        in_lfs = {path for path, blob in stored.items() if Pointer.read(blob)}
        return stored | self.read_now((files.keys() - stored.keys()) | in_lfs)

    def read_now(self, paths: Iterable[str]) -> dict[str, bytes]:
        """The content on disk of those of the paths that are regular files of ordinary size."""
        found: dict[str, bytes] = {}
        for path in paths:
            with suppress(OSError, KernelError):
                file = inside(self.root, path)
                status = file.lstat()
                if stat.S_ISREG(status.st_mode) and status.st_size <= LARGEST_HASHED:
                    found[path] = file.read_bytes()
        return found

    def read_links(self, files: Files) -> dict[str, bytes]:
        """The target on disk of each link among the files. Git may have written it as text."""
        found: dict[str, bytes] = {}
        for path in (path for path, file in files.items() if file.mode == LINK):
            with suppress(OSError):
                link = self.root / path
                found[path] = bytes(link.readlink()) if link.is_symlink() else link.read_bytes()
        return found

    def blobs(self, files: Files) -> dict[str, bytes]:
        """The content of those of the files that git has, by path."""
        content = self.git.blobs(file.id for file in files.values()) if self.git else {}
        found = {path: content[file.id] for path, file in files.items() if file.id in content}
        return found | self._of_submodules(Checkout.blobs, files)

    def checked_out(self, files: Files) -> dict[str, bytes]:
        """As ``blobs``, but as a checkout would hold them: with its line endings, and from LFS.

        A file is left out if its LFS object was never fetched, or if only a filter could make it.
        """
        own = {p: f for p, f in files.items() if not p.startswith(self._submodule_folders)}
        conversions = self._last_conversions
        found = conversions.checked_out(own, self.blobs(own)) if conversions else {}
        return found | self._of_submodules(Checkout.checked_out, files)

    def is_foreign(self, path: str) -> bool:
        """Whether the path is git's own, the store or another checkout. Folders end in a slash."""
        if path.removesuffix("/").rpartition("/")[2] == ".git" or path.startswith(_STORE):
            return True
        nested = path.endswith("/") and path[:-1] not in self._submodules
        return bool(self.git) and nested and os.path.lexists(self.root / path / ".git")

    @property
    def _submodule_folders(self) -> tuple[str, ...]:
        return tuple(f"{folder}/" for folder in list(self._submodules))

    def _of_submodules(
        self, read: Callable[["Checkout", Files], dict[str, bytes]], files: Files
    ) -> dict[str, bytes]:
        found: dict[str, bytes] = {}
        for folder, submodule in list(self._submodules.items()):
            cut = len(folder) + 1
            within = {p[cut:]: file for p, file in files.items() if p.startswith(f"{folder}/")}
            found |= {f"{folder}/{path}": data for path, data in read(submodule, within).items()}
        return found

    def _conversions(self, worktree: Worktree) -> Conversions:
        return Conversions(worktree.git, worktree.clone, self.hashes, self._sha256)

    def _as_stored(
        self, worktree: Worktree, status: Status, paths: Iterable[str]
    ) -> dict[str, File | None]:
        """What git would store of each path. It is worked out again only after a change."""
        conversions, index = self._conversions(worktree), worktree.index_signature()
        self._last_conversions = conversions
        if index != self._index:
            conversions.remember_filtered()
            self._index = index
        now = {p: self._identify(self.hashes, p, None) for p in paths if p not in status.staged}
        if (state := (index, status.head, now)) != self._converted[0]:
            on_disk = {path: file for path, file in now.items() if file}
            committed = self.committed(status.head)
            tracked = {p: f for p in on_disk if (f := status.indexed.get(p) or committed.get(p))}
            self._converted = state, conversions.stored(on_disk, tracked)
        staged = {path: status.indexed[path] for path in status.staged}
        return {printable(p): file for p, file in {**now, **self._converted[1], **staged}.items()}

    def _identify(self, hashes: Hashes, path: str, status: os.stat_result | None) -> File | None:
        try:
            status = status or os.lstat(self.root / path)
        except OSError:
            return None
        if stat.S_ISDIR(mode := status.st_mode):
            return None
        kind = LINK if stat.S_ISLNK(mode) else EXECUTABLE if mode & stat.S_IXUSR else PLAIN
        with suppress(OSError):
            if kind == LINK or (stat.S_ISREG(mode) and status.st_size <= LARGEST_HASHED):
                return File(hashes.of(path, status), kind)
        return File(f"stat:{status.st_size}:{status.st_mtime_ns}", kind)

    def _ask_git(self, worktree: Worktree) -> Tree:
        status = worktree.status()
        committed = self.committed(status.head)
        ignored = [debris_around(path) or path for path in status.ignored]
        ignored += filter(None, map(debris_around, status.untracked))
        wanted = [p for p in status.untracked if not is_debris(p) and not p.startswith(_STORE)]
        now = self._as_stored(worktree, status, [*status.doubtful, *wanted])
        for folder, commit in self._listing(status.head).submodules.items():
            if submodule := self._submodule(folder):
                inner, pinned = submodule.tree(), submodule._pinned(commit)
                changes = inner.changes_since(Tree(commit, pinned, {}))
                now |= {f"{folder}/{path}": file for path, file in changes.items()}
                ignored += [f"{folder}/{path}" for path in inner.ignored]
        edits = {path: file for path, file in now.items() if file != committed.get(path)}
        return Tree(status.head, committed, edits, tuple(dict.fromkeys(ignored)))

    def _walk(self) -> Tree:
        rules, ignored = IgnoreRules.on_disk(self.root), list[str]()

        def skip(path: str) -> bool:
            if left_out := is_debris(path) or rules.ignores(path):
                ignored.append(path)
            return left_out or self.is_foreign(path)

        found = files_below(self.root, skip)
        edits = {
            printable(path): self._identify(self.hashes, path, status) for path, status in found
        }
        return Tree(None, self.committed(None), edits, tuple(ignored))

    def _list(self, commit: str | None) -> Listing:
        return self.worktree.listing(commit) if self.worktree and commit else Listing({}, {})

    def _join(self, commit: str | None, submodules: tuple[str, ...]) -> Files:
        listing = self._listing(commit)
        files = dict(listing.files) if submodules else listing.files
        for folder in submodules:
            pinned = self._submodules[folder]._pinned(listing.submodules[folder])
            files |= {f"{folder}/{path}": file for path, file in pinned.items()}
        return files

    def _pinned(self, commit: str) -> Files:
        """A submodule's files at the commit that its parent names, which it may not have yet."""
        with suppress(KernelError):
            return self.committed(commit)
        return {}

    def _submodule(self, folder: str) -> "Checkout | None":
        if not os.path.lexists(self.root / folder / ".git"):
            return None
        if folder not in self._submodules:
            self._submodules[folder] = Checkout(self.root / folder)
        return self._submodules[folder]


class Checkouts:
    """The checkouts of one project. ``saved`` spares a plain folder's next daemon its reading."""

    def __init__(self, saved: Path) -> None:
        self._saved = saved
        self._known: dict[tuple[Path, Path | None], Checkout] = {}
        self._lock = threading.Lock()

    def at(self, root: Path, clone: Clone | None) -> Checkout:
        key = root, clone and clone.private
        with self._lock:
            if key not in self._known:
                self._known = {k: c for k, c in self._known.items() if k[0] != root}
                self._known = {k: c for k, c in self._known.items() if c.root.is_dir()}
                checkout = self._known[key] = Checkout(root)
                if checkout.git is None:
                    checkout.hashes.load(self._saved)
            return self._known[key]

    def close(self) -> None:
        for checkout in self._known.values():
            if checkout.git is None:
                with suppress(OSError):
                    checkout.hashes.save(self._saved)


def project_files(root: Path) -> list[str]:
    """The files and links on disk that make up a project, less git's and the kernel's own."""
    files = Checkout(root).tree().files
    return sorted(p for p in files if not is_reserved(p) and os.path.lexists(root / p))


def link_target(root: Path, path: str) -> Path:
    """Where a write to the path belongs, also if git has checked a link out as a file of text."""
    full = root / path
    could_be_text = any(
        p.is_file() and b"\n" not in read_or_empty(p) for p in (full, *full.parents)
    )
    if could_be_text and Clone.around(root) and shutil.which("git"):
        entries = Git(root).fields("ls-files", "--stage", "-z")
        links = {root / entry.partition("\t")[2] for entry in entries if entry.startswith(LINK)}
        while link := next((p for p in (full, *full.parents) if p in links), None):
            links.remove(link)
            if not link.is_symlink() and (text := read_or_empty(link)) and b"\n" not in text:
                target = link.parent / os.fsdecode(text) / full.relative_to(link)
                full = Path(os.path.normpath(target))
    return full.resolve()


def _state(tree: Tree) -> tuple[object, ...]:
    return tree.head, tree.edits, tree.ignored


def _worktree(root: Path) -> Worktree | None:
    """None if git has nothing to say of the folder, as when a repository above ignores it."""
    if not (clone := Clone.around(root)) or not shutil.which("git"):
        return None
    git = Git(root)
    if git.run("rev-parse", "--is-inside-work-tree").strip() != b"true":
        return None
    return None if root != clone.top and git.line("check-ignore", ".") else Worktree(git, clone)
