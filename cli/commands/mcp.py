"""``kk mcp``."""

import os
import threading
from contextlib import closing, suppress

from ...protocol.errors import KernelError
from ...protocol.transports import Transport, open_transport
from ...server.http.roles import OPERATIONS
from ...server.mcp.greeting import Stdio
from ..session import ActorOption, AgentOption, GlobalFlag, JsonFlag, ProjectOption


def mcp(
    json: JsonFlag = False,
    project: ProjectOption = None,
    global_: GlobalFlag = False,
    agent: AgentOption = None,
    actor: ActorOption = None,
) -> None:
    """Speak MCP on standard input and output. `kk connect` has a coding agent start this."""

    def transport() -> Transport:
        # Never with the operator's token, whatever the environment holds.
        return open_transport(project, global_=global_, agent=agent, actor=actor)

    def warm_up() -> None:
        # If it fails, so will the first tool, and there the model gets to read why.
        with suppress(KernelError, OSError), closing(transport()) as link:
            link.call("recall", {"query": "warm up", "limit": 1, "strict": True})

    remote = bool(os.environ.get("KK_URL")) and not (project or global_)
    allowed = OPERATIONS["writer"] if remote else None
    stdio = Stdio(allowed)
    if not remote:
        threading.Thread(target=warm_up, daemon=True).start()

    import anyio

    from ...server.mcp.app import create_server, serve_stdio

    with suppress(KeyboardInterrupt):
        anyio.run(serve_stdio, create_server(lambda _: transport(), lambda _: allowed), stdio)


COMMANDS = {"mcp": mcp}
