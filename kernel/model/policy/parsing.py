"""The one parser of the policy. A fault is reported with the line that it stands on."""

from contextlib import suppress
from dataclasses import MISSING, fields, is_dataclass
from functools import lru_cache
from typing import Annotated, Any, Literal, cast, get_args, get_origin

from ....protocol.errors import KernelError
from ....sources.formats.yamlfile import Document
from .schema import POLICY_FILE, Policy

#: The keys and list positions that lead to a value.
Place = tuple[str | int, ...]

_FLAGS = {
    **dict.fromkeys(("true", "t", "yes", "y", "on", "1"), True),
    **dict.fromkeys(("false", "f", "no", "n", "off", "0"), False),
}
_EXPECTED = {bool: "true or false", int: "a whole number", float: "a number"}


class _Fault(Exception):
    def __init__(self, place: Place, message: str) -> None:
        self.place, self.message = place, message


@lru_cache(maxsize=8)
def parse_policy(text: str) -> Policy:
    try:
        document = Document(text, POLICY_FILE)
        try:
            return _with_known_names(_value(Policy, document.data, ()))
        except _Fault as fault:
            name = ".".join(map(str, fault.place)) or "the document"
            line = document.line_of(fault.place)
            raise document.error(f"{name}: {fault.message}", line) from None
    except KernelError as error:
        hint = "Mend that line. `kk policy check` tells when the file is valid."
        raise KernelError("invalid_policy", error.message, hint=hint, **error.details) from None


def _with_known_names(policy: Policy) -> Policy:
    for name, route in policy.routes.items():
        if route.profile and route.profile not in policy.profiles:
            raise _Fault(("routes", name, "profile"), f"no profile is named {route.profile!r}")
    for index, tool in enumerate(policy.tools):
        if tool.id in (earlier.id for earlier in policy.tools[:index]):
            raise _Fault(("tools", index, "id"), f"two tools have the id {tool.id!r}")
    return policy


def _value(kind: Any, data: Any, place: Place) -> Any:
    """The data as a value of the type ``kind``."""
    origin, inner = get_origin(kind), get_args(kind)
    if origin is Annotated:
        try:
            return inner[1](_value(inner[0], data, place))
        except ValueError as error:
            raise _Fault(place, str(error)) from None
    if is_dataclass(kind):
        return _section(kind, _mapping(data, place), place)
    if origin is dict:
        return {k: _value(inner[1], v, (*place, k)) for k, v in _mapping(data, place).items()}
    if origin is tuple:
        if not isinstance(data, list):
            raise _Fault(place, "it must be a list")
        items = enumerate(cast("list[Any]", data))
        return tuple(_value(inner[0], item, (*place, index)) for index, item in items)
    if origin is Literal and data not in inner:
        raise _Fault(place, f"it must be one of {', '.join(inner)}")
    return _scalar(kind, data, place)


def _mapping(data: Any, place: Place) -> dict[str, Any]:
    if not isinstance(data, dict | None):
        raise _Fault(place, "it must hold settings, each as `name: value`")
    return cast("dict[str, Any]", data or {})


def _section(kind: Any, data: dict[str, Any], place: Place) -> Any:
    """A setting that is left blank keeps its default."""
    given = {name: value for name, value in data.items() if value is not None}
    known = {field.name: field for field in fields(kind)}
    if unknown := next((name for name in given if name not in known), None):
        raise _Fault((*place, unknown), f"there is no such setting, only {', '.join(known)}")
    for name, field in known.items():
        if name not in given and field.default is field.default_factory is MISSING:
            raise _Fault((*place, name), "it is missing")
    return kind(**{n: _value(known[n].type, value, (*place, n)) for n, value in given.items()})


def _scalar(kind: Any, data: Any, place: Place) -> Any:
    with suppress(KeyError, TypeError, ValueError, OverflowError):
        if kind is bool:
            return _FLAGS[str(data).lower()]
        if kind is float or (kind is int and float(data).is_integer()):
            return kind(float(data))
    if kind in _EXPECTED or not isinstance(data, str):
        raise _Fault(place, f"it must be {_EXPECTED.get(kind, 'text, so put it in quotes')}")
    return data
