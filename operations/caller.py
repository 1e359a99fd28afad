"""Who makes a request."""

from dataclasses import dataclass, field
from pathlib import Path

from ..store.records import new_id


@dataclass(frozen=True)
class Caller:
    #: The scope of knowledge that is read and written.
    agent: str = "default"
    #: Attribution only: it grants nothing.
    actor: str = "kernel"
    operator: bool = False
    #: The caller's folder; None for a caller on another machine.
    cwd: Path | None = None
    #: The root of the checkout that it asks about; without one, the checkout around ``cwd``.
    checkout: Path | None = None
    request_id: str = field(default_factory=lambda: new_id("request"))
    #: An earlier attempt at this request may have run.
    retry: bool = False
