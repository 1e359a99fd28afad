"""``kk setup``: what this host still lacks, one step at a time."""

from collections.abc import Callable, Iterator
from typing import Annotated, Literal

from ....operations import Context, Job, Opt, Reply
from ....operations.settings import ProjectSettings
from ....protocol.errors import USAGE_CODE, KernelError
from ...execution.backends.sandbox import proven_bwrap
from ...execution.vm.commands import AllowDownload, provide_image
from ...execution.vm.commands import Setup as VmSetup
from ...execution.vm.images import host_architecture
from ...execution.vm.machine import VirtualMachine
from ...execution.vm.qemu import find_runner
from ...execution.vm.readiness import readiness
from .service import DaemonService, service_file

StepName = Literal["sandbox", "runner", "image", "boot", "service"]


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


def _steps(ctx: Context, backend: str) -> Iterator[SetupStep]:
    def step(name: StepName, done: bool, what: str) -> SetupStep:
        return SetupStep(name=name, status="done" if done else "due", what=what)

    if backend == "sandbox":
        try:
            yield step("sandbox", True, f"{proven_bwrap()} starts a sandbox")
        except KernelError as error:
            yield step("sandbox", False, error.hint)
    if backend == "vm":
        reached = {
            stage.name: stage.ready for stage in readiness(ctx.service(VirtualMachine)).stages
        }
        yield step("runner", reached["runner"], "Install QEMU with the system's package manager")
        yield step("image", reached["image"], "Build the guest's image, which downloads packages")
        yield step("boot", reached["instance"], "Boot once, prove the boundary, keep a snapshot")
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
        backend = ProjectSettings.of(ctx.project).backend
        steps = list(_steps(ctx, backend))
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
            steps = list(_steps(ctx, backend))
            said = service_file(ctx.project).enable if took == "service" else None
        due = _first_due(steps)
        if due and not said:
            said = "kk setup --execute" + " --allow-download" * (due == "image")
        return SetupPlan(backend=backend, ready=due is None, steps=steps, took=took, next=said)

    def _actions(self, ctx: Context) -> dict[StepName, Callable[[], object]]:
        return {
            "sandbox": proven_bwrap,
            "runner": lambda: find_runner(host_architecture()),
            "image": lambda: provide_image(ctx, self.allow_download),
            "boot": lambda: VmSetup(execute=True, allow_download=self.allow_download).run(ctx),
            "service": lambda: DaemonService(write=True).run(ctx),
        }


def _first_due(steps: list[SetupStep]) -> StepName | None:
    return next((step.name for step in steps if step.status == "due"), None)
