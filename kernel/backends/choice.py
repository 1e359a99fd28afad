"""The back end that a project chose."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from ...operations import Context
from ...operations.settings import ProjectSettings, Settings
from .interface import Backend
from .local import LocalBackend
from .sandbox import SandboxBackend


class SandboxSettings(Settings):
    section = "sandbox"

    expose: Annotated[
        tuple[Path, ...],
        Field(description="Further folders that the sandbox shows read-only, such as a toolchain."),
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
            # The machine degrades runs, whose checks in turn come here for their back end.
            from ..vm.machine import VirtualMachine

            return ctx.service(VirtualMachine)
