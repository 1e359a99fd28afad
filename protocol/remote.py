"""The transport to a team's server (``kk serve``), in place of a project on this machine."""

import http.client
import json
import os
import select
from typing import Any
from urllib.parse import quote, urlsplit

from . import wire
from .errors import USAGE_CODE, KernelError

_CONNECT_SECONDS = 10


class Remote:
    """Sends one request at a time; not for several threads at once."""

    def __init__(
        self,
        url: str,
        token: str | None,
        *,
        agent: str | None = None,
        actor: str | None = None,
        timeout: float | None = None,
    ) -> None:
        self._link, self._prefix = _connection(url, min(timeout or 1e9, _CONNECT_SECONDS))
        self._server = f"{self._link.host}:{self._link.port}"
        self._timeout = timeout
        given = {
            "KK-Agent": agent or os.environ.get("KK_AGENT"),
            "KK-Actor": actor or os.environ.get("KK_ACTOR"),
        }
        self._headers = {name: _header(value) for name, value in given.items() if value}
        self._headers["Content-Type"] = "application/json"
        if token:
            self._headers["Authorization"] = f"Bearer {_header(token.strip())}"

    def call(
        self, op: str, args: dict[str, Any], progress: wire.Progress | None = None
    ) -> dict[str, Any]:
        """Run an operation. If the reply is lost, ask once more under the same key."""
        path = f"{self._prefix}/api/{quote(op.replace(' ', '/'))}"
        headers = {**self._headers, "Idempotency-Key": os.urandom(12).hex()}
        try:
            body = wire.encode(args)
        except (TypeError, ValueError, RecursionError) as error:
            raise KernelError(USAGE_CODE, f"{error}.", hint="Pass plain JSON values.") from None
        try:
            try:
                status, content = self._post(path, body, headers)
            except (ConnectionResetError, BrokenPipeError, http.client.IncompleteRead):
                status, content = self._post(path, body, {**headers, "KK-Retry": "1"})
        except (OSError, http.client.HTTPException) as error:
            raise KernelError(
                "server_unreachable",
                f"The server at {self._server} did not answer: {error}",
                hint="Check KK_URL, and that `kk serve` runs there. Unset it to work locally.",
            ) from None
        return self._reply(status, content)

    def close(self) -> None:
        self._link.close()

    def _post(self, path: str, body: bytes, headers: dict[str, str]) -> tuple[int, bytes]:
        link = self._link
        # An idle connection is readable only because the server has closed it.
        if link.sock and select.select([link.sock], [], [], 0)[0]:
            link.close()
        try:
            if not link.sock:
                link.connect()
                link.sock.settimeout(self._timeout)
            link.request("POST", path, body, headers)
            response = link.getresponse()
            return response.status, response.read()
        except BaseException:
            link.close()
            raise

    def _reply(self, status: int, content: bytes) -> dict[str, Any]:
        try:
            reply = {**json.loads(content)}
            if status == 200:
                return reply
            error = KernelError.from_json(reply["error"])
        except (ValueError, TypeError, KeyError):
            raise KernelError(
                "not_a_server",
                f"{self._server} answered with status {status}, and not as `kk serve` does.",
                hint="Check KK_URL, and any proxy in front of the server.",
            ) from None
        raise error


def _header(value: str) -> str:
    return quote(value, errors="replace")


def _connection(url: str, timeout: float) -> tuple[http.client.HTTPConnection, str]:
    kinds = {"http": http.client.HTTPConnection, "https": http.client.HTTPSConnection}
    try:
        parts = urlsplit(url.strip())
        if parts.hostname:
            kind = kinds[parts.scheme]
            link = kind(parts.hostname, parts.port or kind.default_port, timeout=timeout)
            return link, quote(parts.path.rstrip("/"), safe="/%")
    except (KeyError, ValueError, http.client.InvalidURL):
        pass
    raise KernelError(
        "invalid_url",
        "KK_URL is not the address of a server.",
        hint="Give it as `kk serve` prints it, such as http://127.0.0.1:7411.",
    )
