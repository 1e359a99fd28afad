"""Notes as Obsidian, Logseq and basic-memory write them."""

import pytest

from knowledge_kernel.ontology.records import Entity, Memory
from knowledge_kernel.protocol.injected import SECTION_BEGIN, SECTION_END


def owned(title, owner):
    return f"---\nowner: {owner}\n---\n# {title}\nWords."


def owners(graph):
    return {entity: value for (entity, slot), value in graph.claims().items() if "owner" in slot}


@pytest.mark.parametrize(
    "head",
    [
        "---\npython: 3.10\nzip: 01234\nbuild: 1e3\nalso: [3.20, 0x1F]\n---",
        '+++\npython = 3.10\nzip = "01234"\nbuild = 1e3\nalso = [3.20, "0x1F"]\n+++',
    ],
)
def test_numbers_in_front_matter_stay_as_written(kk, graph, save, head):
    kk.import_(save("app.md", head, "Words."))
    assert sorted(graph.claims().values()) == ["01234", "1e3", "3.10", "3.20, 0x1F"]


def test_notes_of_one_title_are_two_entities_and_folders_tell_links_apart(kk, root, graph, save):
    save("a.md", "See [[web/overview]].")
    save("api/overview.md", owned("Overview", "Ada"))
    save("web/overview.md", owned("Overview", "Bo"))
    save("z/web/overview.md", owned("Overview", "Cy"))
    assert kk.import_(".").problems == []
    assert owners(graph) == {"Overview": "Ada", "web/Overview": "Bo", "z/web/Overview": "Cy"}
    assert graph.links() == {("a", "links_to", "web/Overview")}

    (root / "api/overview.md").unlink()
    save("web/overview.md", owned("Overview", "Di"))
    kk.import_(".")
    assert owners(graph) == {"web/Overview": "Di", "z/web/Overview": "Cy"}


def test_a_moved_note_and_one_that_names_the_entity_make_no_second(kk, root, graph, save):
    save("a/runbook.md", "---\nentity: Billing\npager: loud\n---\n# Runbook\nWords.")
    save("b/billing.md", owned("Billing", "Ada"))
    kk.import_(".")
    (root / "b").rename(root / "c")
    kk.import_(".")
    assert [entity.name for entity in graph.find(Entity)] == ["Billing"]
    assert owners(graph) == {"Billing": "Ada"}


@pytest.mark.parametrize("titles", [(".NET", "NET"), ("NET", ".NET"), ("re-sign", "resign")])
def test_titles_that_differ_in_a_sign_are_two_entities(kk, graph, save, titles):
    save("one.md", owned(titles[0], "Ada"))
    save("two.md", owned(titles[1], "Bo"))
    save("zed.md", f"On [[{titles[1]}]].")
    kk.import_(".")
    kk.ontology.claim.set(titles[1], "properties/owner", "Cy")
    assert owners(graph) == {titles[0]: "Ada", titles[1]: "Cy"}
    assert graph.links() == {("zed", "links_to", titles[1])}


@pytest.mark.parametrize("together", [True, False])
def test_links_to_a_note_and_to_its_alias_meet_when_it_is_read(kk, graph, save, together):
    save("Billing.md", "It writes to [[the books]].")
    save("Checkout.md", "It reads [[Ledger]].")
    if not together:
        kk.import_(".")
    save("Ledger.md", "---\naliases: [the books]\n---\nRows.")
    kk.import_(".")
    assert graph.links() == {("Billing", "links_to", "Ledger"), ("Checkout", "links_to", "Ledger")}
    save("Billing.md", "It writes nothing.")
    kk.import_(".")
    assert graph.links() == {("Checkout", "links_to", "Ledger")}


def test_any_property_may_be_a_list(kk, graph, save):
    head = "type:\n  - system\n  - service\ndescription:\n  - Bills.\ndate:\n  - 2024-03-31"
    assert kk.import_(save("Billing.md", "---", head, "---", "Words.")).problems == []
    [entity] = graph.find(Entity)
    assert (entity.type, entity.description) == ("system", "Bills.")
    assert list(graph.claims().values()) == ["system, service"]
    assert str(graph.find(Memory)[0].at.date()) == "2024-03-31"


@pytest.mark.parametrize("bullet", ["", "- "])
def test_logseq_properties_are_properties(kk, graph, save, bullet):
    head = (
        f"{bullet}type:: system\nalias:: invoicing, [[bills]]\ndepends-on:: [[Ledger]]\nport:: 080"
    )
    block = "- It sends invoices.\n  id:: 64f0c2a1-1111-2222-3333-444455556666\n  collapsed:: true"
    kk.import_(save("Billing.md", head, "", block, "```cpp", "id:: kept", "```"))
    assert graph.texts() == ["- It sends invoices.\n\n```cpp\nid:: kept\n```"]
    assert graph.links() == {("Billing", "depends_on", "Ledger")}
    assert list(graph.claims().values()) == ["080"]
    names = graph.query("MATCH (e:Entity {type: 'system'})-[:HAS_NAME]->(n) RETURN n.text")
    assert names == [("Billing",), ("bills",), ("invoicing",)]


def test_a_relation_has_the_type_that_its_line_gives(kk, graph, save):
    relations = '- depends_on [[Ledger]] (see [[Audit]])\n- "pairs with" [[Tax]]\n- [[Bank]]'
    prose = "Ask [[Ada]].\n\n- part_of [[Shop]]"
    kk.import_(save("Billing.md", "# Billing", prose, "## Relations", relations))
    assert {(type, target) for _, type, target in graph.links()} == {
        *(("depends_on", "Ledger"), ("pairs_with", "Tax"), ("part_of", "Shop")),
        *(("links_to", "Audit"), ("links_to", "Bank"), ("links_to", "Ada")),
    }


def test_the_kernels_own_section_is_no_knowledge(kk, graph, save):
    kk.import_(save("AGENTS.md", SECTION_BEGIN, "## Memory", "- Use kk.", SECTION_END, "", "Ours."))
    assert [(memory.text, memory.line) for memory in graph.find(Memory)] == [("Ours.", 6)]
