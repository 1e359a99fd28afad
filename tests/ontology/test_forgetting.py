PRIVATE = 'The "zanzibarquokka" door opens with a knock.'
TOKEN = "ghp_" + "a1B2" * 9


def files_holding(root, text):
    return [f for f in root.rglob("*") if f.is_file() and text.encode() in f.read_bytes()]


def test_remembering_twice_is_one_memory_and_forgetting_ends_it(kk):
    first, second = kk.remember(PRIVATE), kk.remember(PRIVATE, hints=["how to get in"])
    assert (second.id, first.new, second.new) == (first.id, True, False)
    kk.forget(first.id)
    assert kk.recall("zanzibarquokka").results == []
    assert kk.knowledge.memories(first.id).memories[0].status == "forgotten"
    assert kk.remember(PRIVATE).new


def test_erasing_leaves_no_byte_and_a_chain_that_verifies(kk, operator, host, root, refused):
    kept = kk.remember("The front door is blue.")
    memory = kk.remember(PRIVATE, hints=["zanzibarquokka entry"])
    claim = kk.ontology.claim.set("door", "access/word", "say zanzibarquokka")
    kk.ontology.claim.set("door", "access/word", "use the bell")
    kk.ontology.claim.set("door", "a/b", "zanzibarquokka", propose=True, evidence=[memory.id])
    host.store.blobs.put(f"quoted: {PRIVATE}".encode())
    kk.cypher("RETURN 1")
    assert kk.recall("zanzibarquokka").results and files_holding(root, "zanzibarquokka")

    refused("operator_required", kk.forget, memory.id, erase=True)
    assert kk.knowledge.memories(memory.id).memories[0].status == "active"
    operator.forget(memory.id, erase=True)
    operator.forget(claim.id, erase=True)
    assert files_holding(root, "zanzibar") == []
    assert kk.audit.verify().ok
    assert kept.id in [hit.id for hit in kk.recall("what colour is the front door?").results]
    assert [c.value for c in kk.knowledge.history("door").claims] == ["[erased]", "use the bell"]
    kk.store.rebuild()
    assert kk.audit.verify().ok


def test_erasing_names_other_holders_and_spares_other_scopes(kk, operator, client):
    other = client(agent="other")
    theirs = other.remember(PRIVATE)
    longer = kk.remember(f"{PRIVATE} Twice.")
    [notice] = operator.forget(kk.remember(PRIVATE).id, erase=True).notices
    assert longer.id in notice
    assert other.knowledge.memories(theirs.id).memories[0].text == PRIVATE


def test_an_import_does_not_bring_back_what_was_erased(kk, operator, root):
    (root / "note.md").write_text(f"# Note\n\n{PRIVATE}\n")
    kk.import_("note.md")
    operator.forget(kk.knowledge.sources().sources[0].id, erase=True)
    (root / "note.md").write_text(f"# Renamed\n\n{PRIVATE}\n\n# More\n\nSomething new.\n")
    kk.import_("note.md")
    assert files_holding(root / ".kk", "zanzibarquokka") == []


def test_a_passage_keeps_its_id_under_a_new_heading_and_changes_its_mentions(kk, root):
    for name in ("Billing", "Ledger"):
        kk.ontology.entity.create(name)
    hits = []
    for name in ("Billing", "Ledger"):
        (root / "note.md").write_text(f"# {name}\n\nIt restarts at midnight.\n")
        kk.import_("note.md")
        hits += kk.recall("restarts at midnight").results
    assert [(hit.id, hit.heading) for hit in hits] == [
        (hits[0].id, h) for h in ("Billing", "Ledger")
    ]
    assert [kk.knowledge.entity(name).mentions for name in ("Billing", "Ledger")] == [0, 1]


def test_secrets_are_redacted_on_the_way_in_unless_insisted(kk, root):
    assert kk.remember(f"CI uses {TOKEN} now").notices
    assert kk.ontology.claim.set("ci", "auth/token", TOKEN, reason=f"was {TOKEN}").notices
    kk.ontology.claim.set("ci", "auth/next", TOKEN, propose=True)
    kk.ontology.assertion.add("ci", f"it is {TOKEN}")
    kk.ontology.apply(
        edits=[{"op": "entity create", "name": "x", "description": TOKEN}], reason=TOKEN
    )
    kk.forget(kk.remember("other").id, reason=TOKEN)
    assert files_holding(root, TOKEN) == []
    insisted = kk.remember(f"CI uses {TOKEN} now", keep_secrets=True)
    assert TOKEN in kk.knowledge.memories(insisted.id).memories[0].text
