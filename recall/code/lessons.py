"""What failed when earlier tasks and sessions worked on a file."""

from collections import defaultdict
from collections.abc import Sequence

from ...codegraph.code import Code
from ...ontology.anchors.staleness import staleness
from ...ontology.lessons import Lesson, active_lessons
from ...operations import Context
from ...store.view import View
from .answers import FileHit, LessonHit, best_of
from .index import CodeIndex

_CONSIDERED, _SHOWN = 500, 3


def with_lessons(ctx: Context, files: Sequence[FileHit]) -> list[FileHit]:
    """The best files get their lessons. It opens a view."""
    found = lessons_on(ctx, best)[:_SHOWN] if (best := best_of(files)) else []
    return [
        file.model_copy(update={"lessons": [it for path, it in found if path == file.path]})
        for file in files
    ]


def lessons_on(
    ctx: Context, paths: Sequence[str], *, of_tasks: bool = True, besides: str = ""
) -> list[tuple[str, LessonHit]]:
    """Each lesson with the first of these paths that it is on. It opens a view.

    First come the failures that recur there, the commonest first, unless the session ``besides``
    has met them itself. Then come the newest of the tasks that changed or were to write the file.
    """
    with ctx.read() as graph:
        failures = [f for f in active_lessons(ctx, graph, "failure") if besides not in f.sessions]
    placed = [(each, set(each.paths)) for each in sorted(failures, key=lambda each: -each.times)]
    placed += _of_tasks(ctx) if of_tasks else []
    found = [(on[0], each) for each, own in placed if (on := [p for p in paths if p in own])]
    stale = staleness(ctx, (lesson.id for _, lesson in found))
    return [(path, LessonHit.of(lesson, stale.get(lesson.id))) for path, lesson in found]


def _of_tasks(ctx: Context) -> list[tuple[Lesson, set[str]]]:
    code = ctx.service(CodeIndex).current(ctx)
    with ctx.read() as graph:
        match = "MATCH (n:Lesson) WHERE n.task_id IS NOT NULL AND n.ended_at IS NULL"
        lessons = graph.select(Lesson, match, f"ORDER BY n.at DESC LIMIT {_CONSIDERED}")
        tasks = list({lesson.task_id or "" for lesson in lessons})
        files = changed_by_tasks(graph, code, tasks)
        declared = "MATCH (t:Task) WHERE t.id IN $tasks RETURN t.id, t.outputs"
        for task, outputs in graph.query(declared, tasks=tasks) if tasks else ():
            files[task].update(outputs or ())
    return [(lesson, files[lesson.task_id or ""]) for lesson in lessons]


def changed_by_tasks(graph: View, code: Code, tasks: Sequence[str]) -> defaultdict[str, set[str]]:
    """The files as they are named now, from receipts, which list a hash and a path for each."""
    changed = defaultdict[str, set[str]](set)
    receipts = "MATCH (r:Receipt) WHERE r.task_id IN $tasks RETURN r.task_id, r.changes"
    for task, lines in graph.query(receipts, tasks=tasks) if tasks else ():
        paths = (code.path_now(line.partition(" ")[2]) for line in lines or ())
        changed[task].update(filter(None, paths))
    return changed
