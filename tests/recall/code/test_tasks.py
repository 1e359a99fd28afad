def test_a_pack_names_the_likely_files_and_their_rules_without_binding_the_run(synced):
    pack = synced.task.start(synced.task.create("The invoice total is rounded wrongly").id)
    assert pack.files[0].path == "shop/invoice.py"
    assert "- shop/invoice.py: Invoice.round_total:8" in pack.text
    assert pack.constraints == []
    assert [rule.source for rule in pack.file_rules] == ["shop/AGENTS.md"]
    assert "Money is whole cents." in pack.text
    assert synced.task.start(synced.task.create("Book the team lunch").id).files == []


def test_a_receipt_names_the_file_that_nearly_always_changes_too(shop, synced):
    def advice(*paths):
        task = synced.task.create("Change the rate", checks=["true"]).id
        synced.task.start(task)
        shop.write(dict.fromkeys(paths, f"# {task}\n"))
        assert synced.task.complete(task, summary="Changed").status == "completed"
        return [gate.detail for gate in synced.task.receipt(task).gates if gate.kind == "advice"]

    for n in range(4):
        shop.commit({"shop/money.py": f"RATE = {n}\n", "schema.sql": f"-- {n}\n"})
        shop.commit({"shop/invoice.py": f"LINES = {n}\n", "tests/test_invoice.py": f"# {n}\n"})
    assert advice("shop/money.py") == [
        "schema.sql changed in 5 of the last 5 commits to shop/money.py, but not here."
    ]
    assert advice("shop/money.py", "schema.sql") == []
    assert advice("shop/mailer.py") == []
    assert advice("tests/test_invoice.py") == []


def test_a_pack_quotes_only_a_few_passages_of_a_manual(shop, synced):
    pages = {f"docs/{n}.md": f"Invoice totals are rounded by clerk number {n}.\n" for n in range(8)}
    shop.commit(pages)
    pack = synced.task.start(synced.task.create("Invoice totals are rounded by a clerk").id)
    assert len(pack.memories) == 4
