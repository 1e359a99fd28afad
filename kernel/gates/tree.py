"""The project's files by hash, to see what really changed. It needs no git."""

import hashlib
import os
import re
import stat
import time
import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

import orjson

from ...operations import Host, Service
from ...store.blobs import Blobs
from ..backends.folders import RESERVED, ignore_rules
from ..policy.in_force import POLICY_FILE
from ..policy.paths import folded, matches

#: Stands for the hash of a file that is gone.
DELETED = "deleted"

# Tools leave these even in a protected folder, merely by reading it.
_DEBRIS = RESERVED | {
    *("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".ipynb_checkpoints"),
    *(".hypothesis", ".venv", "node_modules", ".DS_Store"),
}
# Larger files are told apart by size and time, or a data set would be read at every start.
_LARGEST_HASHED = 32 * 2**20
# A file can change twice within one tick of the file system's clock and keep its times.
_FINE_TICK_NS, _COARSE_TICK_NS = 50_000_000, 2_000_000_000

Changes = Mapping[str, str]
_Signature = tuple[int, int, int, int]


@dataclass(frozen=True)
class Tree:
    files: Mapping[str, str]
    #: The folders that were not entered, each ending in a slash.
    skipped: tuple[str, ...]
    #: Seconds since the epoch, from when on changes count.
    since: float

    def save(self, blobs: Blobs) -> str:
        return blobs.put(zlib.compress(orjson.dumps([self.files, self.skipped, self.since]), 1))

    @classmethod
    def load(cls, blobs: Blobs, hash: str) -> "Tree":
        files, skipped, since = orjson.loads(zlib.decompress(blobs.get(hash)))
        return cls(files, tuple(skipped), since)

    def differences(self, later: "Tree") -> dict[str, str]:
        """The new hash of each path that differs, leaving out folders that ``later`` skipped."""
        found = {p: hash for p, hash in later.files.items() if self.files.get(p) != hash}
        gone = self.files.keys() - later.files.keys()
        return found | {path: DELETED for path in gone if not path.startswith(later.skipped)}

    def before(self, began: "Tree", broke_off: "Tree") -> "Tree":
        """This tree as if an earlier attempt had changed nothing, so that its changes count on."""
        undone = began.differences(broke_off)
        kept = {path: hash for path, hash in self.files.items() if path not in undone}
        old = {path: began.files[path] for path in undone if path in began.files}
        return replace(self, files=kept | old, since=began.since)


class Trees(Service):
    """Takes trees, reading only the files that changed since the last one."""

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._root = host.project.root
        self._known: dict[str, tuple[_Signature, str]] = {}

    def take(self, watched: tuple[str, ...]) -> Tree:
        """An ignored folder is entered only if a ``watched`` pattern reaches into it."""
        started = time.time_ns()
        files: dict[str, str] = {}
        skipped: list[str] = []
        known: dict[str, tuple[_Signature, str]] = {}
        for path, status in self._files(watched, skipped):
            signature = status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
            old = self._known.get(path)
            hash = old[1] if old and old[0] == signature else self._hash(path, status)
            tick = _FINE_TICK_NS if status.st_ctime_ns % 10**9 else _COARSE_TICK_NS
            if status.st_ctime_ns + tick < started:
                known[path] = signature, hash
            files[_printable(path)] = hash
        self._known = known
        return Tree(files, tuple(skipped), started / 1e9)

    def changes(self, baseline: Tree, now: Tree, watched: tuple[str, ...]) -> dict[str, str]:
        """What changed, less what the project ignores and nobody watches."""
        ignored = ignore_rules(self._root)
        return {
            path: hash
            for path, hash in sorted(baseline.differences(now).items())
            if path == POLICY_FILE or matches(watched, path) or not ignored(path)
            if not (path.startswith(baseline.skipped) and self._is_older(path, baseline.since))
        }

    def _files(
        self, watched: tuple[str, ...], skipped: list[str]
    ) -> Iterator[tuple[str, os.stat_result]]:
        ignored = ignore_rules(self._root)
        with suppress(OSError):
            yield POLICY_FILE, (self._root / POLICY_FILE).stat()
        pending = [""]
        while pending:
            prefix = pending.pop()
            # Files come and go while others work, and a folder may be closed to us.
            with suppress(OSError), os.scandir(self._root / prefix) as entries:
                for entry in entries:
                    if entry.name in _DEBRIS:
                        continue
                    path = prefix + entry.name
                    if not entry.is_dir(follow_symlinks=False):
                        with suppress(OSError):
                            yield path, entry.stat(follow_symlinks=False)
                    elif ignored(f"{path}/") and not _reaches(watched, f"{path}/"):
                        skipped.append(_printable(f"{path}/"))
                    else:
                        pending.append(f"{path}/")

    def _hash(self, path: str, status: os.stat_result) -> str:
        with suppress(OSError):
            if stat.S_ISLNK(status.st_mode):
                return hashlib.sha256(os.fsencode((self._root / path).readlink())).hexdigest()
            if stat.S_ISREG(status.st_mode) and status.st_size <= _LARGEST_HASHED:
                # Building a Path for each of thousands of files costs as much as reading them.
                with open(f"{self._root}/{path}", "rb", buffering=0) as file:  # noqa: PTH123
                    return hashlib.sha256(file.read()).hexdigest()
        return f"stat:{status.st_size}:{status.st_mtime_ns}"

    def _is_older(self, path: str, time: float) -> bool:
        with suppress(OSError):
            return (self._root / path).lstat().st_ctime < time - _FINE_TICK_NS / 1e9
        return False


def listing(changes: Changes) -> tuple[str, ...]:
    """``HASH PATH`` for each file, as gates and receipts store them."""
    return tuple(f"{hash} {path}" for path, hash in sorted(changes.items()))


def from_listing(lines: tuple[str, ...]) -> dict[str, str]:
    return {path: hash for hash, _, path in (line.partition(" ") for line in lines)}


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()


def _reaches(patterns: tuple[str, ...], folder: str) -> bool:
    """Whether a pattern covers the folder, or spells out a way into it."""
    anchored = (folded(p).removeprefix("./") for p in patterns if "/" in p.rstrip("/"))
    stems = (re.split(r"[*?\[\\]", pattern.lstrip("/"))[0] for pattern in anchored)
    name = folded(folder)
    return matches(patterns, folder) or any(
        stem and (stem.startswith(name) or name.startswith(stem)) for stem in stems
    )


def _printable(path: str) -> str:
    return path if path.isascii() else path.encode(errors="backslashreplace").decode()
