"""A harness's transcript as evidence. No format is stable, so unknown lines are skipped."""

from abc import abstractmethod
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import ClassVar

from ....ontology.memories import retire_memory
from ....ontology.records import Memory
from ....operations import Context
from ....operations.extensions import FORMATS
from ....protocol.problems import Problem
from ....protocol.redaction import redact
from ....sources.formats.markdown import parse_markdown
from ....sources.formats.passages import WINDOW, cut_text, estimate_tokens, passages
from ....sources.importing.candidate import Candidate
from ....sources.importing.contents import Contents, FoundMemory
from ....sources.importing.evidence import found_memory_id
from ....sources.importing.importer import Importer
from ....sources.importing.pages import keep_page
from ....sources.importing.registry import Format
from ....workspace.jsonlines import JsonLine, read_json_lines
from ..record import Recorder
from .events import Event, messages
from .reading import Bookmark, Bookmarks, Tail
from .turns import FoundTurn, TurnImport, turns_in

_WHY_EMPTY = (
    "a subagent's work, tool calls, the harness's own messages and rewound turns are not stored"
)


class Transcript(Format):
    """A subclass reads one harness's files, and has that harness's name."""

    # Harnesses delete old transcripts, and what was said in them still holds.
    lasting = True
    #: The file holds its whole session, from which the harness deletes what the user takes back.
    is_snapshot: ClassVar[bool] = False
    #: Its tool for the web gives the model a page's text, where others give a digest of it.
    fetches_whole_pages: ClassVar[bool] = False

    @abstractmethod
    def events(self, lines: list[JsonLine]) -> list[Event]: ...

    def looks_back(self, lines: list[JsonLine]) -> bool:
        """Whether these last lines of a file may take back or repeat some that came before."""
        return False

    def load(self, file: Candidate, importer: Importer) -> None:
        if _has_turns(importer, file) and importer.is_unchanged(file, self.name):
            return
        if self._store(file, importer, list(read_json_lines(file.path, name=file.uri))):
            importer.tally.notices.append("The sessions are on record: see `kk sessions`.")
            return
        if file.named:
            message, hint = f"It gave nothing to recall: {_WHY_EMPTY}.", "Import another session."
            importer.tally.problems.append(Problem(file.uri, None, "nothing_found", message, hint))
        else:
            # A harness's folder has many such files, so they share one notice.
            importer.tally.notices.append(f"Some transcripts gave nothing: {_WHY_EMPTY}.")

    def capture(self, ctx: Context, path: Path, session: str) -> None:
        """Store what is new in the transcript of a session that is running."""
        bookmarks, file = ctx.service(Bookmarks), Candidate.at(path, ctx.project.root)
        read = partial(Tail, path, file.uri, is_rewritten=self.is_snapshot)
        with bookmarks.lock:
            tail = read(bookmarks.take(ctx.scope, path))
            if tail.mark.offset and self.looks_back(_lines(tail.items)):
                tail = read(Bookmark())
            # The file is not hashed, so a later import of it reads it whole.
            importer = Importer(ctx, keep_missing=True)
            items = [*tail.opening, *tail.items]
            stored = self._store(file, importer, items, tail.mark, session)
            importer.commit()
            starts = [said.line for said in stored if said.kind == "user" and not said.is_aside]
            bookmarks.put(ctx.scope, path, tail.bookmark_at(max(starts, default=1)))

    def _store(
        self,
        file: Candidate,
        importer: Importer,
        items: list[JsonLine | Problem],
        mark: Bookmark | None = None,
        session: str = "",
    ) -> list[Event]:
        """Queue the messages and turns from ``mark`` on, and return the messages that stand.

        Those that were taken back are retired. ``session`` is the id that the hooks were given.
        """
        ctx, mark = importer.ctx, mark or Bookmark()
        contents = Contents(title=f"{self.name} session")
        contents.problems += (item for item in items if isinstance(item, Problem))
        events = [event for event in self.events(_lines(items)) if event.line >= mark.line]
        said, rewound = dict[Event, tuple[str, list[str]]](), list[FoundMemory]()
        for event, text in messages(events, mark.recalled):
            # The project learns each secret first, so that no message keeps a repetition of it.
            ctx.secrets.redact(text)
            found = list(self._memories(event, text, event.session or file.path.stem))
            said[event] = text, [found_memory_id(ctx.scope, each.identity) for each in found]
            (rewound if event.rewound else contents.memories).extend(found)
        if rewound or (self.is_snapshot and not contents.problems):
            self._retire(importer, rewound, contents.memories, mark.line)
        if contents.memories or contents.problems:
            importer.sync(file, self.name, contents, keep=True)
        for page in (event for event in events if event.kind == "fetched"):
            keep_page(importer, page.text, page.output, page.at, is_whole=self.fetches_whole_pages)
        self._queue_turns(file, importer, turns_in(events, said, file.path.stem), session)
        return [event for event in said if not event.rewound]

    def _queue_turns(
        self, file: Candidate, importer: Importer, turns: list[FoundTurn], session: str
    ) -> None:
        # The harness did the work, whoever imports its transcript.
        ctx = importer.ctx if session else importer.ctx.acting_as(actor=self.name)
        saved_at = datetime.fromtimestamp(file.path.stat().st_mtime, UTC)
        for name, group in groupby(turns, lambda turn: session or turn.session):
            recorder, found = Recorder(ctx, self.name, name), list(group)
            # A turn that the hooks have only begun must be in the graph to be recognised.
            recorder.commit()
            importer.add_step(TurnImport(recorder, found, saved_at).write, len(found))

    def _memories(self, event: Event, text: str, session: str) -> Iterator[FoundMemory]:
        # It is redacted while whole, because a private key in two parts would not be recognised.
        for part in _parts(event, redact(text)[0]):
            yield FoundMemory(
                identity=(self.name, event.key or session, event.kind, part),
                text=part,
                line=event.line,
                end_line=event.line,
                thread=session,
                kind="transcript",
                ref=f"{self.name}:{session[:8]}:{event.line}",
                speaker=event.kind,
                session=session,
                at=event.at,
            )

    def _retire(
        self,
        importer: Importer,
        rewound: list[FoundMemory],
        standing: list[FoundMemory],
        first_line: int,
    ) -> None:
        scope = importer.ctx.scope
        gone, kept = (
            {found_memory_id(scope, found.identity) for found in memories}
            for memories in (rewound, standing)
        )
        with importer.ctx.write() as draft:
            stored = [memory for id in gone if (memory := draft.get(Memory, id))]
            for session in {found.session for found in standing} if self.is_snapshot else ():
                whole = draft.find(Memory, scope=scope, kind="transcript", session=session)
                stored += (memory for memory in whole if (memory.line or 1) >= first_line)
            for memory in stored:
                if memory.status == "active" and memory.id not in kept:
                    retire_memory(draft, memory)
                    importer.tally.retired += 1


def _lines(items: list[JsonLine | Problem]) -> list[JsonLine]:
    return [item for item in items if isinstance(item, JsonLine)]


def _has_turns(importer: Importer, file: Candidate) -> bool:
    """Releases up to 0.2.0 stored only the messages of a transcript."""
    if (source := importer.sources.get(file.uri)) is None:
        return False
    match = "MATCH (:Source {id: $id})<-[:FROM_SOURCE]-(:Memory)<-[:SAID]-(t:Turn)"
    with importer.ctx.read() as graph:
        return bool(graph.query(f"{match} RETURN t.id LIMIT 1", id=source.id))


def transcript_of(harness: str) -> Transcript:
    [reader] = (k for k in FORMATS.load() if issubclass(k, Transcript) and k.name == harness)
    return reader()


def _parts(event: Event, text: str) -> list[str]:
    """An agent writes Markdown. A user's text is only cut, so that no word of it is lost."""
    if event.kind == "user" or estimate_tokens(text) <= WINDOW:
        return cut_text(text)
    return [passage.text for passage in passages(parse_markdown(text, name="a turn"))]
