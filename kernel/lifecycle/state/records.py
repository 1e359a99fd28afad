"""A slice, and each value that was proposed for it."""

import json
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Literal

from ....operations import Lifecycle
from ....store.records import Edge, Node, derive_id

Verdict = Literal["PASS", "WARN", "FAIL"]


class Slice(Node):
    """A named part of a run's state, which its owner alone writes.

    It is ``empty``, ``ok``, or ``failed`` when its gate refused the latest proposal.
    """

    run_id: str
    name: str
    owner: str
    #: Counts the values that were taken; 0 until the first.
    version: int = 0
    status: str = "empty"
    #: The gate: a JSON Schema, commands that must pass, and commands that only warn.
    contract: str | None = None
    checks: tuple[str, ...] = ()
    advisories: tuple[str, ...] = ()
    #: What the gate made of the latest proposal, with its ``ErrorLog`` entries as JSON.
    verdict: str | None = None
    error_logs: str | None = None
    updated_at: datetime

    @property
    def gate(self) -> tuple[str | None, tuple[str, ...], tuple[str, ...]]:
        return self.contract, self.checks, self.advisories


class SliceVersion(Node):
    """A proposal. One that the gate refused has no ``version``."""

    slice_id: str
    version: int | None = None
    value: str
    spilled: tuple[str, ...] = ()
    bytes: int
    verdict: str | None = None
    error_logs: str | None = None
    actor: str
    at: datetime


class HasSlice(Edge, table="HAS_SLICE"): ...


class HasVersion(Edge, table="HAS_VERSION"): ...


_ANY = ("empty", "ok", "failed")
SLICES = Lifecycle(Slice, {"take": (_ANY, "ok"), "refuse": (_ANY, "failed")})


@dataclass(frozen=True)
class ErrorLog:
    tier: Literal["schema", "check", "advisory"]
    #: The place in the value, or the command.
    name: str
    detail: str


def logs_text(logs: list[ErrorLog]) -> str | None:
    return json.dumps([*map(asdict, logs)], ensure_ascii=False) if logs else None


def logs_of(record: Slice | SliceVersion) -> list[ErrorLog]:
    return [ErrorLog(**entry) for entry in json.loads(record.error_logs or "[]")]


def slice_id(run_id: str, name: str) -> str:
    return derive_id("slice", run_id, name)


def version_id(slice: Slice, version: int) -> str:
    return derive_id("ver", slice.id, str(version))
