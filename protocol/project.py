"""A project: the folder that holds ``.kk/``, and where everything in it lives."""

import os
import zlib
from pathlib import Path

from .errors import KernelError
from .places import runtime_folder


class Project:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.folder = self.root / ".kk"
        self.config_file = self.folder / "config.toml"
        self.policy_file = self.folder / "policy.yaml"
        self.store = self.folder / "store"
        self.log_file = self.store / "daemon.log"

    @classmethod
    def find(cls, start: str | os.PathLike[str] | None = None) -> "Project":
        """The project at ``start``, else at ``KK_PROJECT``, else the nearest one upward."""
        named = start or os.environ.get("KK_PROJECT")
        first = Path(named or Path.cwd()).expanduser().resolve()
        for folder in [first] if named else [first, *first.parents]:
            if (folder / ".kk").is_dir():
                return cls(folder)
        raise KernelError(
            "no_project",
            f"There is no Knowledge Kernel project at {first}.",
            hint="Run `kk init` in the project's folder, or name one with --project.",
        )

    @property
    def socket(self) -> Path:
        """Outside the project, because a socket's path is limited to about 100 bytes."""
        # Two cheap checksums stand in for hashlib, whose import would slow every command.
        root = os.fsencode(self.root)
        return runtime_folder() / f"{zlib.crc32(root):08x}{zlib.crc32(root[::-1]):08x}.sock"

    def make_store_folder(self) -> None:
        """Create ``store/``, private and ignored by git, if this checkout has none yet."""
        self.store.mkdir(mode=0o700, exist_ok=True)
        if not (ignore := self.store / ".gitignore").exists():
            ignore.write_text("*\n")

    def log_tail(self, lines: int) -> list[str]:
        if not self.log_file.exists():
            return []
        return self.log_file.read_text(errors="replace").splitlines()[-lines:]
