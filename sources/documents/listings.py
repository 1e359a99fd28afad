"""Which version of each document each checkout holds. It is a cache: git can give it again."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import orjson

from ...protocol.files import write_atomically
from ...protocol.problems import Problem
from ...store.records import derive_id
from .passages import Place, Version

#: Raise it when a file would give other passages than before: every document is then read again.
_FORMAT = 1


@dataclass
class Listing:
    """One checkout's documents, by path."""

    root: Path
    #: Replaced whole at each change, so that it can be read without a lock.
    versions: dict[str, Version] = field(default_factory=dict[str, Version])

    #: The versions that it had on other branches, whose passages stay in the graph.
    kept: dict[str, list[Version]] = field(default_factory=dict[str, list[Version]])
    #: The commit that was last checked out, and every document that a commit has held. The
    #: second is unknown for a store of release 0.2.0.
    head: str | None = None
    committed: set[str] | None = field(default_factory=set[str])

    def all_of(self, path: str) -> list[Version]:
        return [*filter(None, [self.versions.get(path)]), *self.kept.get(path, ())]

    def save(self, folder: Path) -> None:
        file = folder / f"{derive_id('checkout', str(self.root))}.json"
        if not (self.versions or self.root.is_dir()):
            file.unlink(missing_ok=True)
            return
        saved: dict[str, Any] = {
            "format": _FORMAT,
            "root": os.fsencode(self.root).hex(),
            "versions": self.versions,
        }
        saved |= {"kept": self.kept, "head": self.head, "committed": self.committed}
        folder.mkdir(exist_ok=True)
        write_atomically(file, orjson.dumps(saved, default=list))


def load_listings(folder: Path) -> dict[Path, Listing]:
    listings: dict[Path, Listing] = {}
    for file in folder.glob("*.json"):
        with suppress(OSError, ValueError, KeyError, TypeError):
            saved = orjson.loads(file.read_bytes())
            read, root = partial(_version, saved["format"]), bytes.fromhex(saved["root"])
            listing = Listing(
                Path(os.fsdecode(root)),
                {path: read(version) for path, version in saved["versions"].items()},
                {path: list(map(read, kept)) for path, kept in saved.get("kept", {}).items()},
                saved.get("head"),
                None if saved.get("committed") is None else set(saved["committed"]),
            )
            listings[listing.root] = listing
    return listings


def _version(format: int, saved: dict[str, Any]) -> Version:
    return Version(
        saved["blob"] if format == _FORMAT else "",
        tuple(Place(*place) for place in saved["places"]),
        tuple(Problem(**problem) for problem in saved["problems"]),
    )
