"""The bubblewrap back end: the host's programs and one folder, with no network and no home."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from ....protocol.backends import BackendName
from ....protocol.clones import Clone
from ....protocol.errors import KernelError
from ....protocol.places import config_folder, runtime_folder
from ....workspace.secret_files import secret_files
from .host import supervise
from .interface import Command, Outcome, Workspace
from .local import search_path

_HOME = "/tmp/home"
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store")
# Only what programs need in order to start: the rest of /etc may hold the host's secrets.
_SETTINGS = (
    "/etc/alternatives",
    "/etc/group",
    "/etc/ld.so.cache",
    "/etc/localtime",
    "/etc/mime.types",
    "/etc/os-release",
    "/etc/passwd",
)
_ISOLATION = ("--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL")
# Commands find their program through a shell, so that a missing one exits 127 as it does elsewhere.
_EXEC = ("/bin/sh", "-c", 'exec "$@"', "sh")


class SandboxBackend:
    """``expose`` names further folders to show read-only, such as a toolchain under the home."""

    def __init__(self, expose: Sequence[Path] = ()) -> None:
        self._expose = expose

    @property
    def name(self) -> BackendName:
        return "sandbox"

    def run(self, command: Command, workspace: Workspace) -> Outcome:
        root = (workspace.stands_for or workspace.root).resolve()
        path = os.pathsep.join(
            str(folder)
            for folder in search_path(Workspace(root))
            if any(folder.is_relative_to(shown) for shown in (root, *_visible(self._expose)))
        )
        return supervise(
            command,
            cwd=root,
            env=command.environment(path=path, home=_HOME),
            wrapper=[
                proven_bwrap(),
                *_system(self._expose),
                *_folder(workspace, root),
                *(() if workspace.keep_changes else _hidden(root, self._expose)),
                "--remount-ro",
                "/",
                *_EXEC,
            ],
        )


def proven_bwrap() -> str:
    """The path of a bubblewrap that has really started a process here."""
    bwrap = shutil.which("bwrap")
    if bwrap is None:
        raise KernelError(
            "missing_sandbox",
            "The sandbox back end needs bubblewrap, which is not installed.",
            hint="On Linux, install the package bubblewrap. Elsewhere use the vm back end.",
        )
    _try_once(bwrap)
    return bwrap


@cache
def _try_once(bwrap: str) -> None:
    trial = subprocess.run(
        [bwrap, *_system(), *_EXEC, "true"], capture_output=True, text=True, check=False
    )
    if trial.returncode != 0:
        raise KernelError(
            "sandbox_blocked",
            f"bubblewrap cannot start a sandbox here: {trial.stderr.strip()}",
            hint="Allow unprivileged user namespaces for bwrap, or use the vm back end.",
        )


def _visible(expose: Sequence[Path]) -> list[Path]:
    return [*map(Path, _SYSTEM + _SETTINGS), *_python_installation(), *expose]


def _system(expose: Sequence[Path] = ()) -> Iterator[str]:
    yield from _ISOLATION
    yield from ("--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--dir", _HOME)
    # For a caller who is root, much of /proc/sys is writable without any capability.
    yield from ("--ro-bind", "/proc/sys", "/proc/sys")
    for path in map(str, _visible(expose)):
        yield from ("--ro-bind-try", path, path)


def _folder(workspace: Workspace, root: Path) -> Iterator[str]:
    """A scratch copy appears at its checkout's path, where installed packages look for the code."""
    yield from ("--bind", str(workspace.root.resolve()), str(root), "--chdir", str(root))
    for path in workspace.borrowed:
        yield from ("--ro-bind-try", str(root / path), str(root / path))
    # A hook or a setting written into .git would later run outside the sandbox.
    shown, clone = list[Path](), Clone.around(root)
    if (git := root / ".git").exists() and not git.is_symlink():
        # A command may have written the .git file, so it counts only if the clone points back.
        linked = clone and clone.name and Clone(clone.common, clone.common).worktree(clone.name)
        shown = [git, clone.common] if clone and linked == root else [git]
    for path in map(str, shown):
        yield from ("--ro-bind", path, path)
    # A project at the top of a home folder holds the operator's token, too.
    stores = (root / ".kk", *(folder / "kk" for folder in shown))
    for private in (*stores, config_folder().resolve(), runtime_folder().resolve()):
        visible = any(map(private.is_relative_to, (root, *shown)))
        if visible and private.is_dir() and not private.is_symlink():
            yield from ("--tmpfs", str(private), "--remount-ro", str(private))


def _hidden(root: Path, expose: Sequence[Path]) -> Iterator[str]:
    """A mirror needs none of this: such a file gets there only with the operator's approval."""
    for file in secret_files(root):
        if not any(file.is_relative_to(shown.resolve()) for shown in expose):
            yield from ("--ro-bind", os.devnull, str(file))


def _python_installation() -> Iterator[Path]:
    """The programs and libraries of the Python that runs us, wherever it is installed."""
    for prefix in dict.fromkeys((sys.base_prefix, sys.prefix)):
        if not any(Path(prefix).is_relative_to(system) for system in _SYSTEM):
            yield from (Path(prefix, part) for part in ("bin", "lib", "lib64", "pyvenv.cfg"))
