"""JSON Schema, for message contracts and slice gates. No reference is ever fetched."""

import json
import re
import subprocess
import sys
from collections.abc import Hashable, Iterator
from functools import cache
from itertools import islice
from typing import Any, cast

from ....protocol.errors import KernelError

_MAX_VIOLATIONS = 20
_MAX_EXPLANATION = 300
_SECONDS = 60.0
_MOST_CHARACTERS_IN_PROCESS = 64 << 10
# Python's own engine matches these, and holds up every thread for as long as it backtracks.
_MAY_BACKTRACK = re.compile(r'"patternProperties"|\(\?[^:]|\\[1-9Z]|[*+?}]\+')

#: Types that any schema can name, as ``{"$ref": "urn:kk:Finding"}``.
SHARED_TYPES: dict[str, dict[str, Any]] = {
    "urn:kk:Severity": {"enum": ["LOW", "MEDIUM", "HIGH", "CRITICAL"]},
    "urn:kk:FileRef": {
        "type": "object",
        "required": ["file"],
        "properties": {"file": {"type": "string", "minLength": 1}, "hash": {"type": "string"}},
    },
    "urn:kk:Finding": {
        "type": "object",
        "required": ["severity", "file"],
        "properties": {
            "severity": {"$ref": "urn:kk:Severity"},
            "file": {"type": "string", "minLength": 1},
            "line": {"type": "integer", "minimum": 0},
            "fix_suggestion": {"type": "string"},
        },
    },
}


def check_schema(schema: dict[str, Any]) -> None:
    """Refuse a schema that is malformed or that refers to anything outside itself."""
    from jsonschema.exceptions import SchemaError
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012, specification_with

    try:
        _dialect(schema).check_schema(schema)
    except SchemaError as error:
        raise _invalid(f"{error.json_path}: {error.message[:_MAX_EXPLANATION]}") from None
    root = specification_with(schema.get("$schema", ""), DRAFT202012).create_resource(schema)
    for reference, resolver in _references(root, _registry().resolver_with_root(root)):
        try:
            resolver.lookup(reference)
        except (Unresolvable, ValueError):
            raise KernelError(
                "unresolvable_ref",
                f"The schema refers to {reference!r}, which is not part of it. "
                "Remote references are never fetched.",
                hint=f"Put the definition under $defs, or name one of {', '.join(SHARED_TYPES)}.",
            ) from None


def violations(schema: dict[str, Any], value: Any) -> list[str]:
    """What is wrong with the value, as ``$.path: why``; empty if it conforms.

    Work that may be long is done in a process of its own, so that other requests go on.
    """
    asked = json.dumps([schema, value])
    if len(asked) <= _MOST_CHARACTERS_IN_PROCESS and not _MAY_BACKTRACK.search(json.dumps(schema)):
        return _violations(schema, value)
    command = [sys.executable, "-P", "-m", __name__]
    try:
        answer = subprocess.check_output(command, input=asked, text=True, timeout=_SECONDS)
    except subprocess.TimeoutExpired:
        return [f"$: checking it against the schema took more than {_SECONDS:g} s"]
    if isinstance(faults := json.loads(answer), list):
        return cast(list[str], faults)
    raise KernelError.from_json(faults)


def _violations(schema: dict[str, Any], value: Any) -> list[str]:
    from referencing.exceptions import Unresolvable

    kind = _dialect(schema)
    validator = _guarded(kind)(schema, registry=_registry(), format_checker=kind.FORMAT_CHECKER)
    try:
        errors = list(islice(cast(Iterator[Any], validator.iter_errors(value)), _MAX_VIOLATIONS))
    except (RecursionError, Unresolvable):
        raise _invalid("its references lead in a circle, or nowhere") from None
    return sorted(f"{error.json_path}: {_shortened(error.message)}" for error in errors)


def _shortened(message: str) -> str:
    """A message opens with the offending value, however large, and ends with the rule."""
    half = _MAX_EXPLANATION // 2
    return message if len(message) <= 2 * half else f"{message[:half]} … {message[-half:]}"


def _invalid(why: str) -> KernelError:
    return KernelError(
        "invalid_schema",
        f"That is not a usable JSON Schema: {why}.",
        hint="Correct it. Draft 2020-12 applies unless $schema names another.",
    )


def _dialect(schema: dict[str, Any]) -> Any:
    from jsonschema import Draft202012Validator, validators

    default: Any = Draft202012Validator
    named = isinstance(schema.get("$schema"), str)
    return validators.validator_for(schema, default) if named else default


def _references(resource: Any, resolver: Any) -> Iterator[tuple[str, Any]]:
    if not isinstance(resource.contents, bool):
        for keyword in ("$ref", "$dynamicRef"):
            if keyword in resource.contents:
                yield resource.contents[keyword], resolver
    for inner in resource.subresources():
        yield from _references(inner, resolver.in_subresource(inner))


@cache
def _registry() -> Any:
    """Without a registry of its own, a validator falls back to downloading."""
    from referencing import Registry
    from referencing.jsonschema import DRAFT202012

    types = [(name, DRAFT202012.create_resource(body)) for name, body in SHARED_TYPES.items()]
    return Registry[Any]().with_resources(types)


@cache
def _guarded(kind: Any) -> Any:
    """The dialect, with ``uniqueItems`` and, where it can be, ``pattern`` done in linear time."""
    from jsonschema import ValidationError, validators
    from pydantic_core import SchemaError, SchemaValidator, core_schema

    def pattern(validator: Any, wanted: str, instance: Any, schema: Any) -> Iterator[Any]:
        try:
            linear = SchemaValidator(core_schema.str_schema(pattern=wanted))
        except SchemaError:
            yield from kind.VALIDATORS["pattern"](validator, wanted, instance, schema)
            return
        if isinstance(instance, str) and not linear.isinstance_python(instance):
            yield ValidationError(f"{instance!r} does not match {wanted!r}")

    def unique_items(validator: Any, wanted: bool, instance: Any, schema: Any) -> Iterator[Any]:
        items = instance if wanted and validator.is_type(instance, "array") else ()
        if len(set(map(_identity, items))) < len(items):
            yield ValidationError(f"{instance!r} has non-unique elements")

    return validators.extend(kind, {"pattern": pattern, "uniqueItems": unique_items})  # pyright: ignore


def _identity(value: Any) -> Hashable:
    """Equal for values that JSON calls equal: 1 is 1.0, but not true."""
    if isinstance(value, dict):
        members = cast(dict[str, Any], value).items()
        return frozenset((key, _identity(member)) for key, member in members)
    if isinstance(value, list):
        return "array", *map(_identity, cast(list[Any], value))
    return isinstance(value, bool), value


if __name__ == "__main__":
    try:
        json.dump(_violations(*json.load(sys.stdin)), sys.stdout)
    except KernelError as refusal:
        json.dump(refusal.to_json(), sys.stdout)
