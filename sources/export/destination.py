"""Putting an export on disk without harming what is there."""

import gzip
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ...protocol.errors import KernelError
from ...protocol.files import replacing, write_atomically
from ...protocol.project import Clone
from ...workspace.ignoring import read_or_empty
from ...workspace.text import read_head

MARKER = ".kk-export"
"""Lists the files of an exported folder. Imports of a folder above it pass it by."""


def keep_out_of_git(path: Path) -> None:
    """Have this clone ignore the name, so that ``git add -A`` does not commit the whole store."""
    if clone := Clone.around(path.parent):
        exclude, line = clone.common / "info/exclude", path.name.encode()
        if line not in (rules := read_or_empty(exclude)).splitlines():
            write_atomically(exclude, b"\n".join([*rules.splitlines(), line, b""]))


def write_file(path: Path, parts: Iterable[bytes], *, opening: bytes, force: bool) -> None:
    """Write whole or not at all. Only a file that starts with ``opening`` is replaced unasked."""
    if path.exists() and not path.is_file():
        raise _in_the_way(path, "Name a file.")
    if path.exists() and not force and read_head(path, len(opening)) not in (opening, b""):
        raise _in_the_way(path, "Name another file, or replace it with --force.")
    # An export holds all that the store does, and the store is private to its user.
    with replacing(path, None if path.exists() else 0o600) as file:
        if path.suffix.lower() == ".gz":
            with gzip.GzipFile(filename="", fileobj=file, mode="wb", mtime=0) as packed:
                packed.writelines(parts)
        else:
            file.writelines(parts)


def write_folder(folder: Path, files: Iterable[tuple[str, str]], *, force: bool) -> int:
    """Write the files, and remove those of an earlier export that have no successor."""
    marker = folder / MARKER
    if folder.exists() and not folder.is_dir():
        raise _in_the_way(folder, "Name a folder.")
    if folder.exists() and not force and not marker.exists() and any(folder.iterdir()):
        raise _in_the_way(folder, "Name a new or empty folder, or write into it with --force.")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    before = (
        set(marker.read_text("utf-8", "replace").split("\n")) if marker.exists() else set[str]()
    )
    texts = dict(files)
    # Noted first, so that the next export can tidy up after one that was interrupted.
    write_atomically(marker, "\n".join(sorted(before | texts.keys())))
    for name in before - texts.keys():
        stale = folder / name
        if stale.is_file() and stale.resolve().is_relative_to(folder.resolve()):
            stale.unlink()
            with suppress(OSError):
                stale.parent.rmdir()
    for name, text in texts.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).unlink(missing_ok=True)
        (folder / name).write_bytes(text.encode())
    write_atomically(marker, "\n".join(sorted(texts)))
    return len(texts)


def _in_the_way(path: Path, remedy: str) -> KernelError:
    return KernelError(
        "path_in_use", f"{path} exists and is not an earlier export of this kind.", hint=remedy
    )
