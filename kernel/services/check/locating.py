"""Which project a change belongs to. It need not have been set up on this machine."""

import os
from pathlib import Path

from ....protocol.clones import Clone
from ....protocol.errors import KernelError
from ....protocol.project import Project
from ....workspace.git import Git


def project_around(named: str | None, base: str) -> Project:
    """The one named, else the nearest upward that has a ``.kk/`` on the base, else the clone."""
    if given := named or os.environ.get("KK_PROJECT"):
        if not (folder := Path(given).expanduser()).is_dir():
            raise KernelError(
                "no_project", f"There is no folder {folder}.", hint="Check --project."
            )
        return Project(folder).seen_from(Path.cwd())
    here = Path.cwd().resolve()
    top = clone.top if (clone := Clone.around(here)) else here
    below = [folder for folder in (here, *here.parents) if top in folder.parents]
    # The base decides, or a change could escape its rules by moving or deleting the folder.
    names = [f"{base}:{folder.relative_to(top)}/.kk" for folder in below]
    known = zip(below, Git(top).objects(*names), strict=True)
    return Project(next((folder for folder, id in known if id), top))
