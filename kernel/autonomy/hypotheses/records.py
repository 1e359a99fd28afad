"""A hypothesis, and the edges that lead to it from its evidence."""

from datetime import datetime

from ....store.records import Edge, Node


class Hypothesis(Node):
    """``belief`` and ``status`` follow from the evidence, and nothing else sets them."""

    scope: str
    statement: str
    #: Hypotheses that answer the same question are rivals.
    question: str | None = None
    test: str | None = None
    #: The claim that it would make.
    entity: str
    slot: str
    value: str
    belief: float = 0.5
    status: str = "open"
    proposal_id: str | None = None
    actor: str
    created_at: datetime
    updated_at: datetime


class Bearing(Edge):
    """From a memory or an assertion. ``strength`` is in (0, 1]."""

    strength: float


class Supports(Bearing, table="SUPPORTS"): ...


class Contradicts(Bearing, table="CONTRADICTS"): ...


class Proposed(Edge, table="PROPOSED"): ...
