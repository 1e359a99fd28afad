"""The manual's reference pages that are made from the code."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import knowledge_kernel.server.daemon  # noqa: F401 (it declares settings)
from knowledge_kernel.cli import topics
from knowledge_kernel.cli.app import root_command
from knowledge_kernel.kernel.model.policy.template import default_text
from knowledge_kernel.migrations import schema
from knowledge_kernel.migrations.cached import CACHED
from knowledge_kernel.operations.extensions import SETTINGS
from knowledge_kernel.protocol import errors, wire
from knowledge_kernel.server.mcp.tools import TOOLS

ROOT = Path(__file__).parents[1]
SOURCE = [
    "cli",
    "server",
    "kernel",
    "recall",
    "sources",
    "ontology",
    "codegraph",
    "operations",
    "store",
    "workspace",
    "llm",
    "protocol",
]
MARK = "<!-- What follows is written by `make generate`. -->"

_EVERYWHERE = {"--json", "--project", "--agent", "--actor", "--global"}
_NAMED_CODES = {"USAGE_CODE": errors.USAGE_CODE, "RESTARTING": wire.RESTARTING}


def pages() -> dict[Path, str]:
    """Each page keeps what stands above its mark."""
    parts = {
        "commands": _commands,
        "configuration": _settings,
        "errors": _errors,
        "graph": _tables,
        "mcp": _tools,
        "policy": _policy,
    }
    made: dict[Path, str] = {}
    for name, part in parts.items():
        page = ROOT / "docs" / "reference" / f"{name}.md"
        made[page] = "\n".join([page.read_text().partition(MARK)[0] + MARK, *part(), ""])
    return made


def commands(command: Any = None, name: str = "") -> Iterator[tuple[str, Any]]:
    """Every command that can be run, with its full name."""
    command = command or root_command()
    if not hasattr(command, "list_commands"):
        yield name, command
        return
    for word in command.list_commands(None):
        yield from commands(command.get_command(None, word), f"{name} {word}".strip())


def _cell(text: object) -> str:
    plain = " ".join(str(text).split()).replace("|", "\\|")
    return "`".join(p if n % 2 else p.replace("<", "&lt;") for n, p in enumerate(plain.split("`")))


def _table(header: list[str], rows: list[list[object]]) -> Iterator[str]:
    yield ""
    for row in [header, ["---"] * len(header), *rows]:
        yield f"| {' | '.join(map(_cell, row))} |"


def _commands() -> Iterator[str]:
    section = None
    for name, command in commands():
        word = name.partition(" ")[0]
        if word != section and word in topics.GROUPS:
            yield f"\n## kk {word}\n\n{topics.GROUPS[word]}"
        section = word
        own = [p for p in command.params if _EVERYWHERE.isdisjoint(p.opts)]
        yield f"\n{'###' if word in topics.GROUPS else '##'} kk {name}\n\n{command.help}"
        if own:
            yield from _table(["Argument", "Meaning"], [[_usage(p), p.help or ""] for p in own])


def _usage(parameter: Any) -> str:
    if parameter.param_type_name == "argument":
        word = parameter.name.upper() + ("..." if parameter.nargs < 0 else "")
        return f"`{word}`" if parameter.required else f"`[{word}]`"
    choices = "|".join(getattr(parameter.type, "choices", ()))
    value = "" if parameter.is_flag else f" {choices or parameter.metavar or 'VALUE'}"
    flags = ", ".join([*parameter.opts, *parameter.secondary_opts])
    notes = [
        note
        for note, holds in (("required", parameter.required), ("repeatable", parameter.multiple))
        if holds
    ]
    return " ".join([f"`{flags}{value}`", *(f"({note})" for note in notes)])


def error_codes() -> dict[str, list[tuple[str, str]]]:
    """Each code, with the message and the hint of every place that raises it."""
    found = defaultdict[str, list[tuple[str, str]]](list)
    for file in sorted(file for folder in SOURCE for file in (ROOT / folder).rglob("*.py")):
        for call in ast.walk(ast.parse(file.read_text())):
            if (
                isinstance(call, ast.Call)
                and ast.unparse(call.func) == "KernelError"
                and call.args[1:]
            ):
                code = _NAMED_CODES.get(ast.unparse(call.args[0]).rpartition(".")[2])
                hint = next((k.value for k in call.keywords if k.arg == "hint"), None)
                if re.fullmatch(r"[a-z_]+", code := code or _template(call.args[0])):
                    found[code].append((_template(call.args[1]), _template(hint)))
    return dict(sorted(found.items()))


def _template(node: ast.AST | None) -> str:
    match node:
        case ast.Constant(value=str() as text):
            return text
        case ast.JoinedStr(values=parts):
            return "".join(map(_template, parts))
        case ast.BinOp(left=left, right=right):
            return _template(left) + _template(right)
        case ast.IfExp(body=body):
            return _template(body)
        case _:
            return "…"


def _errors() -> Iterator[str]:
    def most_telling(place: tuple[str, str]) -> int:
        return min(len(part.replace("…", "")) for part in place)

    rows = [[f"`{code}`", *max(places, key=most_telling)] for code, places in error_codes().items()]
    yield from _table(["Code", "Says, for example", "Remedy"], rows)


def _settings() -> Iterator[str]:
    for kind in sorted(SETTINGS.load(), key=lambda kind: kind.section):
        yield f"\n### `[{kind.section}]`" if kind.section else "\n### Top level"
        defaults = kind().model_dump(mode="json")
        rows = [
            [
                f"`{name}`",
                "" if defaults[name] in (None, [], {}) else f"`{defaults[name]}`",
                field.description,
            ]
            for name, field in kind.model_fields.items()
        ]
        yield from _table(["Setting", "Default", "Meaning"], rows)


def _policy() -> Iterator[str]:
    yield f"\n```yaml\n{default_text()}```"


def _tools() -> Iterator[str]:
    rows: list[list[object]] = [
        [
            f"`{tool.name}`{' (opt-in)' * tool.opt_in}",
            ", ".join(f"`{name}`" for name in tool.schema()["properties"]),
            tool.description,
        ]
        for tool in TOOLS
    ]
    yield from _table(["Tool", "Arguments", "What the model is told"], rows)


def _tables() -> Iterator[str]:
    def columns(table: Any) -> str:
        return ", ".join(n if t == "STRING" else f"{n} `{t}`" for n, t in table.columns.items())

    tables = (schema() | CACHED).values()
    yield from _table(
        ["Node", "Columns"], [[f"`{t.name}`", columns(t)] for t in tables if not t.ends]
    )
    edges = [
        [f"`{t.name}`", ", ".join(map(" → ".join, t.ends)), columns(t)] for t in tables if t.ends
    ]
    yield from _table(["Edge", "From → to", "Columns"], edges)
