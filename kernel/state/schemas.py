"""JSON Schema, for message contracts and slice gates. No reference is ever fetched."""

from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import Any, cast

from ...protocol.errors import KernelError

_MAX_VIOLATIONS = 20
_MAX_EXPLANATION = 300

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
    """What is wrong with the value, as ``$.path: why``; empty if it conforms."""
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
    """The dialect, with ``pattern`` matched in linear time where the pattern allows it.

    Python's engine can backtrack for hours on a careless pattern, holding up every client.
    """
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

    return validators.extend(kind, {"pattern": pattern})  # pyright: ignore
