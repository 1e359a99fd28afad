"""Which store a client talks to: a project's, the user's own, or a team's server."""

import os
from collections.abc import Callable
from typing import Any, Protocol

from .channel import Channel
from .errors import USAGE_CODE, KernelError
from .project import Project
from .wire import Progress


class Transport(Protocol):
    """Carries a request to a store's owner."""

    def call(
        self, op: str, args: dict[str, Any], progress: Progress | None = None
    ) -> dict[str, Any]: ...

    def close(self) -> None: ...


def open_transport(
    project: str | os.PathLike[str] | None = None,
    *,
    global_: bool = False,
    url: str | None = None,
    token: str | None = None,
    agent: str | None = None,
    actor: str | None = None,
    operator_token: str | None = None,
    timeout: float | None = None,
) -> Transport:
    """The store that is named, else the server at ``KK_URL``, else the project around us.

    The operator's token never leaves this machine.
    """
    if sum(map(bool, (project, global_, url))) > 1:
        raise KernelError(
            USAGE_CODE,
            "More than one store is named.",
            hint="Choose one of a project, the global store and a server.",
        )
    if not (project or global_) and (url := url or os.environ.get("KK_URL")):
        from .remote import Remote

        token = token or os.environ.get("KK_TOKEN")
        return Remote(url, token, agent=agent, actor=actor, timeout=timeout)
    if global_:
        from .user import ensure_user_store

        # What holds in every project holds for every agent, unless one is named.
        found, agent = ensure_user_store(), agent or "shared"
    else:
        found = Project.find(project)
    return Channel(found, agent=agent, actor=actor, operator_token=operator_token, timeout=timeout)


class Pool:
    """A transport that threads can share: each call in flight has a connection of its own."""

    def __init__(self, first: Transport, make: Callable[[], Transport]) -> None:
        self._idle = [first]
        self._make = make

    def call(
        self, op: str, args: dict[str, Any], progress: Progress | None = None
    ) -> dict[str, Any]:
        try:
            transport = self._idle.pop()
        except IndexError:
            transport = self._make()
        try:
            return transport.call(op, args, progress)
        finally:
            self._idle.append(transport)

    def close(self) -> None:
        for transport in self._idle:
            transport.close()
