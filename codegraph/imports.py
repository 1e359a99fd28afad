"""Which of a checkout's files an import names.

The aliases of tsconfig.json, package.json, go.mod, Cargo.toml and pyproject.toml come first. Else
an import is matched to the ends of paths, and where several files fit, to the one nearest to the
file that imports. What is not found is taken to be a dependency.
"""

import posixpath
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import lru_cache

from .file_kinds import is_test
from .manifests import Manifests
from .symbols.languages import family_of
from .symbols.matching import parts_of

#: In these languages a file of such a name stands for its folder.
FOLDER_FILES = {"__init__": "python", "index": "javascript", "mod": "rust", "lib": "rust"}
_SCRIPT_ENDING = re.compile(r"\.(?:[cm]?[jt]sx?|rb|vue|svelte)$")
_SCRIPT_ALIAS = re.compile(r"^[@~#]/|^\$(?=lib\b)")


class Resolver:
    def __init__(
        self, paths: Collection[str], read: Callable[[str], bytes] = lambda _: b""
    ) -> None:
        """``paths`` are all of the checkout's, and ``read`` gives the content of a manifest."""
        #: By family of languages and last name, each module's full name and its file.
        self._modules = defaultdict[tuple[str, str], list[tuple[str, str]]](list)
        self._paths, self._manifests = paths, Manifests(paths, read)
        self.files = lru_cache(maxsize=20_000)(self._files)
        self._imported = lru_cache(maxsize=500)(self._resolved)
        # Code comes before the declarations of its types.
        for path in sorted(paths, key=lambda path: (path.endswith((".d.ts", ".pyi")), path)):
            if (family := family_of(path)) and not (family == "go" and is_test(path)):
                module = module_of(path)
                self._modules[family, posixpath.basename(module)].append((module, path))

    def imported_by(self, path: str, names: Iterable[str]) -> list[str]:
        """The files that ``path`` imports by these names, as its outline gives them."""
        return self._imported(path, tuple(names))

    def _resolved(self, path: str, names: tuple[str, ...]) -> list[str]:
        found = (_first(self.files(path, each) for each in _shortened(path, n)) for n in names)
        return [file for file in dict.fromkeys(f for each in found for f in each) if file != path]

    def _files(self, path: str, name: str) -> list[str]:
        """The file of the module that has just this name, or the files of a Go package."""
        family, folder = family_of(path), posixpath.dirname(path)
        if family in ("javascript", "ruby", "c"):
            name = _SCRIPT_ENDING.sub("", name) if family != "c" else name
            beside = self._exactly(family, posixpath.join(folder, name))[:1]
            if name.startswith(".") or (family == "c" and beside):
                return beside
            if family != "javascript":
                return self._nearest(path, name)
            aliased = (_SCRIPT_ENDING.sub("", each) for each in self._manifests.scripts(path, name))
            if (found := _first(self._exactly(family, each) for each in aliased)[:1]) or not (
                _SCRIPT_ALIAS.match(name)
            ):
                return found
            return self._nearest(path, _SCRIPT_ALIAS.sub("", name).removesuffix("/index"))
        if family == "go":
            return _first(self._exactly(family, each) for each in self._manifests.go_folders(name))
        parts = parts_of(name)
        if family == "rust":
            return self._rust(path, parts)
        if family != "python":
            # PHP's autoloading puts a namespace's first parts in a folder of any name.
            starts = range(max(len(parts) - 1, 1) if family == "php" else 1)
            return _first(self._nearest(path, "/".join(parts[start:])) for start in starts)
        if steps := len(name) - len(name.lstrip(".")):
            return self._exactly(family, "/".join([*path.split("/")[:-steps], *parts]))[:1]
        if (home := self._manifests.python_packages.get(parts[0])) is not None:
            return self._exactly(family, "/".join(filter(None, [home, *parts[1:]])))[:1]
        if parts[0] in sys.stdlib_module_names:
            is_script = not self._is_package(folder)
            return self._exactly(family, posixpath.join(folder, *parts))[:1] if is_script else []
        return self._nearest(path, "/".join(parts))

    def _rust(self, path: str, parts: list[str]) -> list[str]:
        file = path if parts[0] in ("self", "super", "crate") else self.crate(parts.pop(0))
        for part in parts:
            if file and part != "self":
                file = self.submodule(file, part)
        return [file] if file else []

    def crate(self, name: str) -> str | None:
        """The root file of the workspace's crate of this name."""
        declared = self._manifests.crates.get(name, "")
        return declared if declared in self._paths and family_of(declared) == "rust" else None

    def submodule(self, path: str, name: str) -> str | None:
        """A module inside that of a Python or Rust file. Rust's `super` and `crate` are, too."""
        family, module = family_of(path), module_of(path)
        if family == "python":
            return next(iter(self._exactly(family, posixpath.join(module, name))), None)
        if name == "crate":
            above = self.submodule(path, "super")
            return self.submodule(above, name) if above else path
        if name == "super":
            folder = posixpath.dirname(module)
            files = [f"{folder}.rs", *(f"{folder}/{own}.rs" for own in ("mod", "lib", "main"))]
            is_root = posixpath.basename(path) in ("lib.rs", "main.rs")
            return None if is_root else next((f for f in files if f in self._paths), None)
        # The root of a program or of a test has its modules beside it.
        folders = (module, posixpath.dirname(path))
        found = _first(self._exactly(family, posixpath.join(each, name)) for each in folders)
        return next((file for file in found if file != path), None)

    def _exactly(self, family: str, module: str) -> list[str]:
        module = posixpath.normpath(module)
        module = module.removesuffix("/index") if family == "javascript" else module
        module = "" if module == "." or (family, module) == ("javascript", "index") else module
        fitting = self._modules.get((family, posixpath.basename(module)), ())
        return [file for name, file in fitting if name == module]

    def _nearest(self, path: str, ending: str) -> list[str]:
        family = family_of(path)
        fitting = [
            file
            for name, file in self._modules.get((family, posixpath.basename(ending)), ())
            if f"/{name}".endswith(f"/{ending}")
            # `import yaml` does not mean the `yaml` module inside some package.
            and not (family == "python" and self._is_package(name.removesuffix(ending)))
        ]
        return sorted(fitting, key=lambda file: -len(posixpath.commonpath([file, path])))[:1]

    def _is_package(self, folder: str) -> bool:
        """Whether Python has a package at ``folder``, or at a folder above it but the root."""
        folder = folder.rstrip("/")
        return bool(folder) and (
            f"{folder}/__init__.py" in self._paths or self._is_package(posixpath.dirname(folder))
        )


def module_of(path: str) -> str:
    """The name by which a file is imported, from the checkout's root."""
    folder, _, name = path.rpartition("/")
    family, stem = family_of(path), name.rpartition(".")[0].removesuffix(".d")
    if family == "go" or FOLDER_FILES.get(stem) == family:
        return folder
    return path if family == "c" else f"{folder}/{stem}" if folder else stem


def _shortened(path: str, name: str) -> Iterator[str]:
    """The name, and then less of it, since its last parts may name something inside the file."""
    yield name
    separator = {"python": ".", "java": ".", "csharp": ".", "rust": "::"}.get(family_of(path))
    fewest = 2 if family_of(path) in ("java", "csharp") else 1
    while separator and separator in name and name.strip("."):
        start, _, _ = name.rpartition(separator)
        name = start if start.strip(".") else f"{start}."
        if len(parts_of(name)) >= fewest:
            yield name


def _first(answers: Iterable[list[str]]) -> list[str]:
    return next(filter(None, answers), list[str]())
