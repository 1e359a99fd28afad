"""JSON Lines, where one bad line costs only that line."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import orjson

from ..protocol.errors import KernelError
from ..protocol.field_names import field_name
from ..protocol.problems import Problem
from ..protocol.text import clean
from . import limits
from .text import read_text

_NOT_DATA = ("#", "//", "```")
_BETWEEN_VALUES = re.compile(r"[\s,\[\]]*")
_SPREAD_OUT = re.compile(r"\s*(?:```\w*\s*)?(?:\[\s*[{\]]|\{[ \t]*\n)")
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


@dataclass(frozen=True, slots=True)
class JsonLine:
    """One object, and the line on which it starts."""

    line: int
    data: dict[str, Any]

    @property
    def fields(self) -> dict[str, Any]:
        """The object with its own keys in snake case."""
        return {field_name(key): value for key, value in self.data.items()}


def read_json_lines(path: Path, *, name: str | None = None) -> Iterator[JsonLine | Problem]:
    """The objects of a file, as ``parse_json_lines`` gives them."""
    return parse_json_lines(read_text(path), name=name or str(path))


def parse_json_lines(text: str, *, name: str, exact: bool = False) -> Iterator[JsonLine | Problem]:
    """Each object in order, or a ``Problem`` in the place of a line that is not one.

    Blank lines, comments and trailing commas are passed over. A JSON array of objects, or objects
    printed over several lines, read the same. Strings come as ``clean`` gives them, unless
    ``exact`` asks for every character as it was written.
    """
    values = _spread_values(text) if _SPREAD_OUT.match(text) else _line_values(text)
    for line, source, value in values:
        try:
            if isinstance(value, KernelError):
                raise value
            if not isinstance(value, dict):
                raise KernelError(
                    "invalid_json",
                    "The line is not a JSON object.",
                    hint='Write one object on each line, such as {"text": "..."}.',
                )
            data = cast("dict[str, Any]", value)
            escaped = not exact and ("\\u" in source or "\\r" in source or "\\b" in source)
            if escaped or source.count("[") + source.count("{") > limits.NESTING:
                data = _checked(data, 1, exact)
            yield JsonLine(line, data)
        except KernelError as error:
            yield Problem.of(error, name, line)


def _line_values(text: str) -> Iterator[tuple[int, str, object]]:
    for line, found in enumerate(_LINE.finditer(text), start=1):
        source = found[0].strip().removesuffix(",")
        if source and not source.startswith(_NOT_DATA):
            yield line, source, _value(source)


def _value(source: str) -> object:
    if len(source) > limits.LINE_CHARS:
        return KernelError(
            "line_too_long",
            f"The line holds more than {limits.LINE_CHARS // limits.MIB} MiB.",
            hint="Split it into several objects, one on each line.",
        )
    try:
        return orjson.loads(source)
    except orjson.JSONDecodeError:
        pass
    try:
        # Slower, but it takes lone surrogates, NaN and raw tabs, all of which real writers emit.
        return json.loads(source, strict=False)
    except (ValueError, RecursionError) as error:
        return _unreadable(error)


def _spread_values(text: str) -> Iterator[tuple[int, str, object]]:
    decoder = json.JSONDecoder(strict=False)
    position, counted, line = 0, 0, 1
    while (gap := _BETWEEN_VALUES.match(text, position)) and gap.end() < len(text):
        start = gap.end()
        line, counted = line + text.count("\n", counted, start), start
        if text.startswith(_NOT_DATA, start):
            position = text.find("\n", start) + 1 or len(text)
            continue
        try:
            value, position = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            # Unlike a line, a broken value has no end from which to carry on.
            yield line, "", _unreadable(error, " Nothing after it was read.")
            return
        yield line, text[start:position], value


def _unreadable(error: Exception, consequence: str = "") -> KernelError:
    if isinstance(error, RecursionError):
        return _too_deep()
    cause = str(error)
    if isinstance(error, json.JSONDecodeError):
        cause = f"{error.msg.removesuffix(' at')} at column {error.colno}"
    return KernelError(
        "invalid_json",
        f"Not valid JSON: {cause}.{consequence}",
        hint="Mend the line, or check whether the file was cut short.",
    )


def _checked(value: Any, depth: int, exact: bool) -> Any:
    if isinstance(value, str):
        return value if exact else clean(value)
    if not isinstance(value, list | dict):
        return value
    if depth > limits.NESTING:
        raise _too_deep()
    if isinstance(value, list):
        return [_checked(item, depth + 1, exact) for item in cast("list[Any]", value)]
    pairs = cast("dict[str, Any]", value).items()
    return {_checked(key, depth, exact): _checked(item, depth + 1, exact) for key, item in pairs}


def _too_deep() -> KernelError:
    return KernelError(
        "nested_too_deeply",
        f"The value is nested more than {limits.NESTING} levels deep.",
        hint="Flatten it.",
    )
