"""The back end with no boundary: limits and a clean environment, on the host itself."""

import os
import re
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from ....protocol.backends import BackendName
from ....workspace.scratch import lend
from .host import supervise
from .interface import Command, Outcome, Workspace


def search_path(workspace: Workspace) -> list[Path]:
    """The folder's virtual environment, the user's PATH, and last the Python that runs us."""
    folders = [
        (workspace.stands_for or workspace.root) / ".venv" / "bin",
        *map(Path, os.get_exec_path()),
        Path(sys.executable).parent,
    ]
    return [folder for folder in dict.fromkeys(folders) if folder.is_absolute() and folder.is_dir()]


class LocalBackend:
    @property
    def name(self) -> BackendName:
        return "local"

    def run(self, command: Command, workspace: Workspace) -> Outcome:
        if original := workspace.stands_for:
            lend(original, workspace.root, workspace.borrowed)
            argv = tuple(_moved(word, original, workspace) for word in command.argv)
            command = replace(command, argv=argv)
        path = os.pathsep.join(map(str, search_path(workspace)))
        with tempfile.TemporaryDirectory(prefix="kk-tmp-", ignore_cleanup_errors=True) as scratch:
            # Version managers (pyenv, rustup, nvm) find their tools through the real home.
            env = command.environment(path=path, home=str(Path.home())) | {"TMPDIR": scratch}
            return supervise(command, cwd=workspace.root, env=env)


def _moved(word: str, original: Path, copy: Workspace) -> str:
    """A check that spells out the checkout's path must reach the copy instead."""
    return re.sub(rf"{re.escape(str(original))}(?![\w.-])", lambda _: str(copy.root), word)
