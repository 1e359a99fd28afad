"""Describe the operations' models as the catalog that clients read."""

import inspect
import json
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from knowledge_kernel.operations import Operation
from knowledge_kernel.protocol.catalog import Command, Kind, Parameter

_KINDS: dict[str | None, Kind] = {
    "path": "path",
    "date-time": "time",
    "string": "string",
    "integer": "integer",
    "number": "number",
    "boolean": "boolean",
}
_TAKEN = {"json", "project", "agent", "actor", "help"}


def catalog_files(operations: Iterable[type[Operation[Any]]]) -> dict[str, str]:
    """The text of each file in ``protocol/commands``, by name."""
    by_word = defaultdict[str, dict[str, Command]](dict)
    for kind in operations:
        if not kind.internal:
            by_word[kind.op.partition(" ")[0]][kind.op] = describe(kind)
    return {
        f"{word}.json": json.dumps(dict(sorted(commands.items())), indent=1) + "\n"
        for word, commands in by_word.items()
    }


def describe(kind: type[Operation[Any]]) -> Command:
    model = kind.model_json_schema()
    assert kind.__doc__, f"{kind.op} needs a docstring: it is the command's help"
    parameters = [
        _parameter(name, field, name in model.get("required", ()), model.get("$defs", {}))
        for name, field in model["properties"].items()
    ]
    assert _TAKEN.isdisjoint(model["properties"]), f"{kind.op}: every command has {_TAKEN}"
    # A base class's fields come first in the model, but belong last in the help.
    own = list(inspect.get_annotations(kind))
    parameters.sort(
        key=lambda p: ("positional" not in p, "positional" in p or p["name"] not in own)
    )
    return {"help": inspect.cleandoc(kind.__doc__), "parameters": parameters}


def _parameter(
    name: str, field: dict[str, Any], required: bool, definitions: dict[str, Any]
) -> Parameter:
    assert "description" in field, f"annotate {name} with Arg or Opt"
    shape = _shape(field, definitions)
    many = shape.get("type") == "array"
    if many:
        shape = _shape(shape.get("items", {}), definitions)
    kind = _KINDS.get(shape.get("format")) or _KINDS.get(shape.get("type"), "json")
    parameter: Parameter = {"name": name, "kind": kind, "help": field["description"]}
    if field.get("x-positional"):
        parameter["positional"] = True
    if required:
        parameter["required"] = True
    if many and kind != "json":
        parameter["many"] = True
    if field.get("x-stdin"):
        parameter["stdin"] = field["x-stdin"]
    if "x-flag" in field:
        parameter["flag"] = field["x-flag"]
    if "enum" in shape:
        parameter["choices"] = shape["enum"]
    if (default := field.get("default")) is not None and default not in ([], {}, ""):
        parameter["default"] = default
    return parameter


def _shape(field: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    """A field's schema, looking through ``| None`` and references."""
    options = [option for option in field.get("anyOf", ()) if option.get("type") != "null"]
    if len(options) == 1:
        return _shape(options[0], definitions)
    return definitions[field["$ref"].rpartition("/")[2]] if "$ref" in field else field
