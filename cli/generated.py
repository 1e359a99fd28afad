"""A Typer function for each command in the catalog."""

import inspect
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from ..protocol.catalog import Command, Parameter
from ..protocol.errors import USAGE_CODE, KernelError
from .options import ActorOption, AgentOption, GlobalFlag, JsonFlag, ProjectOption, call, emit

_TYPES: dict[str, Any] = {"integer": int, "number": float, "boolean": bool}
_METAVARS = {"string": "TEXT", "integer": "N", "boolean": None}
_FLAGS = {"json": JsonFlag, "global_": GlobalFlag}
_OPTIONS = {"project": ProjectOption, "agent": AgentOption, "actor": ActorOption}


def command_for(name: str, command: Command) -> Callable[..., None]:
    parameters = command["parameters"]

    def run(
        *, json: bool, global_: bool, project: str, agent: str, actor: str, **given: Any
    ) -> None:
        # What was not given is not sent, so the defaults live in the operation alone.
        chosen = [p for p in parameters if given[p["name"]] not in (None, [])]
        args = dict(_argument(p, given[p["name"]]) for p in chosen)
        emit(name, call(name, args, project, agent, actor, global_), json)

    signature = [*map(_declare, parameters)]
    signature += [_keyword(name, kind, False) for name, kind in _FLAGS.items()]
    signature += [_keyword(name, kind, None) for name, kind in _OPTIONS.items()]
    function: Any = run
    function.__signature__ = inspect.Signature(signature)
    function.__annotations__ = {p.name: p.annotation for p in signature}
    function.__doc__ = command["help"]
    return run


def _declare(parameter: Parameter) -> inspect.Parameter:
    name, kind, help = parameter["name"], parameter["kind"], parameter["help"]
    type: Any = _TYPES.get(kind, str)
    metavar = _METAVARS.get(kind, kind.upper())
    if choices := parameter.get("choices"):
        type, metavar = Literal[tuple(choices)], f"<{'|'.join(choices)}>"
    if parameter.get("many"):
        type = list[str if choices else type]
    if (default := parameter.get("default", False)) is not False:
        help = f"{help} [default: {default}]"
    if parameter.get("positional"):
        info = typer.Argument(help=help, metavar=name.upper(), show_default=False)
    else:
        flag = parameter.get("flag", f"--{name.replace('_', '-')}")
        if kind == "boolean" and default is not False:
            flag = f"{flag}/--no-{flag[2:]}"
        info = typer.Option(flag, help=help, metavar=metavar, show_default=False)
    if parameter.get("required"):
        return _keyword(name, Annotated[type, info], inspect.Parameter.empty)
    return _keyword(name, Annotated[type | None, info], None)


def _keyword(name: str, annotation: Any, default: Any) -> inspect.Parameter:
    kind = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, kind, default=default, annotation=annotation)


def _argument(parameter: Parameter, given: Any) -> tuple[str, Any]:
    if parameter["kind"] == "json":
        return parameter["name"], _json(given)
    if (stdin := parameter.get("stdin")) and given == "-":
        return parameter["name"] if stdin is True else stdin, standard_input()
    return parameter["name"], given


def standard_input() -> str:
    return _decoded(sys.stdin.buffer.read())


def _json(given: str) -> Any:
    """JSON itself, ``@file`` or ``-``. What does not look like JSON is a plain string."""
    text = given
    if given == "-" or given.startswith("@"):
        text = standard_input() if given == "-" else _decoded(Path(given[1:]).read_bytes())
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        if not text.lstrip().startswith(("{", "[")):
            return text
        raise KernelError(
            USAGE_CODE,
            f"That is not valid JSON: {error}.",
            hint="Quote it for the shell, or pass @FILE, or - to read standard input.",
        ) from None


def _decoded(content: bytes) -> str:
    from ..protocol.text import decode

    return decode(content)
