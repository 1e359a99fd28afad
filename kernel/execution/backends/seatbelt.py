"""The sandbox on macOS: a profile for ``sandbox-exec``. Nobody has run it on a Mac yet.

macOS cannot mount a view, so the command gets a copy, and a home folder made of links.
"""

import json
import os
from collections.abc import Iterable
from pathlib import Path

from ....workspace.scratch import Scratch
from . import toolchains
from .host import Launch
from .interface import Run
from .relocation import Relocation
from .view import Access, Copy, is_within, outermost

PROGRAM = "sandbox-exec"
TRIAL = ("-p", "(version 1) (allow default)")


def confine(program: str, scratch: Scratch, access: Access, env: dict[str, str]) -> Run:
    readable = access.readable | {*toolchains.caches(read_only=True)}
    env = env | toolchains.empty_caches(scratch.path / "caches")
    env["HOME"] = str(_make_home(scratch.path / "home", readable))
    words = [program, "-p", _profile(scratch, access, readable)]
    if access.replaced is None:
        return Launch(scratch, access.root, env, lambda _: words).run
    copy = Copy(scratch, access.folders, without=access.hidden)
    copy.replace(access.root, access.replaced)
    moved = Relocation(copy, access.root, scratch.path)
    launch = Launch(scratch, copy.place(access.root), moved.environment(env), lambda _: words)
    return moved.running(launch.run)


def _make_home(home: Path, readable: Iterable[Path]) -> Path:
    real, settings = Path.home(), toolchains.settings()
    for path in outermost(path for path in (*settings, *readable) if real in path.parents):
        (own := home / path.relative_to(real)).parent.mkdir(parents=True, exist_ok=True)
        if path in settings:
            own.write_text(settings[path])
        else:
            own.symlink_to(path)
    return home


def _profile(scratch: Scratch, access: Access, readable: set[Path]) -> str:
    """Of the rules that match an access, the last one decides."""
    shared = map(Path, ("/Users", "/Volumes", "/tmp"))
    private = [Path.home(), *shared, scratch.path.parent, *access.folders]
    writable = [scratch.path, *([access.root] if access.replaced is None else [])]
    return f"""(version 1) (allow default)
        (deny network* appleevent-send lsopen job-creation signal file-write*)
        (deny mach-lookup (global-name "com.apple.SecurityServer" "com.apple.pasteboard.1"))
        (allow signal (target same-sandbox))
        (allow network-bind network-inbound (local ip "localhost:*"))
        (allow network-outbound (remote ip "localhost:*"))
        (allow file-write-data (subpath "/dev"))
        {_rule("deny file-read-data", private)}
        {_rule("allow file-read-data", (p for p in readable if not is_within(p, access.folders)))}
        {_rule("allow file-read-data file-write* network*", writable)}
        {_rule("deny file-read-data", [*access.hidden, *toolchains.credentials(readable)])}"""


def _rule(action: str, paths: Iterable[Path]) -> str:
    """A rule with no path would apply everywhere, so then there is none."""
    quoted = sorted(json.dumps(os.path.realpath(path), ensure_ascii=False) for path in paths)
    return f"({action} {' '.join(f'(subpath {path})' for path in quoted)})" if quoted else ""
