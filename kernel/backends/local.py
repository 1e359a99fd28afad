"""The back end with no boundary: limits and a clean environment, on the host itself."""

import os
import sys
import tempfile
from pathlib import Path

from ...operations.settings import BackendName
from .host import supervise
from .interface import Command, Outcome, Workspace


def search_path(workspace: Workspace) -> list[Path]:
    """The folder's virtual environment, the user's PATH, and last the Python that runs us."""
    folders = [
        workspace.root / ".venv" / "bin",
        *map(Path, os.get_exec_path()),
        Path(sys.executable).parent,
    ]
    return [folder for folder in dict.fromkeys(folders) if folder.is_absolute() and folder.is_dir()]


class LocalBackend:
    @property
    def name(self) -> BackendName:
        return "local"

    def run(self, command: Command, workspace: Workspace) -> Outcome:
        path = os.pathsep.join(map(str, search_path(workspace)))
        with tempfile.TemporaryDirectory(prefix="kk-tmp-", ignore_cleanup_errors=True) as scratch:
            # Version managers (pyenv, rustup, nvm) find their tools through the real home.
            env = command.environment(path=path, home=str(Path.home())) | {"TMPDIR": scratch}
            return supervise(command, cwd=workspace.root, env=env)
