"""The web application: ``POST /api/ontology/claim/set`` runs ``kk ontology claim set``."""

import json
import socket
import ssl
from collections.abc import Collection, Sequence
from typing import Any, cast

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route
from starlette.types import ASGIApp, Lifespan, Receive, Scope, Send

from ...protocol.errors import USAGE_CODE, KernelError
from ...protocol.project import Project
from .grants import Grant, Keyring, Relay
from .guards import (
    LOOPBACK_NAMES,
    Limits,
    RateLimit,
    SameSite,
    error_response,
    json_response,
    limited_body,
)
from .openapi import document


class Api:
    """Everything under ``/api``. Other routes that need a token use ``admit`` too."""

    def __init__(self, project: Project, limits: Limits | None = None) -> None:
        self.project = project
        self.limits = limits or Limits()
        self.keyring = Keyring(project)
        self._rate = RateLimit(self.limits.requests_per_minute)

    def admit(self, request: Request) -> Grant:
        grant = self.keyring.grant_for(request.headers.get("authorization"))
        self._rate.spend(grant.name)
        return grant

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            response = json_response(await self._answer(Request(scope, receive)))
        except ClientDisconnect:
            return
        await response(scope, receive, send)

    async def _answer(self, request: Request) -> dict[str, Any]:
        grant = self.admit(request)
        path = request.path_params["path"]
        method = "GET" if path == "openapi.json" else "POST"
        if request.method != method:
            raise KernelError(
                "method_not_allowed",
                f"This path takes {method}.",
                hint="An operation is a POST whose body is a JSON object of its arguments.",
                allow=method,
            )
        if method == "GET":
            return await run_in_threadpool(document, frozenset(grant.operations))
        args = _arguments(await limited_body(request, self.limits.body_bytes))
        relay = Relay(self.project, grant, request.headers)
        return await run_in_threadpool(relay.call, path.strip("/").replace("/", " "), args)


def _arguments(body: bytes) -> dict[str, Any]:
    try:
        args = json.loads(body) if body.strip() else dict[str, Any]()
    except (ValueError, RecursionError) as error:
        raise KernelError(
            "invalid_json",
            f"The body is not valid JSON: {error}.",
            hint="Send one JSON object, in UTF-8.",
        ) from None
    if not isinstance(args, dict):
        raise KernelError(
            USAGE_CODE,
            "The body must be a JSON object of the operation's arguments.",
            hint="GET /api/openapi.json describes them.",
        )
    return cast(dict[str, Any], args)


def create_app(
    api: Api,
    routes: Sequence[BaseRoute] = (),
    *,
    names: Collection[str] = LOOPBACK_NAMES,
    lifespan: Lifespan[Starlette] | None = None,
) -> Starlette:
    """``routes`` come after ``/api`` and need no token unless they ask ``api.admit`` for one.

    Host and Origin are checked for all; ``names`` are the host names that the server goes by.
    """
    return Starlette(
        routes=[Route("/api/{path:path}", api), *routes],
        middleware=[Middleware(SameSite, names=names)],
        exception_handlers={404: _no_such_path},
        lifespan=lifespan,
    )


def _no_such_path(request: Request, error: Exception) -> Response:
    hint = "The operations are under /api; GET /api/openapi.json lists them."
    return error_response(KernelError("not_found", "There is nothing at this path.", hint=hint))


def listen(host: str, port: int) -> socket.socket:
    """A socket that queues clients from now on. Port 0 takes any free one."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError, TypeError) as error:
        raise KernelError(
            "cannot_listen",
            f"Cannot listen on {host}, port {port}: {error}",
            hint="Choose another with --port; 0 takes any free one.",
        ) from None
    # Headers and body are two writes, and the second would wait 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket, *, tls: bool = False) -> str:
    host, port = listener.getsockname()[:2]
    return f"http{'s' if tls else ''}://{f'[{host}]' if ':' in host else host}:{port}"


def web_server(
    app: ASGIApp, certificate: str | None = None, key: str | None = None
) -> uvicorn.Server:
    """``.run([listener])`` serves until a signal comes or ``.should_exit`` is set."""
    config = uvicorn.Config(
        app,
        log_level="warning",
        access_log=False,
        server_header=False,
        proxy_headers=False,
        ws="none",
        timeout_graceful_shutdown=5,
        ssl_certfile=certificate,
        ssl_keyfile=key,
    )
    try:
        config.load()
    except (ssl.SSLError, OSError) as error:
        raise KernelError(
            "invalid_certificate",
            f"The certificate or its key cannot be used: {error}",
            hint="Give PEM files with --tls-cert and --tls-key.",
        ) from None
    return uvicorn.Server(config)
