"""A run's slices, each value that was proposed for them, and the build status that they give."""

import json
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Annotated, Any, Literal

from ....ontology.fields import Label, Limit
from ....operations import Arg, Context, Lifecycle, Opt, Read, Reply
from ....operations.extensions import REPORT_PARTS
from ....protocol.errors import KernelError
from ....store.records import Edge, Node, derive_id
from ....store.view import View
from ...model.leases import find_run
from ...model.runs import Run
from .values import unpack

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


BuildStatus = Literal["UNKNOWN", "PASSING", "FAILING"]

RunArg = Annotated[str, Arg("The run's id, or its task's.")]
NameArg = Annotated[Label, Arg("The slice's name.")]


def slices_of(graph: View, run: Run) -> list[Slice]:
    return sorted(graph.targets(run, HasSlice, Slice), key=lambda slice: slice.name)


def build_status(slices: list[Slice]) -> BuildStatus:
    """FAILING while any slice is; PASSING once there are gates and every one has been passed."""
    verdicts = {slice.verdict for slice in slices if any(slice.gate)}
    if any(slice.status == "failed" for slice in slices):
        return "FAILING"
    return "PASSING" if verdicts and None not in verdicts else "UNKNOWN"


class SliceShown(Reply):
    run_id: str
    name: str
    owner: str | None = None
    version: int = 0
    status: str = "empty"
    #: The last value that was taken, whatever was refused since.
    value: Any = None
    contract: dict[str, Any] | None = None
    checks: list[str] = []
    advisories: list[str] = []
    verdict: str | None = None
    error_logs: list[ErrorLog] = []
    updated_at: datetime | None = None

    @classmethod
    def of(cls, graph: View, slice: Slice) -> "SliceShown":
        """With references in the place of large parts."""
        current = graph.get(SliceVersion, version_id(slice, slice.version))
        decoded = {
            "value": current and json.loads(current.value),
            "contract": slice.contract and json.loads(slice.contract),
            "error_logs": logs_of(slice),
        }
        return cls.model_validate(vars(slice) | decoded)


class Get(Read[SliceShown]):
    """Print a slice's value and version. Large parts are read back and checked by their hashes."""

    op = "state get"
    verbatim = True

    run: RunArg
    name: NameArg
    version: Annotated[int | None, Opt("An earlier version.", ge=1)] = None
    refs: Annotated[bool, Opt("Leave references in the place of large parts.")] = False
    missing_ok: Annotated[bool, Opt("Answer with version 0 if there is no such slice.")] = False

    def read(self, ctx: Context, graph: View) -> SliceShown:
        run = find_run(graph, self.run)
        if self.missing_ok and not graph.get(Slice, slice_id(run.id, self.name)):
            return SliceShown(run_id=run.id, name=self.name)
        slice = _need_slice(graph, run, self.name)
        stored = graph.get(SliceVersion, version_id(slice, self.version or slice.version))
        if stored is None and self.version:
            raise KernelError(
                "not_found",
                f"The slice {slice.name} has no version {self.version}; it is at {slice.version}.",
                hint=f"See `kk state history {run.id} {slice.name}`.",
            )
        value = stored and unpack(
            ctx.store.blobs, stored.value, () if self.refs else stored.spilled
        )
        chosen = {"value": value, "version": self.version or slice.version}
        return SliceShown.of(graph, slice).model_copy(update=chosen)


class Build(Reply):
    run_id: str
    build: BuildStatus
    slices: list[SliceShown]

    @classmethod
    def of(cls, graph: View, run: Run) -> "Build":
        slices = slices_of(graph, run)
        shown = [SliceShown.of(graph, slice) for slice in slices]
        return cls(run_id=run.id, build=build_status(slices), slices=shown)


class ListSlices(Read[Build]):
    """Show a run's build status and its slices, with a post-mortem for each that failed."""

    op = "state list"

    run: RunArg

    def read(self, ctx: Context, graph: View) -> Build:
        return Build.of(graph, find_run(graph, self.run))


class Proposed(Reply):
    version: int | None
    value: Any
    bytes: int
    verdict: str | None
    error_logs: list[ErrorLog]
    actor: str
    at: datetime


class History(Reply):
    run_id: str
    name: str
    history: list[Proposed]


class ShowHistory(Read[History]):
    """Show every value that was proposed for a slice, refused ones too, oldest first."""

    op = "state history"

    run: RunArg
    name: NameArg
    limit: Limit = 50

    def read(self, ctx: Context, graph: View) -> History:
        slice = _need_slice(graph, find_run(graph, self.run), self.name)
        stored = sorted(graph.targets(slice, HasVersion, SliceVersion), key=lambda one: one.at)
        history = [
            Proposed.model_validate(
                vars(one) | {"value": json.loads(one.value), "error_logs": logs_of(one)}
            )
            for one in stored[-self.limit :]
        ]
        return History(run_id=slice.run_id, name=slice.name, history=history)


@REPORT_PARTS.add
def run_report(ctx: Context, graph: View, run: Run) -> dict[str, Any]:
    build = Build.of(graph, run)
    return {"build": build.build, "slices": build.slices}


def build_fault(graph: View, run: Run) -> tuple[str, str] | None:
    """Why the run cannot complete and the remedy, if one of its slices has failed."""
    if failed := [slice.name for slice in slices_of(graph, run) if slice.status == "failed"]:
        return (
            f"The build is FAILING: the last proposal for {', '.join(failed)} was refused.",
            f"Read why with `kk state list {run.id}`; its owner then sets a value that passes.",
        )
    return None


def _need_slice(graph: View, run: Run, name: str) -> Slice:
    if slice := graph.get(Slice, slice_id(run.id, name)):
        return slice
    names = ", ".join(slice.name for slice in slices_of(graph, run))
    raise KernelError(
        "not_found",
        f"The run {run.id} has no slice named {name!r}.",
        hint=f"Its slices: {names or 'none yet'}. `kk state set` makes one.",
    )
