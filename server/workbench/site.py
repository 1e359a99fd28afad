"""What ``kk ui`` serves: the page's files, and the operations that the page may call.

The link carries a token that ends with the process. It reads every scope and the checkout's files,
and reaches only ``OPERATIONS``. The browser that ``kk ui`` starts is given a ticket instead, good
once and for two minutes, because other users can read a command line. Tokens of ``kk serve`` do not
open the page, since each is bound to one scope.
"""

import math
from pathlib import Path

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

from ...protocol.errors import KernelError
from ...protocol.project import Project
from ..http.app import Api, create_app
from ..http.grants import Grant
from ..http.guards import Limits, json_response

STATIC = Path(__file__).with_name("static")

#: Reads, and the inbox's decisions. None takes a command to run or a file to write.
OPERATIONS = frozenset(
    {
        "approvals approve",
        "approvals deny",
        "approvals show",
        "audit list",
        "audit log",
        "audit verify",
        "citations",
        "cypher",
        "doctor",
        "impact",
        "inbox",
        "knowledge claims",
        "knowledge entities",
        "knowledge entity",
        "knowledge history",
        "knowledge hygiene",
        "knowledge memories",
        "knowledge stats",
        "knowledge why",
        "ontology proposal apply",
        "ontology proposal reject",
        "ontology proposal show",
        "recall",
        "rules",
        "run show",
        "schema",
        "sessions",
        "stale",
        "status",
        "task approve",
        "task list",
        "task review",
        "task rules",
        "task send-back",
        "task show",
        "why",
        "workbench board",
        "workbench briefing",
        "workbench confirm",
        "workbench file",
        "workbench files",
        "workbench graph",
        "workbench map",
        "workbench note",
        "workbench pulse",
        "workbench run",
        "workbench settle",
        "workbench steps",
        "workbench titles",
    }
)

# With Trusted Types required and no policy allowed, the browser itself refuses to parse any
# string as markup, so a slip in a view fails aloud and cannot turn stored text into HTML.
CONTENT_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
_TICKET_SECONDS = 120
_LOG_LINES = 300


class _PageFiles(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers["content-security-policy"] = CONTENT_POLICY
        response.headers["cache-control"] = "no-cache"
        return response


class Workbench:
    """One run of ``kk ui``. ``token`` lets a page in, and is kept in this process alone."""

    def __init__(self, project: Project, actor: str, *, operator: bool = False) -> None:
        self._api = Api(project, Limits(requests_per_minute=6000))
        self._grant = Grant(actor, OPERATIONS, local=True, operator=operator)
        self.token = self._api.keyring.lend(self._grant, math.inf)
        self._tickets: set[str] = set()
        routes = [
            Route("/enter", self._enter, methods=["POST"]),
            Route("/log", self._log, methods=["POST"]),
            Mount("/", _PageFiles(directory=STATIC, html=True)),
        ]
        self.app: Starlette = create_app(self._api, routes)

    def ticket(self) -> str:
        """A secret that is exchanged once for the token, as others can read a command line."""
        ticket = self._api.keyring.lend(Grant("ticket", ()), _TICKET_SECONDS)
        self._tickets.add(ticket)
        return ticket

    async def _enter(self, request: Request) -> Response:
        grant = self._api.admit(request)
        secret = request.headers["authorization"].split()[-1]
        if secret in self._tickets:
            self._tickets.remove(secret)
            self._api.keyring.withdraw(secret)
        else:
            self._require_own(grant)
        return json_response({"token": self.token})

    def _log(self, request: Request) -> Response:
        """Read the log from its file, since it may have to explain why the daemon fails."""
        self._require_own(self._api.admit(request))
        project, asked = self._api.project, request.query_params.get("lines", "")
        lines = project.log_tail(int(asked[:9]) if asked.isdecimal() else _LOG_LINES)
        return json_response({"file": str(project.log_file), "lines": lines})

    def _require_own(self, grant: Grant) -> None:
        # The keyring also knows the tokens of `kk serve`, which are bound to a scope and a role.
        if grant is not self._grant:
            raise KernelError(
                "token_role",
                "This token does not open the workbench.",
                hint="Open the link that `kk ui` printed.",
            )
