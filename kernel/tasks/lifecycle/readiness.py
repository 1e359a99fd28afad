"""Why a task is not ready, and keeping its status true to that."""

from dataclasses import dataclass

from ....store.draft import Draft
from ....store.view import View
from ...model.policy.in_force import policy_in_force
from ...model.policy.verdicts import WriteRules
from ...model.tasks import TASKS, WAITING, Task, WaitsFor


@dataclass(frozen=True)
class Obstacle:
    code: str
    message: str
    hint: str


def obstacles(graph: View, task: Task) -> list[Obstacle]:
    """Everything that keeps the task from being started; nothing if it is ready."""
    if task.status not in WAITING:
        return [_status_obstacle(task)]
    found = [
        Obstacle(
            "dependency",
            f"It waits for {other.id} ({other.title}), which is {other.status}.",
            f"Complete that, or drop it: kk task edit {task.id} --not-after {other.id}",
        )
        for other in dependencies(graph, task)
        if other.status != "completed"
    ]
    policy = policy_in_force(graph)
    if task.type not in policy.routes:
        found.append(
            Obstacle(
                "needs_triage",
                f"The policy has no route for the type `{task.type}`, so a person must triage it.",
                f"The operator runs `kk task edit {task.id} --type TYPE` with one of "
                f"{', '.join(policy.routes)}, or adds a route to the policy.",
            )
        )
    else:
        found += _forbidden_outputs(WriteRules(policy, task.type), task)
    if task.deferred:
        found.append(Obstacle("deferred", "It was deferred.", f"kk task release {task.id}"))
    return found


def dependencies(graph: View, task: Task) -> list[Task]:
    return sorted(graph.targets(task, WaitsFor, Task), key=lambda other: other.created_at)


def settle(draft: Draft, id: str) -> Task:
    """Move a waiting task to ``ready`` or ``backlog``, whichever it is now."""
    task = draft.need(Task, id)
    if task.status not in WAITING:
        return task
    move = "hold" if obstacles(draft, task) else "release"
    return TASKS.attempt(draft, id, move, updated_at=draft.now) or task


def settle_waiters(draft: Draft, task: Task) -> list[Task]:
    """Settle the tasks that wait for this one, and return those that are ready."""
    waiters = [settle(draft, waiter.id) for waiter in draft.sources(task, WaitsFor, Task)]
    return [waiter for waiter in waiters if waiter.status == "ready"]


def _forbidden_outputs(rules: WriteRules, task: Task) -> list[Obstacle]:
    # Whether an output that does not exist yet is a file or a folder cannot be known.
    pairs = ((rules.judge(path), rules.judge(path, [f"{path}/"])) for path in task.outputs)
    return [
        Obstacle(
            "output_forbidden",
            f"It may not write its output {file.path}: {folder.why}.",
            f"Give it another output or type: kk task edit {task.id} --drop PATH --output PATH",
        )
        for file, folder in pairs
        if folder.verdict == "denied" or file.verdict == folder.verdict == "outside_route"
    ]


def _status_obstacle(task: Task) -> Obstacle:
    if task.status == "in_progress":
        return Obstacle(
            "in_progress",
            f"It is in progress, in the run {task.run_id}.",
            f"If that run is yours, carry on; `kk task context {task.id}` prints its context. "
            f"To take the task over: kk run stop {task.run_id} --reason TEXT",
        )
    why = f": {task.reason}" if task.reason and task.status != "completed" else "."
    return Obstacle(
        task.status, f"It is {task.status}{why}", f"kk task reopen {task.id} --reason TEXT"
    )
