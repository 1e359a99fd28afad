"""The ``issues.jsonl`` of beads."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, cast

from ...ontology.importing.candidate import Candidate
from ...ontology.importing.contents import Contents, FoundMemory
from ...ontology.importing.importer import Importer
from ...ontology.importing.registry import Format
from ...ontology.importing.values import Fields, members
from ...ontology.readers.fields import field_name
from ...ontology.readers.jsonlines import JsonLine, read_json_lines
from ...ontology.readers.problems import Problem
from ...protocol.errors import KernelError
from ..policy.in_force import policy_in_force
from ..tasks.records import Task
from .tasks import FoundTask, Status, TaskSync

_STATUSES: dict[str, Status] = {
    "closed": "completed",
    "blocked": "blocked",
    "tombstone": "cancelled",
}
_CODE = ("bug", "feature")
_BLOCKING = ("blocks", "waits_for")
_LOWEST_PRIORITY = 4


class Beads(Format):
    name = "beads"
    lasting = True

    def recognises(self, file: Candidate) -> bool:
        return any(_is_issue(item.fields) for item in file.objects)

    def load(self, file: Candidate, importer: Importer) -> None:
        sync, contents = TaskSync(importer, self.name), Contents(title="beads")
        found: list[FoundTask] = []
        deleted: set[str] = set()
        with importer.ctx.read() as graph:
            routes = policy_in_force(graph).routes
            for item in read_json_lines(file.path, name=file.uri):
                if isinstance(item, Problem):
                    contents.problems.append(item)
                    continue
                try:
                    if item.data.get("_type") == "memory":
                        contents.memories.append(_memory(item))
                        continue
                    task = _task(item, file.uri, routes)
                    if task.status == "cancelled":
                        deleted.add(task.ref)
                    else:
                        contents.memories += list(_comments(item, task))
                    # A deleted issue matters only if it was imported while it lived.
                    if task.ref not in deleted or graph.get(Task, sync.id_of(task.ref)):
                        found.append(task)
                except KernelError as error:
                    contents.problems.append(Problem.of(error, file.uri, item.line))
        # Nothing waits for an issue that was deleted.
        sync.sync([replace(t, after=tuple(r for r in t.after if r not in deleted)) for t in found])
        importer.sync(file, self.name, contents, keep=True)


def _is_issue(fields: dict[str, Any]) -> bool:
    tracked = "issue_type" in fields or {"status", "priority"} <= fields.keys()
    return {"id", "title"} <= fields.keys() and tracked and "text" not in fields


def _task(item: JsonLine, uri: str, routes: Collection[str]) -> FoundTask:
    fields = Fields(item.fields)
    status, kind = field_name(fields.text("status") or "open"), fields.text("issue_type") or "task"
    relations = [
        (relation.text("type") or "blocks", relation.required("depends_on_id"))
        for relation in _objects(item.fields.get("dependencies"))
    ]
    more = ((name, fields.text(name)) for name in ("design", "notes"))
    parts = [fields.text("description"), *(f"{n.title()}: {text}" for n, text in more if text)]
    criteria = (fields.text("acceptance_criteria") or "").splitlines()
    return FoundTask(
        ref=fields.required("id"),
        title=fields.required("title"),
        file=uri,
        line=item.line,
        description="\n\n".join(filter(None, parts)) or None,
        type=kind if kind in routes else "code" if kind in _CODE else "general",
        status=_STATUSES.get(status, "backlog"),
        deferred=status == "deferred",
        reason=fields.text("close_reason", "delete_reason"),
        priority=_priority(fields.text("priority")),
        labels=(*fields.texts("labels"), *([] if kind == "task" else [kind])),
        acceptance=tuple(filter(None, (line.strip().removeprefix("- ") for line in criteria))),
        after=tuple(ref for type, ref in relations if field_name(type) in _BLOCKING),
        links=tuple(
            ("part_of" if field_name(type) == "parent_child" else type, ref)
            for type, ref in relations
            if field_name(type) not in _BLOCKING
        ),
        created_at=fields.time("created_at"),
        changed_at=fields.time("updated_at"),
        ended_at=fields.time("closed_at", "deleted_at"),
    )


def _priority(text: str | None) -> int:
    with suppress(ValueError, OverflowError):
        return min(max(int(float((text or "2").upper().removeprefix("P"))), 0), _LOWEST_PRIORITY)
    raise KernelError(
        "invalid_field", "'priority' must be a number from 0 to 4.", hint="Correct it."
    )


def _comments(item: JsonLine, task: FoundTask) -> Iterator[FoundMemory]:
    for comment in _objects(item.fields.get("comments")):
        if text := comment.text("text", "body"):
            yield FoundMemory(
                identity=("beads", task.ref, comment.text("id") or "", text),
                text=text,
                line=item.line,
                thread=task.ref,
                kind="comment",
                ref=task.ref,
                speaker=comment.text("author"),
                at=comment.time("created_at"),
                heading=task.title,
            )


def _memory(item: JsonLine) -> FoundMemory:
    key, text = Fields(item.fields).text("key"), Fields(item.fields).required("value")
    return FoundMemory(identity=("beads", key or "", text), text=text, line=item.line, ref=key)


def _objects(value: Any) -> list[Fields]:
    listed = (cast(dict[str, Any], one) for one in members(value) if isinstance(one, dict))
    return [Fields({field_name(key): part for key, part in one.items()}) for one in listed]
