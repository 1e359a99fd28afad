"""The sandbox on Linux: a file system made only of what the command may see."""

import os
import socket
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from ....workspace.scratch import Scratch
from . import toolchains
from .host import Launch
from .interface import Run
from .view import Access, Copy, Overlay, is_within, outermost

PROGRAM = "bwrap"

_ISOLATION = (
    *("--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"),
    # For a caller who is root, much of /proc/sys is writable without any capability.
    *("--proc", "/proc", "--ro-bind", "/proc/sys", "/proc/sys", "--dev", "/dev"),
)
TRIAL = ("--ro-bind", "/", "/", *_ISOLATION)

# Only what programs need in order to run: the rest of /etc may hold the host's secrets.
_ETC = """
    alternatives crypto-policies debian_version fonts group java* ld.so.cache localtime
    maven/logging maven/m2.conf mime.types os-release passwd perl php* pki/ca-trust pki/java
    pki/tls/certs protocols python3* R services ssl/certs ssl/openssl.cnf timezone
"""

#: bubblewrap's arguments for one mount, the last of which is the place where it appears.
Mount = tuple[str | Path, ...]


def confine(bwrap: str, scratch: Scratch, access: Access, env: dict[str, str]) -> Run:
    caches = {cache: cache.resolve() for cache in toolchains.caches()}
    viewed = () if access.replaced is None else access.folders
    overlay = Overlay.attempt(scratch, viewed, caches.values())
    mounts = list(_checkout(scratch, access, overlay))
    if overlay is None:
        env = env | toolchains.empty_caches(Path("/tmp/caches"))

    writable = [*access.folders, *(overlay.folders if overlay else ())]
    readable = access.readable | {caches[cache] for cache in toolchains.caches(read_only=True)}
    etc = (path for pattern in _ETC.split() for path in Path("/etc").glob(pattern))
    shown = outermost(
        p for p in (*toolchains.SYSTEM, *etc, *readable) if not is_within(p, writable)
    )
    mounts += [("--ro-bind-try", path, path) for path in shown]
    mounts += _masks([*access.hidden, *toolchains.credentials(readable)], shown, writable)
    for path, text in toolchains.git_settings(viewed).items():
        (file := Path(tempfile.mkdtemp(dir=scratch.path), path.name)).write_text(text)
        mounts.append(("--ro-bind", file, path))

    # The home folder keeps its path, since caches and build output are full of that path.
    home = Path.home() if len(Path.home().parts) > 1 else Path("/tmp/home")
    hosts = f"127.0.0.1 localhost {socket.gethostname()}\n::1 localhost\n"
    settings = toolchains.settings() | {Path("/etc/hosts"): hosts}

    def own_files() -> Iterator[Mount]:
        """These are new for each command, so that none can move the next one's mounts."""
        for link in outermost(link for link, real in caches.items() if link != real):
            yield "--symlink", caches[link], link
        for folder in {home, Path("/tmp"), Path("/var/tmp")}:
            yield "--bind", tempfile.mkdtemp(dir=scratch.path), folder
        for path, text in settings.items():
            (file := Path(tempfile.mkdtemp(dir=scratch.path), path.name)).write_text(text)
            yield "--bind", file, path

    def wrapper(exchange: Path) -> list[str]:
        every = [*mounts, ("--bind", exchange, exchange)]
        every += (m for m in own_files() if not is_within(Path(m[-1]), writable + shown))
        before: list[str] = []
        if overlay and overlay.needs_bubblewrap:
            every += overlay.mounts()
        elif overlay:
            before = overlay.wrapper()
            every += (("--bind", folder, folder) for folder in overlay.folders)
        # A folder must be mounted before what appears inside it.
        every.sort(key=lambda mount: len(Path(mount[-1]).parts))
        words = [str(word) for mount in every for word in mount]
        last = ["--chdir", str(access.root), "--remount-ro", "/"]
        return [*before, bwrap, *_ISOLATION, *words, *last]

    return Launch(scratch, access.root, env | {"HOME": str(home), "TMPDIR": "/tmp"}, wrapper).run


def _checkout(scratch: Scratch, access: Access, overlay: Overlay | None) -> Iterator[Mount]:
    """Prepare the view. It appears at the checkout's path, where installed packages look for it."""
    if access.replaced is None:
        yield "--bind", access.root, access.root
    elif overlay:
        overlay.hide(access.hidden)
        overlay.replace(access.root, access.replaced)
    else:
        copy = Copy(scratch, access.folders, without=access.hidden)
        copy.replace(access.root, access.replaced)
        yield from (("--bind", copy.place(folder), folder) for folder in copy.folders)


def _masks(hidden: Sequence[Path], shown: list[Path], writable: list[Path]) -> Iterator[Mount]:
    """Cover what must stay hidden inside a folder that is shown read-only."""
    for path in outermost(hidden):
        if is_within(path, shown) and not is_within(path, writable) and not path.is_symlink():
            if path.is_dir():
                yield "--tmpfs", path
            elif path.exists():
                yield "--ro-bind", os.devnull, path
