import base64
import shutil
import socket
import uuid

import psutil
import pytest

from knowledge_kernel.kernel.execution.backends.interface import Command, Limits, Workspace
from knowledge_kernel.kernel.execution.backends.local import LocalBackend
from knowledge_kernel.kernel.execution.backends.output import Recording
from knowledge_kernel.kernel.execution.backends.sandbox import SandboxBackend
from knowledge_kernel.protocol.errors import KernelError

SECRET = "s3cr3t/value+of-the-lease"


@pytest.fixture
def sleeper():
    """A command that hangs, and that nothing else on the machine runs."""
    return f"sleep 60.{uuid.uuid4().int % 10**9}"


def survivors(line):
    return [p for p in psutil.process_iter(["cmdline"]) if p.info["cmdline"] == line.split()]


def test_runs_in_the_folder_and_reports_both_streams(backend, tmp_path):
    (tmp_path / "in.txt").write_text("héllo")
    line = "cat in.txt; echo oops >&2; echo made > out.txt; exit 3"
    outcome = backend.run(Command.shell(line), Workspace(tmp_path, keep_changes=True))
    assert (outcome.exit_code, outcome.stdout, outcome.stderr) == (3, "héllo", "oops\n")
    assert (tmp_path / "out.txt").read_text() == "made\n"


def test_a_missing_program_exits_127(backend, tmp_path):
    outcome = backend.run(Command(("no-such-program",)), Workspace(tmp_path))
    assert outcome.exit_code == 127
    assert "no-such-program" in outcome.stderr


def test_only_leased_secrets_enter_and_none_is_printed(backend, tmp_path, monkeypatch):
    monkeypatch.setenv("KK_TOKEN", "inherited")
    command = Command(("sh", "-c", "env; echo $API_KEY | base64"), secrets={"API_KEY": SECRET})
    stdout = backend.run(command, Workspace(tmp_path)).stdout
    assert "API_KEY=[redacted:API_KEY]" in stdout
    assert "inherited" not in stdout
    assert base64.b64encode(SECRET.encode()).decode()[:20] not in stdout


@pytest.mark.parametrize("size", range(1, 60, 7))
def test_a_secret_split_between_reads_is_redacted(size):
    recording = Recording(Command(("x",), secrets={"KEY": SECRET}))
    data = f"a{SECRET}b{SECRET}".encode()
    for start in range(0, len(data), size):
        recording.feed(1, data[start : start + size])
    assert recording.outcome(0, None).stdout == "a[redacted:KEY]b[redacted:KEY]"


def test_a_hung_command_is_killed_with_its_children(backend, tmp_path, sleeper):
    command = Command.shell(f"{sleeper} & {sleeper}", Limits(seconds=0.3))
    outcome = backend.run(command, Workspace(tmp_path))
    assert outcome.refusal().code == "command_timeout"
    assert not survivors(sleeper)


@pytest.mark.skipif(shutil.which("setsid") is None, reason="needs setsid")
def test_a_child_that_left_its_session_does_not_outlive_the_command(backend, tmp_path, sleeper):
    line = f"mkfifo up; setsid sh -c 'echo > up; exec {sleeper}' & cat up"
    assert backend.run(Command.shell(line), Workspace(tmp_path)).passed
    assert not survivors(sleeper)


def test_endless_output_is_stopped(backend, tmp_path):
    limits = Limits(output_bytes=2**20, kept_bytes=1000)
    outcome = backend.run(Command(("yes",), limits), Workspace(tmp_path))
    assert outcome.refusal().code == "output_limit"
    assert len(outcome.stdout) < 1100


def test_long_output_keeps_its_beginning_and_end(backend, tmp_path):
    outcome = backend.run(Command(("seq", "50000"), Limits(kept_bytes=100)), Workspace(tmp_path))
    assert outcome.passed and outcome.truncated
    assert outcome.stdout.startswith("1\n2\n") and outcome.stdout.endswith("49999\n50000\n")


def test_too_many_processes_are_stopped(backend, tmp_path, sleeper):
    line = f"for i in $(seq 40); do {sleeper} & done; wait"
    outcome = backend.run(Command.shell(line, Limits(processes=20)), Workspace(tmp_path))
    assert outcome.refusal().code == "process_limit"
    assert not survivors(sleeper)


def test_the_sandbox_shows_one_folder_without_the_kernels_files(sandbox, tmp_path):
    project = tmp_path / "project"
    (project / ".kk" / "store").mkdir(parents=True)
    (project / ".kk" / "store" / "journal").touch()
    (tmp_path / "beside.txt").touch()
    for line in ("cat ../beside.txt", "cat .kk/store/journal"):
        assert not sandbox.run(Command.shell(line), Workspace(project)).passed, line


def test_the_sandbox_hides_a_token_that_lies_in_the_folder(sandbox, tmp_path, monkeypatch):
    monkeypatch.setenv("KK_CONFIG_HOME", str(tmp_path / "config"))
    (tmp_path / "config").mkdir()
    (tmp_path / "config" / "token").touch()
    assert sandbox.run(Command(("find", ".")), Workspace(tmp_path)).stdout == ".\n"


def test_the_sandbox_cannot_reach_a_server_on_the_host(sandbox, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        code = f"import socket; socket.create_connection({server.getsockname()})"
        command = Command(("python3", "-c", code))
        assert LocalBackend().run(command, Workspace(tmp_path)).passed
        assert "ConnectionRefusedError" in sandbox.run(command, Workspace(tmp_path)).stderr


def test_without_bubblewrap_nothing_runs(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(KernelError) as refusal:
        SandboxBackend().run(Command.shell(": > ran"), Workspace(tmp_path))
    assert refusal.value.code == "missing_sandbox"
    assert not (tmp_path / "ran").exists()


def test_too_much_memory_is_stopped(backend, tmp_path):
    code = "import signal; held = b'x' * 80_000_000; signal.pause()"
    command = Command(("python3", "-c", code), Limits(seconds=60, memory_bytes=50_000_000))
    assert backend.run(command, Workspace(tmp_path)).refusal().code == "memory_limit"


def test_a_check_in_the_sandbox_cannot_read_secret_files(sandbox, tmp_path, repository):
    shown = [".env", "tests/server.pem", "venv/cacert.pem", "venv/pyvenv.cfg"]
    shown += ["app/secrets/new.py", "tests/new.key"]
    hidden = [".env.test", "api/.env.local", "secrets/db.txt", "deploy.key", "config/real"]
    repo = repository(tmp_path).init().commit({name: f"{name}\n" for name in shown[:2]})
    repo.write({name: f"{name}\n" for name in shown + hidden})
    (tmp_path / ".env.prod").symlink_to("config/real")
    (tmp_path / ".env.gone").symlink_to("nowhere")
    read_all = Command(("cat", *shown, *hidden))
    assert sandbox.run(read_all, Workspace(tmp_path)).stdout.split() == shown
    exposing = SandboxBackend([tmp_path / ".env.test"])
    assert exposing.run(read_all, Workspace(tmp_path)).stdout.split() == [*shown, ".env.test"]


def test_a_sandbox_that_cannot_start_says_why(tmp_path, refused, monkeypatch):
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho no user namespaces >&2; exit 1\n")
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    error = refused(
        "sandbox_blocked", SandboxBackend().run, Command(("true",)), Workspace(tmp_path)
    )
    assert "no user namespaces" in error.message
