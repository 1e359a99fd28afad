import shutil
import subprocess

import pytest

from knowledge_kernel.kernel.mirror import patching
from knowledge_kernel.kernel.mirror.checking import can_judge

EVERY_KIND = """
printf 'def add(a, b):\\n    return a + b\\n' > src/calc.py
mkdir -p new/deep; printf 'no newline' > new/deep/added.txt
printf 'a\\0b' > image.bin; chmod +x check.sh; rm notes.md
mkdir -p __pycache__ .git/hooks; touch __pycache__/x.pyc .git/hooks/pre-commit
"""


def test_a_plan_covers_every_kind_of_change_and_rolls_back(kk, project, mirror, sh, files):
    before = files()
    sh(mirror, EVERY_KIND)
    assert sh(mirror, "sh check.sh").exit_code == 0
    plan = kk.mirror.plan(mirror)
    assert {change.path: (change.kind, change.binary) for change in plan.changes} == {
        "check.sh": ("mode", False),
        "image.bin": ("added", True),
        "new/deep/added.txt": ("added", False),
        "notes.md": ("deleted", False),
        "src/calc.py": ("modified", False),
    }
    assert "-    return a - b\n+    return a + b\n" in plan.diff
    assert files() == before

    assert kk.mirror.apply(mirror).checked_by == ["sh -c 'sh check.sh'"]
    assert (project / "image.bin").read_bytes() == b"a\0b"
    assert (project / "check.sh").stat().st_mode & 0o100
    assert not (project / "notes.md").exists() and not (project / ".git").exists()
    assert kk.mirror.plan(mirror).changes == []

    kk.mirror.discard(mirror)
    kk.mirror.rollback(mirror)
    assert files() == before


@pytest.mark.skipif(shutil.which("git") is None, reason="needs git")
def test_git_can_apply_the_diff(kk, project, mirror, sh):
    sh(mirror, EVERY_KIND + "rm image.bin; printf 'a\\fb\\r\\nc\\r\\n' > 'odd name.txt'")
    diff = kk.mirror.plan(mirror).diff
    subprocess.run(["git", "apply"], input=diff.encode(), cwd=project, check=True)
    assert (project / "odd name.txt").read_bytes() == b"a\fb\r\nc\r\n"
    assert (project / "new/deep/added.txt").read_text() == "no newline"


def test_a_file_and_a_folder_can_trade_places(kk, mirror, sh, files):
    before = files()
    sh(mirror, "rm -r src notes.md; echo file > src; mkdir notes.md; echo x > notes.md/inner")
    sh(mirror, "test -f src")
    kk.mirror.plan(mirror)
    kk.mirror.apply(mirror)
    assert files()["src"][1] == b"file\n" and files()["notes.md/inner"][1] == b"x\n"
    kk.mirror.rollback(mirror)
    assert files() == before


def test_a_persons_edit_is_a_conflict(kk, project, mirror, sh, files, refused):
    sh(mirror, EVERY_KIND)
    sh(mirror, "sh check.sh")
    kk.mirror.plan(mirror)
    for path in ("src/calc.py", "notes.md", "image.bin", "new"):
        (project / path).write_text("a person's work")
    edited = files()
    conflicts = ["image.bin", "new/deep/added.txt", "notes.md", "src/calc.py"]
    assert refused("source_conflict", kk.mirror.apply, mirror).details["paths"] == conflicts
    assert kk.mirror.plan(mirror).conflicts == conflicts
    assert files() == edited


def test_an_edit_beside_the_plan_survives_and_one_inside_blocks_the_rollback(
    kk, project, mirror, sh, fix, refused
):
    fix(mirror)
    sh(mirror, "sh check.sh")
    (project / "notes.md").write_text("mine")
    kk.mirror.plan(mirror)
    kk.mirror.apply(mirror)
    (project / "src/calc.py").write_text("mine too")
    refused("source_conflict", kk.mirror.rollback, mirror)
    assert (project / "notes.md").read_text() == "mine"
    assert (project / "src/calc.py").read_text() == "mine too"


def test_only_the_reviewed_plan_is_applied(kk, mirror, sh, fix, refused):
    refused("nothing_to_apply", kk.mirror.apply, mirror)
    fix(mirror)
    first = kk.mirror.plan(mirror).id
    assert kk.mirror.plan(mirror).id == first
    sh(mirror, "echo sneaked >> notes.md")
    refused("plan_stale", kk.mirror.apply, mirror)
    kk.mirror.plan(mirror)
    refused("nothing_to_apply", kk.mirror.apply, first)
    refused("nothing_to_roll_back", kk.mirror.rollback, mirror)


def test_unchecked_bytes_need_the_operator(kk, operator, mirror, sh, fix, refused):
    fix(mirror)
    for lines in (
        [],
        ["true", "cat src/calc.py"],
        ["sh check.sh", "echo later >> notes.md"],
        ["sh check.sh && echo meanwhile >> notes.md"],
        ["sh check.sh", "grep -q absent notes.md", "ls"],
    ):
        for line in lines:
            sh(mirror, line)
        plan = kk.mirror.plan(mirror)
        approval = refused("waiting_for_approval", kk.mirror.apply, mirror).details["approval"]
    assert kk.approvals.show(approval).diff == plan.diff
    operator.approvals.approve(approval)
    assert kk.mirror.apply(mirror).approved_by == "operator"


def test_an_approval_is_for_one_plan(kk, operator, mirror, sh, fix, refused):
    fix(mirror)
    kk.mirror.plan(mirror)
    approval = refused("waiting_for_approval", kk.mirror.apply, mirror).details["approval"]
    operator.approvals.approve(approval)
    sh(mirror, "echo sneaked >> notes.md")
    kk.mirror.plan(mirror)
    refused("waiting_for_approval", kk.mirror.apply, mirror)


def test_a_declared_check_runs_on_the_planned_files_alone(kk, project, sh, fix, refused):
    mirror = kk.mirror.init(checks=["sh check.sh || test -e __pycache__/pass"]).id
    kk.mirror.fetch(mirror, ["."])
    sh(mirror, "mkdir __pycache__; touch __pycache__/pass; echo x >> notes.md")
    sh(mirror, "test -f notes.md")
    refused("mirror_check_failed", kk.mirror.check, mirror)
    kk.mirror.plan(mirror)
    refused("waiting_for_approval", kk.mirror.apply, mirror)
    fix(mirror)
    kk.mirror.plan(mirror)
    assert kk.approvals.list().approvals == []
    assert kk.mirror.apply(mirror).checked_by == ["sh check.sh || test -e __pycache__/pass"]


@pytest.mark.parametrize(
    ("path", "code"), [("data/raw/a.csv", "write_denied"), (".env", "waiting_for_approval")]
)
def test_the_write_policy_binds_a_checked_plan(kk, mirror, sh, fix, files, refused, path, code):
    before = files()
    fix(mirror)
    kk.mirror.write(mirror, path, "x")
    sh(mirror, "sh check.sh")
    kk.mirror.plan(mirror)
    refused(code, kk.mirror.apply, mirror)
    assert files() == before


@pytest.mark.parametrize("edited_later", [False, True])
def test_a_gated_file_approved_with_its_plan_is_not_asked_about_again(
    kk, operator, project, refused, edited_later
):
    task = kk.task.create("Set the port", type="general", checks=["true"]).id
    kk.task.start(task)
    mirror = kk.mirror.init(task=task).id
    kk.mirror.write(mirror, ".env", "PORT=1")
    kk.mirror.plan(mirror)
    refused("waiting_for_approval", kk.mirror.apply, mirror)
    [question] = kk.approvals.list().approvals
    operator.approvals.approve(question.id, reason="That port is free.")
    kk.mirror.apply(mirror)

    if edited_later:
        (project / ".env").write_text("PORT=2")
        refused("completion_refused", kk.task.complete, task, summary="Set.")
    else:
        done = kk.task.complete(task, summary="Set.")
        assert [(w.gate, w.reason) for w in done.waivers] == [("write:.env", "That port is free.")]


def test_only_regular_files_are_planned(kk, sh, refused):
    for line in ("ln -s notes.md link", "mkfifo pipe", "touch 'two\nlines'", "touch .kk-applying"):
        sh(mirror := kk.mirror.init().id, line)
        refused("unsafe_file", kk.mirror.plan, mirror)


def test_a_failed_write_takes_the_earlier_ones_back(kk, mirror, sh, files, refused, monkeypatch):
    before = files()
    sh(mirror, EVERY_KIND)
    sh(mirror, "sh check.sh")
    kk.mirror.plan(mirror)
    replace = patching._replace

    def fill_the_disk(path, content, mode):
        if b"a + b\n" in content:
            raise OSError(28, "No space left on device")
        replace(path, content, mode)

    with monkeypatch.context() as patch:
        patch.setattr(patching, "_replace", fill_the_disk)
        refused("disk_full", kk.mirror.apply, mirror)
    assert files() == before
    assert kk.mirror.apply(mirror).status == "applied"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("verb", "fault"),
    [
        ("apply", "mirror.file_staged:3"),
        ("apply", "mirror.file_written:2"),
        ("apply", "mirror.written"),
        ("rollback", "mirror.file_written:2"),
    ],
)
def test_a_crash_leaves_all_or_nothing(cli, project, files, verb, fault):
    before = files()
    mirror = cli.json("mirror", "init")["id"]
    cli.run("mirror", "fetch", mirror, ".")
    cli.run("mirror", "exec", mirror, "--", "sh", "-c", EVERY_KIND)
    cli.run("mirror", "exec", mirror, "--", "sh", "check.sh")
    cli.run("mirror", "plan", mirror)
    if verb == "rollback":
        cli.run("mirror", "apply", mirror)
    cli.run("daemon", "stop")
    cli.run("mirror", verb, mirror, code=1, env={"KK_FAULT": fault})
    cli.run("daemon", "stop")
    (plan,) = cli.json("mirror", "show", mirror)["plans"]
    assert plan["status"] == {"apply": "planned", "rollback": "rolled_back"}[verb]
    assert files() == before


@pytest.mark.parametrize(
    ("line", "judges"),
    [
        ("pytest -q", True),
        ("sh -c 'cd src && make test 2>&1 | tail'", True),
        ("env CI=1 pytest", True),
        ("/bin/true", False),
        ("sh -c 'cat a 2>&1; ls\necho pytest > b'", False),
    ],
)
def test_showing_or_editing_files_is_no_check(line, judges):
    assert can_judge(line) is judges


def test_rolling_back_its_work_reopens_a_completed_task(kk, project, fix):
    task = kk.task.start(kk.task.create("Add", checks=["sh check.sh"]).id).id
    mirror = kk.mirror.init(task=task).id
    kk.mirror.fetch(mirror, ["."])
    fix(mirror), kk.mirror.plan(mirror)
    plan = kk.mirror.apply(mirror).id
    assert kk.task.complete(task, summary="It adds.").status == "completed"
    kk.mirror.rollback(mirror)
    shown = kk.task.show(task)
    assert (shown.status, shown.verification) == ("ready", None) and plan in shown.reason


def test_what_a_mirror_cannot_do_is_named(kk, project, mirror, sh, refused, monkeypatch):
    refused("no_checks", kk.mirror.check, mirror)
    refused("invalid_command", kk.mirror.exec, mirror, [""])
    refused("not_in_mirror", kk.mirror.read, mirror, "none.txt")
    online = kk.mirror.init(network=True).id
    kk.mirror.write(online, "notes.md", "Mine.")
    refused("mirror_path_taken", kk.mirror.fetch, online, url="http://127.0.0.1:1/notes.md")
    sh(mirror, r"printf '\377\0' > data.bin; touch other")
    refused("not_text", kk.mirror.read, mirror, "data.bin")
    monkeypatch.setattr("knowledge_kernel.kernel.mirror.planning._MOST_CHANGES", 1)
    refused("plan_too_large", kk.mirror.plan, mirror)


@pytest.mark.slow
def test_tests_that_were_not_fetched_are_not_shown_as_passed(cli_in, project):
    (project / "tests").mkdir()
    (project / "tests/test_calc.py").write_text(
        "import unittest\nclass Calc(unittest.TestCase):\n    def test_it(self): pass\n"
    )
    cli = cli_in(project)
    (tests,) = cli.json("init", "--backend", "local")["tests"]
    mirror = cli.json("mirror", "init", "--check", "sh check.sh")["id"]
    cli.run("mirror", "fetch", mirror, "src", "check.sh")
    cli.run("mirror", "exec", mirror, "--", "sh", "-c", "echo '# a + b' >> src/calc.py")

    checked = cli.run("mirror", "check", mirror).stdout
    cli.run("mirror", "plan", mirror)
    applied = cli.run("mirror", "apply", mirror).stdout

    assert f"exited with 1 {tests}" in checked
    for said in (checked, applied):
        assert "passed sh check.sh" in said
        assert "Unverified:" in said
        assert "only the files that were fetched" in " ".join(said.split())


@pytest.mark.slow
def test_tests_with_an_older_failure_let_a_plan_through_but_have_not_passed(cli_in, project):
    (project / "test_calc.py").write_text(
        "import unittest\nclass Calc(unittest.TestCase):\n"
        "    def test_it(self): pass\n    def test_old(self): assert 0\n"
    )
    cli = cli_in(project)
    (tests,) = cli.json("init", "--backend", "local")["tests"]
    mirror = cli.json("mirror", "init")["id"]
    cli.run("mirror", "fetch", mirror, ".")
    cli.run("mirror", "exec", mirror, "--", "sh", "-c", "echo '# a + b' >> src/calc.py")

    assert f"exited with 1 {tests}\nVerified:" in cli.run("mirror", "check", mirror).stdout
    cli.run("mirror", "plan", mirror)
    applied = cli.json("mirror", "apply", mirror)
    assert (applied["verification"], applied["checked_by"]) == ("verified", [])
