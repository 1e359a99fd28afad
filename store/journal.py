"""The hash-chained journal: the store's record of every commit, and its source of truth.

Each line is ``{"seq", "hash", "digest", "payload"}``. ``digest`` is the SHA-256 of the payload's
bytes and ``hash`` chains it to the line before. The chain covers digests, not payloads, so an
erasure can rewrite a payload: its own entry then vouches for the new digest under ``rewrites``.

Commits that arrive together are written with one flush. All but the first of them say ``grouped``.

A node's copy of a shared journal may begin with a snapshot: lines that all have one position, and
hold the rows that the commits up to there have left.
"""

import hashlib
import logging
import mmap
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import orjson

from ..protocol.errors import KernelError
from ..protocol.files import flush, replacing, sync_folder, write_atomically
from .changes import ChangeSet
from .records import EdgeKey, Handle

_log = logging.getLogger(__name__)

JOURNAL = "journal.jsonl"

_HEAD = re.compile(rb'\{"seq":(\d+),"hash":"([0-9a-f]{64})","digest":"([0-9a-f]{64})","payload":')
# This many bytes at the file's end are compared at each commit, enough for the last ids and times.
_END_BYTES = 4096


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
    #: It has just come from another node.
    foreign: bool = False

    @classmethod
    def of(cls, entry: "Entry", content: dict[str, Any]) -> "Commit":
        return cls(entry.position, ChangeSet.from_json(content), "rewrites" in content)


class Entry(NamedTuple):
    position: Position
    digest: str
    payload: bytes

    @classmethod
    def parse(cls, line: bytes) -> "Entry | None":
        if (head := _HEAD.match(line)) is None or not line.endswith(b"}\n"):
            return None
        position = Position(int(head[1]), head[2].decode())
        return cls(position, head[3].decode(), line[head.end() : -2])

    @classmethod
    def after(cls, previous: Position, content: dict[str, Any], grouped: bool = False) -> "Entry":
        # An erasure drops the salt, so that the old digest cannot confirm a guess at the text.
        salted = {"salt": os.urandom(12).hex(), **content}
        payload = orjson.dumps({"grouped": True, **salted} if grouped else salted)
        digest = _digest(payload)
        return cls(_following(previous, digest), digest, payload)

    @classmethod
    def of_snapshot(cls, position: Position, rows: ChangeSet) -> "Entry":
        payload = orjson.dumps({"snapshot": True, **rows.to_json()})
        return cls(position, _digest(payload), payload)

    @property
    def is_grouped(self) -> bool:
        return self.payload.startswith(b'{"grouped":')

    def content(self) -> dict[str, Any]:
        return orjson.loads(self.payload)

    def encode(self) -> bytes:
        seq, hash = self.position
        head = f'{{"seq":{seq},"hash":"{hash}","digest":"{self.digest}","payload":'
        return head.encode() + self.payload + b"}\n"


def _digest(payload: bytes) -> str:
    return hashlib.sha256(payload).hexdigest()


def _following(previous: Position, digest: str) -> Position:
    return Position(previous.seq + 1, _digest(f"{previous.hash}{digest}".encode()))


class Journal:
    """The embedded journal, a file. ``shared.journal`` has the one that lives in PostgreSQL.

    One writer at a time. Opening recovers a torn tail and reads nothing else.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._descriptor = os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600)
        try:
            self.position = self._recover_tail()
            # A process that was killed may have left an entry unflushed, which a retry will be
            # told is stored.
            flush(self._descriptor)
            sync_folder(path.parent)
        except BaseException:
            self.close()
            raise
        self._note_end()
        self._before_last = (self.position, self.size)

    def close(self) -> None:
        os.close(self._descriptor)

    def content(self) -> BinaryIO:
        """The file that was opened, even if it has since lost its name."""
        file = os.fdopen(os.dup(self._descriptor), "rb")
        file.seek(0)
        return file

    @property
    def is_whole(self) -> bool:
        """Whether the file that was opened still ends as it did after the last commit."""
        return self._ends_right(self._descriptor)

    def require_in_place(self) -> None:
        """Refuse unless the next start would open this journal, or a true copy of it."""
        with suppress(FileNotFoundError):
            if os.path.samestat(self.path.stat(), os.fstat(self._descriptor)):
                if self.is_whole:
                    return
            elif self._adopt_copy():
                return
        raise KernelError(
            "journal_replaced",
            f"{self.path} was deleted, cut or replaced while the store was open. "
            "Nothing more is written until that is settled.",
            hint="Put the file back, restore a backup with `kk store restore FILE`, or accept "
            "the journal as it is now with `kk store rebuild`.",
        )

    def mentions(self, text: str) -> bool:
        """Whether any commit holds this text."""
        if not self.size:
            return False
        with mmap.mmap(self._descriptor, 0, access=mmap.ACCESS_READ) as data:
            return data.find(orjson.dumps(text.encode(errors="replace").decode())[1:-1]) >= 0

    def append(self, *commits: ChangeSet) -> None:
        """Add an entry for each, and make them durable. On failure the journal is as it was."""
        entries: list[Entry] = []
        for changes in commits:
            previous = entries[-1].position if entries else self.position
            entries.append(Entry.after(previous, changes.to_json(), grouped=bool(entries)))
        self.extend(entries)

    def extend(self, entries: Sequence[Entry]) -> None:
        """Write entries that carry the chain on to the file, all or none."""
        self.require_in_place()
        self._before_last = (self.position, self.size)
        try:
            data = memoryview(b"".join(entry.encode() for entry in entries))
            while data:
                data = data[os.write(self._descriptor, data) :]
            sys.audit("kk.fault", "journal.written")
            flush(self._descriptor)
            self.position = entries[-1].position
            self._note_end()
            self.require_in_place()
        except (OSError, KernelError):
            self.retract()
            raise

    def retract(self) -> None:
        """Take back the last append, which no client has been told of."""
        self.position, size = self._before_last
        os.ftruncate(self._descriptor, size)
        flush(self._descriptor)
        self._note_end()

    def holds(self, position: Position) -> bool:
        return self._offset_after(position) is not None

    def commits(self, after: Position = START) -> Iterator[Commit]:
        """The commits that follow ``after``, checked against the chain as they are read."""
        offset = self._offset_after(after)
        assert offset is not None, "the caller asks `holds` first"
        for line, content in read_checked(self.path, offset, after):
            yield Commit.of(line, content)

    def rewrite(self, edit: Callable[[ChangeSet], bool], changes: ChangeSet) -> Entry:
        """Let ``edit`` change past entries, and append ``changes``, as one atomic step.

        ``edit`` returns whether it changed the entry.
        """
        self.require_in_place()
        rewrites: dict[str, str] = {}
        with replacing(self.path) as file:
            for line, content in read_checked(self.path):
                edited = edit(old := ChangeSet.from_json(content))
                if edited and "snapshot" in content:
                    line = Entry.of_snapshot(line.position, old)
                elif edited:
                    kept = {"rewrites": content["rewrites"]} if "rewrites" in content else {}
                    line = line._replace(payload=orjson.dumps({**kept, **old.to_json()}))
                    rewrites[str(line.position.seq)] = _digest(line.payload)
                file.write(line.encode())
            last = Entry.after(self.position, {"rewrites": rewrites, **changes.to_json()})
            file.write(last.encode())
            sys.audit("kk.fault", "erase.written")
        self._reopen(last.position)
        return last

    def _reopen(self, position: Position) -> None:
        """Go on in the file that has taken the journal's name, which ends at ``position``."""
        self.close()
        self._descriptor = os.open(self.path, os.O_RDWR | os.O_APPEND)
        self.position = position
        self._note_end()

    def _note_end(self) -> None:
        self.size = os.fstat(self._descriptor).st_size
        self._end = self._last_bytes(self._descriptor)

    def _last_bytes(self, descriptor: int) -> bytes:
        return os.pread(descriptor, _END_BYTES, max(self.size - _END_BYTES, 0))

    def _ends_right(self, descriptor: int) -> bool:
        same_size = os.fstat(descriptor).st_size == self.size
        return same_size and self._last_bytes(descriptor) == self._end

    def _adopt_copy(self) -> bool:
        """Go on in the file that has the journal's name now, if it holds the same commits."""
        descriptor = os.open(self.path, os.O_RDWR | os.O_APPEND)
        try:
            if not self._ends_right(descriptor) or verify(self.path) != self.position:
                return False
            flush(descriptor)
            sync_folder(self.path.parent)
            descriptor, self._descriptor = self._descriptor, descriptor
            return True
        finally:
            os.close(descriptor)

    def _recover_tail(self) -> Position:
        """A power cut can tear any line of the last group, and spare those after it."""
        end = None
        for offset, text in self._lines_backward():
            # JSON holds no zero byte. A power cut leaves them where a page was never written.
            if text.endswith(b"\n") and b"\0" not in text:
                if line := Entry.parse(text):
                    end = end or line.position
                    if not line.is_grouped:
                        break
                else:
                    verify(self.path)
            elif (line := Entry.parse(text + b"\n")) and _digest(line.payload) == line.digest:
                os.write(self._descriptor, b"\n")
                return self._recover_tail()
            else:
                self._set_aside_from(offset)
                return self._recover_tail()
        return end or START

    def _set_aside_from(self, offset: int) -> None:
        """This write was cut short, so it was never acknowledged. A copy is kept anyway."""
        with self.content() as file:
            file.seek(offset)
            torn = file.read()
        write_atomically(self.path.with_name(f"journal.torn-{offset}"), torn, 0o600)
        os.ftruncate(self._descriptor, offset)
        _log.warning("Set aside a torn journal tail of %d bytes.", len(torn))

    def _offset_after(self, position: Position) -> int | None:
        if position == START:
            return 0
        for offset, text in self._lines_backward():
            line = Entry.parse(text)
            if line and line.position.seq <= position.seq:
                return offset + len(text) if line.position == position else None
        return None

    def _lines_backward(self) -> Iterator[tuple[int, bytes]]:
        if end := os.fstat(self._descriptor).st_size:
            with mmap.mmap(self._descriptor, end, access=mmap.ACCESS_READ) as data:
                while end:
                    start = data.rfind(b"\n", 0, end - 1) + 1
                    yield start, data[start:end]
                    end = start


def verify(path: Path) -> Position:
    """Check a whole journal file without changing it, and return where it ends."""
    position = START
    for line, _ in read_checked(path):
        position = line.position
    return position


def read_checked(
    path: Path, offset: int = 0, position: Position = START
) -> Iterator[tuple[Entry, dict[str, Any]]]:
    with path.open("rb") as file:
        file.seek(offset)
        yield from checked(file, position, str(path))


def checked(
    lines: Iterable[bytes], position: Position, where: str
) -> Iterator[tuple[Entry, dict[str, Any]]]:
    """The entries that follow ``position``, each with its payload read.

    Raises on damage: at once where it can be told, else after the last line.
    """
    altered: dict[str, str] = {}
    vouched: dict[str, str] = {}
    in_snapshot = position == START
    for text in lines:
        line = Entry.parse(text)
        if line is None:
            raise _damaged(where, position.seq + 1)
        in_snapshot = in_snapshot and line.payload.startswith(b'{"snapshot":')
        if not in_snapshot and line.position != _following(position, line.digest):
            raise _damaged(where, position.seq + 1)
        position = line.position
        digest = _digest(line.payload)
        try:
            content = line.content()
        except orjson.JSONDecodeError:
            raise _damaged(where, position.seq) from None
        if digest != line.digest:
            if "salt" in content:
                raise _damaged(where, position.seq)
            altered[str(position.seq)] = digest
        vouched |= content.get("rewrites", {})
        yield line, content
    for seq, digest in altered.items():
        if vouched.get(seq) != digest:
            raise _damaged(where, int(seq))


def _damaged(where: str, line: int) -> KernelError:
    return KernelError(
        "journal_damaged",
        f"The journal is damaged at line {line} of {where}. Nothing was overwritten.",
        hint="Restore a backup with `kk store restore FILE`, or put back that line from a copy. "
        "On a node, `kk store rebuild` fetches the journal from its database again.",
        line=line,
    )


def fold(commits: Iterable[Commit]) -> ChangeSet:
    """One change set, of puts alone, with the effect of all the commits."""
    rows = ChangeSet()
    put_at: dict[EdgeKey, int] = {}
    removed_at: dict[Handle, int] = {}
    for commit in commits:
        changes, seq = commit.changes, commit.position.seq
        for key in changes.removed_edges:
            rows.edges.pop(key, None)
        for node in changes.removed_nodes:
            rows.nodes.pop(node, None)
            removed_at[node] = seq
        rows.nodes.update(changes.nodes)
        rows.edges.update(changes.edges)
        put_at.update(dict.fromkeys(changes.edges, seq))

    def stands(key: EdgeKey) -> bool:
        ends = (key.source, key.target)
        return all(end in rows.nodes and removed_at.get(end, 0) <= put_at[key] for end in ends)

    rows.edges = {key: row for key, row in rows.edges.items() if stands(key)}
    return rows
