"""Whether the project follows its repository's rules, documents and code."""

from typing import Annotated

from pydantic import Field

from ..operations import Context
from ..operations.settings import ProjectSettings, Settings
from .project_name import project_name

#: In the store. It keeps a clone following on a branch whose settings are from before the sync.
_MARK = "follows"


class RepositorySettings(Settings):
    section = "repository"

    follow: Annotated[
        bool | None,
        Field(description="Keep up with the checkout's rules, documents and code; see `kk sync`."),
    ] = None


def follows(ctx: Context) -> bool:
    """Whether the project has been synced, here or in the repository that it was cloned from."""
    follow = RepositorySettings.of(ctx.project).follow
    return (ctx.store.folder / _MARK).exists() if follow is None else follow


def start_following(ctx: Context) -> None:
    """Write it in the settings, with the project's name, so that a clone has both."""
    if not RepositorySettings.of(ctx.project).follow:
        ProjectSettings.update(ctx.project, name=project_name(ctx))
        RepositorySettings.update(ctx.project, follow=True)
    (ctx.store.folder / _MARK).touch()
