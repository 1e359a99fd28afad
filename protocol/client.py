"""The Python client: every command is a method, and every reply a record."""

import os
import threading
from typing import Any, Protocol, Self, cast

from . import catalog
from .channel import Channel
from .project import Project
from .wire import Progress


class Transport(Protocol):
    """Carries one request at a time to a project's owner."""

    def call(
        self, op: str, args: dict[str, Any], progress: Progress | None = None
    ) -> dict[str, Any]: ...

    def close(self) -> None: ...


class Record(dict[str, Any]):
    """A JSON object whose fields can also be read as attributes."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


def as_records(value: Any) -> Any:
    if isinstance(value, dict):
        return Record({k: as_records(v) for k, v in cast(dict[str, Any], value).items()})
    if isinstance(value, list):
        return [as_records(item) for item in cast(list[Any], value)]
    return value


class Client:
    """``kk.ontology.claim.set(...)`` runs ``kk ontology claim set ...``. Threads may share it."""

    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self._turn = threading.Lock()

    def call(self, op: str, /, **args: Any) -> Any:
        with self._turn:
            return as_records(self._transport.call(op, args))

    def __getattr__(self, word: str) -> Any:
        return getattr(_Words(self, ""), word)

    def close(self) -> None:
        self._transport.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class _Words:
    """The start of a command's name, or the whole of it."""

    def __init__(self, client: Client, name: str) -> None:
        self._client = client
        self._name = name

    def __getattr__(self, word: str) -> "_Words":
        name = f"{self._name} {word.rstrip('_').replace('_', '-')}".strip()
        if word.startswith("_") or not (catalog.find(name) or catalog.next_words(name)):
            raise AttributeError(f"There is no command `kk {name}`.")
        return _Words(self._client, name)

    def __call__(self, *values: Any, **args: Any) -> Any:
        command = catalog.find(self._name)
        names = [p["name"] for p in command["parameters"] if "positional" in p] if command else []
        if len(values) > len(names):
            raise TypeError(f"`{self._name}` takes {len(names)} positional arguments.")
        return self._client.call(self._name, **dict(zip(names, values, strict=False)), **args)


def connect(
    project: str | os.PathLike[str] | None = None,
    *,
    agent: str | None = None,
    actor: str | None = None,
    operator_token: str | None = None,
) -> Client:
    """Connect to a project. Its daemon starts with the first call."""
    token = operator_token or os.environ.get("KK_OPERATOR_TOKEN")
    return Client(Channel(Project.find(project), agent=agent, actor=actor, operator_token=token))
