"""``kk task rules``."""

from ....ontology.rules.commands import RuleList
from ....operations import Context, Operation
from ...model.fields import TaskId
from ...model.subjects import task_rules, work_paths
from .creation import need_task


class ListTaskRules(Operation[RuleList]):
    """List every rule that binds a task, of which its context pack may show only some."""

    op = "task rules"

    id: TaskId

    def perform(self, ctx: Context) -> RuleList:
        with ctx.read() as graph:
            task = need_task(graph, self.id)
            rules = task_rules(ctx, graph, task, paths=work_paths(graph, task))
        seen = (rule for rule in rules if not rule.claim or rule.claim.scope in ctx.scopes)
        return RuleList.of(ctx, seen)
