import hashlib
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from knowledge_kernel import KernelError
from knowledge_kernel.kernel.tasks.gates.expectations import Expectation


def test_a_check_is_recorded_and_runs_once_for_the_same_files(
    kk, root, begin, write, finish, monkeypatch
):
    monkeypatch.setenv("CLOUD_PASSWORD", "hunter2")
    tally = root.parent / "tally"
    id = begin(checks=[f'echo ran >> "{tally}"; echo "saw [$CLOUD_PASSWORD]"'])
    write("a.txt", "a")
    [gate] = kk.task.eval(id).gates
    assert (gate.exit_code, gate.output, gate.backend) == (0, "saw []", "local")
    assert gate.hashes == [f"{hashlib.sha256(b'a').hexdigest()} a.txt"]
    assert finish(id).verified and tally.read_text() == "ran\n"


@pytest.mark.slow
def test_a_check_that_hangs_is_killed(begin, stopped, enact):
    enact("profiles: {code: {timeout_seconds: 0.1}}")
    assert "was killed" in stopped(begin(type="code", checks=["sleep 600"]), "check:1").message


def test_others_work_on_while_a_check_runs(kk, client, root, begin, refused):
    pipe = root.parent / "pipe"
    os.mkfifo(pipe)
    id = begin(checks=[f'cat "{pipe}"'])
    with ThreadPoolExecutor() as pool:
        completing = pool.submit(client().task.complete, id, summary="Done.")
        with pipe.open("w"):
            kk.task.edit(id, checks=["false"])
        assert "`false`" in refused("completion_refused", completing.result).message


@pytest.mark.slow
def test_checks_that_write_files(begin, write, stopped, finish):
    write("coverage.xml", "old")
    assert finish(begin(type="docs", checks=["echo run >> coverage.xml"])).verified

    spoiled = begin(outputs=["a.txt"], checks=["grep good a.txt && echo bad > a.txt"])
    write("a.txt", "good")
    stopped(spoiled, "check:1")

    restless = begin(outputs=["b.txt"], checks=["echo more >> b.txt"])
    write("b.txt")
    assert "b.txt changed while it ran" in stopped(restless, "check:1").message


@pytest.mark.slow
def test_two_tasks_share_a_tree(kk, begin, write, stopped, finish):
    docs = begin(type="docs", outputs=["docs/guide.md"], checks=["true"])
    code = begin(type="code", outputs=["src"], checks=["true"])
    kk.task.guard(code, ["NOTES.md"])
    for path in ("docs/guide.md", "src/app.py", "setup.cfg", "NOTES.md", "data/raw/x"):
        write(path)
    assert docs in stopped(code, "write:data/raw/x").message
    stopped(docs, "write:data/raw/x")


def test_each_receipt_lists_its_own_changes(kk, begin, write, stopped, finish):
    docs = begin(type="docs", outputs=["docs/guide.md"])
    code = begin(type="code", outputs=["src"])
    kk.task.guard(code, ["NOTES.md"])
    for path in ("docs/guide.md", "src/app.py", "setup.cfg", "NOTES.md"):
        write(path)
    changed = [[line[65:] for line in finish(id).receipt.changes] for id in (code, docs)]
    assert changed == [["NOTES.md", "setup.cfg", "src/app.py"], ["docs/guide.md"]]

    alone = begin(type="docs")
    write("src/app.py", "edited")
    assert "`docs` task may not" in stopped(alone, "write:src/app.py").message


def test_what_counts_as_a_change(kk, root, begin, write, stopped, finish):
    write(".gitignore", "build/\n*.log\n.env\n"), write("data/raw/keep"), write("same.txt")
    id = begin(outputs=["build/app [1].bin"])
    for path in ("build/app [1].bin", "debug.log", "same.txt", "data/raw/__pycache__/x.pyc"):
        write(path)
    os.mkfifo(root / "pipe"), write(".env"), (root / "data/raw/keep").unlink()
    stopped(id, "write:.env", "write:data/raw/keep")

    (root / "pipe").unlink(), (root / ".env").unlink(), write("data/raw/keep")
    assert [line[65:] for line in finish(id).receipt.changes] == ["build/app [1].bin"]


@pytest.mark.slow
def test_edits_between_attempts_are_not_the_tasks(kk, begin, write, finish):
    id = begin()
    kk.task.block(id, reason="The data is missing.")
    write("data/raw/delivered.csv")
    kk.task.reopen(id, reason="It came."), kk.task.start(id)
    assert finish(id).receipt.changes == []


def test_human_gates_are_on_the_receipt(operator, begin, write, stopped, finish, enact):
    enact("routes: {general: {profile: reviewed}}\nprofiles: {reviewed: {human_gate: true}}")
    id = begin(checks=["true"])
    write(".env", "A=1")
    stopped(id, "review", "write:.env")
    operator.task.approve(id, paths=[".env"], reason="It needs the port.")
    operator.task.approve(id, reason="Looks right.")

    write(".env", "A=2")
    stopped(id, "review")
    operator.task.approve(id, reason="Still right.")
    done = finish(id)
    assert done.verified
    assert {waiver.reason for waiver in done.waivers} == {"It needs the port.", "Still right."}


def test_a_gate_that_waits_for_the_operator_is_in_the_inbox(
    kk, operator, root, begin, write, stopped, enact
):
    def waiting():
        return {gate.name for gate in kk.approvals.list().gates}

    enact("routes: {general: {profile: reviewed}}\nprofiles: {reviewed: {human_gate: true}}")
    id = begin(checks=["false"])
    write(".env", "A=1"), write(".env.local", "B=1"), write("data/raw/a.csv")
    stopped(id, "check:1", "review", "write:.env", "write:.env.local", "write:data/raw/a.csv")
    assert waiting() == {"review", "write:.env", "write:.env.local"}

    (root / ".env.local").unlink()
    operator.task.approve(id, paths=[".env"], reason="It needs the port.")
    assert waiting() == {"review"}
    assert [waiver.gate for waiver in kk.approvals.list(all=True).waivers] == ["write:.env"]
    kk.task.cancel(id, reason="Not now.")
    assert waiting() == set()


@pytest.mark.slow
def test_an_override_covers_the_failure_that_was_seen(
    operator, begin, write, refused, stopped, finish
):
    id = begin(checks=["false"])
    refused("gate_not_failed", operator.task.override, id, ["check"], reason="In advance.")
    stopped(id, "check:1")
    operator.task.override(id, ["check:1"], reason="The runner is down.")
    write("more.py")
    stopped(id, "check:1")

    operator.task.override(id, ["check"], reason="Still down.")
    done = finish(id)
    assert (done.verification, done.verified) == ("overridden", False)
    assert [(w.reason, w.actor) for w in done.waivers] == [("Still down.", "operator")]


@pytest.mark.slow
def test_a_run_keeps_its_checks_and_its_back_end(
    operator, root, begin, refused, stopped, finish, enact
):
    enact("routes: {general: {profile: p}}\nprofiles: {p: {checks: ['false']}}")
    id = begin()
    enact("")
    stopped(id, "check:1")

    config = root / ".kk/config.toml"
    config.write_text(config.read_text().replace("local", "sandbox"))
    refused("backend_changed", finish, id)


@pytest.mark.slow
def test_artifacts_have_hashes_and_origins(kk, begin, write, refused, stopped, finish):
    write("in.csv")
    id = begin(inputs=["in.csv"], outputs=["out.json"], expects=["out.json json rows=3"])
    write("out.json", '{"rows": 2}')
    assert "rows is 2" in stopped(id, "expect:1").message
    write("out.json", '{"rows": 3}'), finish(id)
    shown = kk.artifact.show("out.json")
    assert shown.artifact.hash == hashlib.sha256(b'{"rows": 3}').hexdigest()
    assert (shown.artifact.task_id, [a.path for a in shown.derived_from]) == (id, ["in.csv"])

    write("out.json", "{}")
    error = refused("artifact_changed", kk.artifact.verify)
    assert error.details["artifacts"] == {"out.json": "modified"}
    kk.artifact.add("out.json")
    assert kk.artifact.verify().intact == 2 and len(kk.artifact.show("out.json").earlier) == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("a b.json exists", True),
        ("gone exists", False),
        ("a b.json not-empty", True),
        ("blank not-empty", False),
        ("a b.json contains Zoë", True),
        ("a b.json contains it exists", False),
        ("a b.json json list.0.name=Zoë", True),
        ("a b.json json ok=true", True),
        ("a b.json json ok=1", False),
        ("a b.json json list.9=1", False),
        ("blank json a=1", False),
        (f"a b.json sha256 {'0' * 64}", False),
        ("../a b.json exists", False),
    ],
)
def test_assertions_about_a_file(tmp_path, encoding, text, holds):
    (tmp_path / "a b.json").write_text('{"ok": true, "list": [{"name": "Zoë"}]}', encoding)
    (tmp_path / "blank").write_text(" \r\n", encoding)
    assert (Expectation.parse(text).fault(tmp_path, changed=False) is None) == holds


def test_a_write_that_was_undone_cannot_be_overridden(kk, operator, begin, write, root, refused):
    id = begin()
    write(".env")
    with pytest.raises(KernelError):
        kk.task.verify_effects(id)
    (root / ".env").unlink()
    kk.task.verify_effects(id)
    refused("gate_not_failed", operator.task.override, id, ["write"], reason="It is gone.")


def test_an_input_that_holds_secrets_is_named_and_not_quoted(begin, write, stopped):
    id = begin(inputs=["config/"], outputs=["out.txt"])
    write("config/.pgpass", "db:5432:shop:ann:tulips\n"), write("out.txt")
    error = stopped(id, "context")
    assert "config/.pgpass" in error.message and "tulips" not in f"{error.message}{error.details}"
