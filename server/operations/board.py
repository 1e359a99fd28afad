"""The workbench's task board."""

from collections import Counter, defaultdict
from typing import Annotated, get_args

from pydantic import Field

from ...kernel.model.runs import Run
from ...kernel.model.tasks import FINISHED, Task, TaskStatus
from ...kernel.model.waiting import latest_gates
from ...kernel.tasks.lifecycle.reading import SettledRead
from ...operations import Context, Reply
from ...store.view import View


class Card(Reply):
    task: Task
    #: While it is in progress: its run, and how many gates gave each verdict.
    run: Run | None
    gates: dict[str, int]
    #: How many unfinished tasks it waits for.
    waits_for: int


class Lane(Reply):
    status: str
    cards: list[Card]
    total: int


class Lanes(Reply):
    lanes: list[Lane]


class Board(SettledRead[Lanes]):
    """The first ``limit`` tasks in each state: the most urgent, or the last to have ended."""

    op = "workbench board"
    internal = True

    search: str = ""
    limit: Annotated[int, Field(ge=1, le=10_000)] = 30

    def read(self, ctx: Context, graph: View) -> Lanes:
        wanted = self.search.casefold()
        found = defaultdict[str, list[Task]](list)
        for task in sorted(graph.find(Task), key=_place):
            texts = (task.id, task.title, task.type, task.ref or "", *task.labels, *task.about)
            if any(wanted in text.casefold() for text in texts):
                found[task.status].append(task)
        waits: dict[str, int] = {row[0]: row[1] for row in graph.query(_WAITS)}

        def card(task: Task) -> Card:
            run = graph.get(Run, task.run_id or "") if task.status == "in_progress" else None
            gates = Counter(gate.verdict for gate in (latest_gates(graph, run) if run else ()))
            return Card(task=task, run=run, gates=gates, waits_for=waits.get(task.id, 0))

        return Lanes(
            lanes=[
                Lane(status=s, cards=[*map(card, found[s][: self.limit])], total=len(found[s]))
                for s in get_args(TaskStatus)
            ]
        )


def _place(task: Task) -> tuple[int, float]:
    if task.status in FINISHED:
        return 0, -(task.ended_at or task.updated_at).timestamp()
    return task.priority, task.created_at.timestamp()


_WAITS = "MATCH (a:Task)-[:WAITS_FOR]->(b:Task) WHERE b.status <> 'completed' RETURN a.id, count(*)"
