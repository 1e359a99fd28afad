"""Creating and changing a task, and the moves that people make on one."""

from collections.abc import Sequence
from typing import Annotated, Any

from ....ontology.entities import find_entity
from ....ontology.fields import Label, Time
from ....ontology.names import name_key
from ....ontology.records import Entity
from ....operations import Arg, Context, Opt, Reply, Text, Write
from ....operations.extensions import AFTER_ROLLBACK
from ....operations.paths import project_path
from ....operations.secrets import screened
from ....protocol.errors import KernelError
from ....store.draft import Draft
from ...mirror.records import Mirror, Plan
from ...model.fields import Priority, Reason, ShellLine, TaskId, Title
from ...model.policy.in_force import policy_in_force
from ...model.tasks import TASKS, WAITING, Concerns, Task, WaitsFor
from ..gates.expectations import Expectation
from .creation import add_dependency, concern, create_task, need_task, require_unfinished
from .endings import stop_run
from .readiness import Obstacle, obstacles, settle, settle_waiters
from .upkeep import SettledWrite, finish, retire_outcome, settle_overdue


class TaskState(Reply):
    id: str
    status: str
    #: Why it cannot be started yet.
    obstacles: list[Obstacle]
    notices: list[str]

    @classmethod
    def of(cls, draft: Draft, id: str) -> "TaskState":
        task = settle(draft, id)
        found = obstacles(draft, task) if task.status in WAITING else []
        return cls(id=id, status=task.status, obstacles=found, notices=draft.notices)


class _Terms(Write[TaskState]):
    """What a task promises and waits for."""

    description: Annotated[Text | None, Opt("The task at more length.")] = None
    about: Annotated[list[Label], Opt("An entity whose facts and rules apply.")] = []
    inputs: Annotated[list[str], Opt("A file or folder that it reads.", flag="--input")] = []
    outputs: Annotated[
        list[str], Opt("A file, folder or * pattern that it must write.", flag="--output")
    ] = []
    checks: Annotated[list[ShellLine], Opt("A command that must pass.", flag="--check")] = []
    expects: Annotated[
        list[Text], Opt("An assertion, such as 'out.md contains Total'.", flag="--expect")
    ] = []
    acceptance: Annotated[list[Text], Opt("A criterion in words.", flag="--accept")] = []
    after: Annotated[list[str], Opt("A task that must be completed first.")] = []
    labels: Annotated[list[Label], Opt("A label.", flag="--label")] = []
    expires_at: Annotated[Time | None, Opt("When it is cancelled, unless it is under way.")] = None

    def lists(self, ctx: Context, draft: Draft) -> dict[str, list[str]]:
        expected = map(Expectation.parse, self.expects)
        return {
            "about": self.about,
            "inputs": [project_path(ctx, path) for path in self.inputs],
            "outputs": [project_path(ctx, path) for path in self.outputs],
            "checks": self.checks,
            "expects": [
                str(Expectation(project_path(ctx, e.path), e.test, e.value)) for e in expected
            ],
            "acceptance": [screened(draft, text) for text in self.acceptance],
            "labels": self.labels,
        }


class CreateTask(_Terms):
    """Create a task. Give it a --check, or it can only end as unverified."""

    op = "task create"

    title: Annotated[Title, Arg("What is to be done.")]
    type: Annotated[Label, Opt("code, docs, research, general, or a route of yours.")] = "general"
    priority: Annotated[Priority, Opt("From 0, the most urgent, to 9.")] = 2
    deferred: Annotated[bool, Opt("Keep it in the backlog until released.", flag="--defer")] = False

    def write(self, ctx: Context, draft: Draft) -> TaskState:
        task = create_task(
            ctx,
            draft,
            self.title,
            after=self.after,
            description=self.description,
            type=_route_named(draft, self.type),
            priority=self.priority,
            deferred=self.deferred,
            expires_at=self.expires_at,
            **self.lists(ctx, draft),
        )
        return TaskState.of(draft, task.id)


class EditTask(_Terms):
    """Change a task, or add to what it must meet.

    Nothing can be dropped while it runs, and after a first attempt only by the operator.
    """

    op = "task edit"

    id: TaskId
    title: Annotated[Title | None, Opt("A new title.")] = None
    type: Annotated[Label | None, Opt("A new type. Triage is the operator's.")] = None
    priority: Annotated[Priority | None, Opt("From 0, the most urgent, to 9.")] = None
    not_after: Annotated[list[str], Opt("A task to wait for no longer.")] = []
    drop: Annotated[
        list[str], Opt("A check, output, input, assertion, entity or label, as `show` prints it.")
    ] = []

    def write(self, ctx: Context, draft: Draft) -> TaskState:
        task = require_unfinished(need_task(draft, self.id))
        edited = task.but(**self._scalars(draft), **self._lists(ctx, draft, task))
        _admit(ctx, draft, task, edited)
        task = draft.put(edited.but(updated_at=draft.now))
        draft.put(draft.need(Entity, task.id).but(name=task.title, updated_at=draft.now))
        self._retie(ctx, draft, task)
        return TaskState.of(draft, task.id)

    def _scalars(self, draft: Draft) -> dict[str, Any]:
        given = {
            "title": self.title and screened(draft, self.title),
            "description": self.description and screened(draft, self.description),
            "type": self.type and _route_named(draft, self.type),
            "priority": self.priority,
            "expires_at": self.expires_at,
        }
        return {name: value for name, value in given.items() if value is not None}

    def _lists(self, ctx: Context, draft: Draft, task: Task) -> dict[str, tuple[str, ...]]:
        added = self.lists(ctx, draft)
        held: dict[str, Sequence[str]] = {name: getattr(task, name) for name in added}
        if unknown := [term for term in self.drop if not any(term in v for v in held.values())]:
            raise KernelError(
                "not_found",
                f"The task {task.id} has nothing that reads {unknown[0]!r}.",
                hint=f"Give it exactly as `kk task show {task.id}` prints it.",
            )
        kept = {name: [term for term in held[name] if term not in self.drop] for name in held}
        return {name: tuple(dict.fromkeys([*kept[name], *added[name]])) for name in held}

    def _retie(self, ctx: Context, draft: Draft, task: Task) -> None:
        scopes = {task.about_scope, *ctx.scopes}
        for entity in (find_entity(draft, scope, name) for scope in scopes for name in self.drop):
            if entity:
                draft.remove(Concerns.between(task, entity))
        concern(ctx, draft, task, task.about if self.drop else self.about)
        for id in self.not_after:
            draft.remove(WaitsFor.between(task, need_task(draft, id)))
        if self.after and task.status == "in_progress":
            raise KernelError(
                "invalid_state",
                f"The task {task.id} has started, so it cannot wait for another.",
                hint=f"Put it back first: kk run stop {task.id} --reason TEXT",
            )
        for id in self.after:
            add_dependency(draft, task, need_task(draft, id))


def _route_named(draft: Draft, type: str) -> str:
    routes = policy_in_force(draft).routes
    alike = (name for name in routes if name_key(name) == name_key(type))
    return type if type in routes else next(alike, type)


def _admit(ctx: Context, draft: Draft, old: Task, new: Task) -> None:
    """Refuse an edit by which an agent would slip out of what it was asked."""
    terms = ("checks", "inputs", "outputs", "expects", "acceptance", "about")
    dropped = any({*getattr(old, name)} - {*getattr(new, name)} for name in terms)
    if not dropped and old.type == new.type:
        return
    if old.status == "in_progress":
        raise KernelError(
            "terms_locked",
            f"The task {old.id} is in progress, so it keeps its type and all of its terms.",
            hint="Meet them, or ask the operator to override the gate that fails: "
            f"kk task override {old.id} GATE --reason TEXT",
        )
    if old.attempts:
        ctx.require_operator("Easing a task that has been attempted")
    if old.type != new.type and old.type not in policy_in_force(draft).routes:
        ctx.require_operator(f"Triage of the unknown type `{old.type}`")


class Defer(SettledWrite[TaskState]):
    """Keep a waiting task in the backlog until it is released."""

    op = "task defer"

    id: TaskId

    def write(self, ctx: Context, draft: Draft) -> TaskState:
        if (task := need_task(draft, self.id)).status != "backlog":
            task = TASKS.move(draft, task.id, "hold")
        draft.put(task.but(deferred=True, updated_at=draft.now))
        return TaskState.of(draft, task.id)


class Release(SettledWrite[TaskState]):
    """Let a deferred task become ready."""

    op = "task release"

    id: TaskId

    def write(self, ctx: Context, draft: Draft) -> TaskState:
        draft.put(need_task(draft, self.id).but(deferred=False))
        return TaskState.of(draft, self.id)


class _BreakOff(SettledWrite[TaskState]):
    id: TaskId
    reason: Reason

    def perform(self, ctx: Context) -> TaskState:
        state = super().perform(ctx)
        settle_overdue(ctx)
        return state

    def stop_work(self, draft: Draft, code: str) -> str:
        """Stop the task's run, if it has one, and give the reason as it may be stored."""
        draft.reason = screened(draft, self.reason)
        task = need_task(draft, self.id)
        if task.status == "in_progress" and task.run_id:
            stop_run(draft, task.run_id, draft.reason, code)
        return draft.reason


class Block(_BreakOff):
    """Set a task aside until it is reopened. A run under way is stopped."""

    op = "task block"

    def write(self, ctx: Context, draft: Draft) -> TaskState:
        reason = self.stop_work(draft, "blocked")
        TASKS.move(draft, self.id, "block", reason=reason, updated_at=draft.now)
        return TaskState.of(draft, self.id)


class Cancel(_BreakOff):
    """Give a task up. A run under way is stopped; tasks that wait for it go on waiting."""

    op = "task cancel"

    def write(self, ctx: Context, draft: Draft) -> TaskState:
        reason = self.stop_work(draft, "cancelled")
        task = finish(draft, draft.need(Task, self.id), "cancel", reason=reason)
        if waiters := [t.id for t in draft.sources(task, WaitsFor, Task) if t.status in WAITING]:
            draft.notices.append(f"These tasks still wait for it: {', '.join(waiters)}.")
        return TaskState.of(draft, self.id)


class Reopen(SettledWrite[TaskState]):
    """Put a blocked, cancelled or completed task back. Its receipts stay on record."""

    op = "task reopen"

    id: TaskId
    reason: Reason

    def write(self, ctx: Context, draft: Draft) -> TaskState:
        return TaskState.of(draft, reopen_task(draft, self.id, self.reason).id)


@AFTER_ROLLBACK.add
def reopen_rolled_back(draft: Draft, mirror: Mirror, plan: Plan) -> None:
    """A task is no longer done once its work has been taken out of the project."""
    if mirror.task_id and draft.need(Task, mirror.task_id).status == "completed":
        reopen_task(draft, mirror.task_id, f"Its plan {plan.id} was rolled back.")


def reopen_task(draft: Draft, id: str, reason: str) -> Task:
    draft.reason = screened(draft, reason)
    old = need_task(draft, id)
    task = TASKS.move(
        draft,
        id,
        "reopen",
        reason=draft.reason,
        failures=0,
        updated_at=draft.now,
        expires_at=old.expires_at if old.expires_at and old.expires_at > draft.now else None,
        **dict.fromkeys(("verification", "retry_at", "ended_at", "fades_at")),
    )
    retire_outcome(draft, task)
    draft.put(draft.need(Entity, id).but(status="active", updated_at=draft.now))
    settle_waiters(draft, task)
    return settle(draft, id)
