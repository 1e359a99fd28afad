"""What the write policy says to a plan."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...operations import Context
from ...protocol.errors import KernelError
from ..tasks.records import Task
from ..tasks.subjects import write_rules


@dataclass(frozen=True)
class Judgement:
    #: No approval can lift it.
    refusal: KernelError | None = None
    #: Why the operator must approve.
    concern: str | None = None


def judge_writes(ctx: Context, task_id: str | None, paths: Sequence[str]) -> Judgement:
    with ctx.read() as graph:
        rules = write_rules(graph, graph.need(Task, task_id) if task_id else None)
    verdicts = [rules.verdict(ctx.project.root, path) for path in paths]
    gated = [verdict.path for verdict in verdicts if verdict.verdict == "human_gate"]
    if barred := [v for v in verdicts if not v.permitted and v.path not in gated]:
        return Judgement(
            refusal=KernelError(
                "write_denied",
                f"The plan may not change {barred[0].path}: {barred[0].why}.",
                hint="Undo that change in the mirror, as with `kk mirror fetch ID PATH "
                "--overwrite`, and plan again.",
                paths=[verdict.path for verdict in barred],
            )
        )
    return Judgement(concern=f"the policy gates {', '.join(gated[:10])}" if gated else None)
