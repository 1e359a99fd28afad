"""What recall says of a file and of a symbol."""

import json
from collections.abc import Sequence
from datetime import datetime

from ...codegraph.code import Place
from ...ontology.anchors.judging import Stale
from ...ontology.anchors.staleness import mark
from ...ontology.lessons import Lesson
from ...operations import Reply
from ...protocol.redaction import redact
from ...protocol.text import clipped

# The best files are the first few that have at least this share of the first one's chance.
_BEST_FILES, _NEAR_THE_BEST = 3, 0.4
_QUOTED_CHARACTERS = 300


class SymbolHit(Reply):
    #: With what encloses it, as in ``Class.method``.
    name: str
    line: int


class Definition(Reply):
    """A symbol, with enough to read it without reading its whole file."""

    path: str
    name: str
    kind: str
    line: int
    end_line: int
    #: Its text up to its body, in one line. It is empty for a variable.
    signature: str

    @classmethod
    def of(cls, place: Place) -> "Definition":
        path, (name, kind, line, end_line, signature) = place
        shown = redact(signature)[0]
        return cls(path=path, name=name, kind=kind, line=line, end_line=end_line, signature=shown)

    @property
    def worded(self) -> str:
        signature = f" {quoted(self.signature)}" if self.signature else ""
        return f"{self.path}:{self.line}-{self.end_line} {self.name}{signature}"


class CommitHit(Reply):
    id: str
    subject: str
    at: datetime


class LessonHit(Reply):
    id: str
    text: str
    #: How the task that met the failure ended.
    resolution: str | None
    command: str | None = None
    #: For a failure that recurs: the linter's rule, and the number of sessions that met it.
    code: str | None = None
    times: int = 1
    stale: Stale | None = None

    @classmethod
    def of(cls, lesson: Lesson, stale: Stale | None) -> "LessonHit":
        return cls.model_validate(vars(lesson) | {"stale": stale})

    @property
    def worded(self) -> str:
        if self.code:
            failure = f"`{self.command}` reported {self.code} in {self.times} sessions"
            return f"{failure}, as in {quoted(self.text)}{mark(self.stale)}"
        fix = f", and passed after {quoted(self.resolution)}" if self.resolution else ""
        return f"an earlier task failed with {quoted(self.text)}{fix}"


class FileHit(Reply):
    path: str
    #: Its share of the chance that all files have of being the one to touch.
    score: float
    symbols: list[SymbolHit]
    why: list[str]
    #: The earlier commit of this file that is most like the query, if one is like it.
    commit: CommitHit | None
    #: What failed when earlier tasks or sessions changed it. Only the best files have them.
    lessons: list[LessonHit] = []

    @property
    def worded(self) -> str:
        """One line for a model. What others wrote is quoted."""
        symbols = ", ".join(f"{symbol.name}:{symbol.line}" for symbol in self.symbols)
        notes = [*self.why]
        if commit := self.commit:
            notes.append(f"like commit {commit.id[:8]} {quoted(commit.subject)}")
        notes += (lesson.worded for lesson in self.lessons)
        return " ".join(f"{self.path}{': ' * bool(symbols)}{symbols} [{'; '.join(notes)}]".split())


class FoundFiles(Reply):
    files: list[FileHit] = []
    symbols: list[Definition] = []
    #: The lines of the exact answer, if the query is a question that has one.
    answer: list[str] = []
    #: The plain names of the symbols or files that such a question asks about.
    asked_about: list[str] = []
    notices: list[str] = []


def best_of(files: Sequence[FileHit]) -> list[str]:
    """The paths that are likely enough for their rules and lessons to be worth reading."""
    return [f.path for f in files[:_BEST_FILES] if f.score >= _NEAR_THE_BEST * files[0].score]


def quoted(text: str, most: int = _QUOTED_CHARACTERS) -> str:
    return json.dumps(clipped(text, most), ensure_ascii=False)
