"""Large values, kept as files named by their SHA-256."""

import hashlib
import re
from collections.abc import Callable
from pathlib import Path

from ..protocol.errors import KernelError
from ..protocol.files import sync_folder, write_atomically


class Blobs:
    """Put a blob before the commit that names it. Blobs are part of a backup."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def put(self, content: bytes) -> str:
        hash = hashlib.sha256(content).hexdigest()
        if self.read(hash) is None:
            write_atomically(self.folder / hash, content, 0o600)
        else:
            sync_folder(self.folder)  # Whoever wrote it may have been killed before this step.
        return hash

    def get(self, hash: str) -> bytes:
        """The content, checked against its hash."""
        if (content := self.read(hash)) is None:
            raise KernelError(
                "blob_damaged",
                f"The stored value {hash} is missing, was erased, or does not match its hash.",
                hint="Write the value again, or restore a backup with `kk store restore FILE`.",
            )
        return content

    def hashes(self) -> list[str]:
        return sorted(file.name for file in self.folder.glob("[0-9a-f]*"))

    def damaged(self) -> list[str]:
        return [hash for hash in self.hashes() if self.read(hash) is None]

    def remove(self, hash: str) -> None:
        if re.fullmatch("[0-9a-f]{64}", hash):
            (self.folder / hash).unlink(missing_ok=True)

    def remove_where(self, unwanted: Callable[[bytes], bool]) -> None:
        for hash in self.hashes():
            if unwanted((self.folder / hash).read_bytes()):
                (self.folder / hash).unlink()

    def read(self, hash: str) -> bytes | None:
        if not re.fullmatch("[0-9a-f]{64}", hash) or not (file := self.folder / hash).exists():
            return None
        content = file.read_bytes()
        return content if hashlib.sha256(content).hexdigest() == hash else None
