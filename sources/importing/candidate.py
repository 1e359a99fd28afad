"""A file or folder that is offered to the formats."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from ...protocol.errors import KernelError
from ...protocol.text import decode
from ...workspace import limits
from ...workspace.jsonlines import JsonLine, parse_json_lines
from ...workspace.text import read_head

_HEAD_BYTES = 1024 * 1024
_FIRST_OBJECTS = 20
JSON_LINES = frozenset({".jsonl", ".ndjson"})
TABLES = frozenset({".csv", ".tsv", ".tab"})


@dataclass(frozen=True)
class Candidate:
    """``head`` and what derives from it are read once, whichever formats ask for them."""

    path: Path
    uri: str
    """Its name in the graph: relative to the project if it lies inside it, else absolute."""
    folder: str | None = None
    """The ``uri`` of the folder whose import came upon it."""

    @classmethod
    def at(cls, path: Path, project_root: Path, *, folder: str | None = None) -> "Candidate":
        inside = path.is_relative_to(project_root)
        uri = (path.relative_to(project_root) if inside else path).as_posix()
        # Bytes of a name that are not UTF-8 stay visible, so that two such files stay two.
        uri = uri.encode(errors="surrogateescape").decode(errors="backslashreplace")
        return cls(path, uri, folder)

    @property
    def named(self) -> bool:
        """Whether the user named it. If not, it was met in a folder and may be anything."""
        return self.folder is None

    @cached_property
    def suffix(self) -> str:
        """In lower case, and without any ``.gz``."""
        return Path(self.path.name.lower().removesuffix(".gz")).suffix

    @cached_property
    def hash(self) -> str | None:
        """The SHA-256 of a file's bytes; None for a folder, or a file that cannot be read."""
        if not self.path.is_file() or self.path.stat().st_size > limits.FILE_BYTES:
            return None
        with suppress(OSError), self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
        return None

    @cached_property
    def head(self) -> bytes:
        return read_head(self.path, _HEAD_BYTES)

    @cached_property
    def head_text(self) -> str:
        """Empty if the file is not text."""
        try:
            return decode(self.head)
        except KernelError:
            return ""

    @cached_property
    def objects(self) -> list[JsonLine]:
        """The first JSON objects, if the file can be JSON Lines."""
        if self.suffix not in JSON_LINES and not (
            self.named and self.head_text.lstrip().startswith(("{", "["))
        ):
            return []
        items = islice(parse_json_lines(self.head_text, name=self.uri), _FIRST_OBJECTS)
        return [item for item in items if isinstance(item, JsonLine)]
