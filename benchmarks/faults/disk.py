"""A model of a disk that loses power: only what was flushed is sure to be there afterwards.

It watches ``os.fsync``, so it credits no flush that an engine makes in native code. That is
harsher than a real disk, and shows that the store rests on its own flushes alone.
"""

import os
import random
import stat
import threading
from collections.abc import Callable, Generator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple
from unittest import mock

_PAGE = 4096


class File(NamedTuple):
    content: bytes = b""
    modified: int = 0


#: What is on the disk when the power returns. A folder is None.
Image = dict[str, File | None]


class Disk:
    """Everything below ``root``, which counts as flushed to begin with."""

    def __init__(self, root: Path) -> None:
        # An open descriptor keeps a deleted file readable, and its number from being used again.
        self._open: dict[int, int] = {}
        self._files: dict[int, File] = {}
        self._folders: dict[int, dict[str, int]] = {}
        self._contents: dict[bytes, bytes] = {}
        self._lock = threading.RLock()
        self._root = self._hold(os.open(root, os.O_RDONLY))
        self._look(self._root)
        for inode in list(self._open):
            self._flush(inode)

    @contextmanager
    def watched(self, before_flush: Callable[[], None]) -> Generator[None]:
        def fsync(descriptor: int) -> None:
            with self._lock:
                before_flush()
                self._look(self._root)
                if (inode := os.fstat(descriptor).st_ino) in self._open:
                    self._flush(inode)

        try:
            with mock.patch("os.fsync", fsync), mock.patch("fcntl.F_FULLFSYNC", 0, create=True):
                yield
        finally:
            for descriptor in self._open.values():
                os.close(descriptor)

    def image(self, dice: random.Random, luck: float) -> Image:
        """Each unflushed name, page, size and time survives with the probability ``luck``."""
        image: Image = {}
        # A rename is whole or absent, so one throw decides for all the names of a file.
        renamed = cache(lambda inode: dice.random() < luck)

        def add(path: str, inode: int) -> None:
            if not self._is_folder(inode):
                image[path] = self._mixed(inode, lambda: dice.random() < luck)
                return
            image[path] = None
            old, new = self._folders.get(inode, {}), self._entries(inode)
            for name in sorted(old | new):
                if found := (new if renamed(new.get(name) or old[name]) else old).get(name):
                    add(f"{path}/{name}", found)

        with self._lock:
            add(".", self._root)
        return image

    def _mixed(self, inode: int, lucky: Callable[[], bool]) -> File:
        old, new = self._files.get(inode, File()), self._read(inode)
        if old == new:
            return old
        size = len((new if lucky() else old).content)
        pages = (
            (new if lucky() and at < len(new.content) else old).content[at : at + _PAGE]
            for at in range(0, size, _PAGE)
        )
        content = b"".join(page.ljust(_PAGE, b"\0") for page in pages)[:size]
        return File(self._contents.setdefault(content, content), (new if lucky() else old).modified)

    def _flush(self, inode: int) -> None:
        if self._is_folder(inode):
            self._folders[inode] = self._entries(inode)
        else:
            self._files[inode] = self._read(inode)

    def _look(self, inode: int) -> None:
        for entry in self._entries(inode).values():
            if self._is_folder(entry):
                self._look(entry)

    def _entries(self, folder: int) -> dict[str, int]:
        entries: dict[str, int] = {}
        for name in [entry.name for entry in os.scandir(self._open[folder])]:
            with suppress(FileNotFoundError):
                entries[name] = self._hold(os.open(name, os.O_RDONLY, dir_fd=self._open[folder]))
        return entries

    def _hold(self, descriptor: int) -> int:
        inode = os.fstat(descriptor).st_ino
        if self._open.setdefault(inode, descriptor) != descriptor:
            os.close(descriptor)
        return inode

    def _is_folder(self, inode: int) -> bool:
        return stat.S_ISDIR(os.fstat(self._open[inode]).st_mode)

    def _read(self, inode: int) -> File:
        found = os.fstat(self._open[inode])
        return File(os.pread(self._open[inode], found.st_size, 0), found.st_mtime_ns)


def write_image(image: Image, root: Path) -> None:
    for path, file in image.items():
        if file is None:
            (root / path).mkdir()
        else:
            (root / path).write_bytes(file.content)
            os.utime(root / path, ns=(file.modified, file.modified))
