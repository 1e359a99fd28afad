import json
import os
import shutil
import socket
import stat
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from knowledge_kernel import connect
from knowledge_kernel.protocol.channel import Channel
from knowledge_kernel.protocol.project import Project

HARNESS = Path(__file__).parents[2] / "benchmarks" / "faults"


def test_the_daemon_starts_on_demand_and_stops(cli, root):
    (root / "json.py").write_text("raise SystemExit('the project shadows an import')")
    first = cli.json("daemon", "status")
    assert first["running"] and stat.S_IMODE(Project(root).socket.stat().st_mode) == 0o600
    assert cli.json("daemon", "stop")["pid"] == first["pid"]
    assert cli.json("daemon", "status") == {"running": False, "pid": None}
    with connect(root) as kk:
        kk.remember("Deploys go out on Tuesdays.", ref="note-1")
        assert [hit.ref for hit in kk.recall("when do we deploy?").results] == ["note-1"]
    assert cli.json("status")["pid"] != first["pid"]
    assert "started" in cli.run("logs").stdout


def test_a_write_whose_reply_was_lost_is_applied_once(cli):
    cli.run("daemon", "stop")
    cli.run("status", env={"KK_FAULT": "commit.indexed"})
    made = cli.json("remember", "once", "--session", "s")
    assert [memory["id"] for memory in cli.json("knowledge", "memories")["memories"]] == [
        made["id"]
    ]
    assert "Killed at the fault point" in cli.run("logs").stdout


def test_a_newer_client_replaces_the_daemon(cli, root):
    old = cli.json("status")["pid"]
    with socket.socket(socket.AF_UNIX) as link:
        link.connect(str(Project(root).socket))
        replies = link.makefile("rb")
        link.sendall(b"not json\n")
        assert json.loads(replies.readline())["error"]["code"] == "invalid_arguments"
        link.sendall(b'{"op": "status", "args": {}, "id": "1", "version": "99.0.0"}\n')
        assert json.loads(replies.readline())["error"]["code"] == "daemon_restarting"
    assert cli.json("status")["pid"] != old


def test_a_project_made_anew_in_the_same_place_is_empty(cli, root, tmp_path):
    cli.run("remember", "from the old project")
    # The daemon still writes there, so the folder has to go in one step.
    (root / ".kk").rename(tmp_path / "old")
    cli.run("init", "--backend", "local")
    assert cli.json("knowledge", "stats")["memories"] == 0


@pytest.mark.slow
def test_an_idle_daemon_exits(cli, root):
    daemon = psutil.Process(cli.json("status")["pid"])
    with Project(root).config_file.open("a") as config:
        config.write("\n[daemon]\nidle_minutes = 0.01\n")
    with socket.socket(socket.AF_UNIX) as link:
        link.settimeout(120)
        link.connect(str(Project(root).socket))
        assert link.recv(1) == b""
    assert cli.json("status")["pid"] != daemon.pid


def test_a_wrong_operator_token_is_refused(cli, root, refused):
    refused(
        "invalid_operator_token", Channel(Project(root), operator_token="guess").call, "status", {}
    )


def harness(*args):
    # Two scenarios mount a small disk, which a namespace of their own allows without root.
    private = ["unshare", "-rm"]
    can = shutil.which("unshare") and subprocess.run([*private, "true"]).returncode == 0
    command = [*(private if can else []), sys.executable, HARNESS, *args]
    done = subprocess.run(command, capture_output=True, text=True, timeout=3000)
    assert done.returncode == 0, done.stdout + done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


@pytest.mark.slow
def test_eight_writers_lose_nothing_to_repeated_kills(engine):
    [outcome] = harness("kills", "--kills", "14", "--engine", engine)
    assert (
        outcome["at"]["checkpoint.running"]
        and outcome["at_random"]
        and outcome["acknowledged"] > 20
    )
    assert (outcome["lost"], outcome["doubled"], outcome["not_recalled"]) == (0, 0, 0)


@pytest.mark.slow
@pytest.mark.parametrize(
    "scenario",
    [
        *("full_disk", "read_only_folder", "torn_tail", "damaged_middle", "deep_path"),
        *("ruined_graph_and_indexes", "moved_while_running", "copied_while_running"),
        *("many_clients", "interrupted_migration", "interrupted_import", "interrupted_erase"),
    ],
)
def test_no_mishap_loses_an_acknowledged_write(engine, scenario):
    [outcome] = harness(scenario, "--engine", engine)
    if "skipped" in outcome and not os.environ.get("CI"):
        pytest.skip(outcome["skipped"])
    assert outcome["acknowledged"] >= 5 and outcome["lost"] == 0
