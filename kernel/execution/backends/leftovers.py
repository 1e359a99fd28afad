"""What was built from a file that a view removes or replaces, and must not be in the view."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from glob import escape
from itertools import takewhile
from pathlib import Path, PurePosixPath

from ....workspace.change import Replaced
from ....workspace.checkout import Checkout
from ....workspace.folders import files_below
from ....workspace.ignoring import is_debris

_SOURCE = re.compile(r"(.+)\.(?:[cm]?[jt]sx?|java|kt|scala|groovy|c|cc|cpp|cxx|coffee)")
#: A compiler's output, and within its name the name of the source without its ending.
_OUTPUT = re.compile(r"(.+?)(?:\.(?:[cm]?js|d\.[cm]?ts)(?:\.map)?|(?:Kt)?(?:\$.*)?\.class|\.[od])")
#: The folders into which Maven and Gradle copy resources under their own names.
_COPIED_INTO = frozenset({"classes", "test-classes", "resources"})


def without_leftovers(root: Path, replaced: Replaced) -> Replaced:
    """The replacements, with stale build output and the folders left empty as absent too."""
    removed = {path for path, file in replaced.items() if not file and os.path.lexists(root / path)}
    stale = [*_bytecode(root, replaced), *(_built_from(root, removed, replaced) if removed else ())]
    result = dict.fromkeys(stale) | dict(replaced)
    kept = {str(parent) for path in replaced if replaced[path] for parent in Path(path).parents}
    folders = {str(parent) for path in replaced for parent in Path(path).parents[:-1]} - kept
    for folder in sorted(folders - replaced.keys(), key=len, reverse=True):
        with suppress(OSError):
            names = {entry.name for entry in (root / folder).iterdir()} - {"__pycache__"}
            is_emptied = all(result.get(f"{folder}/{name}", True) is None for name in names)
            if is_emptied and not (root / folder).is_symlink():
                result[folder] = None
    return result


def _bytecode(root: Path, replaced: Replaced) -> Iterator[str]:
    """Python trusts bytecode whose source has the same size and the same second of change."""
    for path in map(PurePosixPath, replaced):
        if path.suffix == ".py":
            for file in (root / path.parent / "__pycache__").glob(f"{escape(path.stem)}.*.pyc"):
                yield str(file.relative_to(root))


def _built_from(root: Path, removed: set[str], replaced: Replaced) -> Iterator[str]:
    """The ignored files that were compiled or copied from a removed one.

    Few build tools delete them, so a test that the view lacks would still run from ``dist/``.
    An output belongs to those sources of its name whose folders end most like its own.
    """
    checkout = Checkout(root)
    tree = checkout.tree()
    wanted = {name for path in removed for name in _names(path, _SOURCE)}
    sources = defaultdict[str, list[str]](list)
    for path in {*tree.files, *removed, *(path for path in replaced if replaced[path])}:
        for name in wanted.intersection(_names(path, _SOURCE)):
            sources[name].append(path)
    for output in _ignored_files(checkout, tree.ignored):
        name, *compiled = _names(output, _OUTPUT)
        names = compiled if _COPIED_INTO.isdisjoint(output.split("/")) else [name, *compiled]
        if rivals := [path for name in names for path in sources.get(name, ())]:
            likeness = {path: _shared_folders(path, output) for path in rivals}
            best = max(likeness.values())
            if all(path in removed for path in rivals if likeness[path] == best):
                yield output


def _names(path: str, pattern: re.Pattern[str]) -> list[str]:
    """The file's name and, if it is of the pattern's kind, that name with any ending."""
    name = path.rpartition("/")[2]
    return [name, *([f"{match[1]}.*"] if (match := pattern.fullmatch(name)) else [])]


def _shared_folders(one: str, other: str) -> int:
    upward = zip(one.split("/")[-2::-1], other.split("/")[-2::-1], strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], upward)))


def _ignored_files(checkout: Checkout, entries: Iterable[str]) -> Iterator[str]:
    """All but installed packages and other checkouts, which were not built from this one."""

    def skip(path: str) -> bool:
        is_environment = path.endswith("/") and (checkout.root / path / "pyvenv.cfg").exists()
        return is_environment or is_debris(path) or checkout.is_foreign(path)

    for entry in (entry for entry in entries if not skip(entry)):
        if entry.endswith("/"):
            yield from (path for path, _ in files_below(checkout.root, skip, entry))
        else:
            yield entry
