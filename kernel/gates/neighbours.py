"""Telling a run's changes from those of other runs in the same tree.

The file system does not say who wrote a file. So a change belongs to the run that claims its path,
and one that nobody claims counts against every run that could have made it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from ...store.view import View
from ..policy.paths import as_patterns, matches
from ..policy.verdicts import WriteRules
from ..runs.records import Run
from ..tasks.records import Task
from .records import Waiver


@dataclass(frozen=True)
class Neighbour:
    """Another task's run that was live at some time during ours."""

    task_id: str
    type: str
    live: bool
    claims: tuple[str, ...]
    waivers: Sequence[Waiver]

    def was_excused(self, path: str, hash: str) -> bool:
        return any(
            matches(as_patterns([waiver.gate.removeprefix("write:")]), path)
            for waiver in self.waivers
            if waiver.gate.startswith("write:") and waiver.basis in (None, hash)
        )


def neighbours_of(graph: View, task: Task, since: float) -> list[Neighbour]:
    during = "WHERE t.id <> $id AND (r.ended_at IS NULL OR r.ended_at >= $since)"
    values = {"id": task.id, "since": datetime.fromtimestamp(since, UTC)}
    rows = graph.query(
        f"MATCH (t:Task)-[:HAS_RUN]->(r:Run) {during} "
        "RETURN t.id, t.type, r.ended_at IS NULL, t.outputs, r.claimed_paths, r.by_products",
        **values,
    )
    waivers = graph.find(Waiver) if rows else []
    return [
        Neighbour(
            id,
            type,
            live,
            as_patterns(path for some in paths for path in some or ()),
            [waiver for waiver in waivers if waiver.task_id == id],
        )
        for id, type, live, *paths in rows
    ]


def own_claims(task: Task, run: Run) -> tuple[str, ...]:
    return as_patterns([*task.outputs, *run.claimed_paths])


def author(rules: WriteRules, others: Sequence[Neighbour], path: str, hash: str) -> str | None:
    """The other task to which a change is put down, if any. Our run does not claim the path."""
    by_policy = WriteRules(rules.policy).judge(path).verdict
    for other in others:
        # A live run answers for its own human gate. Nothing but the operator excuses the rest.
        answerable = by_policy != "denied" and (other.live or by_policy != "human_gate")
        if other.was_excused(path, hash) or (answerable and matches(other.claims, path)):
            return other.task_id
    if rules.judge(path).verdict == "outside_route":
        able = (o for o in others if WriteRules(rules.policy, o.type).judge(path).permitted)
        return next((other.task_id for other in able), None)
    return None
