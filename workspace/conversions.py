"""How a file on disk differs from what git stores of it: line endings, filters, LFS and modes.

Git converts line endings and encodings itself. A filter is a program that the repository names, so
none is run: an LFS pointer is worked out here, and any other filter's files are remembered.
"""

import hashlib
import json
import os
import re
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from ..protocol.files import write_atomically
from ..protocol.places import cache_folder
from ..protocol.project import Clone
from .git import Git
from .hashes import Hashes
from .tree import LINK, PLAIN, File, Files

_BESIDE_ENDINGS = ("ident", "working-tree-encoding")
_BUILT_IN = ("text", "eol", "crlf", *_BESIDE_ENDINGS)
_POINTER = re.compile(rb"version https://\S+\n(?:.*\n)*?oid sha256:(\w{64})\nsize (\d+)\n")
_LARGEST_POINTER = 1024
_INDEX_ENTRY = re.compile(
    r"\d+ (\w+) \d\t([^\0]+)\0[^\0]*?mtime: (\d+):(\d+)[^\0]*?size: (\d+)\D[^\n]*\n"
)


class Pointer(NamedTuple):
    """What git stores in place of a file that LFS keeps."""

    sha256: str
    size: int

    @classmethod
    def read(cls, blob: bytes) -> "Pointer | None":
        found = _POINTER.match(blob) if len(blob) < _LARGEST_POINTER else None
        return found and cls(found[1].decode(), int(found[2]))

    def blob_id(self, algorithm: str) -> str:
        text = "version https://git-lfs.github.com/spec/v1\n"
        text += f"oid sha256:{self.sha256}\nsize {self.size}\n"
        blob = f"blob {len(text)}\0{text}".encode()
        return hashlib.new(algorithm.removeprefix("blob-"), blob, usedforsecurity=False).hexdigest()


class Conversions:
    """For one question: it reads git's settings once, when they are first needed."""

    def __init__(self, git: Git, clone: Clone, blob_ids: Hashes, sha256: Hashes) -> None:
        self._git, self._clone, self._blob_ids, self._sha256 = git, clone, blob_ids, sha256

    def stored(self, on_disk: Files, tracked: Files) -> dict[str, File]:
        """Each file as ``git add`` would store it. ``tracked`` has those that git knows already."""
        files = {p: self._with_gits_mode(file, tracked.get(p)) for p, file in on_disk.items()}
        same = {
            path for path, file in tracked.items() if path in files and files[path].id == file.id
        }
        open = [path for path, file in files.items() if file.mode != LINK and path not in same]
        attributes = self._attributes(open)
        filters = {path: self._filter(attributes[path]) for path in open}
        small = [p for p in open if not filters[p] and not files[p].id.startswith("stat:")]
        ids = self._as_text([p for p in small if self._is_converted(attributes[p])], attributes)
        ids |= self._as_pointers([path for path in open if filters[path] == "lfs"], tracked)
        if filtered := [path for path in open if filters[path] not in (None, "lfs")]:
            seen = self.remember_filtered()
            for path in filter(seen.__contains__, filtered):
                with suppress(OSError):
                    (id, size, hash), status = seen[path], os.lstat(self._git.root / path)
                    if status.st_size % 2**32 == size and self._blob_ids.of(path, status) == hash:
                        ids[path] = id
        return {path: File(ids.get(path, file.id), file.mode) for path, file in files.items()}

    def checked_out(self, files: Files, blobs: dict[str, bytes]) -> dict[str, bytes]:
        """The blobs as a checkout would hold them, where that needs no program or fetch."""
        found = {path: blob for path, blob in blobs.items() if files[path].mode == LINK}
        for path, attributes in self._attributes(blobs.keys() - found.keys()).items():
            blob, filter = blobs[path], self._filter(attributes)
            if filter == "lfs" and (pointer := Pointer.read(blob)):
                storage = self._clone.common / self._settings.get("lfs.storage", "lfs")
                name = pointer.sha256
                with suppress(OSError):
                    found[path] = (storage / "objects" / name[:2] / name[2:4] / name).read_bytes()
            elif filter not in (None, "lfs") and self._smudges(filter):
                continue
            elif any(attributes.get(name, "unset") != "unset" for name in _BESIDE_ENDINGS):
                named = f"--path={self._from_top(path)}", files[path].id
                found[path] = Git(self._clone.top).run("cat-file", "--filters", *named)
            else:
                # Asking git would take a process for each file, and most projects convert all.
                has_crlf = self._gets_crlf(attributes, blob)
                found[path] = re.sub(rb"(?<!\r)\n", b"\r\n", blob) if has_crlf else blob
        return found

    def remember_filtered(self) -> dict[str, tuple[str, int, str]]:
        """For each file under a filter: its id in the index, and its size and hash on disk then.

        They are noted while the index shows the file to be untouched, and kept between runs. For a
        file that was touched before it was ever seen, its size has to decide.
        """
        if not any(re.fullmatch(r"filter\.(?!lfs\.).*", name) for name in self._settings):
            return {}
        listed = os.fsdecode(self._git.run("ls-files", "-z", "--stage", "--debug"))
        entries = {
            path: (id, int(seconds) * 10**9 + int(nanoseconds), int(size))
            for id, path, seconds, nanoseconds, size in _INDEX_ENTRY.findall(listed)
        }
        name = hashlib.sha256(bytes(self._git.root)).hexdigest()[:32]
        file, before = cache_folder() / "filtered" / f"{name}.json", dict[str, list[object]]()
        with suppress(OSError, ValueError):
            before = json.loads(file.read_bytes())
        seen: dict[str, tuple[str, int, str]] = {}
        for path, attributes in self._attributes(entries).items():
            if (filter := self._filter(attributes)) in (None, "lfs"):
                continue
            id, mtime, size = entries[path]
            if (old := before.get(path)) and old[:2] == [id, size]:
                seen[path] = id, size, str(old[2])
            with suppress(OSError):
                status = os.lstat(self._git.root / path)
                is_untouched = mtime in (status.st_mtime_ns, status.st_mtime_ns // 10**9 * 10**9)
                if status.st_size % 2**32 == size and (
                    is_untouched or (path not in seen and self._differs_on_disk(filter, id, size))
                ):
                    seen[path] = id, size, self._blob_ids.of(path, status)
        if {path: list(entry) for path, entry in seen.items()} != before:
            with suppress(OSError):
                write_atomically(file, json.dumps(seen), 0o600)
        return seen

    @cached_property
    def _settings(self) -> dict[str, str]:
        return self._git.settings(
            r"^(core\.(autocrlf|eol|filemode|symlinks)$|filter\.|lfs\.storage$)"
        )

    def _is_on(self, setting: str, default: str) -> bool:
        return self._settings.get(setting, default).lower() not in ("false", "no", "off", "0", "")

    def _with_gits_mode(self, file: File, tracked: File | None) -> File:
        was_link = tracked is not None and tracked.mode == LINK
        if file.mode == LINK or (tracked and tracked.mode == file.mode):
            return file
        is_same = tracked is not None and tracked.id == file.id
        if was_link and (is_same or not self._is_on("core.symlinks", "true")):
            return File(file.id, LINK)
        if self._is_on("core.filemode", "true"):
            return file
        return File(file.id, tracked.mode if tracked and not was_link else PLAIN)

    def _attributes(self, paths: Collection[str]) -> dict[str, dict[str, str]]:
        found: dict[str, dict[str, str]] = {path: {} for path in paths}
        asked = os.fsencode("".join(f"{path}\0" for path in paths))
        fields = (
            self._git.fields("check-attr", "-z", "--stdin", "--all", input=asked) if asked else []
        )
        for path, name, value in zip(fields[::3], fields[1::3], fields[2::3], strict=True):
            found.setdefault(path, {})[name] = value
        return found

    def _filter(self, attributes: dict[str, str]) -> str | None:
        """The file's filter, if git has a program for it."""
        name = attributes.get("filter")
        steps = (f"filter.{name}.{step}" for step in ("clean", "smudge", "process"))
        return name if name and any(map(self._settings.get, steps)) else None

    def _smudges(self, filter: str) -> bool:
        return self._settings.get(f"filter.{filter}.smudge", "cat") not in ("cat", "")

    def _differs_on_disk(self, filter: str, id: str, size: int) -> bool:
        """Whether the file was something other than its blob when git last wrote or read it."""
        return self._smudges(filter) or self._git.line("cat-file", "-s", id) != str(size)

    def _is_converted(self, attributes: dict[str, str]) -> bool:
        named = any(attributes.get(name, "unset") != "unset" for name in _BUILT_IN)
        return named or self._is_on("core.autocrlf", "false")

    def _gets_crlf(self, attributes: dict[str, str], blob: bytes) -> bool:
        if attributes.get("text") == "unset" or not self._is_converted(attributes):
            return False
        if not _is_declared_text(attributes) and (b"\0" in blob or b"\r" in blob):
            return False
        if self._is_on("core.autocrlf", "false"):
            usual = "lf" if self._settings["core.autocrlf"] == "input" else "crlf"
        else:
            usual = self._settings.get("core.eol", "lf")
        return attributes.get("eol", usual) == "crlf"

    def _as_text(self, paths: list[str], attributes: dict[str, dict[str, str]]) -> dict[str, str]:
        # Unless a file is declared as text, git leaves the CRLF that its stored version has.
        kept = self._stored_with_crlf([p for p in paths if not _is_declared_text(attributes[p])])
        if not (paths := [path for path in paths if path not in kept]):
            return {}
        asked = os.fsencode("".join(f"{_c_quoted(self._from_top(path))}\n" for path in paths))
        # It stops at a file that has gone meanwhile, and the others then keep their plain hashes.
        ids = Git(self._clone.top).run("hash-object", "--stdin-paths", input=asked, check=False)
        return dict(zip(paths, ids.decode().split(), strict=False))

    def _stored_with_crlf(self, paths: list[str]) -> set[str]:
        ids = dict(zip(paths, self._git.objects(*(f":./{path}" for path in paths)), strict=True))
        blobs = self._git.blobs(filter(None, ids.values()))
        return {path for path, id in ids.items() if id and b"\r\n" in blobs.get(id, b"")}

    def _as_pointers(self, paths: list[str], tracked: Files) -> dict[str, str]:
        blobs = self._git.blobs(tracked[path].id for path in paths if path in tracked)
        ids: dict[str, str] = {}
        for path in paths:
            with suppress(OSError):
                status = os.lstat(file := self._git.root / path)
                size = status.st_size
                # LFS stores an empty file, and a pointer that was never fetched, as they are.
                if size >= _LARGEST_POINTER or (size and not Pointer.read(file.read_bytes())):
                    pointer, old = Pointer(self._sha256.of(path, status), size), tracked.get(path)
                    is_same = old and pointer == Pointer.read(blobs.get(old.id, b""))
                    ids[path] = (
                        old.id if old and is_same else pointer.blob_id(self._blob_ids.algorithm)
                    )
        return ids

    def _from_top(self, path: str) -> str:
        return (self._git.root / path).relative_to(self._clone.top).as_posix()


def _is_declared_text(attributes: dict[str, str]) -> bool:
    return attributes["text"] != "auto" if "text" in attributes else "eol" in attributes


def _c_quoted(path: str) -> str:
    return '"' + re.sub(r'["\\\n\r]', lambda found: f"\\{ord(found[0]):03o}", path) + '"'
