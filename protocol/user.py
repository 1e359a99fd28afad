"""What the user keeps across projects: a store of their own, and the list of the projects."""

import getpass
import os
from contextlib import closing
from pathlib import Path

from .channel import Channel
from .files import write_atomically
from .places import data_folder
from .project import Project

_STORE = "global"


def user_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container may run under an id that has no name.
        return "unknown"


def user_store() -> Project:
    """An ordinary project in the user's data folder. It may not exist yet."""
    return Project(data_folder() / _STORE)


def has_user_store() -> bool:
    """Quicker than asking ``user_store``, which looks for a repository around it."""
    return os.path.lexists(f"{data_folder()}/{_STORE}/.kk/config.toml")


def ensure_user_store() -> Project:
    project = user_store()
    if not project.config_file.exists():
        project.folder.mkdir(parents=True, exist_ok=True)
        with closing(Channel(project)) as channel:
            channel.call("init", {})
    return project


def register(project: Project) -> None:
    """Put a project on the user's list. A file each, so that daemons never race for one."""
    if project.root != user_store().root:
        write_atomically(_list_folder() / project.socket.stem, os.fsencode(project.root))


def known_projects() -> list[tuple[Project, float]]:
    """The projects that still exist, each with the time of its last opening, latest first."""
    found = (
        (Project(Path(os.fsdecode(entry.read_bytes()))), entry.stat().st_mtime)
        for entry in _list_folder().glob("[0-9a-f]*")
    )
    existing = (pair for pair in found if pair[0].exists)
    return sorted(existing, key=lambda pair: -pair[1])


def _list_folder() -> Path:
    return data_folder() / "projects"
