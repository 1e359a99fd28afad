from datetime import UTC, datetime, timedelta

import pytest

from knowledge_kernel.ontology.feedback import Feedback, weight_at


def page(kk, name):
    found = kk.knowledge.entity(name)
    return {
        "name": found.entity.name,
        "claims": sorted(claim.value for claim in found.claims + found.constraints),
        "links": sorted((link.source, link.type, link.target) for link in found.links),
        "mentions": found.mentions,
    }


@pytest.mark.parametrize("others", [0, 30], ids=["alone", "among many"])
def test_memories_link_to_entities_whichever_came_first(kk, others):
    kk.remember("The CAFÉ-API timed out.")
    kk.remember("A cafe apiary is something else.")
    kk.remember("Заказы идут через Шлюз.")
    names = ["cafe api", "шлюз", *(f"other {n}" for n in range(others))]
    kk.ontology.apply(edits=[{"op": "entity create", "name": name} for name in names])
    kk.remember("cafe_api is back.")
    assert (page(kk, "cafe api")["mentions"], page(kk, "Шлюз")["mentions"]) == (2, 1)


def test_renaming_keeps_the_old_name_and_the_history(kk, refused):
    first = kk.ontology.claim.set("pg", "ops/version", "15")
    kk.ontology.entity.rename("pg", "Postgres")
    kk.ontology.aspect.rename("pg", "ops", "running")
    assert kk.ontology.claim.set("postgres", "running/version", "16").version == 2
    assert kk.ontology.claim.set("postgres", "ops/version", "other").version == 1
    old = kk.knowledge.why(first.id).claims[0].claim
    assert (old.entity, old.slot) == ("Postgres", "running/general/version")
    kk.ontology.entity.create("redis")
    refused("name_taken", kk.ontology.entity.alias, "redis", "PG")
    kk.ontology.entity.alias("postgres", "pg", remove=True)
    assert kk.ontology.entity.create("pg").id != kk.knowledge.entity("postgres").entity.id


def test_archiving_keeps_history_and_can_be_undone(kk, refused):
    gone = kk.ontology.claim.set("api", "a/gone", "archived earlier")
    kk.ontology.claim.archive(gone.id)
    kk.ontology.claim.set("api", "a/port", "80")
    kk.ontology.link.create("web", "uses", "api")
    before, then = page(kk, "api"), datetime.now(UTC)
    kk.ontology.entity.archive("api")
    assert kk.knowledge.claims().claims == [] and page(kk, "web")["links"] == []
    assert [claim.value for claim in kk.knowledge.claims(as_of=then).claims] == ["80"]
    refused("entity_archived", kk.ontology.claim.set, "api", "a/port", "81")
    kk.ontology.entity.restore("api")
    assert page(kk, "api") == before


def test_a_merge_keeps_both_names_and_can_be_undone(kk):
    state = kk.ontology.claim.set
    state("postgres", "ops/version", "16")
    state("postgres", "rules/drop", "Never drop a table.", kind="constraint")
    state("pgsql", "ops/version", "12")
    state("pgsql", "ops/port", "5432")
    state("pgsql", "rules/drop", "Never drop a column.", kind="constraint")
    kk.ontology.link.create("api", "depends_on", "pgsql")
    kk.ontology.link.create("pgsql", "part_of", "postgres")
    kk.remember("pgsql was slow")
    before = [page(kk, name) for name in ("pgsql", "postgres", "api")]

    assert "'12'" in kk.ontology.entity.merge("pgsql", "postgres").notices[0]
    assert (
        page(kk, "pgsql")
        == page(kk, "postgres")
        == {
            "name": "postgres",
            "claims": ["16", "5432", "Never drop a column.", "Never drop a table."],
            "links": [("api", "depends_on", "postgres")],
            "mentions": 1,
        }
    )
    assert "12" in [claim.value for claim in kk.knowledge.history("postgres", "ops/version").claims]
    kk.ontology.entity.unmerge("pgsql")
    assert [page(kk, name) for name in ("pgsql", "postgres", "api")] == before


def test_links_are_updated_and_archived(kk, refused):
    made = kk.ontology.link.create("api", "Depends On", "db")
    assert kk.ontology.link.update("api", "depends_on", "db", strength=0.4).id == made.id
    [link] = kk.knowledge.entity("db").links
    assert (link.type, link.confidence, link.strength) == ("depends_on", 0.7, 0.4)
    kk.ontology.link.archive("api", "depends_on", "db")
    refused("link_not_found", kk.ontology.link.update, "api", "depends_on", "db", strength=1)


def test_nothing_crosses_from_one_scope_to_another(client, refused):
    ours, theirs, shared = (
        client(agent="a"),
        client(agent="b", operator=True),
        client(agent="shared"),
    )
    memory = ours.remember("The vault code changed.")
    claim = ours.ontology.claim.set("vault", "a/b", "private", evidence=[memory.id])
    entity = ours.knowledge.entity("vault").entity
    proposal = ours.ontology.claim.set("vault", "a/b", "next", propose=True)
    rule = shared.ontology.claim.set("office", "rules/lock", "Lock up.", kind="constraint")
    ours.ontology.link.create("vault", "part_of", "office")
    theirs.ontology.entity.create("safe")

    assert [claim.value for claim in theirs.knowledge.claims().claims] == ["Lock up."]
    assert page(theirs, "office")["links"] == []
    assert "vault" not in refused("entity_not_found", theirs.knowledge.entity, "vaul").hint
    refused("entity_not_found", theirs.ontology.entity.merge, entity.id, "safe")
    refused("not_found", theirs.forget, memory.id, erase=True)
    refused("not_found", theirs.knowledge.why, claim.id)
    refused("not_found", theirs.knowledge.memories, memory.id)
    refused("not_found", theirs.ontology.proposal.apply, [proposal.id])
    refused("not_found", theirs.ontology.claim.set, "safe", "a/b", "c", evidence=[memory.id])
    refused("wrong_scope", theirs.ontology.claim.archive, rule.id)
    refused("wrong_scope", theirs.ontology.entity.merge, "safe", "office")
    assert theirs.audit.log(memory.id).operations == []


def test_hygiene_finds_what_deserves_a_look(kk):
    names = ["payment gateway", "payment gatway", "the ledger", "ledgers", "worker-node-1"]
    names += ["worker-node-2", "database shard a", "database shard b", "cart", "card"]
    for name in names:
        kk.ontology.entity.create(name)
    bare = kk.ontology.claim.set("payment gateway", "a/b", "c")
    kk.ontology.apply(
        edits=[
            {"op": "link create", "source": f"s{n}", "type": "uses", "target": "cart"}
            for n in range(25)
        ]
    )
    found = kk.knowledge.hygiene()
    assert found.counts == {"duplicate": 2, "orphan": 8, "no_evidence": 1, "hub": 1}
    assert [bare.id] in [finding.ids for finding in found.findings]

    filed = kk.ontology.consolidate().proposals
    assert {proposal.summary for proposal in filed} == {
        "entity merge payment gatway payment gateway",
        "entity merge ledgers the ledger",
    }
    kk.ontology.proposal.reject([filed[0].id])
    assert kk.ontology.consolidate().proposals == filed[1:]


def test_aspect_weights_rise_within_bounds_and_outlast_a_restart(kk, host):
    kk.ontology.claim.set("api", "deploy/day", "Tuesday")
    kk.ontology.claim.set("api", "owner/team", "platform")
    deploy, owner = kk.knowledge.aspects("api").aspects
    for _ in range(100):
        host.service(Feedback).used([owner.id])
    host.service(Feedback).used([deploy.id])
    with host.offline():
        pass
    assert [(a.name, a.weight) for a in kk.knowledge.aspects("api").aspects] == [
        ("owner", 1.0),
        ("deploy", 0.52),
    ]


@pytest.mark.parametrize(("days", "weight"), [(14, 0.5), (34, 0.4), (999, 0.1)])
def test_aspect_weights_decay_when_idle(days, weight):
    used = datetime(2025, 1, 1, tzinfo=UTC)
    assert weight_at(0.5, used, used + timedelta(days=days)) == pytest.approx(weight)
