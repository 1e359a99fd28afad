"""What a mirror would change in the project, fixed by hash and shown as a diff."""

import hashlib
import json
from collections.abc import Sequence

from ...operations import Context, Job, Reply
from ...protocol.errors import KernelError
from ...store.draft import Draft
from ...store.records import derive_id, new_id
from ...store.view import View
from ...workspace.diffs import diff_of, is_binary
from ...workspace.ignoring import is_debris
from ...workspace.tree import File
from ..execution.governance.records import InMirror
from ..execution.governance.rulings import Request, authorize, withdraw
from ..model.approvals import Approval
from . import patching, trees
from .copies import MirrorId, WorkingCopy, working_copy
from .records import PLANS, Changes, FileChange, Mirror, Plan
from .trees import FileEdit

_LONGEST_DIFF = 2**19
_MOST_CHANGES = 5000


def changes_hash(changes: Sequence[FileEdit]) -> str:
    listed = [(change.path, change.before, change.after) for change in changes]
    return hashlib.sha256(json.dumps(listed).encode()).hexdigest()


def file_changes(graph: View, plan: Plan) -> list[FileChange]:
    return sorted(graph.targets(plan, Changes, FileChange), key=lambda row: row.path)


def plans_of(graph: View, mirror: Mirror, status: str) -> list[Plan]:
    """Oldest first."""
    plans = (plan for plan in graph.sources(mirror, InMirror, Plan) if plan.status == status)
    return sorted(plans, key=lambda plan: plan.created_at)


def withdraw_questions(draft: Draft, plan: Plan) -> None:
    asked = draft.sources(Mirror.handle_of(plan.mirror_id), InMirror, Approval)
    withdraw(draft, [approval for approval in asked if approval.subject == plan.id])


class Planned(Reply):
    id: str
    mirror_id: str
    hash: str
    changes: list[FileChange]
    diff: str
    #: Files of the plan that someone has changed in the project; apply will refuse.
    conflicts: list[str]
    #: New files that stay in the mirror, because git would ignore them.
    ignored: list[str]


class PlanMirror(Job[Planned]):
    """Show what the mirror would change in the project, and fix it as the plan to apply."""

    op = "mirror plan"
    local_only = repeatable = True

    id: MirrorId

    def run(self, ctx: Context) -> Planned:
        with working_copy(ctx, self.id) as copy:
            ctx = ctx.in_checkout(copy.mirror.checkout)
            tree = copy.scan(distrust_metadata=True)
            changes = trees.changes_between(copy.base, tree)
            _check_fit(changes)
            action = f"plan {len(changes)} changed file(s)"
            authorize(ctx, copy.mirror.holder, Request("propose_patch", action))
            diff, binaries = _review(copy, changes)
            fixed = changes_hash(changes), copy.mirror.base, trees.tree_hash(tree)
            with ctx.write() as draft:
                waiting = plans_of(draft, copy.mirror, "planned")
                # The same plan keeps its id, and with it an approval that was given for it.
                plan = next((p for p in waiting if (p.hash, p.base, p.tree) == fixed), None)
                if plan is None:
                    for old in waiting:
                        withdraw_questions(draft, PLANS.move(draft, old.id, "supersede"))
                    plan = Plan(
                        id=new_id("plan"),
                        mirror_id=self.id,
                        status="planned",
                        hash=fixed[0],
                        base=fixed[1],
                        tree=fixed[2],
                        diff=diff,
                        created_at=draft.now,
                    )
                    copy.mirror.holder.tie(draft, draft.put(plan))
                    for change in changes:
                        row = draft.put(_row(plan, change, change.path in binaries))
                        draft.put(Changes.between(plan, row))
                rows = file_changes(draft, plan)
        return Planned(
            id=plan.id,
            mirror_id=self.id,
            hash=plan.hash,
            changes=rows,
            diff=plan.diff,
            conflicts=patching.conflicts(ctx.project.root, changes),
            ignored=sorted(
                path for path in copy.ignored if trees.is_printable(path) and not is_debris(path)
            ),
        )


def _check_fit(changes: Sequence[FileEdit]) -> None:
    for change in changes:
        if change.after == trees.IRREGULAR or not patching.can_write(change.path):
            raise trees.unsafe_file(change.path)
    if len(changes) > _MOST_CHANGES:
        raise KernelError(
            "plan_too_large",
            f"The mirror changes {len(changes)} files, and a plan holds {_MOST_CHANGES} at most.",
            hint="Remove generated files from the mirror, or add them to the project's .gitignore.",
        )


def _review(copy: WorkingCopy, changes: Sequence[FileEdit]) -> tuple[str, set[str]]:
    """The diff, and the paths of the binary files."""
    pieces: list[str] = []
    binaries: set[str] = set()
    room = _LONGEST_DIFF
    for change in changes:
        before = copy.original(change.before) if change.before else b""
        after = trees.read_file(copy.work, change.path) if change.after else b""
        if is_binary(before) or is_binary(after):
            binaries.add(change.path)
        was, now = (s and File(s.sha256, f"100{s.mode:03o}") for s in (change.before, change.after))
        piece = diff_of(change.path, (was, now), before, after)
        if len(piece) > room:
            header = piece.partition("\n")[0]
            piece = f"{header}\nNOT SHOWN: {change.kind}; the diff is too long. Read the file.\n"
        room -= len(piece)
        pieces.append(piece)
    return "".join(pieces), binaries


def _row(plan: Plan, change: FileEdit, binary: bool) -> FileChange:
    return FileChange(
        id=derive_id("change", plan.id, change.path),
        plan_id=plan.id,
        path=change.path,
        kind=change.kind,
        binary=binary,
        hash_before=change.before and change.before.sha256,
        hash_after=change.after and change.after.sha256,
        mode_before=change.before and change.before.mode,
        mode_after=change.after and change.after.mode,
    )
