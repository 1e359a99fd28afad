"""The constraints of ``.kk/knowledge/`` as rules, without a store."""

from collections import defaultdict

from ...ontology.name_keys import name_key
from ...ontology.rules.binder import bind, is_dependency
from ...ontology.rules.rule import Rule
from .format import SharedEntity, SharedLink
from .reading import Knowledge


def shared_rules(knowledge: Knowledge, project: str) -> dict[Rule, bool]:
    """Each rule, with whether it binds work that names no entity."""
    stated = _Stated(knowledge, project)
    bound = {rule.id: rule for rule in bind(stated, [project], {})}
    return {bound.get(rule.id, rule): rule.id in bound for rule in stated.rules}


class _Stated:
    """The files' entities for the binder. An entity's id is what all its spellings share."""

    def __init__(self, knowledge: Knowledge, project: str) -> None:
        self._entities = [entity for _, entity in knowledge.each(SharedEntity)]
        self._exact = {entity.name.casefold() for entity in self._entities if entity.exact}
        self._aliases: dict[str, str] = {}
        self._aliases = {name_key(a): self._id(e.name) for e in self._entities for a in e.aliases}
        self._links = defaultdict[str, list[tuple[str, str]]](list)
        self._constraints = defaultdict[str, list[tuple[str, Rule]]](list)
        self.rules: list[Rule] = []
        for _, link in knowledge.each(SharedLink):
            if is_dependency(link.type, link.confidence, link.strength):
                self._links[self._id(link.source)].append((link.type, self._id(link.target)))
        for path, claim in knowledge.claims():
            if claim.kind == "constraint":
                place, entity = (path, claim.line), claim.entity or project
                rule = Rule(
                    f"{path}:{claim.line}",
                    claim.text,
                    *place,
                    claim.applies_to,
                    protects=claim.protects,
                    check=claim.check,
                )
                self._constraints[self._id(entity)].append((entity, rule))
                self.rules.append(rule)

    def pinned(self) -> dict[str, str]:
        return {self._id(entity.name): entity.name for entity in self._entities if entity.pinned}

    def named(self, name: str) -> dict[str, str]:
        return {self._id(name): name}

    def dependencies(self, id: str) -> list[tuple[str, str]]:
        return self._links[id]

    def constraints(self, id: str) -> list[tuple[str, Rule]]:
        return self._constraints[id]

    def _id(self, name: str) -> str:
        if name.casefold() in self._exact:
            return f"exactly {name.casefold()}"
        return self._aliases.get(name_key(name), name_key(name))
