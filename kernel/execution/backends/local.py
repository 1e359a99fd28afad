"""The back end with no boundary: limits and a clean environment, on the host itself."""

from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path

from ....workspace.scratch import scratch_folder
from . import installed, toolchains
from .host import Launch
from .interface import Backend, Run, Workspace
from .relocation import Relocation
from .view import Copy, Overlay, checkout_folders, stores

# A build daemon that is already running would work on the real checkout instead of the view.
_NO_DAEMONS = {"GRADLE_OPTS": "-Dorg.gradle.daemon=false", "NX_DAEMON": "false"}


class LocalBackend(Backend):
    name = "local"

    def environment_key(self, root: Path) -> str:
        return installed.fingerprint(root, self.name)

    @contextmanager
    def open(self, workspace: Workspace) -> Generator[Run]:
        root = workspace.root.resolve()
        env = toolchains.environment(root) | {"HOME": str(Path.home())}
        replaced = workspace.replaced
        folders = [] if replaced is None else [*checkout_folders(root), *_active_environment(root)]
        with scratch_folder(outside=folders) as scratch:
            if replaced is None:
                yield Launch(scratch, root, env).run
                return
            env |= _NO_DAEMONS | toolchains.own_build_folders(root)
            caches = [cache.resolve() for cache in toolchains.caches()]
            if overlay := Overlay.attempt(scratch, folders, caches):
                overlay.replace(root, replaced)
                yield Launch(scratch, root, env, lambda _: overlay.wrapper()).run
            else:
                copy = Copy(scratch, folders, without=stores(root))
                copy.replace(root, replaced)
                moved = Relocation(copy, root, scratch.path)
                yield moved.running(Launch(scratch, copy.place(root), moved.environment(env)).run)


def _active_environment(root: Path) -> list[Path]:
    """The virtual environment that `pip install` would change. The last on the path is our own."""
    path = toolchains.search_path(root)
    found = [folder.parent for folder in path[:-1] if (folder.parent / "pyvenv.cfg").exists()]
    return [folder.resolve() for folder in found[:1]]
