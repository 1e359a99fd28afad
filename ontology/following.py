"""Following the repository: its instruction files are read anew whenever they have changed."""

import threading
from pathlib import Path
from typing import Annotated

from pydantic import Field

from ..operations import Context, Host, Service
from ..operations.settings import ProjectSettings, Settings
from ..workspace.tree import Tree
from .project_name import project_name
from .rules.files import FileRules, InstructionReader

#: In the store. It keeps a clone following on a branch whose settings are from before the sync.
_MARK = "follows"
_MOST_CHECKOUTS = 32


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


def file_rules(ctx: Context) -> FileRules:
    """The rules in the files of the caller's checkout; none if the project does not follow."""
    return ctx.service(_Instructions).of(ctx) if follows(ctx) else FileRules()


class _Instructions(Service):
    """Each checkout's rules, for as long as its files stay as they are."""

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._reader = InstructionReader()
        self._known: dict[Path, tuple[Tree, FileRules]] = {}
        self._lock = threading.Lock()

    def of(self, ctx: Context) -> FileRules:
        root, tree = ctx.project.root, ctx.tree
        with self._lock:
            seen, rules = self._known.pop(root, (None, FileRules()))
            if seen is not tree:
                rules = self._reader.of_tree(ctx.checkout, tree)
            self._known = dict([*self._known.items(), (root, (tree, rules))][-_MOST_CHECKOUTS:])
        return rules
