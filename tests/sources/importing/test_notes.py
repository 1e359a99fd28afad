import gzip
import os

from knowledge_kernel.ontology.records import Entity, Memory

BILLING = """---
type: system
aliases: [invoicing]
tags: "#money #core"
depends_on: [[ledger-notes]]
status: {status}
layout: page
---
# Billing

It books invoices in the [[ledger-notes#Storage|ledger]]. #finance

```sh
[[not-a-link]] #not-a-tag
```
"""


def test_a_passage_keeps_its_file_lines_heading_and_date(kk, graph, save):
    kk.import_(save("log/2024-03-31.md", "# Outage", "", "## Cause", "A full", "disk."))
    [memory] = graph.find(Memory)
    assert (memory.ref, memory.line, memory.end_line) == ("log/2024-03-31.md:4", 4, 5)
    assert (memory.heading, str(memory.at.date())) == ("Outage > Cause", "2024-03-31")
    assert graph.find(Entity) == []


def test_front_matter_wikilinks_and_tags_become_structure(kk, graph, save):
    save("notes/billing.md", BILLING.format(status="live"))
    save("notes/ledger-notes.md", "---", "type: system", "---", "# Ledger", "It adds rows.")
    assert kk.import_("notes").problems == []
    assert graph.claims() == {("Billing", "properties/general/status"): "live"}
    assert graph.links() == {
        ("Billing", "depends_on", "Ledger"),
        ("Billing", "links_to", "Ledger"),
        ("Billing", "related_to", "money"),
        ("Billing", "related_to", "core"),
    }
    names = graph.query("MATCH (e:Entity {type: 'system'})-[:HAS_NAME]->(n) RETURN n.text")
    assert names == [("Billing",), ("Ledger",), ("invoicing",), ("ledger-notes",)]
    assert len(graph.find(Entity, type="system")) == 2
    assert graph.find(Memory, line=11)[0].tags == ("money", "core", "finance")


def test_a_deleted_note_takes_its_text_claims_and_links_and_can_return(kk, root, graph, save):
    save("notes/billing.md", BILLING.format(status="live"))
    kk.import_(save("elsewhere.md", "Stays."))
    kk.import_("notes")
    before = graph.texts(), graph.claims(), graph.links()
    (root / "notes/billing.md").unlink()
    kk.import_("notes")
    assert (graph.texts(), graph.claims(), graph.links()) == (["Stays."], {}, set())
    save("notes/billing.md", BILLING.format(status="live"))
    kk.import_("notes")
    assert (graph.texts(), graph.claims(), graph.links()) == before


def test_a_moved_paragraph_is_the_same_memory_at_a_new_line(kk, graph, save):
    kk.import_(save("a.md", "# A", "## One", "First."))
    [before] = graph.find(Memory)
    reply = kk.import_(save("a.md", "# A", "## Zero", "New.", "## One", "First."))
    [after] = graph.find(Memory, text="First.")
    assert (reply.imported, reply.retired, after.id, after.ref) == (1, 0, before.id, "a.md:5")


def test_a_later_edit_by_a_person_outlives_the_unchanged_record(kk, graph, save):
    kk.import_(save("billing.md", BILLING.format(status="live")))
    kk.ontology.claim.set("Billing", "properties/status", "frozen")
    kk.ontology.link.archive("Billing", "depends_on", "ledger-notes")
    kk.forget(graph.find(Memory)[0].id)
    kk.import_(save("billing.md", BILLING.format(status="live"), "## More", "More."))
    assert list(graph.claims().values()) == ["frozen"]
    assert ("Billing", "depends_on", "ledger-notes") not in graph.links()
    assert graph.texts() == ["More."]


def test_a_folder_gives_its_prose_and_reports_the_rest(kk, root, graph, save):
    for name in ("a.rst", "README", "requirements.txt", "code.py", "draft.md", "damaged.md"):
        save(f"docs/{name}", f"Text of {name}.")
    save("docs/.gitignore", "draft.md")
    save("docs/sales.csv", "month,total", "May,3")
    (root / "docs/b.txt.gz").write_bytes(gzip.compress("Packed café.".encode("cp1252")))
    (root / os.fsdecode(b"docs/caf\xe9.MD")).write_text("Odd name.")
    assert kk.import_("docs").ignored == {".txt": 1, ".py": 1}
    (root / "docs/damaged.md").write_bytes(bytes(range(256)) * 4)
    reply = kk.import_("docs")
    assert [(p.file, p.code) for p in reply.problems] == [("docs/damaged.md", "binary_file")]
    kept = ["Text of README.", "Text of a.rst.", "Text of damaged.md."]
    assert graph.texts() == ["Odd name.", "Packed café.", *kept, "month: May | total: 3"]


def test_a_newly_ignored_file_goes_but_one_imported_by_name_stays(kk, graph, save):
    save("docs/later.md", "Ignored later.")
    save("docs/.gitignore", "private.md")
    kk.import_(save("docs/private.md", "Named."))
    kk.import_("docs")
    save("docs/.gitignore", "private.md", "later.md")
    kk.import_("docs")
    assert graph.texts() == ["Named."]


def test_exports_in_a_folder_are_not_taken_for_new_notes(kk, save):
    kk.import_(save("a.md", "# A", "Words."))
    kk.export()
    kk.export(format="markdown")
    kk.export(format="neo4j")
    assert kk.import_(".").imported == 0
