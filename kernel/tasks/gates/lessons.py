"""What a failed gate teaches the next task that is like this one."""

from ....ontology.lessons import Lesson
from ....recall.analysis import keywords
from ....store.draft import Draft
from ....store.records import derive_id
from ....store.view import View
from ...model.gates import Gate, LearnedFrom
from ...model.tasks import Task

# The other gates fail for the order of events, which says nothing about the work.
_INSTRUCTIVE = ("check", "output", "expect", "write", "context")
_OUTPUT_LINES, _SHOWN, _CONSIDERED = 6, 5, 500
_LEAST_LIKENESS = 0.3


def learn(draft: Draft, gate: Gate) -> None:
    if gate.kind not in _INSTRUCTIVE:
        return
    id = derive_id("lesson", gate.task_id, gate.command or gate.name)
    old = draft.get(Lesson, id)
    said = [line[:200] for line in (gate.output or "").splitlines() if line.strip()]
    lesson = Lesson(
        id=id,
        task_id=gate.task_id,
        gate=gate.name,
        command=gate.command,
        text="\n".join([gate.detail, *said[-_OUTPUT_LINES:]]),
        times=old.times + 1 if old else 1,
        at=draft.now,
    )
    draft.put(LearnedFrom.between(draft.put(lesson), gate))


def resolve_lessons(draft: Draft, task: Task, summary: str) -> None:
    for lesson in draft.find(Lesson, task_id=task.id, resolution=None):
        draft.put(lesson.but(resolution=summary))


def lessons_for(graph: View, task: Task, checks: tuple[str, ...]) -> list[Lesson]:
    """Lessons of this task, and of those that share a subject, an output, a check or a title."""
    rows = graph.query(
        "MATCH (n:Lesson) WHERE n.task_id IS NOT NULL AND n.ended_at IS NULL "
        "WITH n ORDER BY n.at DESC LIMIT $most MATCH (t:Task) WHERE t.id = n.task_id "
        "RETURN n.id, n.command, n.at, t.id, t.title, t.about, t.outputs",
        most=_CONSIDERED,
    )
    words = set(keywords(task.title))
    subjects = {name.casefold() for name in task.about}
    scored: list[tuple[float, float, str]] = []
    for id, command, at, task_id, title, about, outputs in rows:
        theirs = set(keywords(title))
        likeness = (
            2 * (task_id == task.id)
            + (command in checks)
            + any(name.casefold() in subjects for name in about or ())
            + any(path in task.outputs for path in outputs or ())
            + len(words & theirs) / (len(words | theirs) or 1)
        )
        if likeness >= _LEAST_LIKENESS:
            scored.append((likeness, at.timestamp(), id))
    return [graph.need(Lesson, id) for *_, id in sorted(scored, reverse=True)[:_SHOWN]]
