"""The files that a task will probably touch. They are a guess, so a run is not held to them."""

from collections.abc import Collection, Sequence

from ....ontology.rules.binding import for_paths
from ....ontology.rules.rule import Rule
from ....operations import Context
from ....recall.code.answers import FileHit, best_of
from ....recall.code.files import find_files
from ....recall.rules import best_first, within
from ...model.runs import Run
from ...model.subjects import task_rules, task_words
from ...model.tasks import Task

_FILES, _RULE_TOKENS = 5, 500


def likely_files(ctx: Context, task: Task) -> list[FileHit]:
    """Call it with no view or draft open."""
    query = f"{task.title}\n{task.description or ''}"
    return find_files(ctx, query, [*task.inputs, *task.outputs], limit=_FILES).files


def rules_of_likely(
    ctx: Context, task: Task, run: Run, files: Sequence[FileHit], told: Collection[str]
) -> list[Rule]:
    """The rules that are for the best of the files, less those whose ids are ``told``."""
    if not files:
        return []
    with ctx.read() as graph:
        rules = for_paths(ctx, task_rules(ctx, graph, task, run.agent), best_of(files))
    new = [rule for rule in rules if rule.applies_to and rule.id not in told]
    return within(best_first(new, task_words(task)), _RULE_TOKENS)
