"""``kk project``: planning a reset, a migration or an archive, and applying or undoing the plan."""

import shutil
from collections.abc import Generator
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import Annotated

from ....operations import Arg, Context, Job, LocalPath, Opt, Reply
from ....protocol.errors import USAGE_CODE, KernelError
from ....protocol.text import counted
from ....store.draft import Draft
from ....store.records import now
from ....workspace.patterns import matches
from ...model.policy.in_force import policy_in_force
from ...model.tasks import Task
from . import resets
from .layout import COLD, WantedMove, as_moves, into_cold, into_layout
from .moves import guarded_paths, relocate, routes_back, routes_out
from .plans import (
    Kind,
    Left,
    Recovery,
    RecoveryPlan,
    SavedPlan,
    one_at_a_time,
    plan_folder,
    plan_ids,
)

_IdArg = Annotated[str, Arg("The plan's id.")]
_RESETS = ("soft_reset", "hard_reset")


class Outcome(Reply):
    #: Null when no plan was filed: after a dry run, or when there is nothing to do.
    id: str | None
    status: str
    plan: RecoveryPlan
    #: The store as it was before this command, where that was kept.
    backup: str | None = None


def apply_plan(ctx: Context, filed: SavedPlan) -> Outcome:
    plan, backup = filed.plan, None
    with _turn(ctx, filed, "applied", ("planned", "applying")):
        resuming = filed.status == "applying"
        if plan.kind == "hard_reset":
            resets.apply_hard(ctx, filed)
            backup = None if plan.purge else str(resets.backup_of(ctx, filed.id))
        elif plan.moves:
            routes = routes_out(ctx.project.root, plan.moves, resuming=resuming)
            relocate(ctx, filed, routes, back=False)
        with _recorded(ctx, filed, "applied") as draft:
            # A soft reset is this one commit, so its record says whether it happened.
            if plan.kind == "soft_reset" and _status_in(draft, filed) != "applied":
                resets.apply_soft(ctx, filed, draft)
    return Outcome(id=filed.id, status="applied", plan=plan, backup=backup)


class Apply(Job[Outcome]):
    """Carry out a plan exactly as it was written, or not at all. It resumes one that was cut off.

    Resets, and moves to or from a path that the policy guards, are for the operator.
    """

    op = "project apply"
    local_only = True
    needs_store = False

    id: _IdArg

    def run(self, ctx: Context) -> Outcome:
        return apply_plan(ctx, SavedPlan.load(ctx.project, self.id))


class Undo(Job[Outcome]):
    """Take back a plan that was applied, or begun."""

    op = "project undo"
    local_only = True
    needs_store = False

    id: _IdArg

    def run(self, ctx: Context) -> Outcome:
        filed, backup = SavedPlan.load(ctx.project, self.id), None
        plan = filed.plan
        if plan.purge:
            raise KernelError(
                "purged",
                "That reset was made with --purge, so nothing was kept to undo it with.",
                hint="If you have a backup of your own: kk store restore FILE",
            )
        with _turn(ctx, filed, "undone", ("applied", "applying", "undoing")):
            if plan.kind == "hard_reset":
                backup = str(resets.undo_hard(ctx, filed))
            elif plan.moves:
                relocate(ctx, filed, routes_back(ctx.project.root, plan.moves), back=True)
            with _recorded(ctx, filed, "undone") as draft:
                if plan.kind == "soft_reset" and _status_in(draft, filed) != "undone":
                    resets.undo_soft(filed, draft)
        return Outcome(id=filed.id, status="undone", plan=plan, backup=backup)


class Listed(Reply):
    id: str
    kind: Kind
    status: str
    created_at: datetime
    summary: str


class Plans(Reply):
    plans: list[Listed]


def saved_plans(ctx: Context) -> list[SavedPlan]:
    """The plans, oldest first, without those whose files were altered."""
    found: list[SavedPlan] = []
    for id in plan_ids(ctx.project):
        with suppress(KernelError):
            found.append(SavedPlan.load(ctx.project, id))
    return sorted(found, key=lambda filed: filed.plan.created_at)


class ListPlans(Job[Plans]):
    """List the plans of reset, migrate and archive."""

    op = "project plans"
    local_only = repeatable = True
    needs_store = False

    def run(self, ctx: Context) -> Plans:
        rows = ({**dict(f.plan), "id": f.id, "status": f.status} for f in saved_plans(ctx))
        return Plans(plans=[*map(Listed.model_validate, rows)])


class Review(Job[Outcome]):
    """Print a plan."""

    op = "project review"
    local_only = repeatable = True
    needs_store = False

    id: _IdArg

    def run(self, ctx: Context) -> Outcome:
        filed = SavedPlan.load(ctx.project, self.id)
        return Outcome(id=filed.id, status=filed.status, plan=filed.plan)


class Discarded(Reply):
    id: str


class Discard(Job[Discarded]):
    """Delete a plan and what was kept to undo it. Once it is applied, that is for the operator."""

    op = "project discard"
    local_only = True
    needs_store = False

    id: _IdArg

    def run(self, ctx: Context) -> Discarded:
        with one_at_a_time(ctx.project):
            folder = plan_folder(ctx.project, self.id)
            if (folder / "status").exists():
                ctx.require_operator("Deleting what is needed to undo a plan")
            resets.backup_of(ctx, self.id).unlink(missing_ok=True)
            shutil.rmtree(folder)
        return Discarded(id=self.id)


@contextmanager
def _turn(ctx: Context, filed: SavedPlan, goal: str, starts: tuple[str, ...]) -> Generator[None]:
    if filed.plan.kind in _RESETS:
        ctx.require_operator("Resetting a project, or undoing a reset,")
    with one_at_a_time(ctx.project):
        if filed.status not in starts:
            raise KernelError(
                "invalid_state",
                f"The plan {filed.id} is {filed.status}, so it cannot be {goal}.",
                hint="A plan is applied once and undone once. To do the same again, plan anew.",
                status=filed.status,
            )
        if filed.plan.kind != "hard_reset":
            ctx.host.start_services()
        yield
        filed.mark(goal)


@contextmanager
def _recorded(ctx: Context, filed: SavedPlan, status: str) -> Generator[Draft]:
    with ctx.write() as draft:
        yield draft
        kind, draft.reason = filed.plan.kind, filed.plan.summary
        draft.put(
            Recovery(
                id=filed.id,
                kind=kind,
                status=status,
                summary=draft.reason,
                actor=ctx.actor,
                at=draft.now,
            )
        )


def _status_in(draft: Draft, filed: SavedPlan) -> str | None:
    record = draft.get(Recovery, filed.id)
    return record and record.status


class _PlanCommand(Job[Outcome]):
    local_only = True

    dry_run: Annotated[bool, Opt("Show the plan without filing it.")] = False
    apply: Annotated[bool, Opt("Carry the plan out at once, unreviewed.")] = False

    def plan(self, ctx: Context) -> RecoveryPlan:
        raise NotImplementedError

    def run(self, ctx: Context) -> Outcome:
        if self.dry_run and self.apply:
            raise KernelError(
                USAGE_CODE, "--dry-run and --apply exclude each other.", hint="Leave one out."
            )
        plan = self.plan(ctx)
        if not (plan.moves or plan.effects or plan.kind == "hard_reset"):
            return Outcome(id=None, status="nothing_to_do", plan=plan)
        if self.dry_run:
            return Outcome(id=None, status="dry_run", plan=plan)
        filed = SavedPlan.create(ctx.project, plan)
        if not self.apply:
            return Outcome(id=filed.id, status=filed.status, plan=plan)
        try:
            return apply_plan(ctx, filed)
        except KernelError:
            if filed.status == "planned":
                shutil.rmtree(filed.folder)
            raise


class Reset(_PlanCommand):
    """Plan to drop the work in flight or, with --hard, all that the store holds."""

    op = "project reset"
    needs_store = False

    hard: Annotated[bool, Opt("Empty the store, even one that cannot be opened.")] = False
    purge: Annotated[bool, Opt("Keep no backup, so that it cannot be undone.")] = False

    def plan(self, ctx: Context) -> RecoveryPlan:
        if self.hard:
            return resets.plan_hard(ctx, self.purge)
        ctx.host.start_services()
        return resets.plan_soft(ctx, self.purge)


class _MoveCommand(_PlanCommand):
    excepted: Annotated[
        list[str], Opt("Leave these where they are; a pattern as in .gitignore.", flag="--except")
    ] = []

    def _plan(
        self, ctx: Context, kind: Kind, where: str, wanted: list[WantedMove], left: list[Left]
    ) -> RecoveryPlan:
        moves, refused = as_moves(ctx.project.root, wanted, self.excepted)
        notes: list[str] = []
        with ctx.read() as graph:
            if guarded := guarded_paths(ctx, graph, [(move.source, move.target) for move in moves]):
                notes.append(f"The policy guards {guarded[0]}, so the operator must apply this.")
            if started := [task.id for task in graph.find(Task, status="in_progress")]:
                notes.append(f"The moves will count among the changes of {', '.join(started)}.")
            cold = policy_in_force(graph).read.cold
        if kind == "archive" and not all(matches(cold, move.target) for move in moves):
            notes.append(f"The policy's read.cold leaves out {COLD}/, so it can still be imported.")
        return RecoveryPlan(
            kind=kind,
            summary=f"Move {counted(len(moves), 'file')} into {where}.",
            created_at=now(),
            moves=moves,
            left=[*left, *refused],
            notes=notes,
        )


class Migrate(_MoveCommand):
    """Plan to sort an old project's loose files into the managed layout.

    Folders of source code stay, and so does whatever another file refers to by name.
    """

    op = "project migrate"

    def plan(self, ctx: Context) -> RecoveryPlan:
        return self._plan(ctx, "migrate", "the managed layout", *into_layout(ctx.project.root))


class Archive(_MoveCommand):
    """Plan to move files into archive/, which is never imported or recalled."""

    op = "project archive"

    paths: Annotated[
        list[LocalPath], Arg("Files or folders. [default: those named as old copies]")
    ] = []
    older_than: Annotated[
        int | None, Opt("Without paths, also outputs and drafts unchanged for N days.", ge=0)
    ] = None

    def plan(self, ctx: Context) -> RecoveryPlan:
        wanted = into_cold(ctx.project.root, self.paths, self.older_than, now())
        return self._plan(ctx, "archive", "cold storage", wanted, [])
