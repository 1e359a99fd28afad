import random

import pytest

from knowledge_kernel.ontology.project_name import project_name
from knowledge_kernel.sources.sharing.reading import read_knowledge
from knowledge_kernel.sources.sharing.rules import shared_rules


@pytest.mark.parametrize("seed", range(3))
def test_the_files_bind_the_same_rules_as_the_store(ada, seed):
    dice, project = random.Random(seed), project_name(ada.host.context("test"))
    clients = [ada.kk, ada.client(agent="shared")]
    names = [project, *(f"part {letter}" for letter in "abcdefg")]
    for number, name in enumerate(names):
        for place, kk in enumerate(clients):
            spelled = dice.choice([name, name.upper(), name.replace(" ", "-")])
            kk.ontology.claim.set(spelled, "rules/a", f"Rule {number}.{place}", kind="constraint")
    dice.choice(clients).ontology.entity.pin(pinned := dice.choice(names[1:]))
    for source in (project, pinned, *dice.sample(names, 3)):
        target = dice.choice([name for name in names if name != source])
        type, confidence = dice.choice(["uses", "uses", "precedes"]), dice.choice([1, 1, 0.4])
        dice.choice(clients).ontology.link.create(
            source, type, target, confidence=confidence, reason="So."
        )

    files = {f".kk/knowledge/{name}": text.encode() for name, text in ada.files().items()}
    stated = shared_rules(read_knowledge(files), project)
    bound = {(rule.text, bool(rule.via)) for rule, binds in stated.items() if binds}
    assert bound == {(rule.text, bool(rule.via)) for rule in ada.kk.rules(["a.py"]).rules}
    assert 4 <= len(bound) < len(stated) == 16
