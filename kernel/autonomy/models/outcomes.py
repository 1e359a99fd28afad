"""How the models have really done here."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ....store.view import View


@dataclass(frozen=True)
class Tally:
    wins: int = 0
    tries: int = 0

    @property
    def chance(self) -> float:
        """Laplace's rule: even odds for the untried, and no certainty from a few tries."""
        return (self.wins + 1) / (self.tries + 2)

    def __str__(self) -> str:
        return f"{self.wins} of {self.tries}"


def tallies(rows: Iterable[list[Any]]) -> dict[str, Tally]:
    """From rows of a name, whether it was a success, and how often."""
    found: dict[str, Tally] = {}
    for name, won, count in rows:
        old = found.get(name, Tally())
        found[name] = Tally(old.wins + (count if won else 0), old.tries + count)
    return dict(sorted(found.items()))


def by_model(graph: View, task_type: str | None = None) -> dict[str, Tally]:
    """Verified runs. One that a person stopped says nothing of its model."""
    text = (
        "MATCH (a:AgentRun) WHERE a.outcome <> 'stopped' AND ($type = '' OR a.task_type = $type) "
        "RETURN a.model, a.outcome = 'verified', count(*)"
    )
    return tallies(graph.query(text, type=task_type or ""))


def calls_by_model(graph: View) -> dict[str, Tally]:
    """Usable answers."""
    text = (
        "MATCH (c:ModelCall) WHERE c.status <> 'cancelled' AND c.status <> 'unanswered' "
        "RETURN c.model, c.status = 'ok', count(*)"
    )
    return tallies(graph.query(text))
