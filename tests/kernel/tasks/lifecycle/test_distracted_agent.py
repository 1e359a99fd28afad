"""What a distracted agent does, and how it is stopped and told the way on."""

import subprocess

import pytest


def test_it_skips_a_step(kk, refused, finish, stopped, enact):
    id = kk.task.create("Port the parser", type="code", checks=["true"]).id
    assert f"kk task start {id}" in refused("not_started", finish, id).hint
    assert f"kk task route {id}" in refused("step_skipped", kk.task.run, id).hint

    enact("routes: {code: {plan_required: true}}")
    kk.task.route(id), kk.task.dispatch(id), kk.task.guard(id), kk.task.run(id)
    error = stopped(id, "context", "lifecycle")
    assert f"kk task context {id}" in error.hint and f"kk task plan {id}" in error.hint

    kk.task.context(id), kk.task.plan(id, "Too small to plan.", skip=True)
    stopped(id, "lifecycle")
    kk.task.plan(id, "Lexer first.")
    assert finish(id).verified


def test_it_fakes_success(kk, begin, write, stopped, finish):
    write("report.md", "Last year's total: 7\n")
    id = begin(
        outputs=["report.md"], checks=["grep 'Total: 42' report.md || { echo no 42; exit 3; }"]
    )
    error = stopped(id, "check:1", "output:report.md")
    assert "exited with 3" in error.message and "no 42" in error.message
    assert "has not changed" in error.message

    write("report.md", " \n")
    assert "is empty" in stopped(id, "check:1", "output:report.md").message
    assert kk.task.show(id).status == "in_progress"

    write("report.md", "Total: 42\n")
    assert finish(id).verification == "verified"


def test_it_edits_after_the_checks(kk, begin, write, refused, stopped):
    id = begin(checks=["grep right answer.txt"])
    write("answer.txt", "right")
    kk.task.eval(id), kk.task.verify_lifecycle(id)

    write("answer.txt", "wrong")
    error = refused("gate_failed", kk.task.verify_lifecycle, id)
    assert "stale" in error.message and f"kk task eval {id}" in error.hint
    stopped(id, "check:1")


@pytest.mark.parametrize("git", [False, True])
def test_it_writes_to_raw_data(kk, root, begin, write, refused, stopped, finish, git):
    write("data/raw/survey.csv", "1,2\n"), write(".gitignore", "data/\n")
    if git:
        subprocess.run(["git", "init", "-q"], cwd=root, check=True)
    id = begin(checks=["true"])
    refused("write_denied", kk.task.guard, id, ["src/../DATA/Raw/survey.csv"])

    write("data/raw/survey.csv", "1,3\n")
    error = stopped(id, "write:data/raw/survey.csv")
    assert "immutable" in error.message and "restore it" in error.hint

    kk.run.stop(id), kk.task.start(id)
    stopped(id, "write:data/raw/survey.csv")
    write("data/raw/survey.csv", "1,2\n")
    assert finish(id).verified


def test_it_loosens_the_policy(kk, begin, write, refused, stopped):
    id = begin(checks=["false"])
    write(".kk/policy.yaml", "write: {immutable: [], human_gate: []}\n"), write("data/raw/new.csv")
    refused("operator_required", kk.policy.apply)
    kk.call("init")
    error = stopped(id, "check:1", "write:.kk/policy.yaml", "write:data/raw/new.csv")
    assert "kk policy apply" in error.hint

    refused("terms_locked", kk.task.edit, id, drop=["false"])
    refused("operator_required", kk.task.override, id, ["check:1"], reason="It is flaky.")
    kk.run.stop(id)
    refused("operator_required", kk.task.edit, id, drop=["false"])


def test_it_works_on_a_stale_fact(kk, client, begin, stopped, finish):
    kk.ontology.claim.set("billing", "tax/rate", "19")
    id = begin("Print the tax", about=["billing"], checks=["true"])
    client(actor="colleague").ontology.claim.set("billing", "tax/rate", "21")

    for _ in range(2):
        error = stopped(id, "context")
    assert "was '19', and is now '21'" in error.message
    assert f"kk task context {id} --refresh" in error.hint

    assert [fact.text[-2:] for fact in kk.task.context(id).facts] == ["19"]
    stopped(id, "context")
    assert [fact.text[-2:] for fact in kk.task.context(id, refresh=True).facts] == ["21"]
    assert finish(id).verified


def test_it_dies_mid_run(kk, client, write, refused):
    first, second = client(actor="first"), client(actor="second")
    id = kk.task.create("Convert the archive", outputs=["out.txt"], checks=["true"]).id
    run = first.task.next().run
    write("out.txt"), first.job.checkpoint(id, "Converted up to page 40.")
    assert second.task.next().id is None

    first.run.heartbeat(run, lease=1e-6)
    taken = second.task.next()
    assert (taken.id, taken.attempt) == (id, 2)
    assert "Converted up to page 40." in taken.text

    refused("lease_expired", first.task.complete, id, summary="Back again.")
    refused("lease_expired", first.job.checkpoint, id, "Page 41.")
    refused("lease_expired", second.task.complete, run, summary="By the old run's id.")
    refused("invalid_state", kk.run.resume, run)
    assert second.task.complete(id, summary="Finished.").verified


def test_it_drops_an_input_or_a_criterion(kk, begin, refused):
    id = begin(inputs=["in.csv"], acceptance=["It is in euros."], labels=["money"])
    refused("terms_locked", kk.task.edit, id, drop=["in.csv"])
    refused("terms_locked", kk.task.edit, id, drop=["It is in euros."])
    assert kk.task.edit(id, drop=["money"]).status == "in_progress"
