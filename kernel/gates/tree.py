"""The project's files by hash, to see what really changed. It needs no git."""

import hashlib
import json
import os
import re
import stat
import time
import zlib
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import orjson

from ...operations import Host, Service
from ...protocol.files import write_atomically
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
_CHUNK = 2**16
# A file can change twice within one tick of the file system's clock and keep its times.
_FINE_TICK_NS, _COARSE_TICK_NS = 50_000_000, 2_000_000_000

Changes = Mapping[str, str]
#: A file's mode, size, and times of modification and of change.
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


class _Folder(NamedTuple):
    signatures: dict[str, _Signature]
    #: By path from the root.
    hashes: dict[str, str]


class Trees(Service):
    """Takes trees, reading only the files that changed since the last one."""

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._root = host.project.root
        self._saved = host.project.store / "file-hashes.json"
        self._known: dict[str, _Folder] = {}
        with suppress(OSError, ValueError, TypeError, AttributeError):
            self._known = {
                prefix: _Folder({name: tuple(each) for name, each in signatures.items()}, hashes)
                for prefix, (signatures, hashes) in json.loads(self._saved.read_bytes()).items()
            }

    def close(self) -> None:
        """Spare the next daemon from reading every file again."""
        write_atomically(self._saved, json.dumps(self._known), 0o600)

    def take(self, watched: tuple[str, ...]) -> Tree:
        """An ignored folder is entered only if a ``watched`` pattern reaches into it."""
        started, ignored = time.time_ns(), self._ignored()
        files, skipped, known = dict[str, str](), list[str](), dict[str, _Folder]()
        pending = [""]
        while pending:
            prefix = pending.pop()
            signatures, folders = _scan(f"{self._root}/{prefix}")
            known[prefix] = self._hashed(prefix, signatures, started)
            files |= known[prefix].hashes
            for folder in (f"{prefix}{name}/" for name in folders):
                if ignored(folder) and not _reaches(watched, folder):
                    skipped.append(_printable(folder))
                else:
                    pending.append(folder)
        self._known = known
        with suppress(OSError):
            files[POLICY_FILE] = hashlib.sha256((self._root / POLICY_FILE).read_bytes()).hexdigest()
        return Tree(files, tuple(skipped), started / 1e9)

    def changes(self, baseline: Tree, now: Tree, watched: tuple[str, ...]) -> dict[str, str]:
        """What changed, less what the project ignores and nobody watches."""
        ignored = self._ignored()
        return {
            path: hash
            for path, hash in sorted(baseline.differences(now).items())
            if path == POLICY_FILE or matches(watched, path) or not ignored(path)
            if not (path.startswith(baseline.skipped) and self._is_older(path, baseline.since))
        }

    def _hashed(self, prefix: str, signatures: dict[str, _Signature], started: int) -> _Folder:
        old = self._known.get(prefix, _Folder({}, {}))
        if old.signatures == signatures and len(old.hashes) == len(signatures):
            return old
        new = _Folder({}, {})
        for name, signature in signatures.items():
            path, changed = _printable(prefix + name), signature[-1]
            same = old.signatures.get(name) == signature
            new.hashes[path] = (
                old.hashes[path] if same else _hash(f"{self._root}/{prefix}{name}", signature)
            )
            if changed + (_FINE_TICK_NS if changed % 10**9 else _COARSE_TICK_NS) < started:
                new.signatures[name] = signature
        return new

    def _ignored(self) -> Callable[[str], bool]:
        rules = self._root / ".gitignore"
        return _remembering(self._root, rules.read_bytes() if rules.is_file() else b"")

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


@lru_cache(maxsize=1)
def _remembering(root: Path, gitignore: bytes) -> Callable[[str], bool]:
    """Matching every folder anew would cost more than listing it."""
    return lru_cache(maxsize=100_000)(ignore_rules(root))


def _scan(folder: str) -> tuple[dict[str, _Signature], list[str]]:
    """A folder's files and subfolders. Both come and go while others work."""
    files, folders = dict[str, _Signature](), list[str]()
    with suppress(OSError), ExitStack() as stack:
        # Through a descriptor, the system need not follow the whole path for each file.
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        stack.callback(os.close, descriptor)
        for entry in stack.enter_context(os.scandir(descriptor)):
            if (name := entry.name) in _DEBRIS:
                continue
            try:
                s = entry.stat(follow_symlinks=False)
            except OSError:
                continue
            if stat.S_ISDIR(s.st_mode):
                folders.append(name)
            else:
                files[name] = s.st_mode, s.st_size, s.st_mtime_ns, s.st_ctime_ns
    return files, folders


def _hash(file: str, signature: _Signature) -> str:
    mode, size, modified, _ = signature
    with suppress(OSError):
        if stat.S_ISLNK(mode):
            return hashlib.sha256(os.fsencode(Path(file).readlink())).hexdigest()
        if stat.S_ISREG(mode) and size <= _LARGEST_HASHED:
            # For a small file, a file object costs more than reading and hashing it.
            descriptor = os.open(file, os.O_RDONLY | os.O_NONBLOCK)
            try:
                hash = hashlib.sha256()
                while chunk := os.read(descriptor, _CHUNK):
                    hash.update(chunk)
                return hash.hexdigest()
            finally:
                os.close(descriptor)
    return f"stat:{size}:{modified}"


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
