"""Daily notes. Each is a memory, so recall finds it after ``kk boot`` has stopped showing it."""

from datetime import date, datetime, time
from typing import Annotated

from ....ontology.fields import KeepSecrets, Limit, Time
from ....ontology.memories import add_memory, continue_session
from ....ontology.records import Memory
from ....ontology.scopes import in_scopes
from ....operations import Arg, Context, Opt, Read, Reply, Text, Write
from ....store.draft import Draft
from ....store.records import new_id
from ....store.view import View

KIND = "daily_note"
_SESSION = "notes/"


def session_of(day: date) -> str:
    """The notes of one day are one session, which also records the day that their writer had."""
    return f"{_SESSION}{day.isoformat()}"


class Note(Reply):
    id: str
    day: str
    at: datetime
    author: str | None
    text: str

    @classmethod
    def of(cls, memory: Memory) -> "Note":
        at = memory.at or memory.recorded_at
        day = (memory.session or session_of(at.date())).removeprefix(_SESSION)
        return cls(id=memory.id, day=day, at=at, author=memory.speaker, text=memory.text)


def daily_notes(ctx: Context, graph: View, days: int | None = None) -> list[Note]:
    """The caller's notes of the last ``days`` days that have any, oldest first."""
    found = in_scopes(ctx, graph, Memory, kind=KIND, status="active")
    found.sort(
        key=lambda memory: (memory.session or "", memory.at or memory.recorded_at, memory.line or 0)
    )
    notes = [*map(Note.of, found)]
    kept = sorted({note.day for note in notes})[-(days or 0) :]
    return [note for note in notes if note.day >= kept[0]]


class NoteAdded(Reply):
    id: str
    day: str
    notices: list[str]


class AddNote(Write[NoteAdded]):
    """Add a line to today's notes: what happened, for whoever starts next."""

    op = "note add"

    text: Annotated[Text, Arg("The note; - reads standard input.", stdin=True)]
    at: Annotated[Time | None, Opt("When it happened. [default: now]")] = None
    keep_secrets: KeepSecrets = False

    def write(self, ctx: Context, draft: Draft) -> NoteAdded:
        day = _day(self.at) if self.at else draft.now.astimezone().date()
        memory = Memory(
            id=new_id("mem"),
            scope=ctx.scope,
            text=self.text.strip(),
            kind=KIND,
            speaker=ctx.actor,
            session=session_of(day),
            at=self.at or draft.now,
            recorded_at=draft.now,
        )
        continue_session(draft, add_memory(ctx, draft, memory, keep_secrets=self.keep_secrets))
        return NoteAdded(id=memory.id, day=day.isoformat(), notices=draft.notices)


class Notes(Reply):
    notes: list[Note]


class ListNotes(Read[Notes]):
    """Show the latest daily notes."""

    op = "note list"

    days: Annotated[int, Opt("How many days; those without notes do not count.", ge=1)] = 7
    day: Annotated[Time | None, Opt("Only this day's.")] = None
    limit: Limit = 200

    def read(self, ctx: Context, graph: View) -> Notes:
        notes = daily_notes(ctx, graph, None if self.day else self.days)
        if self.day:
            notes = [note for note in notes if note.day == _day(self.day).isoformat()]
        return Notes(notes=notes[-self.limit :])


def _day(moment: datetime) -> date:
    """A bare date is read as midnight UTC, and means that date in every zone."""
    return moment.date() if moment.time() == time() else moment.astimezone().date()
