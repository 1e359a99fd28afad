"""Which of the rules that bind a piece of work a reply has room for."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from shlex import quote

from ..ontology.following import follows
from ..ontology.rules.rule import Rule
from ..operations import Context
from .analysis import keywords
from .answers import Hit, Why
from .budget import estimate_tokens
from .index.entries import claim_entry

#: What the rules of instruction files may take of a reply that has no budget, and of one that has.
_FILE_RULE_TOKENS, _FILE_RULE_SHARE = 800, 1 / 3
#: A rule's source and line are shown with it.
_PLACE_TOKENS = 8
_USUAL_TERMS = 16
_PATH = re.compile(r"[\w@.\[\]/-]+[./][\w\[\]/-]+|[\w.-]+/")
_MOST_PATHS = 20


def shown_rules(
    rules: Sequence[Rule], query: str, budget: int | None, *, strict: bool = False
) -> list[Rule]:
    """All that were set by hand, and the best of the files' within their share of the budget."""
    by_hand = sorted((rule for rule in rules if rule.claim), key=lambda rule: not rule.enforced)
    room = _FILE_RULE_TOKENS
    if budget is not None:
        left = budget - sum(estimate_tokens(rule.text) for rule in by_hand)
        room = min(left, int(budget * _FILE_RULE_SHARE))
    stated = best_first([rule for rule in rules if not rule.claim], query, relevant_only=strict)
    return [*by_hand, *within(stated, room)]


def best_first(rules: Sequence[Rule], query: str, *, relevant_only: bool = False) -> list[Rule]:
    """By the rare words that they share with the query, and by how near their paths are."""
    asked = frozenset(keywords(query))
    holding = Counter(term for rule in rules for term in _terms(rule.text) & asked)

    def score(rule: Rule) -> float:
        terms = _terms(rule.text)
        rarity = sum(math.log(1 + len(rules) / holding[term]) for term in terms & asked)
        return rarity / (0.6 + 0.4 * len(terms) / _USUAL_TERMS) + _nearness(rule)

    kept = (rule for rule in rules if not relevant_only or _terms(rule.text) & asked)
    return sorted(kept, key=lambda rule: -score(rule))


def within(rules: Iterable[Rule], tokens: int) -> list[Rule]:
    """The first that fit. A rule is given whole or not at all."""
    kept: list[Rule] = []
    for rule in rules:
        if (cost := estimate_tokens(rule.text) + _PLACE_TOKENS) <= tokens:
            kept.append(rule)
            tokens -= cost
    return _lists_in_order(kept)


def paths_named(ctx: Context, query: str) -> list[str]:
    """The files and folders of the checkout that a query spells out, as a traceback does."""
    if not follows(ctx):
        return []
    root = f"{ctx.project.root}/"
    words = (word.removeprefix(root).removeprefix("./") for word in _PATH.findall(query[:4000]))
    inside = (
        word for word in dict.fromkeys(words) if not word.startswith("/") and ".." not in word
    )
    named = (word for word in inside if ctx.tree.get(word) or _is_folder(ctx, word))
    return [word.rstrip("/") for word in named][:_MOST_PATHS]


def as_hit(rule: Rule, *, explain: bool = False) -> Hit:
    stated = {"id": rule.id, "kind": "constraint", "text": rule.text, "status": "current"}
    fields = claim_entry(rule.claim).fields if rule.claim else stated
    way = rule.via or (rule.claim.entity if rule.claim else rule.place)
    terms = {"applies_to": rule.applies_to or None, "enforced": rule.enforced}
    return Hit.model_validate(
        fields
        | terms
        | {"score": 1.0, "source": rule.source, "line": rule.line, "via": rule.via}
        | {"protects": rule.protects or None, "check": rule.check}
        | {"why": Why(channels=["graph"], path=way) if explain else None}
    )


def more_rules(count: int, paths: Sequence[str]) -> str:
    command = " ".join(["kk rules", *map(quote, paths[:_MOST_PATHS])])
    return f"Advisory rules of instruction files that are not shown: {count}. See `{command}`."


def _lists_in_order(rules: Sequence[Rule]) -> list[Rule]:
    """Rules on adjacent lines are often steps, so they come as written, where the best stood."""
    lines = {(rule.source, rule.line) for rule in rules}
    lists: dict[object, list[Rule]] = {}
    for rule in rules:
        first = rule.line
        while first and (rule.source, first - 1) in lines:
            first -= 1
        lists.setdefault((rule.source, first) if first else rule.id, []).append(rule)
    return [rule for each in lists.values() for rule in sorted(each, key=lambda r: r.line or 0)]


def _is_folder(ctx: Context, word: str) -> bool:
    return "/" in word and len(word) < 250 and (ctx.project.root / word).is_dir()


def _nearness(rule: Rule) -> float:
    """0 for a rule of the whole project, and more for each folder that its paths lie below."""
    depths = (re.split(r"[*?]", pattern)[0].strip("/").count("/") for pattern in rule.applies_to)
    return 1.5 + 0.5 * min(depths) if rule.applies_to else 0


@lru_cache(maxsize=20_000)
def _terms(text: str) -> frozenset[str]:
    return frozenset(keywords(text))
