"""Passing a token holder's request on to the daemon, within the holder's grant."""

import os
from collections.abc import Mapping
from contextlib import closing
from typing import Any
from urllib.parse import unquote

from ...operations.fields import needs_local_files
from ...protocol import catalog
from ...protocol.channel import Channel
from ...protocol.errors import KernelError
from ...protocol.operator import operator_token
from ...protocol.project import Project
from ...protocol.wire import Progress
from .grants import Grant
from .roles import LOCAL_ARGUMENTS, OPERATIONS


class Relay:
    """The transport for one HTTP request."""

    def __init__(self, project: Project, grant: Grant, headers: Mapping[str, str]) -> None:
        self._project = project
        self._grant = grant
        self._headers = headers

    def call(
        self, op: str, args: dict[str, Any], progress: Progress | None = None
    ) -> dict[str, Any]:
        grant = self._grant
        self._admit(op, args)
        actor = self._header("kk-actor")
        envelope = {
            "agent": self._scope(),
            # The token's name stays in the audit, whatever the holder calls itself.
            "actor": f"{grant.name}:{actor}" if actor else grant.name,
            "cwd": self._project.root if grant.local else None,
            "operator_token": operator_token() if grant.operator else None,
            "id": f"{grant.name}:{self._header('idempotency-key') or os.urandom(12).hex()}",
            "retry": "kk-retry" in self._headers,
        }
        with closing(Channel(self._project)) as channel:
            return channel.call(op, args, progress, **envelope)

    def close(self) -> None: ...

    def _header(self, name: str) -> str:
        return unquote(self._headers.get(name, ""))

    def _scope(self) -> str:
        own, asked = self._grant.scope, self._header("kk-agent")
        if own and asked and asked != own:
            raise KernelError(
                "token_scope",
                f"This token is bound to the scope `{own}`.",
                hint="Leave out --agent and KK_AGENT, or use a token for the other scope.",
            )
        return own or asked or "default"

    def _admit(self, op: str, args: dict[str, Any]) -> None:
        if op in self._grant.operations:
            given = sorted(name for name in LOCAL_ARGUMENTS if args.get(name))
            if given and not self._grant.local:
                raise needs_local_files(f"The argument `{given[0]}`")
        elif op in OPERATIONS["writer"] or (self._grant.local and catalog.find(op)):
            raise KernelError(
                "token_role",
                f"This token may not run `kk {op}`.",
                hint="Ask the server's operator for a token with the role `writer`.",
            )
        elif catalog.find(op):
            raise KernelError(
                "not_served",
                f"`kk {op}` needs the server's files or sees every scope, so no token may run it.",
                hint="Run the command on that machine, without KK_URL.",
            )
        else:
            raise KernelError(
                "unknown_operation",
                f"There is no operation {op[:100]!r}.",
                hint="GET /api/openapi.json lists those that your token may run.",
            )
