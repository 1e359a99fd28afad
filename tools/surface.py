"""What programs may rely on: the CLI, JSON, routes, MCP tools, Python names, errors and tables.

A line of the snapshot is ``subject: item item ...``. Items are only ever added to it.
"""

import inspect
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import manual

import knowledge_kernel
from knowledge_kernel.migrations import schema
from knowledge_kernel.migrations.cached import CACHED
from knowledge_kernel.server.hosting import whole_wiring
from knowledge_kernel.server.http.openapi import document
from knowledge_kernel.server.http.roles import OPERATIONS
from knowledge_kernel.server.mcp.tools import tools_within

SNAPSHOT = Path(__file__).parents[1] / "tests" / "release" / "surface.txt"

Surface = dict[str, set[str]]


def current() -> Surface:
    parts = (_command_line, _operations, _doors, _python, _names)
    return {subject: set(items) for part in parts for subject, items in part()}


def promised() -> Surface:
    lines = SNAPSHOT.read_text().splitlines() if SNAPSHOT.exists() else []
    return {line.partition(":")[0]: set(line.partition(":")[2].split()) for line in lines}


def snapshot() -> str:
    old, new = promised(), current()
    merged = {s: sorted(old.get(s, set()) | new.get(s, set())) for s in sorted({*old, *new})}
    return "".join(f"{' '.join([f'{subject}:', *items])}\n" for subject, items in merged.items())


def _command_line() -> Iterator[tuple[str, list[str]]]:
    for name, command in manual.commands():
        arguments = [p for p in command.params if p.param_type_name == "argument"]
        options = [p for p in command.params if p not in arguments]
        items = [f"{place}={p.name}" for place, p in enumerate(arguments, 1)]
        items += [flag for p in options for flag in (*p.opts, *p.secondary_opts)]
        # Every number of values that a call may give, so an argument may become optional.
        fewest = sum(p.required for p in command.params)
        counts = range(fewest, fewest + sum(not p.required for p in arguments) + 1)
        yield f"cli {name}", [*items, *(f"needs={count}" for count in counts)]


def _operations() -> Iterator[tuple[str, list[str]]]:
    for name, kind in whole_wiring().by_name.items():
        if not kind.internal:
            yield f"takes {name}", _fields(kind.model_json_schema())
            yield (
                f"gives {name}",
                _fields(kind.reply_model().model_json_schema(mode="serialization")),
            )


def _fields(model: dict[str, Any]) -> list[str]:
    """Each leaf of a JSON Schema as ``path=type``, or as ``path=value`` for a choice."""

    def walk(node: Any, path: str, within: tuple[str, ...]) -> Iterator[str]:
        if (ref := node.get("$ref", "").rpartition("/")[2]) and ref not in within:
            yield from walk(model["$defs"][ref], path, (*within, ref))
        for option in node.get("anyOf", ()):
            yield from walk(option, path, within)
        for name, field in node.get("properties", {}).items():
            yield from walk(field, f"{path}.{name}".lstrip("."), within)
        if isinstance(node.get("items"), dict):
            yield from walk(node["items"], f"{path}[]", within)
        elif (
            path
            and not {"properties", "anyOf", "$ref"} & node.keys()
            and node.get("type") != "null"
        ):
            for value in node.get("enum") or [node.get("type", "any")]:
                yield f"{path}={value}".replace(" ", "_")

    return list(walk(model, "", ()))


def _doors() -> Iterator[tuple[str, list[str]]]:
    for role, operations in OPERATIONS.items():
        yield f"openapi {role}", list(document(operations)["paths"])
    for tool in tools_within(None):
        yield f"mcp {tool.name}", _fields(tool.schema())


def _python() -> Iterator[tuple[str, list[str]]]:
    for name in knowledge_kernel.__all__:
        public = getattr(knowledge_kernel, name)
        if inspect.isclass(public):
            yield f"python {name}", [member for member in vars(public) if member[0] != "_"]
        else:
            yield f"python {name}", list(inspect.signature(public).parameters)


def _names() -> Iterator[tuple[str, list[str]]]:
    yield "errors", list(manual.error_codes())
    for kind in whole_wiring().settings:
        yield f"settings [{kind.section}]", list(kind.model_fields)
    for table in (schema() | CACHED).values():
        columns = [f"{name}={type}" for name, type in table.columns.items()]
        yield f"table {table.name}", [*columns, *map("->".join, table.ends)]
