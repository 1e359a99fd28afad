"""The web application: ``POST /api/ontology/claim/set`` runs ``kk ontology claim set``."""

import json
from collections.abc import Collection, Sequence
from typing import Any, cast

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route
from starlette.types import Lifespan, Receive, Scope, Send

from ...protocol.errors import USAGE_CODE, KernelError
from ...protocol.project import Project
from .grants import Grant, Keyring
from .guards import LOOPBACK_NAMES, Limits, RateLimit, SameSite, limited_body
from .openapi import document
from .relay import Relay
from .responses import error_response, json_response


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
