import shutil

import pytest

from knowledge_kernel.kernel.admin.doctor import report
from knowledge_kernel.kernel.admin.doctor.checks import Check, Finding


def faults(reply):
    assert all(found.hint for found in reply.findings if found.status != "ok")
    ours = (f for f in reply.findings if f.area in ("project", "store", "policy", "work"))
    return {found.code: found.status for found in ours if found.status != "ok"}


def test_each_fault_has_a_code_and_a_remedy(kk, host):
    project = host.project
    assert faults(kk.doctor()) == {}
    kk.task.create("Odd", type="alchemy")
    project.policy_file.write_text("runs: {retries: 1}\n")
    project.config_file.write_text(project.config_file.read_text() + "[recal]\nx = 1\n")
    assert faults(kk.doctor()) == {
        "needs_triage": "warning",
        "policy_not_applied": "warning",
        "config_section_unknown": "warning",
    }
    assert (kk.doctor().healthy, kk.doctor(strict=True).healthy) == (True, False)

    project.policy_file.write_text("runs:\n  retries: many\n")
    (project.store / "blobs" / host.store.blobs.put(b"value")).write_text("other")
    reply = kk.doctor()
    assert {"invalid_policy": "error", "blob_damaged": "error"}.items() <= faults(reply).items()
    assert ["line 2" in f.message for f in reply.findings if f.code == "invalid_policy"] == [True]
    assert not reply.healthy


def test_it_answers_when_the_store_will_not_open(kk, host):
    with host.offline(), (host.project.store / "journal.jsonl").open("a") as journal:
        journal.write("damage\n")
    reply = kk.doctor()
    assert faults(reply) == {"journal_damaged": "error"}
    assert "policy_valid" in [found.code for found in reply.findings]


def test_a_check_that_crashes_is_a_finding_and_the_unproven_fail_only_strictly(kk, monkeypatch):
    unproven = Finding("not_proven", "untried", "Not tried.", "Try it.")
    checks = [Check("extra", lambda ctx, strict: [unproven], needs_store=True)]
    monkeypatch.setattr(report, "CHECKS", checks)
    assert (kk.doctor().healthy, kk.doctor(strict=True).healthy) == (True, False)
    checks.insert(0, Check("extra", lambda ctx, strict: [1 / 0], needs_store=True))
    assert [f.code for f in kk.doctor().findings] == ["store_open", "check_failed", "untried"]


@pytest.mark.slow
def test_the_command_answers_without_a_daemon(cli, root):
    assert cli.json("doctor")["healthy"]
    cli.run("daemon", "stop")
    (root / ".kk/store/manifest.json").write_text('{"format": 999}')
    assert cli.json("doctor", code=1)["findings"][0]["code"] == "store_too_new"
    shutil.rmtree(root / ".kk")
    assert "kk init" in cli.run("doctor", "--project", root, code=1).stdout
