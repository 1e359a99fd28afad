"""How far the VM is from running a command, stage by stage."""

from typing import Literal

from ....operations import Reply
from ....protocol.errors import KernelError
from . import build
from .images import host_architecture
from .machine import VirtualMachine
from .qemu import find_qemu

StageName = Literal["runner", "image", "instance", "process", "agent", "boundary"]


class Stage(Reply):
    name: StageName
    ready: bool
    detail: str


class Readiness(Reply):
    ready: bool
    status: str
    stages: list[Stage]
    #: The next safe step, or null if the VM is ready.
    next: str | None
    image: str | None
    accelerator: str | None
    pid: int | None


def readiness(machine: VirtualMachine) -> Readiness:
    """Check each stage, and ask a running guest whether it answers. This starts nothing."""
    healthy = machine.is_healthy()
    record, image = machine.record(), machine.image()
    try:
        runner = find_qemu(image.manifest.architecture if image else host_architecture())
        install = None
    except KernelError as error:
        runner, install = None, error.hint
    booted = bool(image and any(image.folder.glob("snapshots/*/state")))
    live = record if healthy else None
    absent = (record and record.problem) or "not running"
    facts: list[tuple[StageName, object, str, str]] = [
        ("runner", runner, str(runner), "QEMU is not installed"),
        ("image", image, str(image and image.id), "none is built or imported"),
        ("instance", booted, "a booted guest is saved", "never booted"),
        ("process", live, f"{live and live.pid}, on {live and live.accelerator}", absent),
        ("agent", live, f"answers from Linux {live and live.kernel}", "no answer"),
        ("boundary", live, "no network, no host folder, read-only disk", "not proven"),
    ]
    if healthy:
        step = None
    elif install:
        step = install
    elif image:
        step = "kk vm setup --execute"
    elif build.missing_tools():
        step = "Install mmdebstrap and e2fsprogs, or: kk vm setup --execute --bundle FILE"
    else:
        step = "kk vm setup --execute --allow-download"
    return Readiness(
        ready=healthy,
        status=record.status if record else "stopped",
        stages=[
            Stage(name=name, ready=bool(reached), detail=yes if reached else no)
            for name, reached, yes, no in facts
        ],
        next=step,
        image=image and image.id,
        accelerator=record and record.accelerator,
        pid=live and live.pid,
    )
