"""The tools and packages that are installed for a checkout, on which its tests' results depend."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from . import toolchains

_TOOLS = ("python", "python3", "uv", "node", "npm", "go", "cargo", "java", "mvn", "cc", "make")
#: The files in which package managers and version managers note what is installed or chosen.
_RECORDS = (
    *(".package-lock.json", ".modules.yaml", ".yarn-state.yml", ".yarn-integrity"),
    *("pyvenv.cfg", "version", "settings.toml", "update-hashes/*"),
)


def package_folders(folder: str | Path, depth: int = 3) -> Iterator[Path]:
    """Each ``node_modules`` and virtual environment near the top of the folder."""
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in sorted(filter(os.DirEntry[str].is_dir, entries), key=lambda entry: entry.name):
            if entry.name == "node_modules" or os.path.lexists(f"{entry.path}/pyvenv.cfg"):
                yield Path(entry.path)
            elif depth > 1 and not entry.name.startswith(".") and not entry.is_symlink():
                yield from package_folders(entry.path, depth - 1)


def fingerprint(root: Path, *more: object) -> str:
    """A digest of the tools on the search path and of the installed packages.

    It uses names and records rather than times, so installing the same again changes nothing.
    """
    env, path = toolchains.environment(root), toolchains.search_path(root)
    facts: list[object] = [*more, sorted(env.items())]
    for tool in _TOOLS:
        if program := shutil.which(tool, path=env["PATH"]):
            facts += [os.path.realpath(program), Path(program).stat().st_size]
    for folder in path:
        with suppress(OSError):
            facts.append(_names(folder))
    managed = toolchains.managed()
    prefixes = [*(folder.parent for folder in path), *managed, *package_folders(root)]
    prefixes += [version for folder in managed for version in sorted(folder.glob("versions/*"))]
    for prefix in dict.fromkeys(prefixes):
        with suppress(OSError):
            facts += _packages(prefix)
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:32]


def _packages(prefix: Path) -> Iterator[object]:
    lists = [prefix] if prefix.name == "node_modules" else prefix.glob("lib/python*/*-packages")
    yield from ((folder, _names(folder)) for folder in sorted(lists))
    records = sorted(file for name in _RECORDS for file in prefix.glob(name) if file.is_file())
    yield from ((file, hashlib.sha256(file.read_bytes()).digest()) for file in records)


def _names(folder: Path) -> list[str]:
    names = os.listdir(folder)  # noqa: PTH208
    return sorted(name for name in names if name[0] != "." and name != "__pycache__")
