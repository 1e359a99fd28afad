from datetime import timedelta

import pytest

from knowledge_kernel.kernel.execution.governance import secrets
from knowledge_kernel.store.records import now

SECRET = "correct-horse-battery"


@pytest.fixture
def limit(root, operator):
    def apply(**rules):
        (root / ".kk/policy.yaml").write_text(f"capabilities: {rules}\n")
        operator.policy.apply()

    return apply


@pytest.fixture
def work(kk):
    """Starts a task, and returns it with a mirror of its own."""

    def start():
        task = kk.task.create("Some work").id
        kk.task.start(task)
        return task, kk.mirror.init(task=task).id

    return start


def run_status(kk, task):
    return kk.cypher(f"MATCH (r:Run {{task_id: '{task}'}}) RETURN r.status").rows[0][0]


def test_a_denied_layer_has_no_side_effect_and_is_audited(kk, root, limit, refused):
    (root / "a.txt").touch()
    limit(read="deny", propose_patch="deny", execute="deny")
    mirror = kk.mirror.init().id
    refused("permission_denied", kk.mirror.fetch, mirror, ["a.txt"])
    refused("permission_denied", kk.mirror.write, mirror, "b.txt", "x")
    refused("permission_denied", kk.mirror.exec, mirror, ["touch", str(root / "ran")])
    assert not (root / "ran").exists()
    assert [(r.layer, r.verdict) for r in kk.capability.log().rulings] == [
        ("execute", "denied"),
        ("propose_patch", "denied"),
        ("read", "denied"),
    ]


def test_an_approval_grants_one_layer_to_one_run(kk, operator, limit, work, refused):
    limit(execute="ask", propose_patch="ask")
    (task, mirror), (_, other_mirror) = work(), work()
    approval = refused("waiting_for_approval", kk.mirror.exec, mirror, ["true"]).details["approval"]
    refused("waiting_for_approval", kk.mirror.exec, mirror, ["true"])
    assert [waiting.id for waiting in kk.approvals.list().approvals] == [approval]
    assert run_status(kk, task) == "waiting_approval"

    refused("operator_required", kk.approvals.approve, approval)
    operator.approvals.approve(approval)
    assert run_status(kk, task) == "running"
    assert kk.mirror.exec(kk.mirror.init(task=task).id, ["true"]).exit_code == 0
    refused("waiting_for_approval", kk.mirror.write, mirror, "a.txt", "x")
    refused("waiting_for_approval", kk.mirror.exec, other_mirror, ["true"])

    operator.approvals.deny(approval, reason="enough")
    assert "enough" in refused("permission_denied", kk.mirror.exec, mirror, ["true"]).message


def test_a_grant_made_beforehand_lifts_no_denial_and_no_concern(kk, operator, limit, work, refused):
    limit(execute="deny", sync_back="ask")
    task, mirror = work()
    refused("operator_required", kk.approvals.grant, task, "sync_back")
    for layer in ("execute", "sync_back"):
        operator.approvals.grant(task, layer)
    refused("permission_denied", kk.mirror.exec, mirror, ["true"])
    kk.mirror.write(mirror, "a.md", "x")
    kk.mirror.plan(mirror)
    refused("waiting_for_approval", kk.mirror.apply, mirror)
    limit(sync_back="ask")
    kk.mirror.exec(mirror, ["test", "-s", "a.md"])
    kk.mirror.discard(mirror)
    assert run_status(kk, task) == "running"


def test_anyone_tightens_a_tasks_limit_and_only_the_operator_loosens(kk, operator, work, refused):
    task, mirror = work()
    assert kk.capability.limit(task, "execute", "deny").layers["execute"] == "deny"
    refused("permission_denied", kk.mirror.exec, mirror, ["true"])
    refused("operator_required", kk.capability.limit, task, "execute", "allow")
    operator.capability.limit(task, "execute", "allow")
    assert kk.mirror.exec(mirror, ["true"]).exit_code == 0
    assert operator.capability.limit(task, "network", "allow").layers["network"] == "ask"


def test_a_mode_limits_a_mirror(kk, refused):
    mirror = kk.mirror.init(mode="CREATING").id
    assert "CREATING" in refused("permission_denied", kk.mirror.exec, mirror, ["true"]).message


def test_an_ended_run_can_no_longer_use_its_mirror(kk, work, refused):
    task, mirror = work()
    kk.task.cancel(task, reason="not needed")
    refused("run_ended", kk.mirror.exec, mirror, ["true"])


def test_a_leased_secret_reaches_the_command_and_nothing_else(kk, operator, root, refused):
    mirror = kk.mirror.init()
    command = ["sh", "-c", f'echo "$KEY" | tee leak.txt; test "$KEY" = {SECRET}']
    refused("no_lease", kk.mirror.exec, mirror.id, ["true"], secrets=["KEY"])
    refused("operator_required", kk.secret.lease, "KEY", value=SECRET)
    operator.secret.lease("KEY", value=SECRET)
    assert kk.mirror.exec(mirror.id, command).exit_code == 1
    waiting = refused("waiting_for_approval", kk.mirror.exec, mirror.id, command, secrets=["KEY"])
    operator.approvals.approve(waiting.details["approval"])
    done = kk.mirror.exec(mirror.id, command, secrets=["KEY"])
    assert (done.exit_code, done.stdout) == (0, "[redacted:KEY]\n")
    assert "+[redacted:KEY]" in kk.mirror.plan(mirror.id).diff
    stored = [file for file in root.rglob("*") if file.is_file()]
    assert [file for file in stored if SECRET.encode() in file.read_bytes()] == []


def test_a_lease_ends(kk, operator, work, refused, monkeypatch):
    (task, _), (_, other_mirror) = work(), work()
    operator.secret.lease("KEY", value=SECRET, task=task)
    refused("no_lease", kk.mirror.exec, other_mirror, ["true"], secrets=["KEY"])
    operator.secret.lease("SHORT", value=SECRET, minutes=1)
    monkeypatch.setattr(secrets, "now", lambda: now() + timedelta(minutes=2))
    assert [lease.name for lease in kk.secret.list().leases] == ["KEY"]
    assert kk.secret.revoke("KEY").leases == []


def test_some_leases_are_refused(operator, refused):
    refused("invalid_secret", operator.secret.lease, "LD_PRELOAD", value=SECRET)
    refused("invalid_secret", operator.secret.lease, "KEY", value="abc")
