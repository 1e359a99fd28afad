"""Which of a checkout's files an import names.

No build configuration is read. An import is matched to the ends of paths, and where several files
fit, to the one nearest to the file that imports. What is not found is taken to be a dependency.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

from .sources import is_test
from .symbols import language_of

#: A file of such a name stands for its folder.
FOLDER_FILES = ("__init__", "index", "mod", "lib")
_FAMILIES = {"typescript": "javascript", "tsx": "javascript", "cpp": "c"}
_SEPARATOR = re.compile(r"::|[./\\]")
_SCRIPT_ENDING = re.compile(r"\.(?:[cm]?[jt]sx?|rb)$")
_SCRIPT_ALIAS = re.compile(r"^[@~#]/")


class Resolver:
    def __init__(self, paths: Iterable[str]) -> None:
        #: By family of languages and last name, each module's full name and its file.
        self._modules = defaultdict[tuple[str, str], list[tuple[str, str]]](list)
        self._resolved = lru_cache(maxsize=20_000)(self._resolve)
        for path in paths:
            if family := _family(path):
                module = _module(path, family)
                if not (family == "go" and is_test(path)):
                    self._modules[family, posixpath.basename(module)].append((module, path))

    def imported_by(self, path: str, names: Iterable[str]) -> list[str]:
        """The files that ``path`` imports by these names, as its outline gives them."""
        found = dict.fromkeys(file for name in names for file in self._resolved(path, name))
        return [file for file in found if file != path]

    def _resolve(self, path: str, name: str) -> list[str]:
        family, folder = _family(path), posixpath.dirname(path)
        if family in ("javascript", "ruby", "c"):
            name = _SCRIPT_ENDING.sub("", name) if family != "c" else name
            name = name.removesuffix("/index")
            beside = self._exactly(family, posixpath.normpath(posixpath.join(folder, name)))
            if name.startswith(".") or (family == "c" and beside):
                return beside
            is_package = family == "javascript" and not _SCRIPT_ALIAS.match(name)
            return [] if is_package else self._nearest(path, _SCRIPT_ALIAS.sub("", name))
        if family == "go":
            # The start of the name is the module's address, and the rest is the package's folder.
            parts = name.split("/")
            folders = ("/".join(parts[start:]) for start in range(1, len(parts)))
            return _first(self._exactly(family, each) for each in folders)
        parts = [part for part in _SEPARATOR.split(name) if part]
        if (base := _base(path, name)) is not None:
            parts = [part for part in parts if part not in ("crate", "self", "super")]
            names = ("/".join([*base, *parts[:end]]) for end in range(len(parts), -1, -1))
            return _first(self._exactly(family, each) for each in names)
        if family == "rust":
            parts = [parts[0], "src", *parts[1:]] if parts else []
        if family == "php":
            # Autoloading puts a namespace's first parts in a folder of any name.
            names = ("/".join(parts[start:]) for start in range(max(len(parts) - 1, 1)))
        else:
            # The last parts may name something inside the file.
            fewest = 1 if family == "python" else 2
            names = ("/".join(parts[:end]) for end in range(len(parts), fewest - 1, -1))
        return _first(self._nearest(path, each) for each in names)

    def _exactly(self, family: str, module: str) -> list[str]:
        module = module.removeprefix(".") if module == "." else module
        fitting = self._modules.get((family, posixpath.basename(module)), ())
        return [file for name, file in fitting if name == module]

    def _nearest(self, path: str, ending: str) -> list[str]:
        family = _family(path)
        fitting = [
            file
            for name, file in self._modules.get((family, posixpath.basename(ending)), ())
            if f"/{name}".endswith(f"/{ending}")
            # `import json` does not mean the `json` module inside some package.
            and not (family == "python" and self._is_package(name.removesuffix(ending)))
        ]
        return sorted(fitting, key=lambda file: (-len(posixpath.commonpath([file, path])), file))[
            :1
        ]

    def _is_package(self, folder: str) -> bool:
        """Whether Python has a package at ``folder``, or at a folder above it but the root."""
        folder = folder.rstrip("/")
        return bool(folder) and (
            f"{folder}/__init__.py" in self._exactly("python", folder)
            or self._is_package(posixpath.dirname(folder))
        )


def _family(path: str) -> str:
    language = language_of(path) or ""
    return _FAMILIES.get(language, language)


def _module(path: str, family: str) -> str:
    """The name by which a file is imported, from the checkout's root."""
    folder, name = posixpath.split(path)
    stem = posixpath.splitext(name)[0]
    if family == "go" or (stem in FOLDER_FILES and family in ("python", "javascript", "rust")):
        return folder
    return path if family == "c" else posixpath.join(folder, stem)


def _base(path: str, name: str) -> list[str] | None:
    """The module from which a relative import of Python or Rust starts."""
    if name.startswith("."):
        steps = len(name) - len(name.lstrip("."))
        return path.split("/")[:-steps]
    if not path.endswith(".rs"):
        return None
    own, steps = _module(path.replace("/main.rs", "/lib.rs"), "rust").split("/"), name.split("::")
    if steps[0] == "crate":
        return own[: len(own) - own[::-1].index("src")] if "src" in own else own[:-1]
    return own[: len(own) - steps.count("super")] if steps[0] in ("self", "super") else None


def _first(answers: Iterable[list[str]]) -> list[str]:
    return next(filter(None, answers), list[str]())
