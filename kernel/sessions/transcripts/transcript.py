"""A harness's transcript as evidence. No format is stable, so unknown lines are skipped."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import ClassVar

from ....ontology.memories import retire_memory
from ....ontology.records import Memory
from ....operations.extensions import FORMATS
from ....protocol.problems import Problem
from ....protocol.redaction import redact
from ....sources.formats.markdown import parse_markdown
from ....sources.formats.passages import WINDOW, cut_text, estimate_tokens, passages
from ....sources.importing.candidate import Candidate
from ....sources.importing.contents import Contents, FoundMemory
from ....sources.importing.evidence import found_memory_id
from ....sources.importing.importer import Importer
from ....sources.importing.registry import Format
from ....workspace.jsonlines import JsonLine, read_json_lines
from .events import Event, messages

Message = tuple[Event, str]

_WHY_EMPTY = (
    "a subagent's work, tool calls, the harness's own messages and rewound turns are not stored"
)


class Transcript(Format):
    """A subclass reads one harness's files, and has that harness's name."""

    # Harnesses delete old transcripts, and what was said in them still holds.
    lasting = True
    #: The file holds its whole session, from which the harness deletes what the user takes back.
    is_snapshot: ClassVar[bool] = False

    @abstractmethod
    def events(self, lines: list[JsonLine]) -> list[Event]: ...

    def load(self, file: Candidate, importer: Importer) -> None:
        if importer.is_unchanged(file, self.name) or self.store(file, importer):
            return
        if file.named:
            message, hint = f"It gave nothing to recall: {_WHY_EMPTY}.", "Import another session."
            importer.tally.problems.append(Problem(file.uri, None, "nothing_found", message, hint))
        else:
            # A harness's folder has many such files, so they share one notice.
            importer.tally.notices.append(f"Some transcripts gave nothing: {_WHY_EMPTY}.")

    def store(self, file: Candidate, importer: Importer) -> list[Message]:
        """Queue the new messages, retire those that were taken back, and return all that stand."""
        contents, lines = Contents(title=f"{self.name} session"), list[JsonLine]()
        for item in read_json_lines(file.path, name=file.uri):
            if isinstance(item, JsonLine):
                lines.append(item)
            else:
                contents.problems.append(item)
        said = list(messages(self.events(lines)))
        rewound: list[FoundMemory] = []
        for event, text in said:
            # The project learns each secret first, so that no message keeps a repetition of it.
            importer.ctx.secrets.redact(text)
            found = self._memories(event, text, event.session or file.path.stem)
            (rewound if event.rewound else contents.memories).extend(found)
        if rewound or (self.is_snapshot and not contents.problems):
            self._retire(importer, rewound, contents.memories)
        if contents.memories or contents.problems:
            importer.sync(file, self.name, contents, keep=True)
        return [(event, text) for event, text in said if not event.rewound]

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
        self, importer: Importer, rewound: list[FoundMemory], standing: list[FoundMemory]
    ) -> None:
        scope = importer.ctx.scope
        gone, kept = (
            {found_memory_id(scope, found.identity) for found in memories}
            for memories in (rewound, standing)
        )
        with importer.ctx.write() as draft:
            stored = [memory for id in gone if (memory := draft.get(Memory, id))]
            for session in {found.session for found in standing} if self.is_snapshot else ():
                stored += draft.find(Memory, scope=scope, kind="transcript", session=session)
            for memory in stored:
                if memory.status == "active" and memory.id not in kept:
                    retire_memory(draft, memory)
                    importer.tally.retired += 1


def transcript_of(harness: str) -> Transcript:
    [reader] = (k for k in FORMATS.load() if issubclass(k, Transcript) and k.name == harness)
    return reader()


def _parts(event: Event, text: str) -> list[str]:
    """An agent writes Markdown. A user's text is only cut, so that no word of it is lost."""
    if event.kind == "user" or estimate_tokens(text) <= WINDOW:
        return cut_text(text)
    return [passage.text for passage in passages(parse_markdown(text, name="a turn"))]
