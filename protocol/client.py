"""The Python client: every command is a method, and every reply a record.

The methods are looked up in the catalog as they are called. Type checkers and editors read them
from ``methods.pyi``, which is generated from the same operations.
"""

import os
import time
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, Self, TypedDict, Unpack, cast

from . import catalog
from .channel import Channel
from .errors import KernelError
from .transports import Pool, Transport, open_transport

_FIRST_WAIT_SECONDS, _LONGEST_WAIT_SECONDS = 0.01, 2.0

if TYPE_CHECKING:
    from .methods import AsyncMethods, Methods  # pyright: ignore[reportMissingModuleSource]
else:

    class Methods:
        def __getattr__(self, word):
            return getattr(_Words(self.call, ""), word)

        def __dir__(self):
            return [*super().__dir__(), *dir(_Words(self.call, ""))]

    AsyncMethods = Methods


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


class Client(Methods):
    """``kk.ontology.claim.set(...)`` runs ``kk ontology claim set ...``."""

    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def call(self, op: str, /, **args: Any) -> Any:
        """Run an operation by its name, such as one that only a newer server knows."""
        return as_records(self._transport.call(op, args))

    def update_slice(
        self, run: str, name: str, change: Callable[[Any], Any], *, attempts: int = 1000
    ) -> Any:
        """Write ``change(value)`` to a slice of a run, and try again if another writer came first.

        ``change`` is given None for a slice with no value yet, and may be called several times.
        The last ``version_conflict`` is raised once the attempts are spent.
        """
        from random import uniform

        wait = _FIRST_WAIT_SECONDS
        while True:
            current = self.call("state get", run=run, name=name, missing_ok=True)
            value = change(current["value"])
            try:
                return self.call(
                    "state set", run=run, name=name, value=value, expect=current["version"]
                )
            except KernelError as error:
                attempts -= 1
                if error.code != "version_conflict" or attempts < 1:
                    raise
            time.sleep(uniform(0, wait))
            wait = min(2 * wait, _LONGEST_WAIT_SECONDS)

    def close(self) -> None:
        self._transport.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient(AsyncMethods):
    """``Client`` for asyncio. Calls run side by side; cancelling one does not undo it."""

    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    async def call(self, op: str, /, **args: Any) -> Any:
        """Run an operation by its name, such as one that only a newer server knows."""
        import asyncio

        return as_records(await asyncio.to_thread(self._transport.call, op, args))

    async def update_slice(
        self, run: str, name: str, change: Callable[[Any], Any], *, attempts: int = 1000
    ) -> Any:
        """As ``Client.update_slice``. ``change`` is a plain function, and runs on a thread."""
        import asyncio

        update = Client(self._transport).update_slice
        return await asyncio.to_thread(update, run, name, change, attempts=attempts)

    async def close(self) -> None:
        self._transport.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


def method_name(word: str) -> str:
    """A command's word as Python spells it: ``import_``, ``verify_effects``."""
    from keyword import iskeyword

    return word.replace("-", "_") + "_" * iskeyword(word)


class _Words:  # pyright: ignore[reportUnusedClass]
    """The start of a command's name, or the whole of it."""

    def __init__(self, call: Callable[..., Any], name: str) -> None:
        self._call = call
        self._name = name

    def __getattr__(self, word: str) -> "_Words":
        if word.startswith("_"):
            raise AttributeError(word)
        name = f"{self._name} {word.rstrip('_').replace('_', '-')}".strip()
        if not (catalog.find(name) or catalog.next_words(name)):
            raise AttributeError(f"There is no command `kk {name}`.")
        return _Words(self._call, name)

    def __dir__(self) -> list[str]:
        return [*map(method_name, catalog.next_words(self._name))]

    def __call__(self, /, *values: Any, **args: Any) -> Any:
        if (command := catalog.find(self._name)) is None:
            raise TypeError(f"`{self._name}` is a group; call one of: {', '.join(dir(self))}.")
        names = [p["name"] for p in command["parameters"] if "positional" in p]
        if len(values) > len(names):
            raise TypeError(f"`{self._name}` takes {len(names)} positional arguments.")
        return self._call(self._name, **dict(zip(names, values, strict=False)), **args)


class Options(TypedDict, total=False):
    agent: str | None
    """The scope of knowledge; else ``KK_AGENT``, else ``default``."""
    actor: str | None
    """Who acts, for the audit; else ``KK_ACTOR``, else the user's name."""
    operator_token: str | None
    """Allows the operator's acts; else ``KK_OPERATOR_TOKEN``."""
    global_: bool
    """Use the user's own store, which holds in every project."""
    url: str | None
    """Use a team's server; else ``KK_URL``, unless a project is named."""
    token: str | None
    """For that server; else ``KK_TOKEN``."""
    timeout: float | None
    """The longest wait for an answer, in seconds."""


def connect(project: str | os.PathLike[str] | None = None, **options: Unpack[Options]) -> Client:
    """Connect to a project, whose daemon starts with the first call. Threads may share it."""
    return Client(_pool(project, options))


def connect_async(
    project: str | os.PathLike[str] | None = None, **options: Unpack[Options]
) -> AsyncClient:
    """As ``connect``, for ``async with``."""
    return AsyncClient(_pool(project, options))


def _pool(project: str | os.PathLike[str] | None, options: Options) -> Pool:
    if not options.get("operator_token"):
        options["operator_token"] = os.environ.get("KK_OPERATOR_TOKEN")
    first = open_transport(project, **options)
    if isinstance(first, Channel) and not options.get("global_"):
        # Later connections must reach the same project after the process has changed its folder.
        project = first.project.root
    return Pool(first, partial(open_transport, project, **options))
