"""The checks that a request passes before any route sees it, and the form of the answers."""

import ipaddress
import math
import time
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ...protocol import wire
from ...protocol.errors import KernelError

#: Any other code is a rule's refusal.
STATUSES = {
    400: "invalid_json",
    401: "token_missing token_invalid token_revoked token_expired",
    403: "token_role token_scope not_served needs_local_files operator_required wrong_scope "
    "foreign_origin",
    404: "not_found entity_not_found unknown_operation",
    405: "method_not_allowed",
    413: "too_large",
    421: "foreign_host",
    422: "invalid_arguments",
    429: "rate_limited",
    500: "internal_error graph_error file_error tokens_damaged",
    503: "daemon_unreachable daemon_timeout store_busy database_away outcome_unknown",
    507: "disk_full",
}
REFUSED = 409


def json_response(body: dict[str, Any], status: int = 200) -> Response:
    return Response(wire.encode(body), status, {"cache-control": "no-store"}, "application/json")


def error_response(error: KernelError) -> Response:
    status = next((n for n, codes in STATUSES.items() if error.code in codes.split()), REFUSED)
    response = json_response({"error": error.to_json()}, status)
    if status == 401:
        response.headers["www-authenticate"] = "Bearer"
    for name in ("retry_after", "allow"):
        if status in (405, 429) and name in error.details:
            response.headers[name.replace("_", "-")] = str(error.details[name])
    return response


LOOPBACK_NAMES = frozenset({"localhost", "127.0.0.1", "::1"})
#: Among a server's names: any numeric address. DNS rebinding needs a name, so this is safe.
ANY_ADDRESS = "0.0.0.0"

_HEADERS = {
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    "cross-origin-resource-policy": "same-origin",
    "content-security-policy": "default-src 'none'; frame-ancestors 'none'",
}


@dataclass(frozen=True)
class Limits:
    body_bytes: int = 4 << 20
    #: For each token.
    requests_per_minute: int = 1200


class SameSite:
    """Refuses a foreign Host or Origin, and answers every ``KernelError`` as JSON.

    A response gets strict security headers, except those that it sets itself.
    """

    def __init__(self, app: ASGIApp, names: Collection[str]) -> None:
        self._app = app
        self._names = {name.lower() for name in names}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        try:
            self._check(Headers(scope=scope))
            await self._app(scope, receive, send_guarded)
        except KernelError as error:
            await error_response(error)(scope, receive, send_guarded)

    def _check(self, headers: Headers) -> None:
        host = headers.get("host", "").lower()
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        if name not in self._names and not (ANY_ADDRESS in self._names and _is_address(name)):
            raise KernelError(
                "foreign_host",
                "The request names a host that this server does not answer for.",
                hint="Start the server with `--allow-host NAME` for each name that it goes by.",
            )
        origin = headers.get("origin")
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            raise KernelError(
                "foreign_origin",
                "Pages of other sites may not call this server.",
                hint="Call it from a program, or from a page that it serves itself.",
            )


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True


class RateLimit:
    """A token bucket for each caller, which holds one minute's requests."""

    def __init__(self, per_minute: int) -> None:
        self._size = per_minute
        self._buckets: dict[str, tuple[float, float]] = {}

    def spend(self, caller: str) -> None:
        now, refill = time.monotonic(), self._size / 60
        left, then = self._buckets.get(caller, (self._size, now))
        left = min(self._size, left + (now - then) * refill)
        if left < 1:
            wait = math.ceil((1 - left) / refill)
            raise KernelError(
                "rate_limited",
                f"This token has made more than {self._size} requests in a minute.",
                hint=f"Try again in {wait} s. The server's --rate sets the limit.",
                retry_after=wait,
            )
        self._buckets[caller] = left - 1, now


async def limited_body(request: Request, limit: int) -> bytes:
    """The body, of which no more than ``limit`` bytes are ever held."""
    body, size = bytearray(), 0
    async for chunk in request.stream():
        size += len(chunk)
        if size <= limit:
            body += chunk
        elif size > 8 * limit:
            # Up to here the rest is read and dropped: a sender that is cut off sees no refusal.
            break
    if size > limit:
        raise KernelError(
            "too_large",
            f"The request is larger than this server's limit of {limit:,} bytes.",
            hint="Send it in parts. The server's --max-body sets the limit.",
        )
    return bytes(body)
