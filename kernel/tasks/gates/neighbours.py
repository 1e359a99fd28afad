"""Telling a run's changes from those of other runs in the same tree.

The file system does not say who wrote a file. So a change belongs to the run that claims its path,
and one that nobody claims counts against every run that could have made it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from ....store.view import View
from ....workspace.patterns import as_patterns, matches
from ...model.approvals import Approved
from ...model.policy.verdicts import WriteRules
from ...model.runs import Run
from ...model.tasks import Task


@dataclass(frozen=True)
class Neighbour:
    """Another task's run that was live at some time during ours."""

    task_id: str
    type: str
    live: bool
    #: The patterns of all the paths that it claims.
    claims: tuple[str, ...]
    approved: Approved


def neighbours_of(graph: View, task: Task, run: Run, since: float) -> list[Neighbour]:
    during = (
        "WHERE t.id <> $id AND coalesce(r.checkout, '') = $here "
        "AND (r.ended_at IS NULL OR r.ended_at >= $since)"
    )
    began = datetime.fromtimestamp(since, UTC)
    values = {"id": task.id, "here": run.checkout or "", "since": began}
    rows = graph.query(
        f"MATCH (t:Task)-[:HAS_RUN]->(r:Run) {during} "
        "RETURN t.id, t.type, r.ended_at IS NULL, t.outputs, r.claimed_paths, r.by_products",
        **values,
    )
    return [
        Neighbour(
            id,
            type,
            live,
            as_patterns(path for some in paths for path in some or ()),
            Approved.of(graph, id),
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
        if other.approved.allows(path, hash) or (answerable and matches(other.claims, path)):
            return other.task_id
    if rules.judge(path).verdict == "outside_route":
        able = (o for o in others if WriteRules(rules.policy, o.type).judge(path).permitted)
        return next((other.task_id for other in able), None)
    return None
