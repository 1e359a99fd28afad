"""What ``kk doctor`` says about the back end, waiting approvals and half-applied plans."""

from collections.abc import Iterator

from ....operations import Context
from ....operations.settings import ProjectSettings
from ....protocol.errors import KernelError
from ...execution.backends.sandbox import sandbox_program
from ...execution.vm.images import host_architecture
from ...execution.vm.machine import VirtualMachine
from ...execution.vm.qemu import find_qemu
from ...mirror.records import Plan
from ...model.approvals import Approval
from .checks import Finding


def back_end(ctx: Context, strict: bool) -> Iterator[Finding]:
    settings = ProjectSettings.of(ctx.project)
    if settings.checks_backend == "local":
        yield Finding("ok", "backend_local", "Commands run on this host, with no boundary.")
    elif settings.checks_backend == "sandbox":
        try:
            yield Finding("ok", "sandbox_proven", f"{sandbox_program()} starts a sandbox.")
        except KernelError as error:
            yield Finding.of(error, "not_set_up")
    # With no back end chosen, only mirrors use the VM, and most projects have none.
    if settings.backend == "vm" or (strict and settings.backend is None):
        yield from _machine(ctx.service(VirtualMachine))
    elif strict:
        yield Finding(
            "not_set_up",
            "vm_not_chosen",
            f"A strict check demands the VM, and this project's back end is {settings.backend}.",
            "Run `kk init --backend vm`, then `kk vm setup`.",
        )


def _machine(machine: VirtualMachine) -> Iterator[Finding]:
    image = machine.image()
    absent: list[Finding] = []
    architecture = image.manifest.architecture if image else host_architecture()
    for need in (lambda: find_qemu(architecture), machine.need_image):
        try:
            need()
        except KernelError as error:
            absent.append(Finding.of(error, "not_set_up"))
    if absent or image is None:
        yield from absent
        return
    image.verify()
    yield Finding(
        "ok", "vm_image_intact", f"QEMU is installed, and the image {image.id} is intact."
    )
    healthy, record = machine.is_healthy(), machine.record()
    if healthy and record:
        message = f"A guest runs on {record.accelerator}, and its agent answers."
        yield Finding("ok", "vm_proven", message)
    elif record and record.status == "unhealthy":
        message = f"The VM is unhealthy: {record.problem}"
        yield Finding("error", "vm_unhealthy", message, "Run `kk vm recover`; see `kk vm report`.")
    else:
        message = "No guest runs, so the boundary is not proven at the moment."
        yield Finding("not_proven", "vm_not_proven", message, "Run `kk vm start`.")


def open_business(ctx: Context, strict: bool) -> Iterator[Finding]:
    with ctx.read() as graph:
        waiting = graph.find(Approval, status="pending")
        stuck = [*graph.find(Plan, status="applying"), *graph.find(Plan, status="rolling_back")]
    if waiting:
        message = f"Requests and reviews that wait for the operator: {len(waiting)}."
        yield Finding("warning", "approvals_waiting", message, "`kk inbox` lists them.")
    for plan in stuck:
        yield Finding(
            "error",
            "plan_half_applied",
            f"{plan.id} is still {plan.status}, so the project may hold a part of it.",
            "Fix what `kk logs` reports, and run `kk daemon stop`. The next start undoes the plan.",
        )
