"""The commands and refusals of the ontology that no longer story reaches."""

import json

from knowledge_kernel.workspace import limits


def test_aspects_are_made_listed_and_archived_with_their_claims(kk, refused):
    kk.ontology.claim.set("shop", "data/main/engine", "PostgreSQL")
    kk.ontology.claim.set("shop", "data/main/rule", "Back it up.", kind="constraint")
    kk.ontology.aspect.create("shop", "billing")
    assert {aspect.name for aspect in kk.knowledge.aspects("shop").aspects} == {"data", "billing"}
    assert kk.knowledge.groups("shop").groups == [{"aspect": "data", "name": "main", "claims": 2}]
    assert [claim.value for claim in kk.knowledge.attributes("shop").claims] == ["PostgreSQL"]
    assert "billing" in refused("aspect_not_found", kk.knowledge.groups, "shop", "dtaa").hint
    refused("claim_not_found", kk.knowledge.why, "shop", "data/main/port")
    refused("not_a_constraint", kk.ontology.claim.set, "shop", "a/b", "c", check="true")

    kk.ontology.aspect.archive("shop", "data")
    assert kk.knowledge.claims("shop").claims == []


def test_an_archived_assertion_is_no_longer_listed(kk):
    first, second = (kk.ontology.assertion.add("shop", said).id for said in ("Slow.", "Fast."))
    assert [said.id for said in kk.knowledge.assertions("shop").assertions] == [first, second]
    kk.ontology.assertion.archive(first)
    assert [said.id for said in kk.knowledge.assertions("shop").assertions] == [second]


def test_an_unpinned_entitys_rules_stop_binding_everything(kk):
    kk.ontology.claim.set("legal", "a/b", "Keep receipts.", kind="constraint")
    kk.ontology.entity.pin("legal")
    assert len(kk.recall("paint the shed").constraints) == 1
    kk.ontology.entity.unpin("legal")
    assert kk.recall("paint the shed").constraints == []


def test_aliases_and_merges_that_make_no_sense_are_refused(kk, refused):
    entity = kk.ontology.entity
    for name in ("shop", "store", "market"):
        entity.create(name)
    for not_an_alias in ("shop", "store", "bazaar"):
        refused("alias_not_found", entity.alias, "shop", not_an_alias, remove=True)
    refused("same_entity", entity.merge, "shop", "Shop")
    refused("not_merged", entity.unmerge, "shop")
    entity.merge("shop", "store"), entity.merge("store", "market")
    refused("merged_again", entity.unmerge, "shop")


def test_a_bad_part_of_a_file_is_named_and_the_rest_imported(kk, root, monkeypatch):
    monkeypatch.setattr(limits, "LINE_CHARS", 100)
    lines = (json.dumps({"text": text}) for text in ("Kept.", "x" * 100))
    (root / "a.jsonl").write_text("\n".join(lines))
    (root / "b.md").write_text("+++\ntitle = \n+++\nThe body is kept.\n")
    for file, code in (("a.jsonl", "line_too_long"), ("b.md", "invalid_front_matter")):
        reply = kk.import_(root / file)
        assert ([problem.code for problem in reply.problems], reply.imported > 0) == ([code], True)
