"""Making, listing and discarding mirrors."""

from typing import Annotated

from ...operations import Context, Job, Opt, Read, Reply, Text
from ...store.records import new_id
from ...store.view import View
from ...workspace.folders import remove
from ..execution.governance.holders import Holder, holder_for
from ..execution.governance.records import InMirror
from ..execution.governance.rulings import withdraw
from ..model.approvals import Approval
from ..model.modes import ModeName
from ..model.runs import Run
from . import trees
from .copies import MirrorId, Mirrors, home_of, work_folder
from .records import MIRRORS, PLANS, Execution, Fetch, Mirror, Plan


class MirrorState(Reply):
    id: str
    status: str
    task_id: str | None
    run_id: str | None
    #: Where its files are on the host, for an editor.
    path: str


def _state(mirror: Mirror) -> MirrorState:
    return MirrorState(
        id=mirror.id,
        status=mirror.status,
        task_id=mirror.task_id,
        run_id=mirror.run_id,
        path=str(work_folder(mirror.id)),
    )


class InitMirror(Job[MirrorState]):
    """Make an empty mirror."""

    op = "mirror init"
    local_only = repeatable = True

    task: Annotated[
        str | None, Opt("A started task, whose run, route and checks then bind the mirror.")
    ] = None
    checks: Annotated[
        list[Text], Opt("A command that must pass before an apply.", flag="--check")
    ] = []
    network: Annotated[bool, Opt("Let it ask to fetch URLs and git repositories.")] = False
    mode: Annotated[ModeName | None, Opt("Limit it to the layers of this mode.")] = None

    def run(self, ctx: Context) -> MirrorState:
        with ctx.write() as draft:
            holder = holder_for(ctx, draft, self.task) if self.task else Holder()
            run = draft.get(Run, holder.run_id) if holder.run_id else None
            if run:
                ctx.require_here(run.checkout)
            mirror = draft.put(
                Mirror(
                    id=new_id("mirror"),
                    status="open",
                    task_id=holder.task_id,
                    run_id=holder.run_id,
                    checkout=run.checkout if run else ctx.checkout_name,
                    checks=tuple(self.checks),
                    network=self.network,
                    mode=self.mode,
                    base=ctx.store.blobs.put(trees.encode({})),
                    actor=ctx.actor,
                    created_at=draft.now,
                )
            )
            holder.tie(draft, mirror)
            home_of(mirror.id).mkdir(mode=0o700, parents=True)
            work_folder(mirror.id).mkdir()
        return _state(mirror)


class MirrorList(Reply):
    mirrors: list[MirrorState]


class ListMirrors(Read[MirrorList]):
    """List the open mirrors, oldest first."""

    op = "mirror list"

    all: Annotated[bool, Opt("Also the discarded ones.")] = False

    def read(self, ctx: Context, graph: View) -> MirrorList:
        found = graph.find(Mirror) if self.all else graph.find(Mirror, status="open")
        found = [mirror for mirror in found if ctx.node.owns(mirror.checkout)]
        return MirrorList(mirrors=[_state(m) for m in sorted(found, key=lambda m: m.created_at)])


class MirrorHistory(MirrorState):
    checks: list[str]
    fetches: list[Fetch]
    executions: list[Execution]
    plans: list[Plan]
    approvals: list[Approval]


class ShowMirror(Read[MirrorHistory]):
    """Show what was fetched, run, planned and approved in a mirror."""

    op = "mirror show"

    id: MirrorId

    def read(self, ctx: Context, graph: View) -> MirrorHistory:
        mirror = graph.need(Mirror, self.id)
        return MirrorHistory(
            **dict(_state(mirror)),
            checks=list(mirror.checks),
            fetches=sorted(graph.sources(mirror, InMirror, Fetch), key=lambda n: n.at),
            executions=sorted(graph.sources(mirror, InMirror, Execution), key=lambda n: n.at),
            plans=sorted(graph.sources(mirror, InMirror, Plan), key=lambda n: n.created_at),
            approvals=sorted(
                graph.sources(mirror, InMirror, Approval), key=lambda n: n.requested_at
            ),
        )


class DiscardMirror(Job[MirrorState]):
    """Delete a mirror's files. Its history stays, and what it applied can still be rolled back."""

    op = "mirror discard"
    local_only = True

    id: MirrorId

    def run(self, ctx: Context) -> MirrorState:
        mirrors = ctx.service(Mirrors)
        with mirrors.locks[self.id]:
            with ctx.write() as draft:
                mirror = MIRRORS.move(draft, self.id, "discard")
                ctx.require_here(mirror.checkout)
                for plan in draft.sources(mirror, InMirror, Plan):
                    PLANS.attempt(draft, plan.id, "supersede")
                withdraw(draft, draft.sources(mirror, InMirror, Approval))
            mirrors.hashes.pop(self.id, None)
            remove(home_of(self.id))
        return _state(mirror)
