"""The back end that a project chose."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from ...operations import Context
from ...operations.settings import ProjectSettings, Settings
from .backends.interface import Backend
from .backends.local import LocalBackend
from .backends.sandbox import SandboxBackend
from .vm.machine import VirtualMachine


class SandboxSettings(Settings):
    section = "sandbox"

    expose: Annotated[
        tuple[Path, ...],
        Field(description="Further paths that the sandbox shows, like a toolchain or .env.test."),
    ] = ()


def project_sandbox(ctx: Context) -> SandboxBackend:
    exposed = SandboxSettings.of(ctx.project).expose
    return SandboxBackend([ctx.project.root / folder.expanduser() for folder in exposed])


def project_backend(ctx: Context) -> Backend:
    """Call it, and its ``run``, outside any view or draft: the VM commits its own state."""
    match ProjectSettings.of(ctx.project).backend:
        case "local":
            return LocalBackend()
        case "sandbox":
            return project_sandbox(ctx)
        case "vm":
            return ctx.service(VirtualMachine)
