"""Making a back end from its name. This needs neither Pydantic nor the store, except for the VM."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from ...protocol.backends import BackendName
from ...protocol.files import write_atomically
from ...protocol.operator import operator_token
from ...protocol.project import Project
from .backends.interface import Backend

_SHOWN = "backend-shown"


def make_backend(name: BackendName, root: Path, expose: Iterable[str | Path] = ()) -> Backend:
    """``expose`` is ``[sandbox] expose``. Only the back end that is asked for is imported."""
    match name:
        case "local":
            from .backends.local import LocalBackend

            return LocalBackend()
        case "sandbox":
            from .backends.sandbox import SandboxBackend

            return SandboxBackend([root / Path(path).expanduser() for path in expose])
        case "vm":
            from .vm.one_off import OneOffMachine
            from .vm.records import VmSettings

            return OneOffMachine(VmSettings.of(Project(root)))


def is_users_choice(project: Project, name: BackendName, expose: Iterable[str | Path] = ()) -> bool:
    """Whether a hook may run commands with these settings, which may have come with a clone.

    Settings that open the boundary count only once `kk init` has shown them to this user here.
    """
    mark, opened = project.store / _SHOWN, openings(project, name, expose)
    return not opened or (mark.is_file() and mark.read_bytes() == _signature(opened).encode())


def openings(project: Project, name: BackendName, expose: Iterable[str | Path]) -> list[str]:
    """What commands can reach beyond the checkout and the toolchains, in words."""
    if name != "sandbox":
        return ["all of this machine"] if name == "local" else []
    paths = ((project.root / Path(path).expanduser()).resolve() for path in expose)
    return [str(path) for path in paths if not path.is_relative_to(project.root)]


def record_shown(project: Project, opened: list[str]) -> None:
    """Note that the user has been told of these ``openings``."""
    if opened:
        write_atomically(project.store / _SHOWN, _signature(opened))
    else:
        (project.store / _SHOWN).unlink(missing_ok=True)


def _signature(opened: list[str]) -> str:
    """Only this user can make it, so a mark that came in an archive of the project is void."""
    return hashlib.sha256(repr((operator_token(), opened)).encode()).hexdigest()
