"""``kk serve``."""

import sys
from contextlib import suppress
from typing import Annotated

import typer

from ...protocol.project import Project
from ..session import JsonFlag, ProjectOption, emit


def serve(
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="Where to listen.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 7411,
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A name that the server goes by.")
    ] = None,
    max_body: Annotated[
        int, typer.Option(min=1, metavar="KIB", help="The largest request, in KiB.")
    ] = 4096,
    rate: Annotated[
        int, typer.Option(min=1, metavar="N", help="Requests a minute, for each token.")
    ] = 1200,
    tls_cert: Annotated[
        str | None, typer.Option(metavar="FILE", help="Serve HTTPS with this certificate.")
    ] = None,
    tls_key: Annotated[str | None, typer.Option(metavar="FILE", help="Its private key.")] = None,
    json: JsonFlag = False,
    project: ProjectOption = None,
) -> None:
    """Serve the project over HTTP and MCP, to the holders of tokens (see `kk token`)."""
    from starlette.routing import Route

    from ...server.http.app import Api, create_app
    from ...server.http.guards import ANY_ADDRESS, LOOPBACK_NAMES, Limits
    from ...server.http.serving import listen, url_of, web_server
    from ...server.mcp.http import McpEndpoint

    api = Api(Project.find(project), Limits(max_body << 10, rate))
    names = {*LOOPBACK_NAMES, *(allow_host or ()), ANY_ADDRESS if host == "::" else host}
    mcp = McpEndpoint(api)
    app = create_app(api, [Route("/mcp", mcp)], names=names, lifespan=mcp.lifespan)
    server = web_server(app, tls_cert, tls_key)
    with listen(host, port) as listener:
        url = url_of(listener, tls=bool(tls_cert))
        emit("serve", {"url": url, "mcp": f"{url}/mcp", "openapi": f"{url}/api/openapi.json"}, json)
        sys.stdout.flush()
        if host not in LOOPBACK_NAMES and not tls_cert:
            print("Tokens travel unencrypted: use --tls-cert, or a TLS proxy.", file=sys.stderr)
        with suppress(KeyboardInterrupt):
            server.run([listener])


COMMANDS = {"serve": serve}
