"""The ``issues.jsonl`` of beads.

``blocks``, ``conditional-blocks`` and ``waits-for`` become dependencies, other relations links, and
comments memories. Whatever ``bd ready`` leaves out is held in the backlog. A child waits for what
its parent waits for.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, cast

from ....protocol.errors import KernelError
from ....protocol.field_names import field_name
from ....protocol.problems import Problem
from ....sources.importing.candidate import Candidate
from ....sources.importing.contents import Contents, FoundMemory
from ....sources.importing.importer import Importer
from ....sources.importing.registry import Format
from ....sources.importing.values import Fields, members
from ....store.records import now
from ....workspace.jsonlines import JsonLine, read_json_lines
from ...model.policy.in_force import policy_in_force
from ...model.tasks import FINISHED, Task
from .tasks import FoundTask, Status, TaskSync

_STATUSES: dict[str, Status] = {
    "closed": "completed",
    "blocked": "blocked",
    "tombstone": "cancelled",
}
_CODE = ("bug", "feature")
_BLOCKING = ("blocks", "conditional_blocks")
# What `bd ready` never lists: these are records of its own machinery, not work.
_NOT_WORK = ("merge-request", "gate", "molecule", "message", "agent", "role", "rig")
_HOLDS = ("pinned", "is_template", "ephemeral")
_WORKABLE = ("open", "in_progress", "closed", "blocked", "tombstone")
_FILE = ".beads/issues.jsonl"
_LOWEST_PRIORITY = 4


class Beads(Format):
    name = "beads"
    lasting = True

    def recognises(self, file: Candidate) -> bool:
        return any(_is_issue(item.fields) for item in file.objects)

    def load(self, file: Candidate, importer: Importer) -> None:
        sync, contents = TaskSync(importer, self.name), Contents(title="beads")
        found: list[FoundTask] = []
        family = _Family()
        with importer.ctx.read() as graph:
            routes = policy_in_force(graph).routes
            for item in read_json_lines(file.path, name=file.uri):
                if isinstance(item, Problem):
                    contents.problems.append(item)
                    continue
                try:
                    if "_schema" in item.data:
                        continue
                    if item.data.get("_type") == "memory":
                        contents.memories.append(_memory(item))
                        continue
                    task = _task(item, file.uri, routes)
                    family.add(task, item)
                    if task.status != "cancelled":
                        contents.memories += list(_comments(item, task))
                    # A deleted issue matters only if it was imported while it lived.
                    if task.status != "cancelled" or graph.get(Task, sync.id_of(task.ref)):
                        found.append(task)
                except KernelError as error:
                    contents.problems.append(Problem.of(error, file.uri, item.line))
        sync.sync([family.with_inherited_blockers(task) for task in found])
        importer.sync(file, self.name, contents, keep=True)


class BeadsFolder(Format):
    """A folder's import passes over hidden names, and this is where beads keeps its file."""

    name = "beads-folder"
    folder = True

    def recognises(self, file: Candidate) -> bool:
        return (file.path / _FILE).is_file()

    def load(self, file: Candidate, importer: Importer) -> None:
        issues = Candidate.at(file.path / _FILE, importer.ctx.project.root, folder=file.uri)
        try:
            Beads().load(issues, importer)
        except KernelError as error:
            importer.tally.problems.append(Problem.of(error, issues.uri))


class _Family:
    """The blockers that issues get from their parents and from ``waits-for`` relations."""

    def __init__(self) -> None:
        self._tasks: dict[str, FoundTask] = {}
        self._children = defaultdict[str, list[str]](list)
        self._gates: dict[str, list[tuple[str, bool]]] = {}
        #: Deleted and pinned issues, for which nothing waits.
        self._harmless: set[str] = set()
        #: Issues that were put off or marked as blocked, which holds their children back too.
        self._held: set[str] = set()

    def add(self, task: FoundTask, item: JsonLine) -> None:
        fields = Fields(item.fields)
        status = _status(fields)
        self._tasks[task.ref] = task
        for parent in _parents(task):
            self._children[parent].append(task.ref)
        self._gates[task.ref] = [
            (relation["depends_on_id"], "any-children" in str(relation.get("metadata")))
            for relation in _records(item.fields.get("dependencies"))
            if field_name(str(relation.get("type"))) == "waits_for"
        ]
        if status in ("tombstone", "pinned"):
            self._harmless.add(task.ref)
        if (
            status in ("deferred", "blocked")
            or _is_put_off(fields)
            or _is_set(fields, "is_template")
        ):
            self._held.add(task.ref)

    def with_inherited_blockers(self, task: FoundTask) -> FoundTask:
        """The task as ``bd ready`` sees it: it inherits its ancestors' blockers and holds."""
        above = self._above(task) if task.status == "backlog" else {}
        inherited = [
            ref
            for parent in above.values()
            for ref in self._blockers(parent)
            # An epic that waits for its own children does not make them wait for each other.
            if ref not in self._tasks or parent.ref not in self._above(self._tasks[ref])
        ]
        after = tuple(dict.fromkeys([*self._blockers(task), *inherited]))
        return replace(
            task, after=after, deferred=task.deferred or not self._held.isdisjoint(above)
        )

    def _above(self, task: FoundTask) -> dict[str, FoundTask]:
        found: dict[str, FoundTask] = {}
        pending = _parents(task)
        while pending:
            parent = self._tasks.get(pending.pop())
            if parent and parent.ref not in found and parent.status not in FINISHED:
                found[parent.ref] = parent
                pending += _parents(parent)
        return found

    def _blockers(self, task: FoundTask) -> list[str]:
        """``waits-for`` waits for the other issue's children: all of them, or any one."""
        refs = list(task.after)
        for other, any_one in self._gates[task.ref]:
            children = [ref for ref in self._children[other] if ref != task.ref]
            if not (any_one and any(self._tasks[ref].status == "completed" for ref in children)):
                refs += children
        return [ref for ref in refs if ref not in self._harmless]


def _parents(task: FoundTask) -> list[str]:
    return [ref for type, ref in task.links if type == "part_of"]


def _status(fields: Fields) -> str:
    return field_name(fields.text("status") or "open")


def _is_set(fields: Fields, name: str) -> bool:
    return fields.text(name) in ("true", "1")


def _is_put_off(fields: Fields) -> bool:
    until = fields.time("defer_until")
    return until is not None and until > now()


def _is_issue(fields: dict[str, Any]) -> bool:
    tracked = "issue_type" in fields or {"status", "priority"} <= fields.keys()
    return {"id", "title"} <= fields.keys() and tracked and "text" not in fields


def _task(item: JsonLine, uri: str, routes: Collection[str]) -> FoundTask:
    fields = Fields(item.fields)
    status, kind = _status(fields), fields.text("issue_type") or "task"
    relations = [
        (relation.text("type") or "blocks", relation.required("depends_on_id"))
        for relation in _objects(item.fields.get("dependencies"))
    ]
    more = ((name, fields.text(name)) for name in ("design", "notes"))
    parts = [fields.text("description"), *(f"{n.title()}: {text}" for n, text in more if text)]
    held = status not in _WORKABLE or kind in _NOT_WORK or _is_put_off(fields)
    criteria = (fields.text("acceptance_criteria") or "").splitlines()
    return FoundTask(
        ref=fields.required("id"),
        title=fields.required("title"),
        file=uri,
        line=item.line,
        description="\n\n".join(filter(None, parts)) or None,
        type=kind if kind in routes else "code" if kind in _CODE else "general",
        status=_STATUSES.get(status, "backlog"),
        deferred=held or any(_is_set(fields, name) for name in _HOLDS),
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
    return [Fields(record) for record in _records(value)]


def _records(value: Any) -> list[dict[str, Any]]:
    listed = (cast(dict[str, Any], one) for one in members(value) if isinstance(one, dict))
    return [{field_name(key): part for key, part in one.items()} for one in listed]
