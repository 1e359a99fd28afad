"""``kk cypher``."""

import csv
import json
import sys
from typing import Annotated, Any

import typer

from ...protocol.errors import USAGE_CODE, KernelError
from ..generated import standard_input
from ..options import ActorOption, AgentOption, GlobalFlag, JsonFlag, ProjectOption, call, emit


def cypher(
    query: Annotated[
        str, typer.Argument(metavar="QUERY", help="The query; - reads standard input.")
    ],
    param: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="A value for $NAME: JSON if it parses, else text."),
    ] = None,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
    limit: Annotated[int | None, typer.Option(metavar="N", help="The most rows to return.")] = None,
    timeout: Annotated[
        int | None, typer.Option(metavar="SECONDS", help="When to stop it. [default: 20]")
    ] = None,
    json: JsonFlag = False,
    global_: GlobalFlag = False,
    project: ProjectOption = None,
    agent: AgentOption = None,
    actor: ActorOption = None,
) -> None:
    """Ask the graph in Cypher. It can only read, and it sees every agent's scope.

    `kk schema` lists the tables, and `kk audit list` has examples.
    """
    args: dict[str, Any] = {
        "query": standard_input() if query == "-" else query,
        "parameters": dict(map(_parameter, param or ())),
        **{
            name: value
            for name, value in (("limit", limit), ("timeout", timeout))
            if value is not None
        },
    }
    reply = call("cypher", args, project, agent, actor, global_)
    if as_csv and not json:
        csv.writer(sys.stdout).writerows(
            map(_cell, row) for row in [reply["columns"], *reply["rows"]]
        )
        if reply["truncated"]:
            print("There are more rows: raise --limit.", file=sys.stderr)
    else:
        emit("cypher", reply, json)


def _parameter(given: str) -> tuple[str, Any]:
    name, equals, value = given.partition("=")
    if not equals:
        raise KernelError(USAGE_CODE, f"--param {given} has no value.", hint="Write NAME=VALUE.")
    try:
        return name.lstrip("$"), json.loads(value)
    except (ValueError, RecursionError):
        return name.lstrip("$"), value


def _cell(value: Any) -> str:
    from ...sources.formats.tables import inert_cell

    if isinstance(value, str):
        return inert_cell(value)
    return "" if value is None else json.dumps(value, ensure_ascii=False)


COMMANDS = {"cypher": cypher}
