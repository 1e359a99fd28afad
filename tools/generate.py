"""Write the files that are made from the operations: ``python tools/generate.py [WORD...]``.

With words, only the registry and the catalog files of the commands that start with them. With
``--check``, write nothing, and fail if a file is out of date.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import discover
from catalog_files import catalog_files

from knowledge_kernel.operations import registry
from knowledge_kernel.protocol import catalog


def files(words: list[str]) -> Iterator[tuple[Path, str]]:
    """The registry and the catalog come first, because the rest is made from them."""
    yield registry.FILE, discover.registry_text()
    for name, text in catalog_files(registry.operations().values()).items():
        if not words or name.removesuffix(".json") in words:
            yield catalog.FOLDER / name, text
    if not words:
        import manual
        import stubs

        yield from stubs.stub_files().items()
        yield from manual.pages().items()


def faults() -> Iterator[str]:
    made = dict(files([]))
    for path in {*made, *catalog.FOLDER.glob("*.json")}:
        if not path.exists() or path.read_text() != made.get(path):
            yield f"out of date (run `make generate`): {path.name}"


if __name__ == "__main__":
    if sys.argv[1:] == ["--check"]:
        sys.exit("\n".join(faults()) or None)
    for path, text in files(sys.argv[1:]):
        path.write_text(text)
