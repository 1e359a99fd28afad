"""The sandbox back end: the checkout and the user's toolchains, with no network and no home.

This module decides what a command may see. ``bubblewrap`` enforces that on Linux, and ``seatbelt``
on macOS.
"""

import os
import shutil
import subprocess
import sys
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from ....protocol.errors import KernelError
from ....protocol.places import config_folder, runtime_folder
from ....workspace.scratch import scratch_folder
from ....workspace.secret_files import secret_files
from . import installed, toolchains
from .interface import Backend, Run, Workspace
from .view import Access, checkout_folders, stores, worktree_top

if sys.platform == "darwin":
    from . import seatbelt as system
else:
    from . import bubblewrap as system

_CHOICES = "Or choose `kk init --backend vm`, or `kk init --backend local` for no boundary at all."


class SandboxBackend(Backend):
    """``expose`` names further paths to show: read-only ones outside, or secret files inside."""

    name = "sandbox"

    def __init__(self, expose: Sequence[Path] = ()) -> None:
        self._expose = [Path(os.path.normpath(path)) for path in expose]

    def environment_key(self, root: Path) -> str:
        return installed.fingerprint(root, self.name, *self._expose)

    @contextmanager
    def open(self, workspace: Workspace) -> Generator[Run]:
        program, root = sandbox_program(), workspace.root.resolve()
        readable = {*toolchains.installations(root), *self._expose}
        hidden = [*stores(root), config_folder().resolve(), runtime_folder().resolve()]
        if workspace.keep_changes:
            # A secret file gets into a mirror only with the operator's approval.
            access = Access(root, [root], None, readable, hidden)
        else:
            folders = checkout_folders(root)
            readable |= {*_shared_objects(folders), *_packages_above(root)}
            hidden += self._secret_files(worktree_top(root))
            access = Access(root, folders, workspace.replaced or {}, readable, hidden)
        env = toolchains.environment(root) | toolchains.OFFLINE | toolchains.own_build_folders(root)
        with scratch_folder(outside=access.folders) as scratch:
            yield system.confine(program, scratch, access, env)

    def _secret_files(self, folder: Path) -> list[Path]:
        exposed = [path.resolve() for path in self._expose]
        return [file for file in secret_files(folder) if not any(map(file.is_relative_to, exposed))]


def _shared_objects(folders: Sequence[Path]) -> Iterator[Path]:
    """A clone made with --shared or --reference keeps its objects in another repository."""
    for folder in folders:
        for objects in (folder / "objects", folder / ".git" / "objects"):
            if (listed := objects / "info" / "alternates").is_file():
                for line in os.fsdecode(listed.read_bytes()).splitlines():
                    if (other := (objects / line).resolve()).name == "objects":
                        yield other


def _packages_above(root: Path) -> Iterator[Path]:
    """Node looks for packages in every folder above, as in the main checkout around a worktree."""
    return filter(Path.is_dir, (folder / "node_modules" for folder in root.parents))


def sandbox_program() -> str:
    """The path of the system's sandbox, once it has really started a process here."""
    program = shutil.which(system.PROGRAM)
    if program is None:
        raise KernelError(
            "missing_sandbox",
            f"The sandbox needs the program {system.PROGRAM}, which is not installed.",
            hint=f"On Linux, install the package bubblewrap. {_CHOICES}",
        )
    _try_once(program)
    return program


@cache
def _try_once(program: str) -> None:
    argv = [program, *system.TRIAL, "/bin/sh", "-c", ":"]
    trial = subprocess.run(argv, capture_output=True, text=True, check=False)
    if trial.returncode != 0:
        raise KernelError(
            "sandbox_blocked",
            f"{program} cannot start a sandbox here ({trial.stderr.strip().rstrip('.')}).",
            hint=f"On Linux, allow unprivileged user namespaces for bwrap. {_CHOICES}",
        )
