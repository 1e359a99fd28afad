"""The reads that only the workbench makes."""

import pytest


@pytest.fixture(autouse=True)
def _no_model(host):
    with host.project.config_file.open("a") as config:
        config.write('\n[recall]\nembedder = "none"\n')


def link(kk, *pairs):
    edits = [{"op": "entity create", "name": n} for n in {n for pair in pairs for n in pair}]
    edits += [{"op": "link create", "source": a, "type": "uses", "target": b} for a, b in pairs]
    kk.call("ontology apply", edits=edits)


def names(sky):
    return [star.name for star in sky.entities]


def test_the_first_drawing_is_the_hubs_with_their_neighbours(kk):
    link(kk, *((f"{hub} leaf {n}", hub) for hub in "abcd" for n in range(6)))

    sky = kk.call("workbench graph", limit=10)

    assert (sky.total, len(sky.entities)) == (28, 10)
    assert names(sky)[:4] == ["a", "b", "a leaf 0", "b leaf 0"]
    assert sky.entities[0].neighbours == 6
    assert {end for tie in sky.ties for end in (tie.source, tie.target)} == {
        star.id for star in sky.entities
    }


def test_expanding_keeps_what_is_shown_and_brings_the_next_neighbours(kk):
    link(kk, *((f"leaf {n}", "hub") for n in range(5)), ("leaf 4", "far"))

    first = kk.call("workbench graph", around="hub", limit=2)
    shown = [star.id for star in first.entities]
    second = kk.call("workbench graph", around=first.centre, shown=shown, limit=2)

    assert names(first) == ["hub", "leaf 4", "leaf 0"]
    assert names(second) == [*names(first), "leaf 1", "leaf 2"]
    assert len(second.ties) == 4


def test_what_was_archived_leaves_the_drawing(kk):
    link(kk, ("a", "b"), ("a", "c"), ("b", "c"))
    shown = [star.id for star in kk.call("workbench graph").entities]
    kk.call("ontology entity archive", entity="c")
    kk.call("ontology link archive", source="a", type="uses", target="b")

    sky = kk.call("workbench graph", shown=shown, limit=0)

    assert (names(sky), sky.ties) == (["a", "b"], [])


def test_tasks_are_tied_to_their_subjects_and_to_each_other(kk):
    first = kk.call("task create", title="First", about=["api"]).id
    second = kk.call("task create", title="Second", after=[first]).id

    ties = kk.call("workbench graph").ties

    assert {(tie.source, tie.type) for tie in ties} == {(first, "concerns"), (second, "waits_for")}


def test_another_scope_stays_out_of_the_drawing_and_the_lookup(kk, client, refused):
    other = client(agent="other")
    link(other, ("secret", "plans"))
    claim = other.call("ontology claim set", entity="secret", slot="a/b", value="c").id
    other.call("task create", title="Open work", about=["secret"])
    theirs = [star.id for star in other.call("workbench graph").entities]

    sky = kk.call("workbench graph", shown=theirs)

    assert (names(sky), sky.ties, sky.entities[0].neighbours) == (["Open work"], [], 0)
    refused("entity_not_found", kk.call, "workbench graph", around="secret")
    assert kk.call("workbench titles", ids=[claim]).titles == {}
    assert other.call("workbench titles", ids=[claim]).titles[claim].title.endswith(": c")


def test_the_board_has_the_urgent_first_and_counts_what_it_leaves_out(kk, refused):
    kk.call("task create", title="Later", priority=5, labels=["chore"])
    kk.call("task create", title="Sooner", priority=0)
    failing = kk.call("task create", title="Failing", checks=["false"]).id
    kk.call("task create", title="Waiting", after=[failing])
    kk.call("task start", id=failing)
    refused("completion_refused", kk.call, "task complete", id=failing, summary="Done.")

    lanes = {lane.status: lane for lane in kk.call("workbench board", limit=1).lanes}
    found = [
        card for lane in kk.call("workbench board", search="CHORE").lanes for card in lane.cards
    ]

    assert ([card.task.title for card in lanes["ready"].cards], lanes["ready"].total) == (
        ["Sooner"],
        2,
    )
    assert lanes["in_progress"].cards[0].gates["fail"] == 1
    assert lanes["backlog"].cards[0].waits_for == 1
    assert [card.task.title for card in found] == ["Later"]


def test_the_pulse_moves_with_a_commit_and_is_for_this_machine_alone(kk, client, refused):
    before = kk.call("workbench pulse")
    client(agent="other").remember("A note.")
    kk.call("ontology claim set", entity="api", slot="a/b", value="c", propose=True)

    after = kk.call("workbench pulse")

    assert after.commits == before.commits + 2
    assert (after.waiting, after.scopes) == (1, ["default", "other", "shared"])
    refused("needs_local_files", client(cwd=None).call, "workbench pulse")


def test_a_decision_on_what_is_stale_holds_only_for_the_code_that_was_shown(kk, root, refused):
    def settle(entry):
        return kk.call("workbench settle", id=entry.id, seen=entry.version, verdict="confirm")

    (root / "tox.ini").write_text("one")
    kk.remember("Tests run with tox.", cite=["tox.ini"])
    (root / "tox.ini").write_text("two words")
    [shown] = kk.stale().stale
    (root / "tox.ini").write_text("three more words")

    refused("changed_meanwhile", settle, shown)
    [shown] = kk.stale().stale
    assert kk.call("workbench pulse").waiting == 1
    settle(shown)
    assert "no longer stale" in refused("changed_meanwhile", settle, shown).message


def test_a_name_in_both_scopes_is_one_entity(kk, client):
    kk.ontology.claim.set("Billing", "port", "80")
    shared = client(agent="shared")
    shared.ontology.claim.set("Billing", "region", "north")
    shared.ontology.link.create("Shop", "depends_on", "Billing")
    sky = kk.call("workbench graph")
    stars = sorted((star.name, star.claims, star.neighbours) for star in sky.entities)
    assert stars == [("Billing", 2, 1), ("Shop", 0, 1)]
    listed = kk.knowledge.entities().entities
    assert [(entity.name, entity.claims) for entity in listed] == [("Billing", 2), ("Shop", 0)]
    page = kk.knowledge.entity(listed[0].id)
    assert (len(page.claims), len(page.links)) == (2, 1)
