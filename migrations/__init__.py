"""Numbered schema steps: the one place where the graph's schema is written.

A module ``mNNN_topic`` has a list ``STEPS``; the highest number is the store's format. Steps only
add, so every journal entry of an older format stays valid as it is. A store migrates by building
a new graph from its journal beside the old one, which makes an interrupted migration harmless.
"""

import pkgutil
import re
from functools import cache
from importlib import import_module

from .steps import Table, Type


@cache
def _modules() -> dict[int, str]:
    names = (module.name for module in pkgutil.iter_modules(__path__))
    return {int(name[1:4]): name for name in sorted(names) if re.match(r"m\d{3}_", name)}


def current_format() -> int:
    return max(_modules())


@cache
def schema() -> dict[str, Table]:
    """Every table of the current format, by name, node tables first."""
    tables: dict[str, Table] = {}
    for name in _modules().values():
        steps: list[Table] = import_module(f".{name}", __name__).STEPS
        for step in steps:
            old = tables.get(step.name, Table(step.name, {}))
            columns: dict[str, Type] = {**old.columns, **step.columns}
            ends, texts = (*old.ends, *step.ends), {**old.texts, **step.texts}
            tables[step.name] = Table(step.name, columns, ends, texts)
    return dict(sorted(tables.items(), key=lambda item: bool(item[1].ends)))
