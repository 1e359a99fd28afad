"""The hash-chained journal: the store's record of every commit, and its source of truth.

Each line is ``{"seq", "hash", "digest", "payload"}``. ``digest`` is the SHA-256 of the payload's
bytes and ``hash`` chains it to the line before. The chain covers digests, not payloads, so an
erasure can rewrite a payload: its own entry then vouches for the new digest under ``rewrites``.
"""

import hashlib
import logging
import mmap
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from ..protocol.errors import KernelError
from ..protocol.files import replacing, sync_folder, write_atomically
from .changes import ChangeSet
from .faults import fault_point

_log = logging.getLogger(__name__)
_HEAD = re.compile(rb'\{"seq":(\d+),"hash":"([0-9a-f]{64})","digest":"([0-9a-f]{64})","payload":')


class Position(NamedTuple):
    """A point in the journal. The hash tells apart two histories of the same length."""

    seq: int
    hash: str


START = Position(0, "0" * 64)


@dataclass(frozen=True)
class Commit:
    position: Position
    changes: ChangeSet
    #: Earlier entries were rewritten, so what was built from them must be built again.
    erases: bool = False


class _Line(NamedTuple):
    position: Position
    digest: str
    payload: bytes

    @classmethod
    def parse(cls, line: bytes) -> "_Line | None":
        if (head := _HEAD.match(line)) is None or not line.endswith(b"}\n"):
            return None
        position = Position(int(head[1]), head[2].decode())
        return cls(position, head[3].decode(), line[head.end() : -2])

    @classmethod
    def after(cls, previous: Position, content: dict[str, Any]) -> "_Line":
        # An erasure drops the salt, so that the old digest cannot confirm a guess at the text.
        payload = orjson.dumps({"salt": os.urandom(12).hex(), **content})
        digest = _digest(payload)
        return cls(_following(previous, digest), digest, payload)

    def encode(self) -> bytes:
        seq, hash = self.position
        head = f'{{"seq":{seq},"hash":"{hash}","digest":"{self.digest}","payload":'
        return head.encode() + self.payload + b"}\n"


def _digest(payload: bytes) -> str:
    return hashlib.sha256(payload).hexdigest()


def _following(previous: Position, digest: str) -> Position:
    return Position(previous.seq + 1, _digest(f"{previous.hash}{digest}".encode()))


class Journal:
    """One writer at a time. Opening recovers a torn tail and reads nothing else."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if not path.exists():
            path.touch(0o600)
            sync_folder(path.parent)
        self._descriptor = os.open(path, os.O_RDWR | os.O_APPEND)
        try:
            self.position = self._recover_tail()
        except BaseException:
            self.close()
            raise
        self._before_last = (self.position, self.size)

    @property
    def size(self) -> int:
        return os.fstat(self._descriptor).st_size

    def close(self) -> None:
        os.close(self._descriptor)

    def append(self, changes: ChangeSet) -> Commit:
        """Add an entry and make it durable. On failure the journal is as it was."""
        line = _Line.after(self.position, changes.to_json())
        self._before_last = (self.position, self.size)
        try:
            data = memoryview(line.encode())
            while data:
                data = data[os.write(self._descriptor, data) :]
            fault_point("journal.written")
            os.fsync(self._descriptor)
        except OSError:
            self.retract()
            raise
        self.position = line.position
        return Commit(line.position, changes)

    def retract(self) -> None:
        """Take back the last append, which no client has been told of."""
        self.position, size = self._before_last
        os.ftruncate(self._descriptor, size)
        os.fsync(self._descriptor)

    def holds(self, position: Position) -> bool:
        return self._offset_after(position) is not None

    def commits(self, after: Position = START) -> Iterator[Commit]:
        """The commits that follow ``after``, checked against the chain as they are read."""
        offset = self._offset_after(after)
        assert offset is not None, "the caller asks `holds` first"
        for line, content in _checked(self.path, offset, after):
            yield Commit(line.position, ChangeSet.from_json(content), "rewrites" in content)

    def rewrite(self, edit: Callable[[ChangeSet], bool], changes: ChangeSet) -> None:
        """Let ``edit`` change past entries, and append ``changes``, as one atomic step.

        ``edit`` returns whether it changed the entry.
        """
        rewrites: dict[str, str] = {}
        with replacing(self.path) as file:
            for line, content in _checked(self.path, 0, START):
                if edit(old := ChangeSet.from_json(content)):
                    kept = {"rewrites": content["rewrites"]} if "rewrites" in content else {}
                    line = line._replace(payload=orjson.dumps({**kept, **old.to_json()}))
                    rewrites[str(line.position.seq)] = _digest(line.payload)
                file.write(line.encode())
            last = _Line.after(self.position, {"rewrites": rewrites, **changes.to_json()})
            file.write(last.encode())
            fault_point("erase.written")
        self.close()
        self._descriptor = os.open(self.path, os.O_RDWR | os.O_APPEND)
        self.position = last.position

    def _recover_tail(self) -> Position:
        for offset, text in self._lines_backward():
            if text.endswith(b"\n"):
                if line := _Line.parse(text):
                    return line.position
                verify(self.path)
            elif (line := _Line.parse(text + b"\n")) and _digest(line.payload) == line.digest:
                os.write(self._descriptor, b"\n")
                return line.position
            else:
                # A write that was cut short, so never acknowledged. Kept in case it was not one.
                write_atomically(self.path.with_name(f"journal.torn-{offset}"), text, 0o600)
                os.ftruncate(self._descriptor, offset)
                _log.warning("Set aside a torn journal tail of %d bytes.", len(text))
                return self._recover_tail()
        return START

    def _offset_after(self, position: Position) -> int | None:
        if position == START:
            return 0
        for offset, text in self._lines_backward():
            line = _Line.parse(text)
            if line and line.position.seq <= position.seq:
                return offset + len(text) if line.position == position else None
        return None

    def _lines_backward(self) -> Iterator[tuple[int, bytes]]:
        if end := self.size:
            with mmap.mmap(self._descriptor, end, access=mmap.ACCESS_READ) as data:
                while end:
                    start = data.rfind(b"\n", 0, end - 1) + 1
                    yield start, data[start:end]
                    end = start


def verify(path: Path) -> Position:
    """Check a whole journal file without changing it, and return where it ends."""
    position = START
    for line, _ in _checked(path, 0, START):
        position = line.position
    return position


def _checked(path: Path, offset: int, position: Position) -> Iterator[tuple[_Line, dict[str, Any]]]:
    """Raises on damage: at once where it can be told, else after the last line."""
    altered: dict[str, str] = {}
    vouched: dict[str, str] = {}
    with path.open("rb") as file:
        file.seek(offset)
        for text in file:
            line = _Line.parse(text)
            if line is None or line.position != _following(position, line.digest):
                raise _damaged(path, position.seq + 1)
            position = line.position
            digest = _digest(line.payload)
            try:
                content: dict[str, Any] = orjson.loads(line.payload)
            except orjson.JSONDecodeError:
                raise _damaged(path, position.seq) from None
            if digest != line.digest:
                if "salt" in content:
                    raise _damaged(path, position.seq)
                altered[str(position.seq)] = digest
            vouched |= content.get("rewrites", {})
            yield line, content
    for seq, digest in altered.items():
        if vouched.get(seq) != digest:
            raise _damaged(path, int(seq))


def _damaged(path: Path, line: int) -> KernelError:
    return KernelError(
        "journal_damaged",
        f"The journal is damaged at line {line} of {path}. Nothing was overwritten.",
        hint="Restore a backup with `kk store restore FILE`, or put back that line from a copy.",
        line=line,
    )
