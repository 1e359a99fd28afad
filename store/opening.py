"""Opening the store in a folder, with whichever journal it has."""

from pathlib import Path

from .engine import EngineName
from .node import LocalNode, require_driver
from .store import Erasing, Store


def open_store(folder: Path, engine: EngineName, erasing: Erasing) -> Store:
    if (membership := LocalNode(folder).membership) is None:
        return Store(folder, engine)
    require_driver()
    from .shared.replica import Replica

    return Replica(folder, engine, membership, erasing)
