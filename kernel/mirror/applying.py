"""Writing a plan into the project, all or nothing, and taking it back."""

import hashlib
import logging
import sys
import threading
from collections.abc import Sequence
from typing import Annotated

from ...operations import Arg, Context, Host, Job, Reply, Service
from ...operations.extensions import AFTER_ROLLBACK
from ...protocol.errors import KernelError
from ...store.draft import Draft
from ...store.view import View
from ..execution.governance.holders import Holder
from ..execution.governance.records import ApprovedBy
from ..execution.governance.rulings import Request, authorize
from ..model.approvals import WRITE, Approval, waive
from ..model.gates import DELETED
from ..model.runs import Run
from ..model.subjects import write_rules
from . import patching, trees
from .checking import evidence, judge_mirror, judge_paths, terms_of
from .copies import Mirrors, WorkingCopy, rebase, working_copy
from .planning import changes_hash, file_changes, plans_of, withdraw_questions
from .records import PLANS, CheckedBy, Mirror, Plan
from .trees import FileEdit

_log = logging.getLogger(__name__)

MirrorOrPlan = Annotated[str, Arg("The mirror's id, for its latest plan, or a plan's own id.")]


class ProjectWriter(Service):
    """Lets one plan at a time touch the project, and at a start undoes what a crash cut short."""

    eager = True
    needed_by = ("mirror", "task", "run", "agent")

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self.lock = threading.Lock()
        ctx = host.context("mirror recover")
        with ctx.read() as graph:
            match = "MATCH (n:Plan) WHERE n.status IN ['applying', 'rolling_back']"
            unfinished = [
                (plan, _changes(graph, plan))
                for plan in graph.select(Plan, match)
                if ctx.node.owns(graph.need(Mirror, plan.mirror_id).checkout)
            ]
        for plan, changes in unfinished:
            try:
                _undo(ctx, plan, changes)
            except (KernelError, OSError):
                # The plan keeps its state, so `kk doctor` names it and the next start tries again.
                _log.exception("%s could not be undone.", plan.id)


def _changes(graph: View, plan: Plan) -> list[FileEdit]:
    return [row.change for row in file_changes(graph, plan)]


def _find(ctx: Context, id: str, status: str) -> tuple[Mirror, Plan | None]:
    with ctx.read() as graph:
        if plan := graph.get(Plan, id):
            return graph.need(Mirror, plan.mirror_id), plan if plan.status == status else None
        mirror = graph.need(Mirror, id)
        return mirror, next(reversed(plans_of(graph, mirror, status)), None)


def _move_base(ctx: Context, draft: Draft, plan: Plan, changes: list[FileEdit]) -> None:
    base = trees.decode(ctx.store.blobs.get(draft.need(Mirror, plan.mirror_id).base))
    rebase(ctx, draft, plan.mirror_id, trees.changed(base, changes))


def _undo(ctx: Context, plan: Plan, changes: list[FileEdit]) -> None:
    """Put back the checkpoint of a plan that is ``applying`` or ``rolling_back``."""
    with ctx.read() as graph:
        mirror = graph.need(Mirror, plan.mirror_id)
    root = ctx.in_checkout(mirror.checkout).project.root
    kept = patching.undo(root, changes, ctx.store.blobs.get, plan.created_folders)
    with ctx.write() as draft:
        draft.reason = f"Left as others had edited them: {', '.join(kept)}" if kept else None
        if not PLANS.attempt(draft, plan.id, "abort"):
            PLANS.move(draft, plan.id, "finish_rollback")
            _move_base(ctx, draft, plan, [change.reversed() for change in changes])
            for follow in AFTER_ROLLBACK.load():
                follow(draft, mirror, plan)


def _claim(draft: Draft, mirror: Mirror, paths: Sequence[str]) -> None:
    """So that the task's gates, and those of a task beside it, know whose changes these are."""
    if mirror.run_id:
        run = draft.need(Run, mirror.run_id)
        draft.put(run.but(claimed_paths=tuple(sorted({*run.claimed_paths, *paths}))))


def _carry_approval(draft: Draft, mirror: Mirror, change: FileEdit, approval: Approval) -> None:
    """The operator saw this content of a gated file, so the task's gate does not ask again."""
    if mirror.task_id and approval.decided_by:
        content = change.after.sha256 if change.after else DELETED
        reason = approval.reason or f"Approved with {approval.subject}."
        gate, actor = WRITE + change.path, approval.decided_by
        waive(draft, mirror.task_id, "approval", gate, content, reason=reason, actor=actor)


def _refuse_conflicts(paths: Sequence[str], hint: str) -> None:
    if paths:
        raise KernelError(
            "source_conflict",
            f"Changed in the project meanwhile: {', '.join(paths[:10])}. Nothing was written.",
            hint=hint,
            paths=list(paths),
        )


class Applied(Reply):
    id: str
    mirror_id: str
    status: str
    files: list[str]
    #: The commands that passed on these bytes.
    checked_by: list[str] = []
    approved_by: str | None = None
    #: The verdict on the plan, and why it is not ``verified``.
    verification: str | None = None
    reason: str | None = None


class Apply(Job[Applied]):
    """Write a plan into the project, and keep a checkpoint to roll back to.

    It needs the mirror and the project's files to be as planned, the write policy's leave, and a
    passing check on exactly these bytes or else the operator's approval.
    """

    op = "mirror apply"
    local_only = True

    id: MirrorOrPlan

    def run(self, ctx: Context) -> Applied:
        mirror, _ = _find(ctx, self.id, "planned")
        ctx = ctx.in_checkout(mirror.checkout)
        with working_copy(ctx, mirror.id) as copy:
            plan, changes, tree = self._current_plan(ctx, copy)
            refetch = (
                f"Take the new version with `kk mirror fetch {mirror.id} PATH --overwrite`, redo "
                "the change and plan again."
            )
            _refuse_conflicts(patching.conflicts(ctx.project.root, changes), refetch)
            paths = [change.path for change in changes]
            with ctx.read() as graph:
                writes = judge_paths(terms_of(ctx, graph, mirror, paths).rules, changes)
            action = f"apply {plan.id} to {', '.join(paths[:5])}{', ...' * (len(paths) > 5)}"
            if writes.refusal:
                authorize(ctx, mirror.holder, Request("sync_back", action, refusal=writes.refusal))
            judged = judge_mirror(ctx, copy, tree)
            proof = evidence(ctx, copy, tree, judged)
            request = Request(
                "sync_back",
                action,
                subject=plan.id,
                concern="; ".join(filter(None, (writes.concern, proof.lack))) or None,
                otherwise="" if writes.concern or not proof.lack else _GET_A_PASS,
            )
            approvals = authorize(ctx, mirror.holder, request)
            passed = proof.passed
            with ctx.service(ProjectWriter).lock:
                _refuse_conflicts(_write(ctx, copy, plan, changes), refetch)
                with ctx.write() as draft:
                    plan = PLANS.move(draft, plan.id, "finish", applied_at=draft.now)
                    _move_base(ctx, draft, plan, changes)
                    withdraw_questions(draft, plan)
                    _claim(draft, mirror, paths)
                    for change in (change for change in changes if change.path in writes.gated):
                        _carry_approval(draft, mirror, change, approvals[0])
                    for execution in passed:
                        draft.put(CheckedBy.between(plan, execution))
                    for approval in approvals:
                        draft.put(ApprovedBy.between(plan, approval))
        return Applied(
            id=plan.id,
            mirror_id=mirror.id,
            status=plan.status,
            files=paths,
            verification=judged.verification,
            reason=judged.reason,
            checked_by=[execution.command for execution in passed],
            approved_by=approvals[0].decided_by if approvals else None,
        )

    def _current_plan(
        self, ctx: Context, copy: WorkingCopy
    ) -> tuple[Plan, list[FileEdit], trees.Tree]:
        mirror, plan = _find(ctx, self.id, "planned")
        with ctx.read() as graph:
            changes = _changes(graph, plan) if plan else []
        tree = copy.scan(distrust_metadata=True)
        now = changes_hash(changes), mirror.base, trees.tree_hash(tree)
        if plan and now != (plan.hash, plan.base, plan.tree):
            raise KernelError(
                "plan_stale",
                f"The mirror has changed since {plan.id} was made.",
                hint=f"Make and review a new plan: kk mirror plan {mirror.id}",
            )
        if plan is None or not changes:
            raise KernelError(
                "nothing_to_apply",
                f"For {self.id}, no plan with changes waits to be applied.",
                hint=f"Change files in the mirror, then run: kk mirror plan {mirror.id}",
            )
        return plan, changes, tree


_GET_A_PASS = "Or get the tests to pass with `kk mirror exec`, then plan and apply again."


def _write(ctx: Context, copy: WorkingCopy, plan: Plan, changes: list[FileEdit]) -> list[str]:
    """Leave the plan ``applying`` with every file written, or return the paths in conflict."""
    root, blobs = ctx.project.root, ctx.store.blobs
    # The checks may have taken minutes.
    if conflicts := patching.conflicts(root, changes):
        return conflicts
    for change in changes:
        for folder, state in ((root, change.before), (copy.work, change.after)):
            if state is not None:
                content = trees.read_file(folder, change.path)
                if hashlib.sha256(content).hexdigest() != state.sha256:
                    return [change.path]
                blobs.put(content)
    with ctx.write() as draft:
        folders = tuple(patching.missing_folders(root, changes))
        plan = PLANS.move(draft, plan.id, "begin", created_folders=folders)
    try:
        conflicts = patching.write(root, changes, blobs.get)
    except BaseException:
        _undo(ctx, plan, changes)
        raise
    if conflicts:
        _undo(ctx, plan, changes)
    sys.audit("kk.fault", "mirror.written")
    return conflicts


class Rollback(Job[Applied]):
    """Take an applied plan back out of the project, unless its files were edited since."""

    op = "mirror rollback"
    local_only = True

    id: MirrorOrPlan

    def run(self, ctx: Context) -> Applied:
        mirror, plan = _find(ctx, self.id, "applied")
        ctx = ctx.in_checkout(mirror.checkout)
        if plan is None:
            raise KernelError(
                "nothing_to_roll_back",
                f"For {self.id}, no plan is applied.",
                hint=f"`kk mirror show {mirror.id}` lists its plans.",
            )
        with ctx.service(Mirrors).locks[mirror.id], ctx.service(ProjectWriter).lock:
            with ctx.read() as graph:
                changes = _changes(graph, plan)
            _refuse_conflicts(
                patching.conflicts(ctx.project.root, [change.reversed() for change in changes]),
                "Rolling back would lose those edits. Undo them first, or undo the plan by hand.",
            )
            paths = [change.path for change in changes]
            # Its run may be over, so the mirror asks for itself, and the task's route is moot.
            holder = Holder(mirror.task_id, None, mirror.id)
            with ctx.read() as graph:
                writes = judge_paths(write_rules(ctx, graph, changed=paths), changes)
            request = Request(
                "sync_back",
                f"roll back {plan.id}",
                subject=f"rollback of {plan.id}",
                concern=writes.concern,
                refusal=writes.refusal,
            )
            approved = authorize(ctx, holder, request)
            # A damaged checkpoint must show before the first file is touched.
            for change in changes:
                if change.before:
                    ctx.store.blobs.get(change.before.sha256)
            with ctx.write() as draft:
                plan = PLANS.move(draft, plan.id, "begin_rollback")
            _undo(ctx, plan, changes)
        return Applied(
            id=plan.id,
            mirror_id=mirror.id,
            status="rolled_back",
            files=paths,
            approved_by=approved[0].decided_by if approved else None,
        )
