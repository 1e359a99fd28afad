"""What the write policy says to a plan."""

from collections.abc import Sequence
from dataclasses import dataclass

from ....operations import Context
from ....protocol.errors import KernelError
from ...model.subjects import write_rules
from ...model.tasks import Task


@dataclass(frozen=True)
class PlanVerdict:
    #: No approval can lift it.
    refusal: KernelError | None = None
    #: The human-gated paths that the operator has yet to approve.
    gated: Sequence[str] = ()

    @property
    def concern(self) -> str | None:
        """Why the operator must approve."""
        return f"the policy gates {', '.join(self.gated[:10])}" if self.gated else None


def judge_writes(ctx: Context, task_id: str | None, paths: Sequence[str]) -> PlanVerdict:
    with ctx.read() as graph:
        rules = write_rules(ctx, graph, graph.need(Task, task_id) if task_id else None)
    verdicts = [rules.verdict(ctx.project.root, path) for path in paths]
    gated = [verdict.path for verdict in verdicts if verdict.verdict == "human_gate"]
    if barred := [v for v in verdicts if not v.permitted and v.path not in gated]:
        return PlanVerdict(
            refusal=KernelError(
                "write_denied",
                f"The plan may not change {barred[0].path}: {barred[0].unquoted}.",
                hint="Undo that change in the mirror, as with `kk mirror fetch ID PATH "
                "--overwrite`, and plan again.",
                paths=[verdict.path for verdict in barred],
            )
        )
    return PlanVerdict(gated=gated)
