"""The project's name, which is that of the entity whose rules bind all its work."""

from contextlib import suppress

from ..operations import Context, Host
from ..operations.settings import ProjectSettings
from ..protocol.files import write_atomically

_FILE = "project-name"


def project_name(ctx: Context) -> str:
    """It is written down once, and is the same in every folder and worktree."""
    return project_names(ctx)[0]


def project_names(ctx: Context) -> list[str]:
    """The name in the settings, and the one that the store had before the settings gave any."""
    names = [ProjectSettings.of(ctx.project).name]
    with suppress(OSError):
        names.append((ctx.store.folder / _FILE).read_text(errors="replace").strip())
    return list(dict.fromkeys(filter(None, names))) or [_folder_name(ctx.host)]


def keep_name(host: Host) -> None:
    """Note the folder's name in the store, if the settings have none.

    They are left alone because they are in git, and a run would have to answer for the change.
    """
    file = host.store.folder / _FILE
    if not ProjectSettings.of(host.project).name and not file.exists():
        write_atomically(file, f"{_folder_name(host)}\n")


def _folder_name(host: Host) -> str:
    return host.project.root.name or "project"
