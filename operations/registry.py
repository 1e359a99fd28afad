"""Where each operation, eager service and extension is defined, so that it loads on first use.

``make generate`` finds them and writes ``registry.json``. A place is ``module:name``.
"""

import json
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

FILE = Path(__file__).with_suffix(".json")


@cache
def _content() -> dict[str, Any]:
    return json.loads(FILE.read_bytes())


@cache
def load(place: str) -> Any:
    module, _, name = place.partition(":")
    return getattr(import_module(f"..{module}", __package__), name)


def names() -> list[str]:
    """The name of every operation. It imports none."""
    return list(_content()["operations"])


def operation(name: str) -> Any:
    """The subclass of ``Operation`` with that name, or None."""
    place = _content()["operations"].get(name)
    return load(place) if place else None


def operations() -> dict[str, Any]:
    """Every operation, by name. It imports all of them."""
    return {name: load(place) for name, place in _content()["operations"].items()}


def services(op: str | None) -> list[Any]:
    """The eager services that an operation waits for, or all of them, in their starting order."""
    return [
        load(place)
        for place, words in _content()["services"].items()
        if op is None or words is None or op.partition(" ")[0] in words
    ]


def places(point: str) -> list[str]:
    return _content()["extensions"].get(point, [])
