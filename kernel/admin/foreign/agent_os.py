"""An agent-os folder: its layers of Markdown become truths, notes, tasks, jobs and handoffs.

It has no ids. So a to-do is known by its words, and rewording one makes a new task, while a rule
is known by its first six words.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from ....ontology.dates import parse_time
from ....ontology.project_name import project_name
from ....ontology.records import ClaimKind
from ....protocol.errors import KernelError
from ....protocol.field_names import field_name
from ....protocol.problems import Problem
from ....protocol.redaction import redact
from ....sources.formats.documents import Document
from ....sources.formats.folders import content_files
from ....sources.formats.markdown import plain, read_markdown
from ....sources.importing.candidate import Candidate
from ....sources.importing.contents import Contents, FoundClaim, FoundEntity
from ....sources.importing.formats.note_contents import markdown_contents
from ....sources.importing.importer import Importer
from ....sources.importing.registry import Format, exclusions
from ....store.records import derive_id
from ...tasks.continuity import notes
from ...tasks.continuity.handoffs import put_handoff
from ...tasks.continuity.records import Handoff
from .pages import blocks, checkboxes, entries, keys_for, labelled, prose
from .tasks import FoundTask, TaskSync

_TEMPLATE = re.compile(r"(example-.*|(\d+-)?template)\.md|readme\.md", re.IGNORECASE)
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_PRIORITIES = {"high": 1, "medium": 2, "low": 3}
_HOST_SLOTS = {
    "ip_hostname": "access/ssh/address",
    "ssh_user": "access/ssh/user",
    "port": "access/ssh/port",
}


class AgentOs(Format):
    name = "agent-os"
    folder = True

    def recognises(self, file: Candidate) -> bool:
        marks = ("MEMORY.md", "TODO.md", "handoffs", "build-state", "index/hosts.md")
        found = [mark for mark in marks if (file.path / mark).exists()]
        # Many repositories have a MEMORY.md and a TODO.md of their own making.
        if found in (["MEMORY.md"], ["MEMORY.md", "TODO.md"]):
            return (
                "operating rules" in replace(file, path=file.path / "MEMORY.md").head_text.lower()
            )
        return len(found) >= 2

    def load(self, file: Candidate, importer: Importer) -> None:
        folder = _Folder(file, importer)
        rules = exclusions(importer.ctx)
        for path in content_files(
            file.path, leave_out=lambda path: any(r.reason(path) for r in rules)
        ):
            if isinstance(path, Path) and path.suffix.lower() == ".md":
                folder.read(path)
        TaskSync(importer, f"{self.name}:{file.uri}").sync(folder.tasks)


class _Folder:
    def __init__(self, root: Candidate, importer: Importer) -> None:
        self._root, self._importer = root, importer
        # Recall gives the constraints of the entity named like the project, whatever is asked.
        self._subject = project_name(importer.ctx)
        self.tasks: list[FoundTask] = []

    def read(self, path: Path) -> None:
        """Pages that have no special meaning are left for the importer, as notes."""
        place = path.relative_to(self._root.path).as_posix().lower()
        readers: dict[str, Callable[[Candidate, Document], None]] = {
            "memory.md": self._truths,
            "todo.md": self._todo,
            "index/hosts.md": self._hosts,
            "memory": self._day,
            "handoffs": self._handoff,
            "build-state": self._job,
            "docs/decisions": self._decision,
        }
        if (reader := readers.get(place) or readers.get(place.rpartition("/")[0])) is None:
            return
        self._importer.take(path)
        file = Candidate.at(path, self._importer.ctx.project.root, folder=self._root.uri)
        try:
            if not _TEMPLATE.fullmatch(path.name):
                reader(file, read_markdown(path, name=file.uri))
        except KernelError as error:
            self._importer.tally.problems.append(Problem.of(error, file.uri))

    def _sync(self, file: Candidate, contents: Contents) -> None:
        if not self._importer.is_unchanged(file, AgentOs.name):
            self._importer.sync(file, AgentOs.name, contents)

    def _truths(self, file: Candidate, page: Document) -> None:
        contents = markdown_contents(page, file.uri)
        contents.entities.append(FoundEntity(name=self._subject, type="project", declared=False))
        contents.claims += self._claims(page, "Operating Rules", "rules/operating", "constraint")
        contents.claims += self._claims(page, "Active Preferences", "preferences/active")
        contents.claims += self._claims(page, "Infrastructure", "infrastructure/general")
        self._sync(file, contents)

    def _claims(
        self, page: Document, heading: str, group: str, kind: ClaimKind = "attribute"
    ) -> Iterator[FoundClaim]:
        found = entries(page, heading)
        keys = keys_for([redact(text)[0] for _, text in found])
        for (line, text), key in zip(found, keys, strict=True):
            yield FoundClaim(
                entity=self._subject, slot=f"{group}/{key}", value=text, line=line, kind=kind
            )

    def _hosts(self, file: Candidate, page: Document) -> None:
        contents = markdown_contents(page, file.uri)
        rows = (row for part in page.sections for block in part.blocks for row in block.rows)
        for row in rows:
            cells = {name: plain(cell) for name, cell in row.cells.items() if cell.strip("- ")}
            if host := cells.pop("alias", None):
                entity = FoundEntity(
                    name=host, line=row.line, type="system", description=cells.get("role")
                )
                contents.entities.append(entity)
                contents.claims += [
                    FoundClaim(
                        entity=host,
                        slot=_HOST_SLOTS.get(name, f"host/{name}"),
                        value=value,
                        line=row.line,
                    )
                    for name, value in cells.items()
                ]
        self._sync(file, contents)

    def _day(self, file: Candidate, page: Document) -> None:
        contents = markdown_contents(page, file.uri)
        if day := _date_in(file.path.name):
            session = notes.session_of(day.date())
            contents.memories = [
                replace(m, kind=notes.KIND, session=session) for m in contents.memories
            ]
        self._sync(file, contents)

    def _decision(self, file: Candidate, page: Document) -> None:
        contents = markdown_contents(page, file.uri)
        status = field_name(labelled(page, "Status") or "")
        if status.startswith("accepted") and (decided := prose(page, "Decision")):
            slot = f"decisions/accepted/{file.path.stem}"
            line = blocks(page, "Decision")[0].line
            contents.claims.append(
                FoundClaim(entity=self._subject, slot=slot, value=decided, line=line)
            )
        self._sync(file, contents)

    def _todo(self, file: Candidate, page: Document) -> None:
        for section in page.sections:
            words = field_name(" ".join(section.headings[-2:])).split("_")
            priority = next((_PRIORITIES[word] for word in words if word in _PRIORITIES), 2)
            self.tasks += [
                FoundTask(
                    ref=f"TODO.md#{derive_id('', redact(plain(item.text))[0].casefold())[1:9]}",
                    title=plain(item.text),
                    file=file.uri,
                    line=item.line,
                    status="completed" if item.checked else "backlog",
                    priority=priority,
                )
                for item in checkboxes(section.blocks)
                if plain(item.text).strip()
            ]

    def _job(self, file: Candidate, page: Document) -> None:
        steps = checkboxes(blocks(page, "Milestones"))
        milestones = [(plain(s.text).partition("←")[0].strip(), bool(s.checked)) for s in steps]
        blocker = prose(page, "Blockers", "Blocker")
        done = bool(milestones) and all(reached for _, reached in milestones)
        job = FoundTask(
            ref=f"build-state/{file.path.name}",
            title=_name(file, page, "Build State"),
            file=file.uri,
            description=prose(page, "Goal"),
            status="completed" if done else "blocked" if blocker else "backlog",
            reason=blocker,
            acceptance=tuple(text for _, text in entries(page, "Definition of Done")),
            milestones=tuple(step for step in milestones if step[0]),
            checkpoint=prose(page, "Last Checkpoint"),
        )
        self.tasks.append(job)
        self._sync(file, markdown_contents(page, file.uri))

    def _handoff(self, file: Candidate, page: Document) -> None:
        def listed(*headings: str) -> tuple[str, ...]:
            return tuple(text for _, text in entries(page, *headings))

        ctx, id = self._importer.ctx, derive_id("handoff", file.uri)
        with ctx.write() as draft:
            old = draft.get(Handoff, id)
            status = prose(page, "Current Status", "Status")
            handoff = Handoff(
                id=id,
                summary=": ".join(filter(None, (_name(file, page, "Handoff"), status))),
                blocker=prose(page, "Blocker", "Blockers"),
                next_steps=listed("Exact Next Steps", "Next Steps"),
                files=listed("Files/Paths", "Files"),
                risks=listed("Risks"),
                author=labelled(page, "Author") or AgentOs.name,
                created_at=old.created_at if old else _date_in(file.path.name) or draft.now,
            )
            # One that was taken here is not offered again.
            new = (not old or old.status == "open") and put_handoff(draft, handoff) != old
            self._importer.tally.count("handoffs", new=new)


def _name(file: Candidate, page: Document, kind: str) -> str:
    return re.sub(f"^{kind}: *", "", page.title or "", flags=re.IGNORECASE) or file.path.stem


def _date_in(name: str) -> datetime | None:
    with suppress(KernelError):
        if found := _DAY.search(name):
            return parse_time(found[0])
    return None
