"""Which rules went, came or were reworded between two times."""

from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from .rule import Rule

#: Above this share of common words, a rule that came is taken for the new wording of one that went.
_ALIKE = 0.6
_MOST_COMPARED = 400


class RuleChange(NamedTuple):
    old: Rule | None
    new: Rule | None


def paired(gone: Sequence[Rule], come: Sequence[Rule]) -> list[RuleChange]:
    """Each rule that went with the one that took its place, if any did, and then the new ones."""
    changes: list[RuleChange] = []
    for old in gone:
        new = _rewording(old, come) if len(gone) * len(come) <= _MOST_COMPARED else None
        changes.append(RuleChange(old, new))
        come = [rule for rule in come if rule is not new]
    return changes + [RuleChange(None, rule) for rule in come]


def _rewording(old: Rule, come: Iterable[Rule]) -> Rule | None:
    def likeness(new: Rule) -> float:
        return SequenceMatcher(None, old.text.split(), new.text.split()).ratio()

    best = max((rule for rule in come if rule.source == old.source), key=likeness, default=None)
    return best if best and (best.line == old.line or likeness(best) >= _ALIKE) else None
