"""What may change while a task is being judged, and the gates when asked one at a time."""

import pytest

from knowledge_kernel.kernel.model.runs import Run
from knowledge_kernel.kernel.tasks.gates import checks
from knowledge_kernel.kernel.tasks.lifecycle import closing


@pytest.fixture
def meanwhile(monkeypatch):
    """Has something happen once, right after a step of the judging."""

    def arrange(module, step, event):
        def interrupted(*args):
            monkeypatch.undo()
            result = getattr(module, step)(*args)
            event()
            return result

        monkeypatch.setattr(module, step, interrupted)

    return arrange


@pytest.mark.parametrize("term", ["outputs", "expects", "checks", "context"])
def test_a_task_that_changes_meanwhile_is_not_completed(
    kk, begin, finish, refused, meanwhile, term
):
    def change():
        if term == "context":
            kk.ontology.claim.set("shop", "a/b", "Mind the till.", kind="constraint")
            kk.task.context(id, refresh=True)
        else:
            kk.task.edit(id, **{term: ["a.txt" if term == "outputs" else "a.txt exists"]})

    kk.ontology.entity.create("shop")
    id = begin(about=["shop"], checks=["true"])
    meanwhile(closing, "effect_gates", change)
    refused("task_changed", finish, id)
    assert kk.task.show(id).status == "in_progress"


def test_an_output_that_changes_after_its_check_is_not_verified(
    begin, write, finish, refused, meanwhile
):
    write("check.sh", "grep -q right a.txt")
    id = begin(outputs=["a.txt"], checks=["sh check.sh"])
    write("a.txt", "right"), write("check.sh", "grep -q right a.txt # reworded")
    meanwhile(checks, "verify", lambda: write("a.txt", "wrong again"))
    assert "check:1" in refused("completion_refused", finish, id).message


def test_a_run_whose_baseline_is_gone_is_not_judged(host, begin, finish, refused):
    id = begin()
    with host.store.read() as graph:
        [run] = graph.find(Run, task_id=id)
    (host.store.blobs.folder / run.baseline).unlink()
    refused("baseline_lost", finish, id)


def test_context_and_effects_can_be_verified_alone(kk, begin, write, finish, refused):
    kk.ontology.claim.set("shop", "data/engine", "PostgreSQL")
    id = begin(about=["shop"], outputs=["a.txt"])
    write("data/raw/a.csv"), write("a.txt")
    assert [gate.verdict for gate in kk.task.verify_context(id).gates] == ["pass"]
    assert "data/raw/a.csv" in refused("gate_failed", kk.task.verify_effects, id).message
    kk.ontology.claim.set("shop", "data/engine", "MySQL")
    assert "MySQL" in refused("gate_failed", kk.task.verify_context, id).message


def test_a_tasks_artifacts_are_listed(kk, begin, write, finish):
    for name in ("a.txt", "b.txt"):
        id = begin(f"Write {name}", outputs=[name])
        write(name), finish(id)
    assert [artifact.path for artifact in kk.artifact.list().artifacts] == ["b.txt", "a.txt"]
    assert [artifact.path for artifact in kk.artifact.list(task=id).artifacts] == ["b.txt"]


def test_only_what_a_check_makes_anew_is_its_by_product(kk, host, begin, write, refused):
    def by_products(id):
        with host.store.read() as graph:
            return graph.find(Run, task_id=id)[0].by_products

    write("formatted.txt", "untidy"), write("log.txt"), write("out.txt")
    check = "echo tidy > formatted.txt; echo . >> log.txt; touch new.txt; echo . > made.txt"
    id = begin(outputs=["made.txt"], checks=[check])
    kk.task.eval(id)
    assert by_products(id) == ("log.txt", "new.txt")

    id = begin("Never at rest", outputs=["out.txt"], checks=["echo . >> out.txt"])
    assert "out.txt changed while it ran" in refused("gate_failed", kk.task.eval, id).message
    assert "out.txt" not in by_products(id)


def test_a_pass_is_used_again_only_while_the_files_rest(kk, begin, write, finish, stopped, root):
    runs = root.parent / "runs"
    write("a.txt", "right")
    id = begin(checks=[f"echo >> {runs}; grep -q right a.txt"])
    kk.task.eval(id), write("a.txt", "wrong")
    stopped(id, "check:1")
    write("a.txt", "right"), kk.task.eval(id), finish(id)
    assert runs.read_text() == "\n" * 3


def test_each_change_of_knowledge_is_told_as_what_it_is(kk, client, begin, stopped):
    def told(reader=kk):
        return sorted((d.kind, d.was, d.now) for d in reader.task.context(id).differences)

    claim = kk.ontology.claim
    made = {key: claim.set("shop", f"a/{key}", "old").id for key in ("kept", "back", "new", "gone")}
    claim.add("shop", "a/gone", "beside")
    claim.set("shop", "r/known", "Known.", kind="constraint")
    id = begin(about=["shop"])
    claim.set("shop", "a/back", "other"), claim.set("shop", "a/back", "old")
    claim.set("elsewhere", "r/other", "Not for this task.", kind="constraint")
    assert told() == []

    claim.set("shop", "a/new", "new"), claim.archive(made["gone"])
    claim.set("shop", "r/fresh", "Fresh.", kind="constraint")
    assert told() == [
        ("new_constraint", None, "Fresh."),
        ("superseded", "old", "new"),
        ("withdrawn", "old", None),
    ]
    assert {(was, now) for _, was, now in told(client(agent="other"))} == {(None, None)}
    said = stopped(id, "context").message
    assert all(words in said for words in ("new constraint", "is now 'new'", "was withdrawn"))
