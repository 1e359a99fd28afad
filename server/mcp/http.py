"""MCP over streamable HTTP, behind the same tokens and limits as ``/api``."""

from contextlib import AbstractAsyncContextManager
from typing import Any

from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from ..http.app import Api
from ..http.grants import Relay
from .app import RequestContext, create_server
from .tools import Tool, listed_tools


class McpEndpoint:
    """It keeps no sessions, so every request shows its token, and a revocation holds at once."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._manager = StreamableHTTPSessionManager(
            create_server(self._relay, self._tools),
            json_response=True,
            stateless=True,
            max_request_body_size=api.limits.body_bytes,
        )

    def lifespan(self, app: object) -> AbstractAsyncContextManager[None]:
        return self._manager.run()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        grant = self._api.admit(Request(scope))
        await self._manager.handle_request({**scope, "grant": grant}, receive, send)

    def _tools(self, ctx: RequestContext) -> list[Tool]:
        return listed_tools(self._api.project, _request(ctx).scope["grant"].operations)

    def _relay(self, ctx: RequestContext) -> Relay:
        request = _request(ctx)
        return Relay(self._api.project, request.scope["grant"], request.headers)


def _request(ctx: RequestContext) -> Any:
    return ctx.request
