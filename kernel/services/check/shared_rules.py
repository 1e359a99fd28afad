"""The constraints of ``.kk/knowledge/`` as rules, and which bind work that names no entity."""

from collections.abc import Iterator

from ....ontology.name_keys import name_key
from ....ontology.rules.formats import without_braces
from ....ontology.rules.reach import entities_reached, is_dependency
from ....ontology.rules.rule import Rule
from ....ontology.sharing.format import SharedEntity, SharedLink
from ....ontology.sharing.reading import Knowledge


def shared_rules(knowledge: Knowledge, project: str) -> dict[Rule, bool]:
    """Each with whether it binds: it is the project's, a pinned entity's, or a dependency's."""
    entities = [entity for _, entity in knowledge.each(SharedEntity)]
    aliases = {name_key(alias): name_key(e.name) for e in entities for alias in e.aliases}

    def key(name: str) -> str:
        return aliases.get(name_key(name)) or name_key(name)

    def dependencies(source: str) -> Iterator[tuple[str, str]]:
        for _, link in knowledge.each(SharedLink):
            if key(link.source) == source and is_dependency(
                link.type, link.confidence, link.strength
            ):
                yield link.type, key(link.target)

    subjects = [project, *(entity.name for entity in entities if entity.pinned)]
    ways = entities_reached({key(name): name for name in subjects}, dependencies)
    rules: dict[Rule, bool] = {}
    for path, claim in knowledge.claims():
        if claim.kind == "constraint":
            entity = key(claim.entity or project)
            rule = Rule(
                f"{path}:{claim.line}",
                claim.text,
                path,
                claim.line,
                tuple(without_braces(claim.applies_to)),
                protects=tuple(without_braces(claim.protects)),
                check=claim.check,
                via=(way := ways.get(entity)) and f"{way} {claim.entity}",
            )
            rules[rule] = entity in ways
    return rules
