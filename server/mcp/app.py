"""The MCP server: it lists the tools, and passes each call on through a transport."""

from collections.abc import Callable, Collection
from contextlib import closing
from typing import Any

import mcp_types as types
from anyio import to_thread
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from ...protocol.errors import KernelError
from ...protocol.transports import Transport
from ...protocol.version import VERSION
from .replies import as_json
from .tools import INSTRUCTIONS, find_tool, tools_within

RequestContext = ServerRequestContext[Any, Any]


def create_server(
    transport_for: Callable[[RequestContext], Transport],
    allowed_for: Callable[[RequestContext], Collection[str] | None],
) -> Server[Any]:
    """``allowed_for`` gives the operations that a caller may run, or None if it may run all."""

    async def list_tools(ctx: RequestContext, _: object) -> types.ListToolsResult:
        return types.ListToolsResult(
            tools=[
                types.Tool(
                    name=tool.name,
                    description=tool.description,
                    input_schema=tool.schema(),
                    annotations=types.ToolAnnotations(read_only_hint=True) if tool.reads else None,
                )
                for tool in tools_within(allowed_for(ctx))
            ]
        )

    async def call_tool(
        ctx: RequestContext, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        def answer() -> str:
            tool = find_tool(params.name)
            op, args = tool.request(params.arguments or {})
            with closing(transport_for(ctx)) as transport:
                return tool.render(transport.call(op, args))

        try:
            # A client that cancels or goes away does not wait for a long check to end.
            text, failed = await to_thread.run_sync(answer, abandon_on_cancel=True), False
        except KernelError as error:
            text, failed = as_json({"error": error.to_json()}), True
        return types.CallToolResult(content=[types.TextContent(text=text)], is_error=failed)

    return Server(
        "knowledge-kernel",
        version=VERSION,
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


async def serve_stdio(server: Server[Any]) -> None:
    async with stdio_server() as (requests, replies):
        await server.run(requests, replies, server.create_initialization_options())
