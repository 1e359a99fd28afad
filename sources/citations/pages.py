"""Copies of the pages that agents fetched, as files, since ``kk check`` opens no store.

Each passage has a file of its own, which goes when the passage is forgotten or erased.
"""

import hashlib
import shutil
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ...protocol.files import write_atomically
from ...protocol.project import Project


class SavedPage(NamedTuple):
    address: str
    version: str


def page_key(address: str) -> str:
    """Equal for the spellings of one address."""
    host, _, path = address.partition("#")[0].partition("://")[2].partition("/")
    plain = f"{host.lower().removeprefix('www.')}/{path.rstrip('/')}"
    return hashlib.sha256(plain.encode(errors="replace")).hexdigest()[:24]


class SavedPages:
    def __init__(self, project: Project) -> None:
        self._project = project

    def find(self, address: str) -> SavedPage | None:
        with suppress(OSError):
            if files := sorted((self._folder / page_key(address)).glob("mem*")):
                names = " ".join(file.name for file in files)
                fetched = files[0].read_text("utf-8").partition("\n")[0]
                return SavedPage(fetched, hashlib.sha256(names.encode()).hexdigest()[:24])
        return None

    def text(self, address: str) -> str:
        passages: list[tuple[int, str]] = []
        for file in (self._folder / page_key(address)).glob("mem*"):
            with suppress(OSError, ValueError):
                _, line, text = file.read_text("utf-8").split("\n", 2)
                passages.append((int(line), text))
        return "\n\n".join(text for _, text in sorted(passages))

    def put(self, address: str, id: str, line: int, text: str) -> None:
        (folder := self._folder / page_key(address)).mkdir(parents=True, exist_ok=True)
        write_atomically(folder / id, f"{address}\n{line}\n{text}")

    def remove(self, id: str) -> None:
        for file in self._folder.glob(f"*/{id}"):
            file.unlink()

    def clear(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    @property
    def _folder(self) -> Path:
        return self._project.store / "fetched"
