"""The values of a record's fields, in the spellings that files use."""

import math
import unicodedata
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, TypeVar, cast

from ...ontology.dates import DateOrder, parse_time
from ...protocol.errors import KernelError
from ...protocol.field_names import field_name

T = TypeVar("T", bound=str)

_NO_VALUE = frozenset({"", "-", "n/a", "na", "#n/a", "nan", "none", "null"})


class Fields:
    """One record. Each getter takes the names a field may go by and uses the first that is set."""

    def __init__(self, values: Mapping[str, Any], order: DateOrder | None = None) -> None:
        self._values = values
        self._order: DateOrder | None = order

    def text(self, *names: str) -> str | None:
        for name in names:
            value = self._values.get(name)
            if isinstance(value, dict | list):
                raise _invalid(name, "text")
            if value is not None and (text := scalar_text(value)):
                return text
        return None

    def required(self, *names: str) -> str:
        if (text := self.text(*names)) is None:
            raise KernelError(
                "missing_field",
                f"The record has no '{names[0]}'.",
                hint="Give it a value that is not empty, or remove the record.",
            )
        return text

    def choice(self, name: str, options: Sequence[T], default: T | None = None) -> T:
        """One of a few words, in any case."""
        text = self.text(name) or default or self.required(name)
        for option in options:
            if field_name(text.casefold()) == option:
                return option
        raise _invalid(name, f"{' or '.join(map(repr, options))}, not {text[:40]!r}")

    def texts(self, *names: str) -> tuple[str, ...]:
        """A list, or one text with commas between its members."""
        for name in names:
            value = self._values.get(name)
            items = value.split(",") if isinstance(value, str) else members(value)
            if any(isinstance(item, dict | list) for item in items):
                raise _invalid(name, "a list of texts")
            if texts := [text for item in items if (text := scalar_text(item))]:
                return tuple(dict.fromkeys(texts))
        return ()

    def time(self, *names: str) -> datetime | None:
        text = self._given(*names)
        return None if text is None else parse_time(text, order=self._order, relative=False)

    def share(self, name: str) -> float | None:
        """A number from 0 to 1, written as ``0.8``, ``0,8`` or ``80%``."""
        if (text := self._given(name)) is None:
            return None
        text = unicodedata.normalize("NFKC", text).replace(",", ".")
        try:
            number = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
        except ValueError:
            number = math.nan
        if not 0 <= number <= 1:
            raise _invalid(name, "a number from 0 to 1, or a percentage")
        return number

    def _given(self, *names: str) -> str | None:
        text = self.text(*names)
        return None if text is None or text.casefold() in _NO_VALUE else text


def scalar_text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return str(value).strip()


def members(value: object) -> list[Any]:
    """A list's members that are set, or a single value as a list."""
    items = cast("list[Any]", value) if isinstance(value, list) else [value]
    return [item for item in items if item is not None]


def _invalid(name: str, expected: str) -> KernelError:
    return KernelError(
        "invalid_field", f"'{name}' must be {expected}.", hint="Correct it, or leave it out."
    )
