"""The MCP server: it lists the tools, and passes each call on through a transport."""

from collections.abc import Callable, Iterable
from contextlib import closing
from typing import Any, cast

import mcp_types as types
from anyio import to_thread, wrap_file
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from ...protocol.errors import KernelError
from ...protocol.transports import Transport
from ...protocol.version import VERSION
from .greeting import INSTRUCTIONS, NAME, Stdio
from .replies import as_json, as_worded
from .tools import Tool, find_tool, listing

RequestContext = ServerRequestContext[Any, Any]


def create_server(
    transport_for: Callable[[RequestContext], Transport],
    tools_for: Callable[[RequestContext], Iterable[Tool]],
) -> Server[Any]:
    async def list_tools(ctx: RequestContext, _: object) -> types.ListToolsResult:
        return types.ListToolsResult.model_validate(listing(tools_for(ctx)))

    async def call_tool(
        ctx: RequestContext, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        def answer() -> str:
            tool = find_tool(params.name)
            op, args = tool.request(params.arguments or {})
            with closing(transport_for(ctx)) as transport:
                return (as_worded if tool.worded else as_json)(transport.call(op, args))

        try:
            # A client that cancels or goes away does not wait for a long check to end.
            text, failed = await to_thread.run_sync(answer, abandon_on_cancel=True), False
        except KernelError as error:
            text, failed = as_json({"error": error.to_json()}), True
        return types.CallToolResult(content=[types.TextContent(text=text)], is_error=failed)

    return Server(
        NAME,
        version=VERSION,
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


async def serve_stdio(server: Server[Any], stdio: Stdio) -> None:
    lines = wrap_file(cast(Any, stdio))
    async with stdio_server(lines, lines) as (requests, replies):
        await server.run(requests, replies, server.create_initialization_options())
