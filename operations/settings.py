"""``.kk/config.toml``. Each part of the kernel declares the settings of its own section."""

import tomllib
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ..protocol.backends import DEFAULT_BACKEND, DEFAULT_MIRROR_BACKEND, BackendName
from ..protocol.errors import KernelError
from ..protocol.files import write_atomically
from ..protocol.project import Project
from ..store.engine import EngineName
from .extensions import SETTINGS, ExtensionPoint


class Settings(BaseModel):
    """Give every field a default and a description: the manual's table is made from them."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    extension_point: ClassVar[ExtensionPoint[Any]] = SETTINGS
    #: The TOML table; empty for the top level.
    section: ClassVar[str]

    @classmethod
    def of(cls, project: Project) -> Self:
        """The settings as the file has them now. Cheap enough for every request."""
        file = project.settings_file
        return _parse(cls, file, _content(file))

    @classmethod
    def update(cls, project: Project, **values: Any) -> None:
        """Set values, or remove those given as None, and keep the rest of the file as it is."""
        import tomlkit

        cls.of(project)
        source = project.settings_file
        file = project.config_file if source.parent == project.home else source
        document: Any = tomlkit.parse(_decoded(_content(source)))
        table: Any = document.setdefault(cls.section, {}) if cls.section else document
        for name, value in values.items():
            table.pop(name, None) if value is None else table.update({name: value})
        text = document.as_string()
        _parse(cls, file, text.encode())
        write_atomically(file, text)
        keep_settings(project)


class ProjectSettings(Settings):
    section = ""

    name: Annotated[
        str | None, Field(min_length=1, description="The entity whose rules bind all its work.")
    ] = None
    engine: Annotated[EngineName, Field(description="The graph engine.")] = "kuzu"
    backend: Annotated[
        BackendName | None,
        Field(description="Where commands run. If unset, checks use `sandbox` and mirrors `vm`."),
    ] = None

    @property
    def checks_backend(self) -> BackendName:
        return self.backend or DEFAULT_BACKEND

    @property
    def mirror_backend(self) -> BackendName:
        return self.backend or DEFAULT_MIRROR_BACKEND


def keep_settings(project: Project) -> None:
    """Copy the settings to git's folder, for a checkout that has none, as after ``git clean``."""
    if not (project.home and project.home.is_dir()):
        return
    copy, own = project.home / "config.toml", _content(project.config_file)
    if own and own != _content(copy):
        with suppress(OSError):
            write_atomically(copy, own)


def _content(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except FileNotFoundError:
        return b""


def _decoded(content: bytes) -> str:
    wide = content[:2] in (b"\xff\xfe", b"\xfe\xff")
    return content.decode("utf-16" if wide else "utf-8-sig", errors="replace")


@lru_cache(maxsize=64)
def _parse(kind: type[Settings], file: Path, content: bytes) -> Any:
    try:
        data = tomllib.loads(_decoded(content))
        top = {name: value for name, value in data.items() if not isinstance(value, dict)}
        return kind.model_validate(data.get(kind.section, {}) if kind.section else top)
    except tomllib.TOMLDecodeError as error:
        fault = str(error)
    except ValidationError as error:
        first = error.errors()[0]
        fault = f"{'.'.join([kind.section, *map(str, first['loc'])]).strip('.')}: {first['msg']}"
    raise KernelError(
        "invalid_config",
        f"{file}: {fault}.",
        hint="Correct the file; the manual's configuration page lists every setting.",
    )
