"""Making a task, and ordering it after others."""

from collections.abc import Iterable, Sequence
from typing import Any

from ....ontology.entities import ensure_entity, find_entity
from ....ontology.records import Entity
from ....operations import SHARED, Context
from ....operations.secrets import screened
from ....protocol.errors import KernelError
from ....store.draft import Draft
from ....store.records import new_id
from ....store.view import View
from ...model.policy.in_force import adopt_policy
from ...model.runs import Run
from ...model.tasks import FINISHED, Concerns, IsEntity, Task, WaitsFor
from .readiness import settle


def need_task(graph: View, id: str) -> Task:
    if task := graph.get(Task, id):
        return task
    raise KernelError(
        "not_found", f"There is no task with the id {id!r}.", hint="`kk task list` prints the ids."
    )


def task_named(graph: View, id: str) -> Task:
    """The task with this id, or that of the run with this id."""
    run = graph.get(Run, id)
    return need_task(graph, run.task_id if run else id)


def require_unfinished(task: Task) -> Task:
    if task.status in FINISHED:
        raise KernelError(
            "invalid_state",
            f"The task {task.id} is already {task.status}.",
            hint=f"Reopen it first: kk task reopen {task.id} --reason TEXT",
            status=task.status,
        )
    return task


def create_task(
    ctx: Context, draft: Draft, title: str, *, after: Sequence[str] = (), **fields: Any
) -> Task:
    """``fields`` are those of ``Task``, with paths from the project's root.

    An importer may give ``id``, the times, and a ``status`` of blocked, completed or cancelled.
    What comes in as completed is unverified, since the kernel saw no check pass.
    """
    adopt_policy(ctx, draft)
    made: dict[str, Any] = {"id": new_id("task"), "actor": ctx.actor, "about_scope": ctx.scope}
    made |= {"created_at": draft.now, "updated_at": draft.now}
    task = Task(title=screened(draft, title), **made | _distinct(fields))
    task = task.but(
        description=task.description and screened(draft, task.description),
        verification="unverified" if task.status == "completed" else None,
    )
    entity = Entity(
        id=task.id,
        scope=SHARED,
        name=task.title,
        type="task",
        status="archived" if task.status in FINISHED else "active",
        created_at=draft.now,
        updated_at=draft.now,
    )
    draft.put(IsEntity.between(draft.put(task), draft.put(entity)))
    concern(ctx, draft, task, task.about)
    for id in after:
        add_dependency(draft, task, need_task(draft, id))
    return settle(draft, task.id)


def concern(ctx: Context, draft: Draft, task: Task, names: Iterable[str]) -> None:
    """Tie the task to the entities of these names, creating those that nobody knows yet."""
    for name in names:
        known = [entity for scope in ctx.scopes if (entity := find_entity(draft, scope, name))]
        if not known:
            draft.notices.append(f"Nothing is known about {name!r} yet, so it is a new entity.")
        for entity in known or [ensure_entity(ctx, draft, name)]:
            draft.put(Concerns.between(task, entity))


def add_dependency(draft: Draft, task: Task, first: Task) -> Task:
    """Have ``task`` wait for ``first``. Refuses to close a cycle, and shows it."""
    if chain := _chain(draft, first.id, task.id):
        cycle = [task.id, *chain]
        named = (f"{id} ({draft.need(Task, id).title})" for id in cycle)
        raise KernelError(
            "dependency_cycle",
            f"These tasks would wait for each other for ever: {' -> '.join(named)}.",
            hint="Drop one of the steps first: kk task edit ID --not-after ID",
            cycle=cycle,
        )
    draft.put(WaitsFor.between(task, first))
    return settle(draft, task.id)


def _chain(graph: View, start: str, goal: str) -> list[str] | None:
    """The shortest line of tasks, each waiting for the next, from ``start`` to ``goal``."""
    # Searching from the goal ends at once for a new task, which nothing waits for.
    chains, queue = {goal: [goal]}, [goal]
    for id in queue:
        if id == start:
            return chains[id]
        for edge in graph.edges(WaitsFor, target=Task.handle_of(id)):
            if edge.source.id not in chains:
                chains[edge.source.id] = [edge.source.id, *chains[id]]
                queue.append(edge.source.id)
    return None


def _distinct(fields: dict[str, Any]) -> dict[str, Any]:
    lists = {"inputs", "outputs", "checks", "expects", "acceptance", "about", "labels"}
    return {k: tuple(dict.fromkeys(v)) if k in lists else v for k, v in fields.items()}
