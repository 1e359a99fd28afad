"""The boundary itself, in QEMU. The first run builds an image into the user's cache."""

import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from knowledge_kernel.kernel.execution.backends.interface import Command, Limits, Workspace
from knowledge_kernel.kernel.execution.vm import build
from knowledge_kernel.kernel.execution.vm.images import host_architecture
from knowledge_kernel.kernel.execution.vm.machine import VirtualMachine, image_cache
from knowledge_kernel.kernel.execution.vm.qemu import find_qemu
from knowledge_kernel.protocol.errors import KernelError
from knowledge_kernel.workspace.tree import EXECUTABLE, File

pytestmark = pytest.mark.slow

CHAIN = """
MATCH (t:Task)-[:HAS_RUN]->(r:Run)<-[:FOR_RUN]-(m:Mirror)<-[:IN_MIRROR]-(p:Plan),
      (m)<-[:IN_MIRROR]-(f:Fetch), (p)-[:CHANGES]->(c:FileChange),
      (p)-[:CHECKED_BY]->(e:Execution)-[:RAN_ON]->(vm:Machine)
RETURN t.status, r.status, f.files, c.path, e.command, e.exit_code, vm.status, p.status
"""


def lacking(what):
    advice = f"needs {what}: apt-get install qemu-system-x86 mmdebstrap e2fsprogs"
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(advice)


@pytest.fixture(autouse=True)
def _qemu():
    try:
        find_qemu(host_architecture())
    except KernelError:
        lacking("QEMU")
    if image_cache().find(None) is None and build.missing_tools():
        lacking("an image, or the tools to build one")


@pytest.fixture
def vm(kk, operator):
    operator.call("init", backend="vm")
    return kk.vm.setup(execute=True, allow_download=True)


@pytest.fixture
def sh(kk, vm):
    first = kk.mirror.init().id

    def run(line, mirror=first, **options):
        return kk.mirror.exec(mirror, ["sh", "-c", line], **options)

    run.mirror = first
    return run


def eventually(condition):
    """For what another process or thread brings about, and announces to nobody."""
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_from_a_failing_test_to_a_completed_task_and_back(cli, root):
    broken = "def add(a, b):\n    return a - b\n"
    (root / "calc.py").write_text(broken)
    (root / "test_calc.py").write_text("import calc\ndef test_add(): assert calc.add(1, 2) == 3\n")
    cli.run("init", "--backend", "vm", operator=True)
    assert cli.json("vm", "setup", "--execute", "--allow-download")["ready"]
    assert cli.json("doctor", "--strict")["healthy"]

    task = cli.json(
        "task", "create", "Fix add", "--type", "code", "--output", "calc.py", "--check", "pytest -q"
    )["id"]
    cli.run("task", "start", task)
    mirror = cli.json("mirror", "init", "--task", task)["id"]
    cli.run("mirror", "fetch", mirror, "calc.py", "test_calc.py")
    failing = cli.json("mirror", "exec", mirror, "--", "pytest", "-q")
    assert failing["exit_code"] == 1 and "1 failed" in failing["stdout"]
    cli.run("mirror", "exec", mirror, "--", "sed", "-i", "s/a - b/a + b/", "calc.py")
    assert "1 passed" in cli.run("mirror", "exec", mirror, "--", "pytest", "-q").stdout
    assert "+    return a + b" in cli.run("mirror", "plan", mirror).stdout
    assert (root / "calc.py").read_text() == broken

    cli.run("mirror", "apply", mirror)
    assert (root / "calc.py").read_text() == broken.replace("-", "+")
    assert cli.json("task", "complete", task, "--summary", "Adds.")["status"] == "completed"
    cli.run("mirror", "rollback", mirror)
    assert (root / "calc.py").read_text() == broken
    assert cli.json("cypher", CHAIN)["rows"] == [
        ["ready", "completed", 2, "calc.py", "pytest -q", 0, "ready", "rolled_back"]
    ]
    cli.run("audit", "verify")


def test_a_guest_has_nothing_of_the_host_or_of_another_mirror(kk, root, sh):
    assert sh("ls /sys/class/net; id -u; ls -A").stdout.split() == ["lo", "1000"]
    for line in (f"ls {root}", "touch /usr/bin/x", "kill -0 1", "cat /dev/vport*", "mknod d b 8 0"):
        assert sh(line).exit_code != 0, line
    noise = "od -An -N16 -x /dev/urandom"
    first = sh(f"{noise}; echo kept > mine; touch /tmp/left ~/left")
    assert first.changed == ["mine"]
    second = sh(f"{noise}; date +%s; ls -A . ~ /tmp/left", kk.mirror.init().id)
    random, clock, *listing = second.stdout.splitlines()
    assert random != first.stdout.rstrip("\n") and abs(int(clock) - time.time()) < 120
    assert not {"mine", "left", "/tmp/left"} & set(listing)
    assert sh("cat mine").stdout == "kept\n"


def test_a_secret_does_not_stay_in_the_guest(operator, sh, refused):
    operator.secret.lease("KEY", value="correct-horse-battery")
    line = "echo $KEY | tee /tmp/stash"
    waiting = refused("waiting_for_approval", sh, line, secrets=["KEY"])
    operator.approvals.approve(waiting.details["approval"])
    assert sh(line, secrets=["KEY"]).stdout == "[redacted:KEY]\n"
    assert sh("test -e /tmp/stash").exit_code == 1


def test_files_travel_both_ways_unchanged(kk, root, sh):
    content = os.urandom(300_000)
    (root / "données").mkdir()
    (root / "données" / "a b.bin").write_bytes(content)
    (root / "empty").touch(mode=0o755)
    kk.mirror.fetch(sh.mirror, ["."])
    assert sh("mv données moved; echo file > données; ./empty").exit_code == 0
    kk.mirror.write(sh.mirror, "données", "from the host")
    assert sh("grep -q host données").exit_code == 0
    kk.mirror.plan(sh.mirror)
    kk.mirror.apply(sh.mirror)
    assert (root / "moved" / "a b.bin").read_bytes() == content


def test_bad_commands_are_stopped_and_the_guest_lives_on(kk, host, vm, sh, refused, tmp_path):
    refused("command_timeout", sh, "setsid sleep 600 & sleep 600", timeout=1)
    machine = host.service(VirtualMachine)
    workspace = Workspace(tmp_path / "work", keep_changes=True)
    workspace.root.mkdir()
    for line, limits, code in (
        ("yes", Limits(output_bytes=2**20), "output_limit"),
        ("while :; do sleep 600 & done", Limits(processes=30), "process_limit"),
    ):
        assert machine.run(Command.shell(line, limits), workspace).stopped == code
    assert "sleep" not in machine.run(Command(("ps",)), workspace).stdout
    assert machine.run(Command(("no-such-program",)), workspace).exit_code == 127
    refused("mirror_too_large", sh, "truncate -s 100G sparse")
    sh("ln -s /etc/passwd link; mkfifo pipe")
    refused("unsafe_file", kk.mirror.plan, sh.mirror)
    assert kk.vm.report().machine.failures == 0


def test_a_check_sees_replaced_files_and_exchanges_others(host, vm, tmp_path):
    for name in ("gone", "kept", "tool"):
        (tmp_path / name).write_text("new")
    script = b"ls; cd $KK_EXCHANGE; mkdir out; cp in/data out; ln -s /etc/passwd link"
    replaced = {"gone": None, "tool": None, "tool/run": (File("", EXECUTABLE), script)}
    command = Command(("tool/run",), exchange={"in/data": (data := os.urandom(100_000))})
    outcome = host.service(VirtualMachine).run(command, Workspace(tmp_path, replaced=replaced))
    assert {"gone", "kept", "tool"} & {*outcome.stdout.split()} == {"kept", "tool"}
    assert outcome.returned == {"in/data": data, "out/data": data}


def test_a_kill_in_mid_command_degrades_the_run_until_recovery(kk, root, sh, refused):
    with (root / ".kk/config.toml").open("a") as config:
        config.write("\n[vm]\nauto_recover = false\n")
    task = kk.task.create("Some work").id
    kk.task.start(task)
    sh("echo before > kept")
    qemu = psutil.Process(kk.vm.status().pid)
    spent = qemu.cpu_times().user
    with ThreadPoolExecutor() as pool:
        lost = pool.submit(refused, "vm_lost", sh, "echo during > kept; while :; do :; done")
        eventually(lambda: qemu.cpu_times().user > spent + 1)
        qemu.kill()
        lost.result()
    runs = "MATCH (r:Run) RETURN r.status"
    assert kk.vm.status().status == "unhealthy" and kk.cypher(runs).rows == [["degraded"]]
    assert kk.vm.recover().ready and kk.cypher(runs).rows == [["running"]]
    assert sh("cat kept").stdout == "before\n"


def test_the_watchdog_recovers_by_itself(host, vm):
    psutil.Process(vm.pid).kill()
    record = host.service(VirtualMachine).record
    eventually(lambda: record().failures == 1 and record().status == "ready")
    assert record().pid != vm.pid


def test_a_drill_leaves_one_process_and_a_stop_none(kk, vm):
    def machines():
        return [child for child in psutil.Process().children() if "qemu" in child.name()]

    assert kk.vm.drill(rounds=2).passed == 2
    assert kk.vm.report().machine.failures == 2 and len(machines()) == 1
    assert kk.vm.stop().stopped and machines() == []


def test_the_guest_ends_with_a_killed_daemon(cli):
    qemu = psutil.Process(cli.json("vm", "setup", "--execute", "--allow-download")["pid"])
    psutil.Process(cli.json("daemon", "status")["pid"]).kill()
    eventually(lambda: is_gone(qemu))
    assert cli.json("vm", "status")["status"] == "stopped"


def test_an_image_with_more_packages_travels_as_a_bundle(kk, operator, tmp_path, monkeypatch):
    if build.missing_tools():
        lacking("the tools to build an image")
    monkeypatch.setenv("KK_CACHE_HOME", str(tmp_path / "builder"))
    operator.call("init", backend="vm")
    operator.vm.build(packages=["jq"], pip=["tabulate"], allow_download=True)
    bundle = kk.vm.export(tmp_path / "image.kkvm")
    shutil.rmtree(tmp_path / "builder")
    monkeypatch.setenv("KK_CACHE_HOME", str(tmp_path / "other"))
    assert operator.vm.setup(execute=True, bundle=bundle.path, sha256=bundle.sha256).ready
    mirror = kk.mirror.init().id
    line = "echo '[42]' | jq '.[0]' | tabulate -f plain"
    assert kk.mirror.exec(mirror, ["sh", "-c", line]).stdout == "42\n"

    kk.vm.stop()
    (memory,) = (tmp_path / "other").rglob("memory")
    os.truncate(memory, 2**20)
    assert kk.vm.start().ready
    kk.vm.stop()
    shutil.rmtree(tmp_path / "other")


def test_kk_check_runs_a_check_in_a_guest_with_no_daemon(vm, tmp_path, repository, cli_in):
    rule = 'rule = "Stay offline."\ncheck = "cat answer; ls /sys/class/net; false"\n'
    repo = repository(tmp_path / "clone").init().commit({".kk/knowledge/a.toml": rule})
    repo.write({"answer": "42\n"})
    error = cli_in(repo.root).json("check", "--base", "main", "--backend", "vm", code=1)["error"]
    assert (error["checks"][0]["backend"], error["failures"][0]["output"]) == ("vm", "42\nlo")
