"""A project, as one of its checkouts sees it, and where everything of it lives.

A project is a plain folder, or a git clone with all its worktrees. Each worktree is a checkout
with a root and a ``.kk/`` of its own; the store and the daemon are shared.
"""

import os
import zlib
from contextlib import suppress
from pathlib import Path

from .errors import KernelError
from .files import sync_folder, write_atomically
from .places import runtime_folder, state_folder


class Clone:
    """A clone, as one of its worktrees sees it."""

    def __init__(self, top: Path, private: Path) -> None:
        #: The worktree's top folder, and git's folder for this worktree alone.
        self.top, self.private = top, private
        #: Git's folder for all the worktrees.
        self.common = _linked(private / "commondir") or private
        #: Git's name for the worktree, which outlasts a move. The main one has none.
        self.name = "" if self.common == private else private.name

    @classmethod
    def around(cls, folder: Path) -> "Clone | None":
        for top in (folder, *folder.parents):
            if os.path.lexists(git := top / ".git"):
                private = _linked(git) or git.resolve()
                works = os.path.lexists(private / "HEAD") and not folder.is_relative_to(private)
                return cls(top, private) if works else None
        return None

    def worktree(self, name: str) -> Path | None:
        """The top folder of the worktree of that name, if there is one."""
        if name == self.name:
            top = self.top
        elif name:
            top = (link := _linked(self.common / "worktrees" / name / "gitdir")) and link.parent
        else:
            top = self.common.parent if self.common.name == ".git" else None
        return top if top and os.path.lexists(top / ".git") else None

    def worktrees(self) -> list[Path]:
        """The top folder of each, the main one first."""
        linked = sorted(folder.name for folder in self.common.glob("worktrees/*"))
        return [top for name in ("", *linked) if (top := self.worktree(name))]


def _linked(file: Path) -> Path | None:
    """The path that one of git's link files holds."""
    try:
        line = os.fsdecode(file.read_bytes()).removeprefix("gitdir:").strip()
    except OSError:
        return None
    return (file.parent / line).resolve()


class Project:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.folder = self.root / ".kk"
        self.config_file = self.folder / "config.toml"
        self.policy_file = self.folder / "policy.yaml"
        self.clone = clone = Clone.around(self.root)
        #: Where the root lies in its worktree, as for one package of many; else ``.``.
        self.subfolder = self.root.relative_to(clone.top if clone else self.root)
        #: Keeps the store of a project in a subfolder when that is renamed.
        self.first_place_file = self.folder / "first-place"
        self.first_place = self._first_place()
        #: The project's folder in git's own, which no cleaning, stashing or worktree touches.
        self.home = clone and clone.common / "kk" / _below_home(self.first_place)

    @classmethod
    def find(cls, start: str | os.PathLike[str] | None = None) -> "Project":
        """The project at ``start``, else at ``KK_PROJECT``, else the nearest one upward."""
        named = start or os.environ.get("KK_PROJECT")
        first = Path(named or Path.cwd()).expanduser().resolve()
        found = cls(first).seen_from(Path.cwd()) if named else cls.around(first)
        if found and found.exists:
            return found
        raise KernelError(
            "no_project",
            f"There is no Knowledge Kernel project at {first}.",
            hint="Run `kk init` in the project's folder, or name one with --project.",
        )

    @classmethod
    def around(cls, folder: Path) -> "Project | None":
        """The nearest project upward."""
        return next((p for p in map(cls, (folder, *folder.parents)) if p.exists), None)

    @property
    def exists(self) -> bool:
        """A worktree needs no ``.kk/``, and ``git clean`` may have taken it."""
        return self.folder.is_dir() or self.store.is_dir()

    @property
    def checkout_name(self) -> str:
        """Git's name for this worktree; empty for the main one and for a plain folder."""
        return self.clone.name if self.clone else ""

    def checkout(self, name: str) -> "Project | None":
        """The project as its checkout of that name sees it, unless that is gone."""
        if name == self.checkout_name:
            return self if self.root.is_dir() else None
        top = self.clone and self.clone.worktree(name)
        return Project(top / self.subfolder) if top else None

    def seen_from(self, folder: Path) -> "Project":
        """A caller that names the main checkout from inside a worktree gets that worktree."""
        if self.clone is None or self.clone.name:
            return self
        there = Clone.around(folder.resolve())
        if there and there.name and there.common == self.clone.common:
            return Project(there.top / self.subfolder)
        return self

    @property
    def store(self) -> Path:
        """The store's folder. It is in ``.kk/`` until a daemon has moved it to git's folder."""
        if self.home and (settled := self.home / "store").is_dir():
            return settled
        return self._own_or_main("store/journal.jsonl").parent

    @property
    def log_file(self) -> Path:
        return self.store / "daemon.log"

    @property
    def test_history(self) -> Path:
        """The folder of what its tests have done on this machine. Losing it only costs time."""
        return state_folder() / "tests" / self.socket.stem

    @property
    def policy_copy(self) -> Path:
        """The text of the policy in force, for ``kk check``, which opens no store."""
        return self.store / "policy-in-force.yaml"

    def keep_policy(self, text: str) -> None:
        if not self.policy_copy.exists() or self.policy_copy.read_bytes() != text.encode():
            write_atomically(self.policy_copy, text)

    @property
    def settings_file(self) -> Path:
        """The checkout's ``config.toml``, else the main checkout's, else the copy in ``home``."""
        file = self.config_file if self.config_file.exists() else self._own_or_main("config.toml")
        return file if file.exists() or not self.home else self.home / "config.toml"

    @property
    def socket(self) -> Path:
        """Outside the project, because a socket's path is limited to about 100 bytes."""
        if self.clone is None:
            return socket_for(self.root)
        common = self.clone.common
        return socket_for((common.parent if common.name == ".git" else common) / self.first_place)

    def make_store_folder(self) -> None:
        """Create the store's folder, private and ignored by git, if there is none yet."""
        self.store.mkdir(mode=0o700, exist_ok=True)
        if not (ignore := self.store / ".gitignore").exists():
            # Without this, a power cut could lose the folder and all that was flushed into it.
            for folder in self.store.parents[:2]:
                sync_folder(folder)
            ignore.write_text("*\n")

    def log_tail(self, lines: int) -> list[str]:
        if not self.log_file.exists():
            return []
        return self.log_file.read_text(errors="replace").splitlines()[-lines:]

    def _own_or_main(self, name: str) -> Path:
        """A file of ``.kk/``: the main checkout's if that has it, and otherwise this one's."""
        top = self.clone and self.clone.worktree("")
        mains = top and top / self.subfolder / ".kk" / name
        return mains if mains and mains.exists() else self.folder / name

    def _first_place(self) -> str:
        if self.subfolder.parts:
            with suppress(OSError):
                return self.first_place_file.read_text(errors="replace").strip()
        return self.subfolder.as_posix()


def socket_for(folder: Path) -> Path:
    # Two cheap checksums stand in for hashlib, whose import would slow every command.
    name = os.fsencode(folder)
    return runtime_folder() / f"{zlib.crc32(name):08x}{zlib.crc32(name[::-1]):08x}.sock"


def _below_home(place: str) -> str:
    return "." if place == "." else f"in-{place.replace('/', '%2F')}"
