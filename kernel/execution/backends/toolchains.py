"""The user's toolchains, with their caches and settings but never their credentials."""

import json
import os
import re
import sys
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, cast

from ....workspace.ignoring import read_or_empty

SYSTEM = tuple(map(Path, ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store")))

#: The variables of the user's environment that say which tools to use and where they keep things.
_VARIABLES = re.compile(
    r"(JAVA|MAVEN|GRADLE|GRADLE_USER|CARGO|RUSTUP|VOLTA|COREPACK|PNPM|GEM|XDG_CACHE|XDG_DATA)_HOME"
    r"|(PYENV|RBENV|NODENV|GOENV)_(ROOT|VERSION)|(ASDF|MISE)_DATA_DIR|NVM_DIR|RUSTUP_TOOLCHAIN"
    r"|GO(ROOT|PATH|CACHE|MODCACHE|FLAGS|TOOLCHAIN)|RUSTFLAGS|VIRTUAL_ENV|CONDA_PREFIX|DOTNET_ROOT"
    r"|UV_(CACHE_DIR|PYTHON|PYTHON_INSTALL_DIR|DEFAULT_INDEX|INDEX_URL)"
    r"|(?i:npm_config_(cache|registry))"
)
_LOGIN = re.compile(r"(?<=://)[^/\s]*@")
_TOKEN_IN_PATH = re.compile(
    r"(://[^\s\"']*?)/(?=[\w-]*\d)(?=[\w-]*[A-Z])(?=[\w-]*[a-z])[\w-]{16,}(?=/)"
)
_MAC_CACHE = "~/Library/Caches"


class Place(NamedTuple):
    """A folder of a tool: ``below`` the variable's value or, if that is unset, a default."""

    variable: str
    defaults: tuple[str, ...]
    below: str = ""

    def find(self) -> list[Path]:
        value = os.environ.get(self.variable) or os.environ.get(self.variable.upper())
        cache = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
        data = os.environ.get("XDG_DATA_HOME") or "~/.local/share"
        defaults = (default.format(cache=cache, data=data) for default in self.defaults)
        folders = value.split(os.pathsep) if value else defaults
        paths = (Path(folder, self.below).expanduser() for folder in folders)
        return [path for path in paths if path.is_absolute() and os.access(path, os.F_OK)]


#: Where version managers keep the tools that their shims start.
_MANAGED = (
    *(Place(f"{name.upper()}ENV_ROOT", (f"~/.{name}env",)) for name in ("py", "rb", "nod", "go")),
    Place("RUSTUP_HOME", ("~/.rustup",)),
    Place("VOLTA_HOME", ("~/.volta",)),
    Place("ASDF_DATA_DIR", ("~/.asdf",)),
    Place("MISE_DATA_DIR", ("{data}/mise",)),
    Place("UV_PYTHON_INSTALL_DIR", ("{data}/uv/python",)),
    *(Place(name, ()) for name in ("JAVA_HOME", "MAVEN_HOME", "GOROOT", "DOTNET_ROOT")),
    Place("GEM_HOME", ()),
    Place("", ("~/.tool-versions", "~/.python-version", "~/.local/lib")),
    Place("PLAYWRIGHT_BROWSERS_PATH", ("{cache}/ms-playwright", f"{_MAC_CACHE}/ms-playwright")),
)
#: What marks the top of a virtual environment, a conda environment, a JDK and Go.
_MARKS_OF_AN_INSTALLATION = ("pyvenv.cfg", "conda-meta", "lib/jvm.cfg", "pkg/tool")
#: The folders beside ``bin`` that any other installation needs, such as Node's or Homebrew's.
_PARTS = ("lib", "lib64", "libexec", "include", "share", "boot", "conf", "opt", "Cellar")

#: Downloaded packages, which their tools can use without writing to them.
_DOWNLOADS = (
    Place("npm_config_cache", ("~/.npm",), "_cacache"),
    # This holds the version of pnpm that a project's `packageManager` names.
    Place("PNPM_HOME", ("{data}/pnpm", "~/Library/pnpm"), ".tools"),
    Place("COREPACK_HOME", ("{cache}/node/corepack",)),
    Place("", ("{data}/pnpm/store", "~/Library/pnpm/store", "{cache}/yarn", "~/.yarn/berry/cache")),
    Place("", ("~/.bun/install/cache", "~/.m2/repository", "~/.m2/wrapper", "~/.nuget/packages")),
    Place("", ("{cache}/pypoetry/virtualenvs", f"{_MAC_CACHE}/pypoetry/virtualenvs")),
    Place("CARGO_HOME", ("~/.cargo",), "registry"),
    Place("CARGO_HOME", ("~/.cargo",), "git"),
    Place("GOMODCACHE", ()),
    Place("GOPATH", ("~/go",), "pkg"),
)
#: Caches whose tools fail unless they can write to them.
_WRITTEN = (
    Place("UV_CACHE_DIR", ("{cache}/uv",)),
    Place("GOCACHE", ("{cache}/go-build", f"{_MAC_CACHE}/go-build")),
    Place("GRADLE_USER_HOME", ("~/.gradle",), "caches"),
    Place("GRADLE_USER_HOME", ("~/.gradle",), "wrapper"),
)
#: The files of an installation in which a login may be kept.
_CREDENTIALS = (
    *("etc/npmrc", "conf/settings.xml", ".condarc", "conda-meta/state", "pip.conf", ".env"),
    *("credentials", "credentials.toml", "corefx/cryptography", "etc/conda/activate.d"),
)
#: Where a version manager keeps further installations inside its own.
_NESTED = ("envs/*", "versions/*", "versions/*/envs/*", "installs/*/*")
_GIT_LOGIN = re.compile(
    r"(?<=://)[^/\s]*:[^/\s]*@|(?<=https://)[^/\s]*@|^\s*extraheader\s*=.*", re.I | re.M
)

#: A cache is keyed by the registry that filled it, so these settings must come along.
_NPM_SETTING = re.compile(r"\s*((@[\w.-]+:)?registry|cache|store-dir|legacy-peer-deps|nodedir)\s*=")
_CARGO_SETTINGS = Place("CARGO_HOME", ("~/.cargo",), "config.toml")
_TOML_SETTINGS = (
    (
        _CARGO_SETTINGS,
        re.compile(r"(source|target|profile|alias)\..*|registries\..*\.index|build\.rustflags"),
    ),
    (
        Place("", ("~/.config/uv/uv.toml", "/etc/uv/uv.toml")),
        re.compile(r"index|index-url|extra-index-url|python-preference"),
    ),
)

#: These make each tool use its cache at once, rather than wait for a network that is not there.
OFFLINE = {
    "npm_config_offline": "true",
    "npm_config_update_notifier": "false",
    "UV_OFFLINE": "1",
    "UV_LINK_MODE": "copy",
    "PIP_RETRIES": "0",
    "CARGO_NET_OFFLINE": "true",
    "GOPROXY": "off",
    # Maven would refuse what it downloaded from a mirror that only the user's settings name.
    "MAVEN_OPTS": "-Daether.enhancedLocalRepository.trackingFilename=untracked",
}


def search_path(root: Path) -> list[Path]:
    """The folder's virtual environment, the user's PATH, and last the Python that runs us."""
    folders = [root / ".venv" / "bin", *map(Path, os.get_exec_path()), Path(sys.executable).parent]
    # A folder that this user cannot enter is passed over, where ``is_dir`` would raise.
    usable = (folder for folder in folders if folder.is_absolute() and os.access(folder, os.X_OK))
    return list(dict.fromkeys(filter(Path.is_dir, usable)))


def environment(root: Path) -> dict[str, str]:
    """The search path, and those of the user's variables that say which tools to use."""
    chosen = (name for name in os.environ if _VARIABLES.fullmatch(name))
    path = os.pathsep.join(map(str, search_path(root)))
    return {name: _without_logins(os.environ[name]) for name in chosen} | {"PATH": path}


def _without_logins(text: str) -> str:
    """Some registries take their token as a part of the address's path."""
    return _TOKEN_IN_PATH.sub(r"\1", _LOGIN.sub("", text))


def own_build_folders(root: Path) -> dict[str, str]:
    """The variables that keep a view's build out of a folder that the checkout shares.

    Cargo would later take what the view built there for a build of the user's own files.
    """
    files = [*_CARGO_SETTINGS.find(), *(f / ".cargo/config.toml" for f in (root, *root.parents))]
    is_moved = any(b"target-dir" in read_or_empty(file) for file in files)
    return {"CARGO_TARGET_DIR": str(root / "target")} if is_moved else {}


def managed() -> list[Path]:
    return [path for place in _MANAGED for path in place.find()]


def caches(*, read_only: bool = False) -> list[Path]:
    """The tools' caches, or only those that are of use when they cannot be written."""
    places = _DOWNLOADS if read_only else _DOWNLOADS + _WRITTEN
    return [path for place in places for path in place.find() if not _holds_home(path)]


def empty_caches(folder: Path) -> dict[str, str]:
    """The variables for a sandbox that can overlay no cache, which put new ones in the folder.

    With an empty cache uv can build nothing, so it is told to use the environment as it is.
    """
    names = ("XDG_CACHE_HOME", *(place.variable for place in _WRITTEN))
    return {name: str(folder / name) for name in names} | {"UV_NO_SYNC": "1"}


def installations(root: Path) -> set[Path]:
    """What the programs on the search path need in order to run, beside the system's folders.

    The work may have put links into the checkout's ``.venv``, so a link counts only if it leads
    to a program.
    """
    found = set(managed())
    pending, seen = [*search_path(root), Path(sys.base_prefix, "bin")], set[Path]()
    while pending:
        folder = pending.pop()
        in_system = any(map(folder.is_relative_to, SYSTEM)) and folder != Path("/usr/local/bin")
        if folder in seen or in_system or _holds_home(folder):
            continue
        seen.add(folder)
        if (real := folder.resolve()).name != "bin" and folder.is_relative_to(root):
            continue
        found.update(_installation(folder))
        pending.append(real)
        for program in _linked_programs(folder):
            if program.parent.name == "bin":
                pending.append(program.parent)
            else:
                found.add(program)
    return {path for path in found if os.access(path, os.F_OK) and not _holds_home(path)}


def _linked_programs(folder: Path) -> Iterator[Path]:
    with suppress(OSError), os.scandir(folder) as entries:
        for link in (Path(entry) for entry in entries if entry.is_symlink()):
            if os.access(link, os.X_OK) and link.is_file():
                yield Path(os.path.normpath(folder / link.readlink()))


def _installation(programs: Path) -> list[Path]:
    """A folder of programs, and as much of the folder around it as belongs to them."""
    prefix = programs.parent
    if programs.name not in ("bin", "condabin") or _holds_home(prefix) or prefix.name == ".local":
        return [programs]
    is_whole = any(os.access(prefix / mark, os.F_OK) for mark in _MARKS_OF_AN_INSTALLATION)
    if is_whole or prefix.parent == Path("/opt"):
        return [prefix]
    has_libraries = any(os.access(prefix / name, os.F_OK) for name in ("lib", "libexec"))
    return [programs, *(prefix / name for name in _PARTS if has_libraries)]


def _holds_home(path: Path) -> bool:
    real, home = os.path.realpath(path), os.path.realpath(Path.home())
    return real in ("/", "/tmp") or f"{home}/".startswith(f"{real}/")


def credentials(installed: set[Path]) -> list[Path]:
    """The files in and beside these folders that may hold a login."""
    prefixes = {Path("/usr/local"), *installed, *(path.parent for path in installed)}
    prefixes |= {nested for folder in managed() for nested in _nested(folder)}
    prefixes |= {nested for folder in installed for nested in folder.glob("envs/*")}
    files = [prefix / name for prefix in prefixes for name in _CREDENTIALS]
    files += Place("CARGO_HOME", (), "credentials.toml").find()
    return [file for file in files if os.access(file, os.F_OK)]


def _nested(folder: Path) -> Iterator[Path]:
    return (nested for pattern in _NESTED for nested in folder.glob(pattern))


def git_settings(folders: Iterable[Path]) -> dict[Path, str]:
    """Those of git's settings files that hold a login, each with its text less the login."""
    own = [
        place
        for folder in folders
        for place in (folder / ".git", folder)
        if (place / "HEAD").is_file()
    ]
    files = [file for git in own for file in (git / "config", *git.glob("modules/*/config"))]
    texts = {file: read_or_empty(file).decode(errors="replace") for file in files}
    return {
        file: _GIT_LOGIN.sub("", text) for file, text in texts.items() if _GIT_LOGIN.search(text)
    }


def settings() -> dict[Path, str]:
    """The settings files that the sandbox shows in place of the user's, by path."""
    home = Path.home()
    files = {
        home / ".m2" / "settings.xml": "<settings><offline>true</offline></settings>\n",
        home / ".gitconfig": "[user]\nname = Sandbox\nemail = sandbox@localhost\n",
    }
    lines: list[str] = []
    for file in (Path("/etc/npmrc"), home / ".npmrc"):
        with suppress(OSError):
            lines += file.read_text(errors="replace").splitlines()
    files[home / ".npmrc"] = "\n".join(filter(_NPM_SETTING.match, lines))
    for place, wanted in _TOML_SETTINGS:
        for file in place.find():
            with suppress(OSError, ValueError):
                files[file] = "\n".join(_toml_lines(tomllib.loads(file.read_text()), wanted))
    return {path: _without_logins(text) for path, text in files.items()}


def _toml_lines(table: dict[str, Any], wanted: re.Pattern[str], *above: str) -> Iterator[str]:
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _toml_lines(cast("dict[str, Any]", value), wanted, *above, name)
        elif wanted.fullmatch(".".join((*above, name))):
            written = json.dumps(value, separators=(",", "="), ensure_ascii=False)
            yield f"{'.'.join(map(json.dumps, (*above, name)))} = {written}"
