"""The workbench's task board, and what a task's page needs beside `task show` and `run show`."""

from collections import Counter, defaultdict
from contextlib import suppress
from typing import Annotated, get_args

from pydantic import Field

from ...kernel.model.runs import Run
from ...kernel.model.tasks import FINISHED, Task, TaskStatus
from ...kernel.model.waiting import latest_gates
from ...kernel.tasks.gates.case import case_of
from ...kernel.tasks.gates.staleness import Difference, case_differences, change_of, relied_on
from ...kernel.tasks.lifecycle.reading import SettledRead
from ...ontology.records import Claim
from ...ontology.scopes import visible
from ...operations import Context, Operation, Read, Reply
from ...protocol.errors import KernelError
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


class Found(Reply):
    tasks: list[Task]
    #: Without those of another scope.
    claims: list[Claim]


class LookUp(Read[Found]):
    op = "workbench lookup"
    internal = True

    tasks: list[str] = []
    claims: list[str] = []

    def read(self, ctx: Context, graph: View) -> Found:
        return Found(
            tasks=[task for id in self.tasks if (task := graph.get(Task, id))],
            claims=[claim for id in self.claims if (claim := visible(ctx, graph, Claim, id))],
        )


class Differences(Reply):
    differences: list[Difference]


class ShowDifferences(Operation[Differences]):
    """How knowledge has moved on from a run's pack: what its context gate would say now."""

    op = "workbench differences"
    internal = local_only = True

    run: str

    def perform(self, ctx: Context) -> Differences:
        with ctx.read() as graph:
            run = graph.need(Run, self.run)
            changes = (change_of(graph, claim, ctx.scopes) for claim in relied_on(graph, run))
            found = list(filter(None, changes))
        if run.live and run.context_hash:
            # Its checkout may be gone, or on another machine. Then the claims are all there is.
            with suppress(KernelError):
                case = case_of(ctx, run)
                with ctx.read() as graph:
                    found = case_differences(graph, case)
        return Differences(differences=found)
