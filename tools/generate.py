"""Write the files that are made from the operations: ``python tools/generate.py [WORD...]``.

With words, only the catalog files of the commands that start with them. With ``--check``, write
nothing, and fail if a file is out of date or something that was promised has gone.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

from knowledge_kernel.operations.describing import catalog_files
from knowledge_kernel.protocol import catalog
from knowledge_kernel.server.hosting import whole_wiring


def files(words: list[str]) -> Iterator[tuple[Path, str]]:
    """The catalog comes first: the rest is made from the commands that it describes."""
    for name, text in catalog_files(whole_wiring().operations).items():
        if not words or name.removesuffix(".json") in words:
            yield catalog.FOLDER / name, text
    if not words:
        import manual
        import stubs
        import surface

        yield from stubs.stub_files().items()
        yield from manual.pages().items()
        yield surface.SNAPSHOT, surface.snapshot()


def faults() -> Iterator[str]:
    made = dict(files([]))
    for path in {*made, *catalog.FOLDER.glob("*.json")}:
        if not path.exists() or path.read_text() != made.get(path):
            yield f"out of date (run `make generate`): {path.name}"
    import surface

    current = surface.current()
    for subject, items in surface.promised().items():
        if subject not in current or items - current[subject]:
            yield f"promised but gone: {subject}: {sorted(items - current.get(subject, set()))}"


if __name__ == "__main__":
    if sys.argv[1:] == ["--check"]:
        sys.exit("\n".join(faults()) or None)
    for path, text in files(sys.argv[1:]):
        path.write_text(text)
