"""The machine as the graph knows it, and its settings."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from ....operations import Lifecycle
from ....operations.settings import Settings
from ....store.records import Node

#: A project has one machine on each node.
MACHINE_ID = "machine_vm"


class Machine(Node):
    status: Literal["stopped", "starting", "ready", "unhealthy"] = "stopped"
    image: str | None = None
    accelerator: str | None = None
    kernel: str | None = None
    pid: int | None = None
    #: The start time tells our process from a later one that has the same pid.
    pid_started: float | None = None
    problem: str | None = None
    failures: int = 0
    changed_at: datetime


MACHINES = Lifecycle(
    Machine,
    {
        "start": (("stopped", "unhealthy"), "starting"),
        "prove": (("starting", "ready"), "ready"),
        "fail": (("starting", "ready"), "unhealthy"),
        "stop": (("starting", "ready", "unhealthy"), "stopped"),
    },
)


class VmSettings(Settings):
    section = "vm"

    memory_mb: Annotated[
        int, Field(ge=256, description="The guest's memory. Half of it can hold files.")
    ] = 1024
    cpus: Annotated[int, Field(ge=1, le=64, description="The guest's processors.")] = 1
    accelerator: Annotated[
        Literal["auto", "kvm", "hvf", "tcg"],
        Field(description="`auto` takes the fastest that really boots; `tcg` is emulation."),
    ] = "auto"
    auto_recover: Annotated[
        bool, Field(description="The watchdog replaces a guest that died or stopped answering.")
    ] = True
