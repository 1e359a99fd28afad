"""``kk project apply``, ``undo``, ``plans`` and ``discard``."""

import shutil
from collections.abc import Generator
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import Annotated

from ....operations import Arg, Context, Job, Reply
from ....protocol.errors import KernelError
from ....store.draft import Draft
from . import resetting
from .moving import routes_back, routes_out
from .plans import Filed, Kind, Recovery, RecoveryPlan, one_at_a_time, plan_folder, plan_ids
from .relocating import relocate

_IdArg = Annotated[str, Arg("The plan's id.")]
_RESETS = ("soft_reset", "hard_reset")


class Outcome(Reply):
    #: Null when no plan was filed: after a dry run, or when there is nothing to do.
    id: str | None
    status: str
    plan: RecoveryPlan
    #: The store as it was before this command, where that was kept.
    backup: str | None = None


def apply_plan(ctx: Context, filed: Filed) -> Outcome:
    plan, backup = filed.plan, None
    with _turn(ctx, filed, "applied", ("planned", "applying")):
        resuming = filed.status == "applying"
        if plan.kind == "hard_reset":
            resetting.apply_hard(ctx, filed)
            backup = None if plan.purge else str(resetting.backup_of(ctx, filed.id))
        elif plan.moves:
            routes = routes_out(ctx.project.root, plan.moves, resuming=resuming)
            relocate(ctx, filed, routes, back=False)
        with _recorded(ctx, filed, "applied") as draft:
            # A soft reset is this one commit, so its record says whether it happened.
            if plan.kind == "soft_reset" and _status_in(draft, filed) != "applied":
                resetting.apply_soft(ctx, filed, draft)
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
        return apply_plan(ctx, Filed.load(ctx.project, self.id))


class Undo(Job[Outcome]):
    """Take back a plan that was applied, or begun."""

    op = "project undo"
    local_only = True
    needs_store = False

    id: _IdArg

    def run(self, ctx: Context) -> Outcome:
        filed, backup = Filed.load(ctx.project, self.id), None
        plan = filed.plan
        if plan.purge:
            raise KernelError(
                "purged",
                "That reset was made with --purge, so nothing was kept to undo it with.",
                hint="If you have a backup of your own: kk store restore FILE",
            )
        with _turn(ctx, filed, "undone", ("applied", "applying", "undoing")):
            if plan.kind == "hard_reset":
                backup = str(resetting.undo_hard(ctx, filed))
            elif plan.moves:
                relocate(ctx, filed, routes_back(ctx.project.root, plan.moves), back=True)
            with _recorded(ctx, filed, "undone") as draft:
                if plan.kind == "soft_reset" and _status_in(draft, filed) != "undone":
                    resetting.undo_soft(filed, draft)
        return Outcome(id=filed.id, status="undone", plan=plan, backup=backup)


class Listed(Reply):
    id: str
    kind: Kind
    status: str
    created_at: datetime
    summary: str


class Plans(Reply):
    plans: list[Listed]


def filed_plans(ctx: Context) -> list[Filed]:
    """Oldest first, less those whose files were altered."""
    found: list[Filed] = []
    for id in plan_ids(ctx.project):
        with suppress(KernelError):
            found.append(Filed.load(ctx.project, id))
    return sorted(found, key=lambda filed: filed.plan.created_at)


class ListPlans(Job[Plans]):
    """List the plans of reset, migrate and archive."""

    op = "project plans"
    local_only = repeatable = True
    needs_store = False

    def run(self, ctx: Context) -> Plans:
        rows = ({**dict(f.plan), "id": f.id, "status": f.status} for f in filed_plans(ctx))
        return Plans(plans=[*map(Listed.model_validate, rows)])


class Review(Job[Outcome]):
    """Print a plan."""

    op = "project review"
    local_only = repeatable = True
    needs_store = False

    id: _IdArg

    def run(self, ctx: Context) -> Outcome:
        filed = Filed.load(ctx.project, self.id)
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
                ctx.require_operator("Giving up the means to undo a plan")
            resetting.backup_of(ctx, self.id).unlink(missing_ok=True)
            shutil.rmtree(folder)
        return Discarded(id=self.id)


@contextmanager
def _turn(ctx: Context, filed: Filed, goal: str, starts: tuple[str, ...]) -> Generator[None]:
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
def _recorded(ctx: Context, filed: Filed, status: str) -> Generator[Draft]:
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


def _status_in(draft: Draft, filed: Filed) -> str | None:
    record = draft.get(Recovery, filed.id)
    return record and record.status
