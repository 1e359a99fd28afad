"""The user's own folders, outside any project."""

import os
import stat
from pathlib import Path

from .errors import KernelError

#: The variables that move the user's folders. Whatever may start a daemon has to be given them.
FOLDER_VARIABLES = tuple(
    f"{prefix}_{kind}_HOME"
    for prefix in ("KK", "XDG")
    for kind in ("CONFIG", "DATA", "STATE", "CACHE")
)


def config_folder() -> Path:
    """Holds the operator's token and other settings of the user."""
    return _user_folder("KK_CONFIG_HOME", "XDG_CONFIG_HOME", ".config")


def data_folder() -> Path:
    """Holds what the user keeps across projects."""
    return _user_folder("KK_DATA_HOME", "XDG_DATA_HOME", ".local/share")


def state_folder() -> Path:
    """Holds work in progress that must lie outside its project, such as mirrors."""
    return _user_folder("KK_STATE_HOME", "XDG_STATE_HOME", ".local/state")


def cache_folder() -> Path:
    """Holds what can be built again, such as VM images."""
    return _user_folder("KK_CACHE_HOME", "XDG_CACHE_HOME", ".cache")


def runtime_folder() -> Path:
    """Holds sockets; only this user can enter it.

    It ignores TMPDIR and XDG_RUNTIME_DIR: harnesses start their tools with a stripped
    environment, and every client must arrive at the same short socket path.
    """
    folder = Path(f"/tmp/knowledge-kernel-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    found = folder.lstat()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o077:
        raise KernelError(
            "unsafe_runtime_folder",
            f"{folder} is not a private folder of this user.",
            hint="Remove it, then try again.",
        )
    return folder


def _user_folder(own_variable: str, xdg_variable: str, below_home: str) -> Path:
    if chosen := os.environ.get(own_variable):
        return Path(chosen)
    return Path(os.environ.get(xdg_variable) or Path.home() / below_home) / "knowledge-kernel"
