"""The back end that a project chose."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from ...operations import Context
from ...operations.extensions import SETUP_STEPS
from ...operations.settings import ProjectSettings, Settings
from ...operations.setup import Init
from ...protocol.backends import BackendName
from ...protocol.errors import KernelError
from .backend_factory import make_backend, openings, record_shown
from .backends.interface import Backend


class SandboxSettings(Settings):
    section = "sandbox"

    expose: Annotated[
        tuple[Path, ...],
        Field(description="Further paths that the sandbox shows, like ../library or .env.test."),
    ] = ()


def checks_backend(ctx: Context) -> Backend:
    """Where checks run. Use it outside any view or draft, since the VM commits its own state."""
    return _backend(ctx, ProjectSettings.of(ctx.project).checks_backend)


def mirror_backend(ctx: Context) -> Backend:
    """Where the commands of mirrors and of the built-in agent run. Use it as ``checks_backend``."""
    return _backend(ctx, ProjectSettings.of(ctx.project).mirror_backend)


def _backend(ctx: Context, name: BackendName) -> Backend:
    if name == "vm":
        from .vm.machine import VirtualMachine

        return ctx.service(VirtualMachine)
    return make_backend(name, ctx.project.root, SandboxSettings.of(ctx.project).expose)


@SETUP_STEPS.add
def show_backend(ctx: Context, init: Init) -> str | None:
    """Say at once if checks will run with no boundary, or cannot run at all."""
    name = ProjectSettings.of(ctx.project).checks_backend
    opened = openings(ctx.project, name, SandboxSettings.of(ctx.project).expose)
    record_shown(ctx.project, opened)
    if name == "local":
        return (
            "Checks run on this machine with no boundary, also when a hook starts them. "
            "To confine them, run `kk init --backend sandbox`."
        )
    notes = [f"Checks in the sandbox can also read {', '.join(opened)}."] if opened else []
    if name == "sandbox":
        from .backends.sandbox import sandbox_program

        try:
            sandbox_program()
        except KernelError as error:
            notes.append(f"No check can run yet. {error.message} {error.hint}")
    return " ".join(notes) or None
