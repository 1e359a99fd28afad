"""A task's diff, the operator's decision on it, and how both show in the one inbox."""

from datetime import timedelta

import pytest

from knowledge_kernel.kernel.model.gates import UnacceptedChange
from knowledge_kernel.kernel.tasks.gates import unaccepted

GATED = "routes: {general: {profile: reviewed}}\nprofiles: {reviewed: {human_gate: true}}"
TEST = (
    "import unittest, calc\n\nclass Calc(unittest.TestCase):\n"
    "    def test_add(self):\n        self.assertEqual(calc.add(2, 3), {})\n"
)


def listed(kk, **which):
    return [(e.kind, e.title, e.status, e.reason) for e in kk.call("inbox", **which).entries]


def test_a_verified_task_keeps_its_diff_and_can_still_be_sent_back(
    kk, operator, begin, write, finish, refused
):
    id = begin("Open earlier", checks=["true"])
    write("hours.txt", "Open at eight\npassword = 'Tr0ub4dor-xyz'\n")
    assert "+Open at eight" in kk.task.review(id).diff
    finish(id), write("hours.txt", "Something else\n")

    review = kk.task.review(id)
    assert "+Open at eight" in review.diff and "Tr0ub4dor" not in review.diff
    assert (review.changed, review.can_accept, listed(kk)) == (["hours.txt"], False, [])

    refused("operator_required", kk.call, "task send-back", id=id, reason="Too early.")
    operator.call("task send-back", id=id, reason="Too early.", seen=review.version)
    refused("invalid_state", operator.call, "task send-back", id=id, reason="Again.")
    assert listed(kk, decided=True) == [("review", "Open earlier", "sent back", "Too early.")]
    assert "Too early." in kk.task.start(id).text
    assert kk.task.review(id).decision is None
    assert kk.task.review(review.run_id).decision.reason == "Too early."


def test_work_that_nothing_checked_waits_until_it_is_accepted(kk, operator, begin, write, finish):
    finish(begin("Think it over"))
    id = begin("Write it down")
    write("notes.txt"), finish(id)
    assert listed(kk) == [("review", "Write it down", "waiting", None)]

    operator.task.approve(id, reason="I read it.", seen=kk.task.review(id).version)

    assert (listed(kk), kk.task.review(id).can_accept) == ([], False)
    assert listed(kk, id=id) == [("review", "Write it down", "accepted", "I read it.")]


@pytest.mark.slow
def test_a_changed_expectation_is_one_entry_with_one_decision(kk, operator, begin, write, finish):
    write("calc.py", "def add(a, b):\n    return a - b\n"), write("test_calc.py", TEST.format(5))
    id = begin("Mend add", checks=["python -m unittest"])
    write("test_calc.py", TEST.format(-1)), finish(id)

    review = kk.task.review(id)
    assert review.tests.changed == ["test_calc.py::Calc::test_add"] and "-1)" in review.diff
    assert listed(kk) == [("review", "Mend add", "waiting", None)]
    operator.call("task send-back", id=id, reason="Mend the code.")
    assert listed(kk) == []
    assert listed(kk, decided=True) == [("review", "Mend add", "sent back", "Mend the code.")]


@pytest.mark.slow
def test_taking_an_acceptance_back_moves_the_base_back(kk, operator, begin, write, finish):
    write("calc.py", "def add(a, b):\n    return a - b\n"), write("test_calc.py", TEST.format(5))
    id = begin("Mend add", checks=["python -m unittest"])
    write("test_calc.py", TEST.format(-1)), finish(id)
    review = operator.approvals.approve(kk.task.review(id).decision.id)
    later = begin("Take notes", checks=["python -m unittest"])
    write("notes.txt")
    assert finish(later).verified

    operator.approvals.deny(review.id, reason="I misread it."), kk.task.start(id)
    write("notes.txt", "Nothing else has changed.\n")
    assert not finish(id).verified
    assert kk.task.review(id).tests.changed == ["test_calc.py::Calc::test_add"]


@pytest.mark.slow
def test_the_records_of_an_accepted_change_lapse(
    kk, host, operator, begin, write, finish, monkeypatch
):
    def kept():
        kk.call("approvals list")
        with host.store.read() as graph:
            return [record.path for record in graph.find(UnacceptedChange)]

    write("calc.py", "def add(a, b):\n    return a - b\n"), write("test_calc.py", TEST.format(5))
    id = begin("Mend add", checks=["python -m unittest"])
    write("test_calc.py", TEST.format(-1)), finish(id), operator.task.approve(id, reason="Fine.")
    assert kept() == ["test_calc.py"]
    monkeypatch.setattr(unaccepted, "_KEPT", timedelta())
    assert kept() == []


def test_a_decision_on_running_work_holds_only_for_the_files_that_were_shown(
    kk, operator, begin, write, stopped, enact, refused
):
    def since():
        return kk.call("workbench run", run=kk.task.review(id).run_id).since

    enact(GATED)
    id = begin(checks=["true"])
    write(".env", "A=1"), write("a.txt"), stopped(id, "review", "write:.env")
    shown = kk.task.review(id)
    assert (shown.can_accept, shown.gated_paths, since()) == (True, [".env"], {})
    assert "A=1" not in shown.diff

    write("a.txt", "other\n")
    refused("changed_meanwhile", operator.task.approve, id, reason="Fine.", seen=shown.version)
    assert since() == {"review": "edited"}

    stopped(id, "review", "write:.env")
    operator.task.approve(id, paths=[".env"], reason="It needs the port.")
    operator.task.approve(id, reason="Fine.", seen=kk.task.review(id).version)
    assert since() == {"review": "approved", "write:.env": "approved"}
    assert [reason for *_, reason in listed(kk, decided=True)] == ["Fine.", "It needs the port."]

    operator.call("task send-back", id=id, reason="Leave .env alone.")
    assert (
        "Leave .env alone." in refused("run_ended", kk.task.complete, id, summary="Done.").message
    )


def test_a_gate_that_was_overridden_or_refreshed_says_so(kk, operator, begin, stopped):
    kk.ontology.claim.set("billing", "tax/rate", "19")
    id = begin("Print the tax", about=["billing"], checks=["false"])
    run = kk.task.show(id).run_id
    stopped(id, "check:1"), operator.task.override(id, ["check:1"], reason="The runner is down.")
    assert kk.call("workbench run", run=run).since == {"check:1": "overridden"}
    assert listed(kk, decided=True) == [
        ("gate", "Print the tax", "overridden", "The runner is down.")
    ]

    kk.ontology.claim.set("billing", "tax/rate", "21")
    stopped(id, "context")
    assert "context" not in kk.call("workbench run", run=run).since
    kk.task.context(id, refresh=True)
    assert kk.call("workbench run", run=run).since["context"] == "refreshed"


def test_work_that_was_sent_back_need_not_rewrite_every_output(
    kk, operator, begin, write, finish, stopped
):
    id = begin(outputs=["a.txt", "b.txt"], expects=["b.txt changed"], checks=["true"])
    write("a.txt"), write("b.txt"), finish(id)
    operator.call("task send-back", id=id, reason="Correct a.txt."), kk.task.start(id)
    stopped(id, "output:a.txt", "output:b.txt", "expect:1")
    write("a.txt", "corrected\n")
    assert finish(id).verified


def test_the_operator_approves_a_paused_run_of_a_task_that_they_once_held(
    operator, client, write, enact
):
    enact(GATED)
    id, agent = operator.task.create("Do it", checks=["true"]).id, client(actor="another")
    operator.task.start(id), operator.run.stop(id), agent.task.start(id)
    write("a.txt"), operator.run.pause(id)
    operator.task.approve(id, reason="Fine.")
    operator.run.resume(id)
    assert agent.task.complete(id, summary="Done.").verified
