"""Replies as a person reads them.

A module's ``RENDERERS`` maps the full names of commands to functions that print their replies. A
command without one is printed by ``output.show``.
"""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

from ..output import show

#: The first words that each module renders, beside its own name. Only one module is ever loaded.
_WORDS = {
    "agent": "llm",
    "code": "why impact",
    "continuity": "boot handoff job note",
    "daemon": "logs token ui",
    "goal": "hypothesis",
    "memory": "remember confirm forget stale rules",
    "mirror": "vm",
    "ontology": "rule",
    "policy": "approvals",
    "project": "init connect setup status doctor",
    "run": "artifact",
    "sources": "sync share import export citations",
    "state": "message",
    "store": "cypher schema audit",
}


def renderer(name: str) -> Callable[[Any], None]:
    word = name.partition(" ")[0]
    module = next((module for module, words in _WORDS.items() if word in words.split()), word)
    if not Path(__file__).with_name(f"{module}.py").exists():
        return show
    return import_module(f".{module}", __name__).RENDERERS.get(name, show)
