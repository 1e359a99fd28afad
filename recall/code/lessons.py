"""What failed when earlier tasks worked on a file."""

from collections import defaultdict
from collections.abc import Sequence

from ...codegraph.code import Code
from ...operations import Context
from ...store.view import View
from .answers import FileHit, LessonHit, best_of
from .index import CodeIndex

_CONSIDERED, _SHOWN = 500, 3


def with_lessons(ctx: Context, files: Sequence[FileHit]) -> list[FileHit]:
    """The best files get the newest lessons of the tasks that changed them or were to write them.

    It opens a view.
    """
    if not (best := best_of(files)):
        return []
    code = ctx.service(CodeIndex).current(ctx)
    with ctx.read() as graph:
        rows = graph.query(
            "MATCH (l:Lesson), (t:Task) WHERE t.id = l.task_id "
            "RETURN l.id, l.text, l.resolution, t.id, t.outputs ORDER BY l.at DESC LIMIT $most",
            most=_CONSIDERED,
        )
        changed = changed_by_tasks(graph, code, list({row[3] for row in rows}))
    found: list[tuple[str, LessonHit]] = []
    for id, text, resolution, task, outputs in rows:
        worked_on = changed[task].union(outputs or ())
        if path := next((path for path in best if path in worked_on), None):
            found.append((path, LessonHit(id=id, text=text, resolution=resolution)))
    return [
        file.model_copy(update={"lessons": [it for p, it in found[:_SHOWN] if p == file.path]})
        for file in files
    ]


def changed_by_tasks(graph: View, code: Code, tasks: Sequence[str]) -> defaultdict[str, set[str]]:
    """The files as they are named now, from receipts, which list a hash and a path for each."""
    changed = defaultdict[str, set[str]](set)
    receipts = "MATCH (r:Receipt) WHERE r.task_id IN $tasks RETURN r.task_id, r.changes"
    for task, lines in graph.query(receipts, tasks=tasks) if tasks else ():
        paths = (code.path_now(line.partition(" ")[2]) for line in lines or ())
        changed[task].update(filter(None, paths))
    return changed
