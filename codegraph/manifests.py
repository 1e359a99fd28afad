"""The other names that a checkout's manifests give to its folders. A broken manifest gives none."""

import json
import posixpath
import re
import tomllib
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any, cast

from .symbols.parsing import plain

MANIFEST = re.compile(
    r"(?:^|/)(?:[jt]sconfig[\w.-]*\.json|package\.json|go\.mod|Cargo\.toml|pyproject\.toml)$"
)
# A string, which stays, or else a comment or a trailing comma, which tsconfig.json allows.
_COMMENT = re.compile(r'("(?:[^"\\]|\\.)*")|//[^\n]*|/\*.*?\*/', re.DOTALL)
_TRAILING_COMMA = re.compile(r'("(?:[^"\\]|\\.)*")|,(?=\s*[]}])')
_GO_MODULE = re.compile(r'^\s*module\s+"?([^\s"]+)', re.MULTILINE)
_BUILT = re.compile(r"^(?:\./)?(?:dist|build|out|lib)/(?:(?:esm|cjs|types)/)?|\.d(?=\.ts$)")
_MOST_EXTENDED = 8


class Manifests:
    def __init__(self, paths: Collection[str], read: Callable[[str], bytes]) -> None:
        self._paths, self._read = paths, read
        self._parsed: dict[str, object] = {}

    def scripts(self, path: str, name: str) -> Iterator[str]:
        """The modules that a JavaScript import may mean, the likeliest first."""
        for folder, aliases in self._aliases:
            if path.startswith(folder):
                for pattern, targets in aliases:
                    start, star, end = pattern.partition("*")
                    if name == pattern or (star and name.startswith(start) and name.endswith(end)):
                        inner = name[len(start) : len(name) - len(end)]
                        yield from (target.replace("*", inner) for target in targets)
        for package, file in self._packages.items():
            if f"{name}/".startswith(f"{package}/"):
                inner, found = name[len(package) :], self._data(file)
                declared = [_at(found, "exports", f".{inner}")]
                declared += [] if inner else [_at(found, k) for k in ("source", "exports", "main")]
                # An entry point is often built from a file of the same name in src/.
                entries = [e for each in _strings(declared) for e in (_BUILT.sub("", each), each)]
                for entry in (*entries, inner.lstrip("/") or "index"):
                    yield from (_beside(file, each, entry) for each in ("src", "."))

    def go_folders(self, name: str) -> list[str]:
        if not self._go_modules:
            # The start of the name is the module's address, and the rest is the package's folder.
            parts = name.split("/")
            return ["/".join(parts[start:]) for start in range(1, len(parts)) if "." in parts[0]]
        return [
            _beside(file, "." + name[len(module) :])
            for module, file in sorted(self._go_modules.items(), reverse=True)
            if f"{name}/".startswith(f"{module}/")
        ]

    @cached_property
    def crates(self) -> dict[str, str]:
        """The root file of each library, also under the names that other crates give it."""
        found, files = dict[str, str](), self._named("Cargo.toml")
        for file in files:
            data = self._data(file)
            root = _beside(file, next(_strings(_at(data, "lib", "path")), "src/lib.rs"))
            for name in _strings([_at(data, "package", "name"), _at(data, "lib", "name")]):
                found[name.replace("-", "_")] = root
        for data in map(self._data, files):
            for table in (_at(data, "dependencies"), _at(data, "workspace", "dependencies")):
                for name, entry in _items(table):
                    real = next(_strings(_at(entry, "package")), "").replace("-", "_")
                    if real in found:
                        found.setdefault(name.replace("-", "_"), found[real])
        return found

    @cached_property
    def python_packages(self) -> dict[str, str]:
        """The folders of the packages that setuptools is told to find under another name."""
        return {
            name: _beside(file, folder)
            for file in self._named("pyproject.toml")
            for name, folder in _items(_at(self._data(file), "tool", "setuptools", "package-dir"))
            if name and isinstance(folder, str)
        }

    @cached_property
    def _go_modules(self) -> dict[str, str]:
        files = self._named("go.mod")
        return {name: file for file in files for name in _GO_MODULE.findall(self._text(file))}

    @cached_property
    def _packages(self) -> dict[str, str]:
        files = self._named("package.json")
        return {name: file for file in files for name in _strings(_at(self._data(file), "name"))}

    @cached_property
    def _aliases(self) -> list[tuple[str, list[tuple[str, list[str]]]]]:
        """For the folder of each tsconfig.json and package.json, its patterns. Deepest first."""
        found = [(file, self._paths_of(file)) for file in self._named("config")]
        for file in self._named("package.json"):
            imports = _items(_at(self._data(file), "imports"))
            found.append((file, [(k, [_beside(file, t) for t in _strings(v)]) for k, v in imports]))
        found.sort(key=lambda each: -each[0].count("/"))
        return [(file[: file.rfind("/") + 1], aliases) for file, aliases in found if aliases]

    def _paths_of(self, config: str) -> list[tuple[str, list[str]]]:
        files = [config]
        for file in files:
            for name in _strings(_at(self._data(file), "extends")):
                if len(files) < _MOST_EXTENDED:
                    files.append(_beside(file, name.removesuffix(".json") + ".json"))
        options = [(file, _at(self._data(file), "compilerOptions")) for file in files]
        bases = [_beside(file, url) for file, o in options for url in _strings(_at(o, "baseUrl"))]
        file, paths = next(((f, p) for f, o in options if (p := _at(o, "paths"))), (config, None))
        base = bases[0] if bases else posixpath.dirname(file)
        longest = sorted(_items(paths), key=lambda each: -len(each[0].partition("*")[0]))
        aliases = [(k, [posixpath.join(base, t) for t in _strings(v)]) for k, v in longest]
        return aliases + [("*", [posixpath.join(each, "*")]) for each in bases[:1]]

    @cached_property
    def _all(self) -> list[str]:
        endings = (".json", ".toml", ".mod")
        return sorted(p for p in self._paths if p.endswith(endings) and MANIFEST.search(p))

    def _named(self, name: str) -> list[str]:
        return [path for path in self._all if name in posixpath.basename(path)]

    def _text(self, path: str) -> str:
        return plain(self._read(path)).decode(errors="replace") if path in self._paths else ""

    def _data(self, path: str) -> object:
        if path not in self._parsed:
            text, data = self._text(path), None
            with suppress(ValueError, RecursionError):
                if path.endswith(".toml"):
                    data = tomllib.loads(text)
                else:
                    data = json.loads(_TRAILING_COMMA.sub(r"\1", _COMMENT.sub(r"\1", text)))
            self._parsed[path] = data
        return self._parsed[path]


def _items(table: object) -> list[tuple[str, object]]:
    return list(cast(dict[str, Any], table).items()) if isinstance(table, dict) else []


def _at(data: object, *keys: str) -> object:
    for key in keys:
        data = dict(_items(data)).get(key)
    return data


def _strings(value: object) -> Iterator[str]:
    """Those in a value of any shape, as the conditions of `exports` have."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for each in cast(list[Any], value):
            yield from _strings(each)
    else:
        for key, each in _items(value):
            yield from () if key.startswith("./") else _strings(each)


def _beside(file: str, *relative: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(file), *relative))
