"""Opening the store in a folder, with whichever journal it has."""

from collections.abc import Callable
from pathlib import Path

from .changes import ChangeSet
from .engine import EngineName
from .node import LocalNode, require_driver
from .store import Store

#: Given the record of another node's erasure, it removes the text from this node's own files.
Erasing = Callable[[Store, ChangeSet], None]


def open_store(folder: Path, engine: EngineName, erasing: Erasing) -> Store:
    if (membership := LocalNode(folder).membership) is None:
        return Store(folder, engine)
    require_driver()
    from .shared.replica import Replica

    return Replica(folder, engine, membership, erasing)
