"""The lessons that concern an act, as lines for a model. Stored text is always quoted."""

from collections.abc import Callable

from ....ontology.anchors.staleness import mark, staleness
from ....ontology.following import follows
from ....ontology.lessons import Lesson, LessonKind, active_lessons
from ....ontology.rules.acts import Act, concerns
from ....operations import Context
from ....recall.code.answers import quoted
from ....recall.code.index import CodeIndex
from ....recall.code.lessons import lessons_on
from ....workspace.invocations import invocations
from ..base import Hook
from ..telling import Line, Topic
from .learner import folder_from_root, repeats

_MOST_LINES = 2
_LONGEST_CORRECTION = 1_000
_INDEX_WAIT_SECONDS = 1.0
_ANY_OF_A_TASK = "MATCH (n:Lesson) WHERE n.task_id IS NOT NULL RETURN n.id LIMIT 1"


def correction_lines(ctx: Context, act: Act, *, besides: str = "") -> list[Line]:
    """The user's words about this act, unless they were said in the session ``besides``.

    Once they are a rule, they come as one instead.
    """

    def is_due(lesson: Lesson) -> bool:
        return besides not in lesson.sessions and concerns(lesson.text, act)

    return _lines(ctx, "correction", is_due, _correction)


def command_lines(ctx: Context, line: str) -> list[Line]:
    """The commands that worked, where this line repeats one that was called wrongly."""
    start = folder_from_root(ctx, None)
    steps = invocations(line, ctx.project.root, start) if start else []
    return _lines(ctx, "command", lambda it: any(repeats(ctx, s, it) for s in steps), _command)


def failure_lines(ctx: Context, hook: Hook, path: str) -> list[Line]:
    """What has failed on this file in other sessions, and in tasks that then passed."""
    with ctx.read() as graph:
        if not graph.count(Lesson.table):
            return []
        of_tasks = bool(graph.query(_ANY_OF_A_TASK)) and follows(ctx)
    # Only a task's files have to be followed through renames, which takes the code's index.
    of_tasks = of_tasks and ctx.service(CodeIndex).is_current_within(ctx, _INDEX_WAIT_SECONDS)
    found = lessons_on(ctx, [path], of_tasks=of_tasks, besides=hook.record(ctx).id)
    # A task's failure that nobody has mended is most often the model's own, of a moment ago.
    settled = [lesson for _, lesson in found if lesson.code or lesson.resolution][:_MOST_LINES]
    return [Line(Topic.LEARNED, each.id, f"In {path}, {each.worded}") for each in settled]


def _lines(
    ctx: Context, kind: LessonKind, is_due: Callable[[Lesson], bool], word: Callable[[Lesson], str]
) -> list[Line]:
    """The newest lessons of this kind that are due. One that is stale says so."""
    with ctx.read() as graph:
        lessons = active_lessons(ctx, graph, kind)
    due = [*filter(is_due, reversed(lessons))][:_MOST_LINES]
    stale = staleness(ctx, (lesson.id for lesson in due))
    return [Line(Topic.LEARNED, each.id, word(each) + mark(stale.get(each.id))) for each in due]


def _correction(lesson: Lesson) -> str:
    return f"The user said on {lesson.at:%Y-%m-%d}: {quoted(lesson.text, _LONGEST_CORRECTION)}"


def _command(lesson: Lesson) -> str:
    failure = f"`{lesson.command}` failed on {lesson.at:%Y-%m-%d} with {quoted(lesson.text)}"
    return f"{failure}. `{lesson.resolution}` worked instead."
