"""Making a copy of a checkout work at another path, without reaching back into the original."""

import os
import re
import stat
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath

from ....protocol.project import Clone
from ....workspace.folders import files_below, remove
from .interface import Command, Outcome, Run
from .view import Copy

#: The files in which git, Python's installers and Node's write down where the checkout is.
_NAMES_ITS_PLACE = re.compile(
    r"/(\.git|gitdir|commondir|pyvenv\.cfg|direct_url\.json|\.bin/[^/]+|[^/]+\.(pth|egg-link))$"
    r"|\.git/(.+/)?config(\.worktree)?$|-packages/_+editable[^/]*$"
)
#: These mark a build folder, any of whose text files may name the checkout.
_BUILD_MARKS = ("/CMakeCache.txt", "/build.ninja", "/.rustc_info.json")
_VENV = "pyvenv.cfg"
_LARGEST_TEXT = 16 * 2**20

# An editable install in an environment that was not copied still names the original. Python
# imports this module at start-up, after it has read those installs.
_SITE = """\
import os, sys

def moved(path):
    for old, new in {places!r}.items():
        if isinstance(path, str) and (path + "/").startswith(old + "/"):
            return new + path[len(old):]
    return path

sys.path[:] = [moved(path) for path in sys.path if path != os.path.dirname(__file__)]
for name, module in list(sys.modules.items()):
    if name.startswith("__editable__") and hasattr(module, "MAPPING"):
        module.MAPPING.update((key, moved(path)) for key, path in list(module.MAPPING.items()))

ours = sys.modules.pop("sitecustomize")
try:
    import sitecustomize
except ImportError:
    sys.modules["sitecustomize"] = ours
"""


class Relocation:
    """Points the copy's links, virtual environments, build files and git files at the copy."""

    def __init__(self, copy: Copy, root: Path, scratch: Path) -> None:
        self._places = {str(folder): str(copy.place(folder)) for folder in copy.folders}
        longest_first = sorted(self._places, key=len, reverse=True)
        self._pattern = re.compile(
            rf"(?:(?<![\w.~-])|(?<=-[A-Za-z]))({'|'.join(map(re.escape, longest_first))})(?![\w.-])"
        )
        self._site = scratch / "site"
        self._site.mkdir()
        (self._site / "sitecustomize.py").write_text(_SITE.format(places=self._places))
        for folder in self._places.values():
            self._relocate(Path(folder))
        _forget_other_worktrees(copy, root)
        _link_surroundings(copy, root)

    def text(self, text: str) -> str:
        """The text, with each path of the original replaced by that of its copy."""
        return self._pattern.sub(lambda match: self._places[match[1]], text)

    def running(self, run: Run) -> Run:
        """``run`` for a command that names the original, with output that names it too."""

        def relocated(command: Command) -> Outcome:
            outcome = run(replace(command, argv=tuple(map(self.text, command.argv))))
            returned = outcome.returned.items()
            return replace(
                outcome,
                stdout=self._original(outcome.stdout),
                stderr=self._original(outcome.stderr),
                returned={n: os.fsencode(self._original(os.fsdecode(c))) for n, c in returned},
            )

        return relocated

    def _original(self, text: str) -> str:
        for old, new in self._places.items():
            text = text.replace(new, old)
        return text

    def environment(self, env: Mapping[str, str]) -> dict[str, str]:
        return {name: self.text(value) for name, value in env.items()} | {
            "PYTHONPATH": str(self._site),
            # `pip install -e .` must not point the user's own Python at a folder that will go.
            "PIP_REQUIRE_VIRTUALENV": "1",
        }

    def _relocate(self, folder: Path) -> None:
        entries = dict(files_below(folder, lambda _: False))
        marks = (PurePosixPath(path) for path in entries if path.endswith(_BUILD_MARKS))
        builds = [f"{mark.parent}/" for mark in marks]
        scripts = [f"{path.removesuffix(_VENV)}bin/" for path in entries if path.endswith(_VENV)]
        generated = (*builds, *scripts)
        for path, status in entries.items():
            if stat.S_ISLNK(status.st_mode):
                self._repoint(folder / path)
            elif not stat.S_ISREG(status.st_mode):
                continue
            elif _NAMES_ITS_PLACE.search(f"{folder}/{path}") or path.startswith(generated):
                self._rewrite(folder / path, status)
            elif path.endswith(".rs"):
                # Cargo does not notice the move, and compiled tests have the old path built in.
                os.utime(folder / path)

    def _repoint(self, link: Path) -> None:
        if (target := link.readlink()).is_absolute():
            real = str(Path(os.path.realpath(target.parent), target.name))
            if (moved := self.text(real)) != real:
                link.unlink()
                link.symlink_to(moved)

    def _rewrite(self, file: Path, status: os.stat_result) -> None:
        if status.st_size > _LARGEST_TEXT or b"\0" in (content := file.read_bytes()):
            return
        if (moved := os.fsencode(self.text(os.fsdecode(content)))) != content:
            file.chmod(status.st_mode | stat.S_IWUSR)
            file.write_bytes(moved)
            os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))


def _forget_other_worktrees(copy: Copy, root: Path) -> None:
    """Otherwise `git worktree repair` or `remove` in the copy would act on the real ones."""
    if (clone := Clone.around(root)) and copy.place(clone.common) != clone.common:
        for folder in copy.place(clone.common).glob("worktrees/*"):
            if folder.name != clone.name:
                remove(folder)


def _link_surroundings(copy: Copy, root: Path) -> None:
    """Tools look upward, as Node does for ``node_modules``, and a project may name ``../lib``."""
    for there, here in zip(root.parents[:-1], copy.place(root).parents, strict=False):
        if copy.place(there) == there:
            with suppress(PermissionError):
                for entry in there.iterdir():
                    if entry.name != ".git" and not os.path.lexists(here / entry.name):
                        (here / entry.name).symlink_to(entry)
