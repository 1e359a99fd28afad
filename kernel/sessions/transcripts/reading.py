"""Reading only the part of a transcript that is new since a hook last read it."""

import threading
import zlib
from dataclasses import dataclass, field
from pathlib import Path

from ....operations import Host, Service
from ....protocol.problems import Problem
from ....protocol.text import clean
from ....workspace import limits
from ....workspace.jsonlines import JsonLine, parse_json_lines
from .events import Shingles

_CHECKED_BYTES = 4096
_MOST_BOOKMARKS = 16


@dataclass
class Bookmark:
    """The start of the last turn that was read. That turn may grow, so it is read again."""

    offset: int = 0
    line: int = 1
    #: Of the bytes before it, which tells a file that has grown from one that was rewritten.
    checksum: int = 0
    #: What the kernel had told the model until then.
    recalled: Shingles = field(default_factory=dict[tuple[str, ...], int])


class Bookmarks(Service):
    """A new daemon has none, and so reads each transcript whole once."""

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        #: A harness that does not wait can end a second turn while the first is being read.
        self.lock = threading.Lock()
        self._marks: dict[tuple[str, Path], Bookmark] = {}

    def take(self, scope: str, path: Path) -> Bookmark:
        return self._marks.pop((scope, path), None) or Bookmark()

    def put(self, scope: str, path: Path, mark: Bookmark) -> None:
        self._marks = dict([*self._marks.items(), ((scope, path), mark)][-_MOST_BOOKMARKS:])


class Tail:
    """A file of JSON lines from a bookmark on, or all of it if it is no longer the same file.

    With ``is_rewritten``, the harness may change any earlier line, so all of them are checked.
    """

    def __init__(self, path: Path, name: str, mark: Bookmark, *, is_rewritten: bool) -> None:
        self._checked = limits.FILE_BYTES if is_rewritten else _CHECKED_BYTES
        with path.open("rb") as file:
            # The first line says whose session it is.
            opening = file.readline(limits.LINE_CHARS) if mark.offset else b""
            self._start = file.seek(max(mark.offset - self._checked, 0))
            self._data = file.read(limits.FILE_BYTES)
            if zlib.crc32(self._data[: mark.offset - self._start]) != mark.checksum:
                mark, opening, self._start = Bookmark(), b"", file.seek(0)
                self._data = file.read(limits.FILE_BYTES)
        self.mark, self._new = mark, self._data[mark.offset - self._start :]
        self.opening = [i for i in _parsed(opening, name, 1) if isinstance(i, JsonLine)]
        self.items = _parsed(self._new, name, mark.line)

    def bookmark_at(self, line: int) -> Bookmark:
        earlier = self._new.split(b"\n", max(line - self.mark.line, 0))[:-1]
        offset = self.mark.offset + sum(len(each) + 1 for each in earlier)
        checked = self._data[max(offset - self._checked - self._start, 0) : offset - self._start]
        number = self.mark.line + len(earlier)
        recalled = {words: at for words, at in self.mark.recalled.items() if at < number}
        return Bookmark(offset, number, zlib.crc32(checked), recalled)


def _parsed(data: bytes, name: str, first_line: int) -> list[JsonLine | Problem]:
    text = clean(data.decode(errors="replace"))
    return list(parse_json_lines("\n" * (first_line - 1) + text, name=name))
