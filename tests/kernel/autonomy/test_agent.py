import os
import sys
import threading
from types import SimpleNamespace

import pytest
from scripted_model import Raw, Silence

from knowledge_kernel.kernel.autonomy.agent import loop

GIVE_UP = {"type": "finish", "summary": "No idea.", "solved": False}


@pytest.fixture(autouse=True)
def _connected(kk, model):
    model.connect(kk)


def outcomes(run):
    return [(t["action"], t["code"] or t["status"]) for t in run["ticks"] if t["by"] != "kernel"]


def put_in_force(operator, root, policy):
    (root / ".kk" / "policy.yaml").write_text(policy)
    operator.policy.apply()


def test_a_whole_bug_fix_waits_for_approval_and_ends_in_a_receipt(kk, operator, model, bug):
    kk.ontology.claim.set("calc", "style/shell", "Use only POSIX sh", kind="constraint")
    note = {"type": "note", "text": "The add function subtracted its operands."}
    model.say({"type": "search", "text": "ADD()"}, bug.read, note, bug.edit, {"type": "test"})
    model.say(bug.finish)

    run = bug.run(kk, about=["calc"])

    assert (run.status, run.verified, run.plan.verified) == ("waiting_approval", False, True)
    assert "+  echo $(($1 + $2))" in run.plan.diff and run.checks_failed_before
    assert bug.untouched and kk.status().mode == "WAITING_HUMAN"
    assert "Use only POSIX sh" in model.prompt(0) and "2 + 3 gave -1" in model.prompt(0)
    assert "calc.sh:1: add() {" in model.prompt(1)

    operator.approvals.approve(run.approval)
    run = kk.agent.resume(run.id)

    assert run.verified and run.receipt.verification == "verified" and bug.fixed
    assert kk.task.show(run.task_id).status == "completed" and kk.status().mode == "SLEEP"
    assert run.usage.calls == len(model.requests) == 6 and run.usage.input_tokens > 0
    assert note["text"] in [hit.text for hit in kk.recall("subtracted operands").results]
    assert kk.mirror.list().mirrors == []
    layers = kk.cypher("MATCH (r:Ruling) WHERE r.verdict = 'allowed' RETURN DISTINCT r.layer").rows
    assert {row[0] for row in layers} == {"read", "propose_patch", "execute", "sync_back"}


@pytest.mark.slow
def test_only_the_operator_approves_beforehand(kk, operator, model, bug, refused):
    refused("operator_required", bug.run, kk, apply=True)
    model.say(bug.edit, bug.finish)
    assert bug.run(operator, apply=True, candidates=["calc.sh"]).verified and bug.fixed


@pytest.mark.slow
def test_work_without_a_check_is_never_called_verified(operator, model, bug, root):
    (root / "tests" / "test_calc.sh").unlink()
    model.say(*bug.fix)
    run = bug.run(operator, checks=[], apply=True)
    assert (run.status, run.plan.verified) == ("waiting_approval", False) and bug.untouched
    operator.approvals.approve(run.approval)
    run = operator.agent.resume(run.id)
    assert (run.verified, run.receipt.verification) == (False, "unverified")


def test_a_claim_of_success_counts_for_nothing(kk, model, bug, refused):
    wrong = {**bug.edit, "new": "$1 * $2"}
    model.say(bug.finish, bug.read, wrong, bug.finish, GIVE_UP)

    error = refused("agent_failed", bug.run, kk)

    run = error.details["run"]
    assert outcomes(run)[::3] == [("finish", "nothing_changed"), ("finish", "checks_failed")]
    assert error.details["cause"] == "agent_gave_up" and "files are unchanged" in error.message
    assert "$1 * $2" in run["plan"]["diff"] and not run["plan"]["verified"]
    assert bug.untouched and kk.task.show(run["task_id"]).status == "ready"


def test_refused_actions_harm_nothing(kk, model, bug, root, refused):
    (root.parent / "outside.txt").write_text("private words")
    (root / "link").symlink_to(root.parent)
    (root / ".env").write_text("private words")
    (root / "data" / "raw").mkdir(parents=True)
    (root / "data" / "raw" / "a.csv").write_text("1\n")

    def edit(path, old="", new="x"):
        return {"type": "edit", "path": path, "old": old, "new": new}

    def read(path):
        return {"type": "read", "path": path}

    script = [
        (read("../outside.txt"), "path_outside"),
        (read(str(root.parent / "outside.txt")), "path_outside"),
        (edit("../outside.txt"), "path_outside"),
        (read("link/outside.txt"), "ok"),
        (read(".env"), "permission_denied"),
        (read(".kk/config.toml"), "reserved_path"),
        (bug.edit, "file_not_read"),
        (read("./calc.sh"), "ok"),
        (edit("calc.sh", "add", "x\n" * 81), "edit_too_large"),
        (edit("calc.sh", "absent"), "edit_mismatch"),
        (edit("calc.sh", "add", "ghp_" + "a1" * 18), "edit_holds_secret"),
        (read("tests/test_calc.sh"), "ok"),
        (edit("tests/test_calc.sh", "exit 1", "exit 0"), "edit_of_checks"),
        (read("x" * 300), "invalid_path"),
        (read("data/raw/a.csv"), "ok"),
        (edit("data/raw/a.csv", "1"), "permission_denied"),
        ({"type": "search", "text": "private"}, "ok"),
        (GIVE_UP, "ok"),
    ]
    model.say(*(action for action, _ in script))

    run = refused("agent_failed", bug.run, kk).details["run"]

    assert [code for _, code in outcomes(run)] == [code for _, code in script]
    assert "private words" not in model.prompt() and run["plan"] is None and bug.untouched
    assert len(kk.audit.run("refused-ticks").rows) == 12
    assert kk.cypher("MATCH (r:Ruling {verdict: 'denied'}) RETURN count(*)").rows == [[12]]


@pytest.mark.slow
def test_an_edit_keeps_the_files_own_bytes(operator, model, root):
    file = root / "old.txt"
    file.write_bytes(b"\xef\xbb\xbfcaf\xe9\r\none\r\ntwo\r\n")
    file.chmod(0o755)
    edit = {"type": "edit", "path": "old.txt", "old": "one\ntwo", "new": "one\nthree"}
    model.say(edit, {"type": "finish", "summary": "Done."})
    operator.agent.run(
        "Count", checks=["grep -aq three old.txt"], candidates=["old.txt"], apply=True
    )
    assert file.read_bytes() == b"\xef\xbb\xbfcaf\xe9\r\none\r\nthree\r\n"
    assert file.stat().st_mode & 0o777 == 0o755


def test_each_fault_becomes_a_record_and_the_run_goes_on(kk, model, bug):
    model.connect(kk, timeout=2)
    model.say('{"action": {"type": "re', {"type": "read"}, bug.read)
    model.say(
        {**bug.read, "path": "./calc.sh"}, Raw(429, "Slow down", {"Retry-After": "0"}), bug.edit
    )
    model.say(Silence(), Raw(200, "<html>"), Silence(hang_up=True), bug.finish)

    run = bug.run(kk)

    assert run.plan.verified
    assert [call.status for call in kk.llm.calls(run_id=run.id).calls] == [
        *("format_error", "invalid_kwargs", "ok", "duplicate_action", "provider_limit", "ok"),
        *("timeout", "model_error", "client_unavailable", "ok"),
    ]
    assert "path: Field required" in model.prompt(2)


@pytest.mark.parametrize(
    ("line", "code"),
    [("lorem \x1b[2J ipsum \ud800", "format_error"), ({"type": "list"}, "duplicate_action")],
)
@pytest.mark.slow
def test_rubbish_or_a_loop_ends_in_a_post_mortem(kk, model, bug, refused, line, code):
    model.say(*[line] * 20)
    error = refused("agent_failed", bug.run, kk)
    assert error.details["cause"] == "agent_stuck" and code in error.message
    assert len(model.requests) == 12 and bug.untouched


def test_an_outage_pauses_the_run_and_never_turns_to_another_model(kk, model, other, bug, refused):
    other.connect(kk, "spare")
    model.say(bug.read, *[Raw(504)] * 4)

    run = refused("model_timeout", bug.run, kk).details["run"]

    assert run["status"] == "paused" and other.requests == []
    other.say(bug.edit, bug.finish)
    assert kk.agent.resume(run["id"], model="spare").plan.verified


def test_the_wait_doubles_in_every_round_of_outages(kk, root, model, bug, refused, monkeypatch):
    waits = []

    class Halt(threading.Event):
        def wait(self, timeout=None):
            waits.append(timeout)
            return self.is_set()

    monkeypatch.setattr(loop, "threading", SimpleNamespace(Event=Halt))
    config = root / ".kk" / "config.toml"
    config.write_text(config.read_text().replace("backoff_seconds = 0", "backoff_seconds = 1"))
    model.say(*[Raw(504)] * 8)

    run = refused("model_timeout", bug.run, kk).details["run"]
    refused("model_timeout", kk.agent.resume, run["id"])

    assert waits == [1, 2, 4] * 2


@pytest.mark.parametrize(
    ("budget", "words"),
    [
        ({"max_ticks": 2}, "2 ticks"),
        ({"max_tokens": 2800}, "tokens"),
        ({"max_seconds": 0.5, "checks": ["sleep 600"]}, "0.5 s"),
        (
            {
                "max_memory_mb": 40,
                "checks": [
                    f"{sys.executable} -c 'import time; x = b\"x\" * 10**8; time.sleep(600)'"
                ],
            },
            "40 MB",
        ),
    ],
)
@pytest.mark.slow
def test_a_run_is_stopped_at_its_budget(kk, model, bug, refused, budget, words):
    model.say(*({"type": "search", "text": str(n)} for n in range(9)))
    error = refused("agent_failed", bug.run, kk, **budget)
    assert error.details["cause"] == "budget_exceeded" and words in error.message


def test_a_pause_drops_the_call_and_a_resume_carries_on(kk, client, model, bug):
    def pause():
        second = client()
        assert second.status().mode == "ROUTINE_RUN"
        second.run.pause(second.agent.list().runs[0].id)
        return Silence()

    model.say(bug.read, bug.edit, pause, bug.finish)
    run = bug.run(kk)
    assert (run.status, run.usage.faults) == ("paused", {"cancelled": 1})
    run = kk.agent.resume(run.id)
    assert outcomes(run) == [("read", "ok"), ("edit", "ok"), ("finish", "ok")]


@pytest.mark.slow
def test_a_stop_kills_the_check_in_hand(kk, bug, tmp_path, refused):
    os.mkfifo(pipe := tmp_path / "begun")
    run = bug.run(kk, checks=[f"echo > {pipe}; sleep 600"], detach=True)
    pipe.read_text()
    kk.run.stop(run.id, reason="Enough")
    assert "Enough" in refused("agent_failed", kk.agent.resume, run.id).message
    assert kk.agent.self().models == []


@pytest.mark.slow
def test_a_layer_that_needs_approval_holds_the_very_action(kk, operator, model, bug, root):
    put_in_force(operator, root, "capabilities: {propose_patch: ask}")
    model.say(*bug.fix)
    run = bug.run(kk)
    assert (run.status, outcomes(run)[-1]) == ("waiting_approval", ("edit", "decided"))
    operator.approvals.approve(run.approval)
    assert kk.agent.resume(run.id).plan.verified and len(model.requests) == 3


@pytest.mark.slow
def test_a_denied_plan_or_a_persons_edit_stops_the_run(kk, operator, model, bug, refused):
    model.say(*bug.fix, *bug.fix)
    run = bug.run(kk)
    operator.approvals.deny(run.approval)
    assert refused("agent_failed", kk.agent.resume, run.id).details["cause"] == "permission_denied"
    assert bug.untouched

    run = kk.agent.run(task=run.task_id)
    bug.file.write_text("mine\n")
    operator.approvals.approve(run.approval)
    assert refused("agent_failed", kk.agent.resume, run.id).details["cause"] == "source_conflict"
    assert bug.file.read_text() == "mine\n"


@pytest.mark.slow
def test_a_fact_that_changes_during_the_wait_goes_back_to_the_model(kk, operator, model, bug):
    kk.ontology.claim.set("calc", "shell/name", "dash")
    model.say(*bug.fix, bug.finish)
    run = bug.run(kk, about=["calc"])
    kk.ontology.claim.set("calc", "shell/name", "busybox")
    operator.approvals.approve(run.approval)

    assert kk.agent.resume(run.id).verified
    assert "busybox" in model.prompt() and "context_changed" in model.prompt()


@pytest.mark.slow
def test_a_plan_that_fails_in_the_project_is_rolled_back(operator, model, bug, refused):
    model.say(*bug.fix)
    only_in_a_mirror = "test ! -d .kk"
    error = refused("agent_failed", bug.run, operator, apply=True, checks=[only_in_a_mirror])
    assert error.details["cause"] == "completion_refused" and bug.untouched


@pytest.mark.slow
def test_a_human_gate_holds_the_run_until_the_review(operator, model, bug, root, refused):
    put_in_force(operator, root, "profiles: {code: {human_gate: true}, docs: {}, research: {}}")
    model.say(*bug.fix)
    run = refused("completion_refused", bug.run, operator, apply=True).details["run"]
    operator.task.approve(run["task_id"], reason="Read it")
    assert operator.agent.resume(run["id"]).verified


@pytest.mark.slow
def test_the_mode_limits_what_the_runs_mirror_may_do(kk, model, bug, refused):
    model.say(*bug.fix)
    bug.run(kk)
    mirror = kk.mirror.list().mirrors[0].id
    assert "WAITING_HUMAN" in refused("permission_denied", kk.mirror.exec, mirror, ["true"]).message


@pytest.mark.slow
def test_outcomes_and_lessons_change_the_model_and_the_actions(
    operator, model, other, bug, refused
):
    other.connect(operator, "spare")
    early = [{"type": "finish", "summary": f"Done {n}."} for n in range(4)]
    model.say(*early)
    failed = refused("agent_failed", bug.run, operator).details["run"]
    assert failed["model"] == "scripted"

    other.say(*bug.fix)
    second = operator.agent.run(task=failed["task_id"], apply=True)
    assert second.model == "spare" and "led nowhere" in other.prompt(0)

    bug.plant()
    model.say(bug.edit, bug.finish)
    third = bug.run(operator, model="scripted", apply=True)
    by_kernel = [(tick.action, tick.subject) for tick in third.ticks if tick.by == "kernel"]
    assert by_kernel == [("test", ""), ("read", "calc.sh"), ("test", "")]

    assert operator.agent.self().skills == []
    bug.plant()
    other.say(bug.edit, bug.finish)
    bug.run(operator, model="spare", apply=True)
    known = operator.agent.self()
    assert [tuple(rate.values()) for rate in known.models] == [("scripted", 1, 2), ("spare", 2, 2)]
    assert [tuple(rate.values()) for rate in known.task_types] == [("code", 3, 4)]
    assert known.skills[0].steps[-1] == "finish"
    assert "skill" in [task.kind for task in operator.goal.discover().tasks]


@pytest.mark.slow
def test_a_long_history_fits_a_small_context(kk, model, bug, root, refused):
    model.connect(kk, context_tokens=4096)
    (root / "long.txt").write_text("".join(f"line {n} of a long file\n" for n in range(2000)))
    model.say(*({"type": "read", "path": "long.txt", "line": n} for n in (1, 200, 400, 1)), GIVE_UP)
    run = refused("agent_failed", bug.run, kk).details["run"]
    assert run["usage"]["faults"] == {}
    assert max(call.input_tokens for call in kk.llm.calls().calls) + 1536 < 4096
    assert "line 0 of" in model.prompt() and "line 200 of" not in model.prompt()


@pytest.mark.slow
def test_rules_that_do_not_fit_the_context_are_not_cut(kk, model, bug, refused):
    model.connect(kk, context_tokens=4096)
    error = refused("agent_failed", bug.run, kk, "Make add add!\n" * 1420)
    assert "no room" in error.message and model.requests == []


@pytest.mark.slow
def test_it_takes_the_next_ready_task(kk, model, bug, refused):
    refused("no_task_ready", kk.agent.run)
    task = kk.task.create("Make add add", checks=[bug.check])
    model.say(*bug.fix)
    assert kk.agent.run().task_id == task.id


def test_it_deletes_and_renames_files_but_no_judge(operator, model, bug, root):
    (root / "old.sh").write_text("echo old\n")
    (root / "old.sh").chmod(0o755)
    (root / "dead.txt").write_text("dead\n")
    script = [
        ({"type": "delete", "path": "tests/test_calc.sh"}, "edit_of_checks"),
        ({"type": "rename", "path": "dead.txt", "to": "conftest.py"}, "edit_of_checks"),
        ({"type": "delete", "path": "dead.txt"}, "ok"),
        ({"type": "delete", "path": "absent.txt"}, "not_in_mirror"),
        ({"type": "rename", "path": "old.sh", "to": "calc.sh"}, "invalid_path"),
        ({"type": "rename", "path": "old.sh", "to": "../out.sh"}, "path_outside"),
        ({"type": "rename", "path": "old.sh", "to": "bin/new.sh"}, "ok"),
    ]
    model.say(*(action for action, _ in script), *bug.fix)
    run = bug.run(operator, apply=True)
    assert [code for _, code in outcomes(run)][: len(script)] == [code for _, code in script]
    assert run.verified and not (root / "dead.txt").exists() and not (root / "old.sh").exists()
    assert (root / "bin/new.sh").read_text() == "echo old\n"
    assert (root / "bin/new.sh").stat().st_mode & 0o777 == 0o755


def test_a_weakened_test_does_not_finish_the_work(operator, model, bug):
    test = "tests/test_calc.sh"
    weaken = {"type": "edit", "path": test, "old": "exit 1", "new": "exit 0"}
    model.say(weaken, bug.finish, *bug.fix)
    run = bug.run(operator, apply=True, candidates=[test])
    assert outcomes(run)[:2] == [("edit", "ok"), ("finish", "checks_failed")]
    assert f"fails with the old version of {test}" in model.prompt(2)
    assert run.verified and bug.fixed


def test_it_starts_from_recalls_files_and_their_rules(kk, model, root, repository, refused):
    code = {
        "billing/invoice.py": "# Far above.\n" + "\n" * 400 + "def round_total(cents): ...\n",
        "billing/AGENTS.md": "- Keep amounts in whole cents.\n",
        "mail.py": "def send(letter): ...\n",
    }
    repository(root).init().commit(code)
    kk.sync()
    model.say(GIVE_UP)
    refused("agent_failed", kk.agent.run, "Fix round_total", checks=["false"])
    assert "def round_total" in model.prompt(0) and "def send" not in model.prompt(0)
    assert model.prompt(0).count("Rule: Keep amounts in whole cents.") == 1


def test_a_search_says_that_the_last_file_has_more_matches(kk, model, bug, root):
    (root / "zebra.txt").write_text("stripe\n" * 200)
    model.say({"type": "search", "text": "stripe"}, *bug.fix)
    bug.run(kk)
    assert "There are more" in model.prompt(1)
