"""Sending a folder of the host to the guest's /work, and receiving files from the guest."""

import os
import stat
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from ....protocol.errors import KernelError
from ....workspace.change import Replaced
from ....workspace.checkout import project_files
from ....workspace.folders import inside, remove, walk
from ....workspace.ignoring import is_reserved
from ....workspace.tree import EXECUTABLE, LINK, SUBMODULE
from ..backends.interface import Workspace
from ..backends.output import Returned
from .agent import (
    CHUNK,
    DATA,
    EXCHANGE,
    Message,
    Signature,
    entry_frames,
    frame,
    message_frame,
    signature,
)
from .channel import Channel
from .qemu import GuestLostError

Listing = dict[str, os.stat_result]

_MOST_ENTRIES = 200_000
_FRAME_SECONDS = 60


def listing(workspace: Workspace) -> Listing:
    """What the guest is to hold, parents first."""
    if workspace.keep_changes:
        return dict(walk(workspace.root))
    entries: Listing = {}
    replaced = workspace.replaced or {}
    for file in (file for file in project_files(workspace.root) if file not in replaced):
        with suppress(FileNotFoundError):
            for path in (*map(str, reversed(PurePosixPath(file).parents[:-1])), file):
                if path not in entries:
                    entries[path] = (workspace.root / path).lstat()
    return entries


def signatures(entries: Listing) -> dict[str, Signature]:
    return {path: signature(status) for path, status in entries.items()}


def outgoing(root: Path, entries: Listing, held: Mapping[str, Signature]) -> Iterator[bytes]:
    """The frames that turn what the guest holds into ``entries``."""
    for path, old in held.items():
        new = entries.get(path)
        stays_a_folder = new and stat.S_ISDIR(new.st_mode) and stat.S_ISDIR(old[0])
        if not stays_a_folder and (new is None or signature(new) != old):
            yield message_frame({"op": "remove", "path": path})
    for path, status in entries.items():
        if signature(status) != held.get(path):
            # Someone may be working in the project while it is copied.
            with suppress(FileNotFoundError):
                yield from entry_frames(root, path, status)


def replacements(replaced: Replaced, entries: Listing) -> Iterator[bytes]:
    """The frames that add the replaced files to a guest that holds ``entries``."""
    folders = {path for path, status in entries.items() if stat.S_ISDIR(status.st_mode)}
    for path, version in replaced.items():
        if version and version[0].mode != SUBMODULE and not is_reserved(path):
            modes = {LINK: stat.S_IFLNK, EXECUTABLE: stat.S_IFREG | 0o755}
            mode = modes.get(version[0].mode, stat.S_IFREG | 0o644)
            yield from _put(path, mode, version[1], folders)


def exchange(files: Mapping[str, bytes]) -> Iterator[bytes]:
    """The frames that make the exchange folder, with these files in it."""
    folders = {str(PurePosixPath(EXCHANGE).parent)}
    yield from _put(EXCHANGE, stat.S_IFDIR | 0o755, b"", folders)
    for name, content in files.items():
        yield from _put(f"{EXCHANGE}/{name}", stat.S_IFREG | 0o755, content, folders)


def _put(path: str, mode: int, content: bytes, folders: set[str]) -> Iterator[bytes]:
    """``folders`` are those that the guest has. The ones that this makes are added to it."""
    if (parent := str(PurePosixPath(path).parent)) not in (".", *folders):
        yield from _put(parent, stat.S_IFDIR | 0o755, b"", folders)
    entry = {"op": "put", "path": path, "mode": mode, "mtime": time.time_ns()}
    yield message_frame({"op": "remove", "path": path})
    yield message_frame(entry | ({"target": os.fsdecode(content)} if stat.S_ISLNK(mode) else {}))
    if stat.S_ISDIR(mode):
        folders.add(path)
    elif stat.S_ISREG(mode):
        yield from (frame(DATA, content[at : at + CHUNK]) for at in range(0, len(content), CHUNK))
        yield frame(DATA, b"")


def take_returned(path: str, channel: Channel, returned: Returned) -> None:
    """Receive one file of the exchange folder, and drop it if it passes the limits."""
    content = bytearray()
    while chunk := _next_chunk(channel):
        if returned.has_room(len(content)):
            content += chunk
    if returned.has_room(len(content)):
        returned.add(path.removeprefix(f"{EXCHANGE}/"), bytes(content))


class _Entry(BaseModel):
    op: Literal["put", "remove"]
    path: str
    mode: int = Field(default=0, ge=0, lt=2**16)
    mtime: int = Field(default=0, ge=-(2**62), lt=2**62)
    target: str = Field(default="", pattern=r"^[^\x00]*$")


class Incoming:
    """A command's changes, held aside until the guest has sent them all."""

    def __init__(self, root: Path, most_bytes: int) -> None:
        self._root = root
        self._bytes_left = most_bytes
        self._entries: list[_Entry] = []
        self._staging: tempfile.TemporaryDirectory[str] | None = None

    def __bool__(self) -> bool:
        return bool(self._entries)

    def close(self) -> None:
        if self._staging is not None:
            self._staging.cleanup()

    def _staged(self, index: int) -> Path:
        if self._staging is None:
            self._staging = tempfile.TemporaryDirectory(prefix="incoming-", dir=self._root.parent)
        return Path(self._staging.name, str(index))

    def take(self, message: Message, channel: Channel) -> None:
        try:
            entry = _Entry.model_validate(message)
        except ValidationError as error:
            raise KernelError(
                "unsafe_file",
                f"The guest returned an entry that cannot be stored: {message.get('path')!r}.",
                hint="The command's changes were dropped. Give files names in UTF-8.",
            ) from error
        inside(Path(os.devnull), entry.path)
        if entry.op == "put" and stat.S_ISREG(entry.mode):
            with self._staged(len(self._entries)).open("wb") as file:
                while chunk := _next_chunk(channel):
                    self._bytes_left -= file.write(chunk)
                    self._check_size()
        self._entries.append(entry)
        self._check_size()

    def _check_size(self) -> None:
        if self._bytes_left < 0 or len(self._entries) > _MOST_ENTRIES:
            raise KernelError(
                "mirror_too_large",
                "The command wrote more than can be brought back from the guest.",
                hint="Its changes were dropped. Keep large scratch files under /tmp.",
            )

    def install(self) -> None:
        # Deepest first, while the folders above them are still folders.
        for entry in sorted(self._entries, key=lambda entry: entry.path, reverse=True):
            if entry.op == "remove":
                remove(inside(self._root, entry.path))
        for index, entry in enumerate(self._entries):
            if entry.op == "put":
                self._put(entry, index)

    def _put(self, entry: _Entry, index: int) -> None:
        path = inside(self._root, entry.path)
        permissions = entry.mode & 0o777
        if stat.S_ISDIR(entry.mode):
            if path.is_symlink() or not path.is_dir():
                remove(path)
                path.mkdir()
            path.chmod(permissions | stat.S_IRWXU)
            return
        remove(path)
        if stat.S_ISREG(entry.mode):
            self._staged(index).rename(path)
            path.chmod(permissions | stat.S_IRUSR)
            os.utime(path, ns=(entry.mtime, entry.mtime))
        elif stat.S_ISLNK(entry.mode):
            path.symlink_to(entry.target)
        else:
            # A device is never created. A pipe takes its place, which the plan refuses by name.
            os.mkfifo(path, 0o600)


def _next_chunk(channel: Channel) -> bytes:
    kind, payload = channel.expect(_FRAME_SECONDS)
    if kind != DATA:
        raise GuestLostError("the guest broke off a file")
    return payload
