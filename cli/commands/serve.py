"""The commands that serve the project until they are stopped: MCP, HTTP and the workbench."""

import os
import sys
import threading
from contextlib import closing, suppress
from typing import Annotated

import typer

from ...protocol.errors import KernelError
from ...protocol.project import Project
from ...protocol.transports import Transport, open_transport
from ...protocol.user import user_name
from ..options import (
    ActorOption,
    AgentOption,
    GlobalFlag,
    JsonFlag,
    ProjectOption,
    emit,
    project_of,
)


def mcp(
    json: JsonFlag = False,
    project: ProjectOption = None,
    global_: GlobalFlag = False,
    agent: AgentOption = None,
    actor: ActorOption = None,
) -> None:
    """Speak MCP on standard input and output. `kk connect` has a coding agent start this."""
    from ...server.http.roles import OPERATIONS
    from ...server.mcp.greeting import Stdio
    from ...server.mcp.tools import listed_tools

    def transport() -> Transport:
        # Never with the operator's token, whatever the environment holds.
        return open_transport(project, global_=global_, agent=agent, actor=actor)

    def warm_up() -> None:
        # If it fails, so will the first tool, and there the model gets to read why.
        with suppress(KernelError, OSError), closing(transport()) as link:
            link.call("recall", {"query": "warm up", "limit": 1, "strict": True})

    remote = bool(os.environ.get("KK_URL")) and not (project or global_)
    here = None
    with suppress(KernelError):  # Outside a project, the first tool says so.
        here = project_of(project, global_)
    tools = listed_tools(here, OPERATIONS["writer"] if remote else None)
    stdio = Stdio(tools)
    if not remote:
        threading.Thread(target=warm_up, daemon=True).start()

    import anyio

    from ...server.mcp.app import create_server, serve_stdio

    with suppress(KeyboardInterrupt):
        anyio.run(serve_stdio, create_server(lambda _: transport(), lambda _: tools), stdio)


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

    from ...server.http.app import Api, create_app, listen, url_of, web_server
    from ...server.http.guards import ANY_ADDRESS, LOOPBACK_NAMES, Limits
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


def ui(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 0,
    open_: Annotated[bool, typer.Option("--open/--no-open", help="Open a browser.")] = True,
    operator: Annotated[
        bool, typer.Option("--operator", help="Let the page approve and deny as the operator.")
    ] = False,
    json: JsonFlag = False,
    project: ProjectOption = None,
    agent: AgentOption = None,
    actor: ActorOption = None,
    global_: GlobalFlag = False,
) -> None:
    """See the project's knowledge, work and health in the browser, until Ctrl-C."""
    import webbrowser
    from urllib.parse import urlencode

    from ...server.http.app import listen, url_of, web_server
    from ...server.workbench.site import Workbench

    if os.environ.get("KK_URL") and not (project or global_):
        raise KernelError(
            "not_served",
            "The workbench sees every scope, so it runs only where the store is.",
            hint="Run `kk ui` on the server and forward its port with ssh, or unset KK_URL.",
        )
    found = project_of(project, global_)
    if operator:
        _prove_operator()
    name = actor or os.environ.get("KK_ACTOR") or user_name()
    scope = agent or os.environ.get("KK_AGENT") or "default"
    workbench = Workbench(found, name, operator=operator)
    server = web_server(workbench.app)
    with listen("127.0.0.1", port) as listener:

        def link(secret: str) -> str:
            return f"{url_of(listener)}/#{urlencode({'token': secret, 'scope': scope})}"

        emit("ui", {"url": link(workbench.token), "operator": operator}, json)
        sys.stdout.flush()
        if open_ and not json and _has_screen():
            # Some browsers return only when they are closed.
            ticket = link(workbench.ticket())
            threading.Thread(target=webbrowser.open, args=[ticket], daemon=True).start()
        with suppress(KeyboardInterrupt):
            server.run([listener])


def _prove_operator() -> None:
    from ...protocol.operator import is_operator

    if is_operator(os.environ.get("KK_OPERATOR_TOKEN")):
        return
    question = "Whoever holds the link will decide approvals. Go ahead as the operator?"
    if not (sys.stdin.isatty() and sys.stderr.isatty() and typer.confirm(question, err=True)):
        raise KernelError(
            "operator_required",
            "Opening the workbench with --operator is the operator's act.",
            hint="Confirm it at a terminal or set KK_OPERATOR_TOKEN, or leave --operator out.",
        )


def _has_screen() -> bool:
    """Without one, Python would start a text browser in this terminal."""
    signs = ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY", "WSL_DISTRO_NAME")
    return sys.platform == "darwin" or any(map(os.environ.get, signs))


COMMANDS = {
    "mcp": mcp,
    "serve": serve,
    "ui": ui,
}
