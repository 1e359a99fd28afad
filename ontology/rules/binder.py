"""The one binder: which rules bind a piece of work, by its entities and by its paths.

It needs no store. The daemon gives it the graph, and ``kk check`` a commit's ``.kk/knowledge/``.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Protocol

from .rule import Rule

#: These say that two things have to do with each other, not that one is bound by the other's rules.
NOT_DEPENDENCIES = frozenset(
    {"links_to", "related_to", "contains_note", "contradicts", "supersedes", "precedes"}
    | {"knows", "teaches", "learned_from", "authored_by", "supports_claim"}
)


class Entities(Protocol):
    """What the binder asks of entities. A mapping of them gives each one's name by its id."""

    def pinned(self) -> Mapping[str, str]: ...

    def named(self, name: str) -> Mapping[str, str]: ...

    def dependencies(self, id: str) -> Iterable[tuple[str, str]]:
        """The type and the target of each of the entity's links that ``is_dependency``."""
        ...

    def constraints(self, id: str) -> Iterable[tuple[str, Rule]]:
        """The entity's rules, each with the entity's name."""
        ...


def is_firm(confidence: float, strength: float) -> bool:
    """Whether a link is sure and strong enough to be followed."""
    return confidence >= 0.5 and confidence * strength >= 0.3


def is_dependency(type: str, confidence: float, strength: float) -> bool:
    return type not in NOT_DEPENDENCIES and is_firm(confidence, strength)


def bind(known: Entities, project_names: Iterable[str], about: Mapping[str, str]) -> list[Rule]:
    """The constraints that bind work on the entities ``about``.

    They are those of these entities, of pinned ones, of the project, and of what any of them
    directly depends on. A rule of the last kind says through which link it binds.
    """
    subjects = {**about, **known.pinned()}
    for name in project_names:
        subjects |= known.named(name)
    rules = {rule.id: rule for id in subjects for _, rule in known.constraints(id)}
    for id, name in subjects.items():
        for type, target in known.dependencies(id):
            for entity, rule in known.constraints(target):
                rules.setdefault(rule.id, replace(rule, via=f"{name} -{type}-> {entity}"))
    return list(rules.values())


def covering(rules: Sequence[Rule], paths: Iterable[str]) -> list[Rule]:
    """Those that bind work on any of the paths, which are looked at only if that matters."""
    samples = {rule.applies_to: rule for rule in rules if rule.applies_to}
    named = list(paths) if samples else []
    met = {scope for scope, rule in samples.items() if any(map(rule.covers, named))}
    return [r for r in rules if not r.on_request and (not r.applies_to or r.applies_to in met)]
