"""What ``kk import`` asks of a format, and of a rule that keeps files out."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import ClassVar

from ...operations import Context
from ...operations.extensions import EXCLUSIONS, FORMATS
from ...protocol.errors import KernelError
from .candidate import Candidate
from .contents import Contents
from .importer import Importer


class Format(ABC):
    """A kind of file, or with ``folder`` a kind of folder, that writes its own commits."""

    extension_point = FORMATS

    name: ClassVar[str]
    """What ``--format`` calls it."""
    folder: ClassVar[bool] = False
    """Offered the folder that was named. The files it does not ``take`` are then read as usual."""
    lasting: ClassVar[bool] = False
    """What it brought in stays when it leaves the file, or when the file is deleted."""
    by_name_only: ClassVar[bool] = False
    """A file that it recognises in a folder is passed over."""
    fallback: ClassVar[int] = 0
    """Formats are asked in rising order of this, so the least particular come last."""

    @abstractmethod
    def recognises(self, file: Candidate) -> bool:
        """Decide cheaply, from the name and the head."""

    @abstractmethod
    def load(self, file: Candidate, importer: Importer) -> None:
        """Import it, counting in ``importer.tally``. A ``KernelError`` fails only this file."""


class KnowledgeFormat(Format):
    """A format that only says what a file holds. The importer works out what that changes."""

    @abstractmethod
    def read(self, file: Candidate) -> Contents: ...

    def load(self, file: Candidate, importer: Importer) -> None:
        if not importer.is_unchanged(file, self.name):
            contents = self.read(file)
            importer.tally.problems += contents.why_empty(file.uri)
            importer.sync(file, self.name, contents, keep=self.lasting)


class Exclusion(ABC):
    """Keeps paths out of every import. One is made for each import."""

    extension_point = EXCLUSIONS

    def __init__(self, ctx: Context) -> None:
        self.project = ctx.project
        #: What it goes by. For as long as that stays equal, so do its answers.
        self.terms: object = None

    @abstractmethod
    def reason(self, path: Path) -> str | None:
        """Why this absolute path, of a file or a folder, may not be imported, if it may not."""


def formats(ctx: Context) -> list[Format]:
    known = (kind() for kind in FORMATS.load())
    return sorted(known, key=lambda format: (format.fallback, format.name))


def format_named(ctx: Context, name: str) -> Format:
    known = {format.name: format for format in formats(ctx)}
    if name not in known:
        raise KernelError(
            "unknown_format",
            f"There is no format named {name!r}.",
            hint=f"Choose one of: {', '.join(sorted(known))}.",
        )
    return known[name]


def exclusions(ctx: Context) -> list[Exclusion]:
    return [kind(ctx) for kind in EXCLUSIONS.load()]
