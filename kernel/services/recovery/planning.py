"""``kk project reset``, ``migrate`` and ``archive``. Each only writes a plan, unless told more."""

import shutil
from typing import Annotated

from ....operations import Arg, Context, Job, LocalPath, Opt
from ....protocol.errors import USAGE_CODE, KernelError
from ....store.records import now
from ....workspace.patterns import matches
from ...model.policy.in_force import policy_in_force
from ...model.tasks import Task
from .applying import Outcome, apply_plan
from .layout import COLD, Wish, as_moves, into_cold, into_layout
from .plans import Filed, Kind, Left, RecoveryPlan
from .relocating import guarded_paths
from .resetting import plan_hard, plan_soft


class _Planning(Job[Outcome]):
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
        filed = Filed.create(ctx.project, plan)
        if not self.apply:
            return Outcome(id=filed.id, status=filed.status, plan=plan)
        try:
            return apply_plan(ctx, filed)
        except KernelError:
            if filed.status == "planned":
                shutil.rmtree(filed.folder)
            raise


class Reset(_Planning):
    """Plan to drop the work in flight or, with --hard, all that the store holds."""

    op = "project reset"
    needs_store = False

    hard: Annotated[bool, Opt("Empty the store, even one that cannot be opened.")] = False
    purge: Annotated[bool, Opt("Keep no backup, so that it cannot be undone.")] = False

    def plan(self, ctx: Context) -> RecoveryPlan:
        if self.hard:
            return plan_hard(ctx, self.purge)
        ctx.host.start_services()
        return plan_soft(ctx, self.purge)


class _Moving(_Planning):
    excepted: Annotated[
        list[str], Opt("Leave these where they are; a pattern as in .gitignore.", flag="--except")
    ] = []

    def _plan(
        self, ctx: Context, kind: Kind, where: str, wishes: list[Wish], left: list[Left]
    ) -> RecoveryPlan:
        moves, refused = as_moves(ctx.project.root, wishes, self.excepted)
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
            summary=f"Move {len(moves)} file{'s' * (len(moves) != 1)} into {where}.",
            created_at=now(),
            moves=moves,
            left=[*left, *refused],
            notes=notes,
        )


class Migrate(_Moving):
    """Plan to sort an old project's loose files into the managed layout.

    Source code stays, and so does whatever another file refers to by name.
    """

    op = "project migrate"

    def plan(self, ctx: Context) -> RecoveryPlan:
        return self._plan(ctx, "migrate", "the managed layout", *into_layout(ctx.project.root))


class Archive(_Moving):
    """Plan to move files into archive/, which is never imported or recalled."""

    op = "project archive"

    paths: Annotated[
        list[LocalPath], Arg("Files or folders. [default: those named as old copies]")
    ] = []
    older_than: Annotated[
        int | None, Opt("Without paths, also outputs and drafts unchanged for N days.", ge=0)
    ] = None

    def plan(self, ctx: Context) -> RecoveryPlan:
        wishes = into_cold(ctx.project.root, self.paths, self.older_than, now())
        return self._plan(ctx, "archive", "cold storage", wishes, [])
