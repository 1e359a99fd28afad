"""``kk project list``."""

from datetime import UTC, datetime

from ...protocol.user import known_projects, user_store
from ..session import JsonFlag, ProjectOption, emit


def list_projects(json: JsonFlag = False, project: ProjectOption = None) -> None:
    """List your projects on this machine, the one opened last first."""
    projects = [
        {
            "name": known.root.name,
            "path": str(known.root),
            "opened_at": datetime.fromtimestamp(opened, UTC).isoformat(),
        }
        for known, opened in known_projects()
    ]
    own = user_store()
    emit(
        "project list",
        {"projects": projects, "global": str(own.root) if own.folder.exists() else None},
        json,
    )


COMMANDS = {"project list": list_projects}
