"""How far rules reach: to the entities that depend on theirs, and to the paths that they are for.

These are the two steps of ``binding_rules``, apart from where the rules are kept, so that
``kk check`` takes the same ones over a commit's files.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence

from .rule import Rule

#: These say that two things have to do with each other, not that one is bound by the other's rules.
NOT_DEPENDENCIES = frozenset(
    {"links_to", "related_to", "contains_note", "contradicts", "supersedes", "precedes"}
    | {"knows", "teaches", "learned_from", "authored_by", "supports_claim"}
)


def is_firm(confidence: float, strength: float) -> bool:
    """Whether a link is sure and strong enough to be followed."""
    return confidence >= 0.5 and confidence * strength >= 0.3


def is_dependency(type: str, confidence: float, strength: float) -> bool:
    return type not in NOT_DEPENDENCIES and is_firm(confidence, strength)


def entities_reached(
    subjects: Mapping[str, str], dependencies: Callable[[str], Iterable[tuple[str, str]]]
) -> dict[str, str | None]:
    """The subjects, and what they directly depend on with the way there, as ``checkout -uses->``.

    ``subjects`` has each one's name by its id. ``dependencies`` gives the type and the target of
    each of an entity's.
    """
    ways: dict[str, str | None] = dict.fromkeys(subjects)
    for id, name in subjects.items():
        for type, target in dependencies(id):
            ways.setdefault(target, f"{name} -{type}->")
    return ways


def covering(rules: Sequence[Rule], paths: Iterable[str]) -> list[Rule]:
    """Those that bind work on any of the paths, which are looked at only if that matters."""
    samples = {rule.applies_to: rule for rule in rules if rule.applies_to}
    named = list(paths) if samples else []
    met = {scope for scope, rule in samples.items() if any(map(rule.covers, named))}
    return [r for r in rules if not r.on_request and (not r.applies_to or r.applies_to in met)]
