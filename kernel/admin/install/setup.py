"""``kk setup``: what this host still lacks, one step at a time."""

from collections.abc import Callable, Iterator
from typing import Annotated, Literal

from ....operations import Context, Job, Opt, Reply
from ....operations.settings import ProjectSettings
from ....protocol.errors import USAGE_CODE, KernelError
from ...execution.backends.sandbox import sandbox_program
from ...execution.vm.commands import AllowDownload, provide_image
from ...execution.vm.commands import Setup as VmSetup
from ...execution.vm.images import host_architecture
from ...execution.vm.machine import VirtualMachine
from ...execution.vm.qemu import find_qemu
from ...execution.vm.readiness import StageName, readiness
from .service import DaemonService, service_file

StepName = Literal["sandbox", "runner", "image", "boot", "service"]

#: Each step of setting up the VM, the stage of readiness that it reaches, and what it does.
_VM_STEPS: tuple[tuple[StepName, StageName, str], ...] = (
    ("runner", "runner", "Install QEMU with the system's package manager"),
    ("image", "image", "Build the guest's image, which downloads packages"),
    ("boot", "instance", "Boot the VM once, test its boundary, and keep a snapshot"),
)


class SetupStep(Reply):
    name: StepName
    status: Literal["done", "due", "optional"]
    what: str


class SetupPlan(Reply):
    backend: str
    ready: bool
    steps: list[SetupStep]
    #: The step that this call took.
    took: StepName | None
    next: str | None


def _steps(ctx: Context) -> Iterator[SetupStep]:
    settings = ProjectSettings.of(ctx.project)
    if settings.checks_backend == "sandbox":
        try:
            what = f"{sandbox_program()} starts a sandbox"
            yield SetupStep(name="sandbox", status="done", what=what)
        except KernelError as error:
            yield SetupStep(name="sandbox", status="due", what=error.hint)
    if settings.mirror_backend == "vm":
        reached = {s.name for s in readiness(ctx.service(VirtualMachine)).stages if s.ready}
        # With no back end chosen, only mirrors and the built-in agent need the VM.
        otherwise = "due" if settings.backend else "optional"
        for name, stage, what in _VM_STEPS:
            yield SetupStep(name=name, status="done" if stage in reached else otherwise, what=what)
    yield SetupStep(
        name="service",
        status="done" if service_file(ctx.project).path.exists() else "optional",
        what="Write a service file, so that the daemon never goes to sleep",
    )


class Setup(Job[SetupPlan]):
    """List what this host needs for the project's back end, or take one step.

    It never installs a system package: for such a step it names the command.
    """

    op = "setup"
    local_only = repeatable = True

    execute: Annotated[bool, Opt("Take the next step that is due.")] = False
    step: Annotated[StepName | None, Opt("With --execute: take this step instead.")] = None
    allow_download: AllowDownload = False

    def run(self, ctx: Context) -> SetupPlan:
        backend = ProjectSettings.of(ctx.project).checks_backend
        steps = list(_steps(ctx))
        if self.step and self.step not in (names := [step.name for step in steps]):
            raise KernelError(
                USAGE_CODE,
                f"The {backend} back end has no step {self.step!r}.",
                hint=f"Its steps are: {', '.join(names)}.",
            )
        took = (self.step or _first_due(steps)) if self.execute else None
        said = None
        if took:
            self._actions(ctx)[took]()
            steps = list(_steps(ctx))
            said = service_file(ctx.project).enable if took == "service" else None
        due = _first_due(steps)
        if due and not said:
            said = "kk setup --execute" + " --allow-download" * (due == "image")
        return SetupPlan(backend=backend, ready=due is None, steps=steps, took=took, next=said)

    def _actions(self, ctx: Context) -> dict[StepName, Callable[[], object]]:
        return {
            "sandbox": sandbox_program,
            "runner": lambda: find_qemu(host_architecture()),
            "image": lambda: provide_image(ctx, self.allow_download),
            "boot": lambda: VmSetup(execute=True, allow_download=self.allow_download).run(ctx),
            "service": lambda: DaemonService(write=True).run(ctx),
        }


def _first_due(steps: list[SetupStep]) -> StepName | None:
    return next((step.name for step in steps if step.status == "due"), None)
