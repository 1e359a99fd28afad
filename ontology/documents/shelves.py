"""Which version of each document each checkout holds. It is a cache: git can give it again."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import orjson

from ...protocol.files import write_atomically
from ...store.records import derive_id
from ..readers.problems import Problem
from .passages import Place, Version

#: Raise it when a file would give other passages than before: every document is then read again.
_FORMAT = 1


@dataclass
class Shelf:
    """One checkout's documents, by path."""

    root: Path
    #: Replaced whole at each change, so that it can be read without a lock.
    versions: dict[str, Version] = field(default_factory=dict[str, Version])

    def save(self, folder: Path) -> None:
        file = folder / f"{derive_id('checkout', str(self.root))}.json"
        if not (self.versions or self.root.is_dir()):
            file.unlink(missing_ok=True)
            return
        saved = {"format": _FORMAT, "root": os.fsencode(self.root).hex(), "versions": self.versions}
        folder.mkdir(exist_ok=True)
        write_atomically(file, orjson.dumps(saved, default=list))


def load_shelves(folder: Path) -> dict[Path, Shelf]:
    shelves: dict[Path, Shelf] = {}
    for file in folder.glob("*.json"):
        with suppress(OSError, ValueError, KeyError, TypeError):
            saved = orjson.loads(file.read_bytes())
            versions = {
                path: Version(
                    version["blob"] if saved["format"] == _FORMAT else "",
                    tuple(Place(*place) for place in version["places"]),
                    tuple(Problem(**problem) for problem in version["problems"]),
                )
                for path, version in saved["versions"].items()
            }
            root = Path(os.fsdecode(bytes.fromhex(saved["root"])))
            shelves[root] = Shelf(root, versions)
    return shelves
