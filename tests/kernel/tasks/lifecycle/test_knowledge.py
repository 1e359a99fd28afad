"""Where knowledge and work meet."""

import pytest


@pytest.mark.slow
def test_only_a_relevant_change_stops_a_task(kk, begin, stopped, finish):
    kk.ontology.claim.set("billing", "tax/rate", "19")
    kk.ontology.claim.set("warehouse", "site/city", "Leeds")
    id = begin("Print the tax", about=["billing"])
    kk.ontology.claim.set("warehouse", "site/city", "York")
    kk.ontology.claim.set("billing", "team/owner", "Ada")
    kk.ontology.claim.set("billing", "tax/rate", "19", confidence=0.9)
    assert finish(id).status == "completed"

    id = begin("Print the tax", about=["billing"])
    kk.ontology.claim.set("billing", "rules/cents", "Use whole cents", kind="constraint")
    assert "Use whole cents" in stopped(id, "context").message
    refreshed = kk.task.context(id, refresh=True)
    assert [difference.kind for difference in refreshed.differences] == ["new_constraint"]

    kk.ontology.claim.archive(refreshed.facts[0].id)
    assert "withdrawn" in stopped(id, "context").message


def test_a_constraint_is_enforced(kk, root, begin, write, stopped, finish):
    rule = {"kind": "constraint", "paths": ["ledger/**"], "check": "test -f signed"}
    kk.ontology.claim.set("billing", "rules/ledger", "Leave the ledger alone", **rule)
    for terms in ({"title": "Tidy up", "about": ["billing"]}, {"title": "Tidy up billing"}):
        id = begin(**terms)
        write("Ledger/2024.csv")
        stopped(id, "check:1", "write:Ledger/2024.csv")
        (root / "Ledger/2024.csv").unlink(), write("signed")
        assert finish(id).verified
        (root / "signed").unlink()

    unrelated = begin("Paint the shed")
    write("ledger/2025.csv")
    assert finish(unrelated).status == "completed"


def test_another_scope_is_bound_but_reads_nothing(kk, client, write, refused):
    other = client(agent="other")
    kk.remember("The billing vault code is walrus.")
    kk.ontology.claim.set("billing", "vault/code", "walrus")
    kk.ontology.claim.set("billing", "rules/a", "Mind the walrus", kind="constraint", paths=["x"])
    mine, theirs = (kk.task.create("Open the billing vault", about=["billing"]).id for _ in "12")
    assert kk.task.start(mine).text.count("walrus") == 3

    kk.ontology.claim.set("billing", "vault/code", "walrus two")
    seen = [other.task.start(theirs), other.task.context(mine), other.knowledge.impact()]
    write("x")
    for id in (mine, theirs):
        seen.append(refused("completion_refused", other.task.complete, id, summary="-").to_json())
    assert "Mind the walrus" in str(
        refused("completion_refused", kk.task.complete, mine, summary="-")
    )
    seen += [other.task.show(mine), other.run.show(mine), other.task.context(theirs, refresh=True)]
    assert "write:x" in str(seen[4]) and "walrus" not in str(seen)


@pytest.mark.slow
def test_a_forgotten_memory_leaves_the_pack(kk, begin):
    memory = kk.remember("The zeppelin moors at pier nine.").id
    id = begin("Moor the zeppelin")
    assert "pier nine" in kk.task.context(id).text
    kk.forget(memory)
    assert "pier nine" not in kk.task.context(id).text


@pytest.mark.slow
def test_impact_names_finished_work_and_what_was_made_from_it(kk, begin, write, finish):
    kk.ontology.claim.set("billing", "tax/rate", "19")
    table = begin("Tabulate", about=["billing"], outputs=["rates.csv"])
    write("rates.csv"), finish(table)
    chart = begin("Draw", inputs=["rates.csv"], outputs=["chart.svg"])
    write("chart.svg"), finish(chart)
    assert kk.knowledge.impact().tasks == []

    kk.ontology.claim.set("billing", "tax/rate", "21")
    [task] = kk.knowledge.impact("Billing", "tax/rate").tasks
    assert (task.id, task.artifacts) == (table, ["chart.svg", "rates.csv"])
    assert (task.differences[0].was, task.differences[0].now) == ("19", "21")
    assert kk.knowledge.impact("billing", "team/owner").tasks == []

    kk.task.reopen(table, reason="The rate changed."), kk.task.start(table)
    write("rates.csv", "21"), finish(table)
    assert kk.knowledge.impact().tasks == []


def test_a_failed_gate_teaches_similar_work(kk, begin, write, stopped):
    id = begin("Migrate the orders table", checks=["test -f ok || { echo lock timeout; exit 1; }"])
    stopped(id, "check:1")
    write("ok"), kk.task.complete(id, summary="Ran it in batches.")

    [lesson] = kk.task.context(begin("Migrate the users table")).lessons
    assert "lock timeout" in lesson.text and "Ran it in batches." in lesson.text
    assert kk.task.context(begin("Paint the shed")).lessons == []


@pytest.mark.slow
def test_erasing_a_summary_scrubs_the_receipt(kk, client, begin):
    id = begin("Call the customer")
    kk.task.complete(id, summary="Reached her on 555 0142 at home.")
    client(agent="shared", operator=True).forget(kk.recall("customer").results[0].id, erase=True)
    assert "0142" not in str(kk.task.show(id))
