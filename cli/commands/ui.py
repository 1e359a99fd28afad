"""``kk ui``."""

import os
import sys
from contextlib import suppress
from typing import Annotated

import typer

from ...protocol.errors import KernelError
from ...protocol.user import user_name
from ..session import (
    ActorOption,
    AgentOption,
    GlobalFlag,
    JsonFlag,
    ProjectOption,
    emit,
    project_of,
)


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
    import threading
    import webbrowser
    from urllib.parse import urlencode

    from ...server.http.serving import listen, url_of, web_server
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


COMMANDS = {"ui": ui}
