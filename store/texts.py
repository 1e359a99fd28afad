"""Editing the texts of a row, each as its column says."""

import json
from collections.abc import Callable
from typing import Any, cast

from ..migrations import schema
from ..migrations.steps import Text
from .records import Row


def edited(table: str, row: Row, edit: Callable[[str, Text, str], str]) -> Row:
    """The row with ``edit(column, what it holds, text)`` for each text, also those in lists."""
    changed: Row = {}
    for column, holds in schema()[table].texts.items():
        if isinstance(value := row.get(column), str):
            changed[column] = edit(column, holds, value)
        elif isinstance(value, tuple | list):
            changed[column] = tuple(edit(column, holds, text) for text in cast(list[str], value))
    return row | changed


def edited_json(text: str, edit: Callable[[str, str], str]) -> str:
    """A JSON document with ``edited_value``, so that no edit can break its syntax."""
    try:
        value = json.loads(text)
    except ValueError:
        return edit(text, "")
    new = edited_value(value, edit)
    return text if new == value else json.dumps(new, ensure_ascii=False, separators=(",", ":"))


def edited_value(value: Any, edit: Callable[[str, str], str], key: str = "") -> Any:
    """The value with ``edit(string, the key that it stands under)`` for each string and key."""
    if isinstance(value, dict):
        members = cast(dict[str, Any], value).items()
        return {edit(name, ""): edited_value(member, edit, name) for name, member in members}
    if isinstance(value, list):
        return [edited_value(item, edit, key) for item in cast(list[Any], value)]
    if type(value) is int and (new := edit(str(value), key)) != str(value):
        return new
    return edit(value, key) if isinstance(value, str) else value
