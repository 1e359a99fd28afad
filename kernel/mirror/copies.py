"""A mirror's files on the host, which one operation uses at a time."""

import hashlib
import threading
from collections import defaultdict
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Annotated

from ...operations import Arg, Context, Host, Service
from ...protocol.errors import KernelError
from ...protocol.places import state_folder
from ...store.draft import Draft
from ...workspace.folders import inside, remove
from ...workspace.hashes import Hashes
from ...workspace.ignoring import IgnoreRules, is_debris, is_reserved
from ..model.leases import held_run
from . import trees
from .records import Mirror
from .trees import FileState, Tree

MirrorId = Annotated[str, Arg("The mirror's id.")]


def home_of(mirror_id: str) -> Path:
    """Outside the project: tools search upward, and would find its conftest.py or its .git."""
    return inside(state_folder() / "mirrors", mirror_id)


def work_folder(mirror_id: str) -> Path:
    return home_of(mirror_id) / "work"


class Mirrors(Service):
    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self.locks = defaultdict[str, threading.RLock](threading.RLock)
        self.hashes: dict[str, Hashes] = {}


class WorkingCopy:
    """``work`` is what commands see. Whatever is in it may be a trap, so no link is followed."""

    def __init__(self, ctx: Context, mirror: Mirror) -> None:
        self.mirror = mirror
        self.home = home_of(mirror.id)
        self.work = work_folder(mirror.id)
        self.base = trees.decode(ctx.store.blobs.get(mirror.base))
        #: What the last scan passed over.
        self.ignored: list[str] = []
        self._ctx = ctx.in_checkout(mirror.checkout)

    def scan(self, *, distrust_metadata: bool = False) -> dict[str, FileState]:
        """The files that count: all that were fetched, and new ones that git would not ignore."""
        hashes = self._ctx.service(Mirrors).hashes
        if distrust_metadata or self.mirror.id not in hashes:
            hashes[self.mirror.id] = Hashes(self.work, "sha256")
        rules = IgnoreRules.on_disk(self._ctx.project.root)
        folders = {path.rpartition("/")[0] for path in self.base}
        folders |= {str(parent) for folder in folders for parent in PurePosixPath(folder).parents}
        self.ignored = []

        def skip(path: str) -> bool:
            fetched = path[:-1] in folders if path.endswith("/") else path in self.base
            if fetched or not (is_reserved(path) or is_debris(path) or rules.ignores(path)):
                return False
            self.ignored.append(path)
            return True

        return trees.scan(self.work, hashes[self.mirror.id], skip)

    def path(self, relative: str) -> Path:
        path = inside(self.work, relative)
        if is_reserved(relative):
            raise KernelError(
                "reserved_path",
                f"{relative!r} belongs to git or to the kernel.",
                hint="Nothing under .git or .kk passes between project and mirror.",
            )
        if not trees.is_printable(relative):
            raise trees.unsafe_file(relative)
        return path

    def differs(self, relative: str) -> bool:
        """Whether the mirror holds anything there but what was fetched."""
        state = trees.state_of(self.work, relative)
        return state != self.base.get(relative) or (state is None and self.path(relative).is_dir())

    def write(self, relative: str, content: bytes, mode: int) -> FileState:
        path = self.path(relative)
        path.parent.mkdir(parents=True, exist_ok=True)
        remove(path)
        path.write_bytes(content)
        path.chmod(mode)
        return FileState(hashlib.sha256(content).hexdigest(), mode)

    def keep_original(self, state: FileState, content: bytes) -> None:
        """For the left side of a diff, after the project's file has moved on."""
        (self.home / "originals").mkdir(exist_ok=True)
        (self.home / "originals" / state.sha256).write_bytes(content)

    def original(self, state: FileState) -> bytes:
        kept = self.home / "originals" / state.sha256
        content = kept.read_bytes() if kept.exists() else None
        if content is not None and hashlib.sha256(content).hexdigest() == state.sha256:
            return content
        # What an apply wrote is in its checkpoint.
        return self._ctx.store.blobs.get(state.sha256)


def rebase(ctx: Context, draft: Draft, mirror_id: str, base: Tree) -> None:
    mirror = draft.need(Mirror, mirror_id)
    draft.put(mirror.but(base=ctx.store.blobs.put(trees.encode(base))))


@contextmanager
def working_copy(ctx: Context, mirror_id: str, *, live: bool = True) -> Generator[WorkingCopy]:
    """Take a turn with an open mirror. With ``live``, its run must not have ended."""
    with ctx.service(Mirrors).locks[mirror_id]:
        with ctx.read() as graph:
            mirror = graph.need(Mirror, mirror_id)
            ctx.require_here(mirror.checkout)
            if mirror.status != "open" or not work_folder(mirror_id).is_dir():
                raise KernelError(
                    "mirror_gone",
                    f"The files of {mirror_id} were discarded, or are on another machine.",
                    hint="Start again with `kk mirror init`.",
                )
            if live and mirror.run_id:
                held_run(ctx, graph, mirror.run_id)
        yield WorkingCopy(ctx, mirror)
