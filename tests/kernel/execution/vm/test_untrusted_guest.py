"""What the host makes of a guest that lies. A thread plays the guest."""

import json
import socket
import stat
import subprocess
import sys
import threading
from types import SimpleNamespace

import psutil
import pytest

from knowledge_kernel.kernel.execution.backends.interface import Command, Workspace
from knowledge_kernel.kernel.execution.vm.agent import DATA, HEADER, frame, message_frame
from knowledge_kernel.kernel.execution.vm.guest import Guest
from knowledge_kernel.kernel.execution.vm.qemu import GuestLostError, end_leftover
from knowledge_kernel.protocol.errors import KernelError


def file(path, content=b"x", mode=stat.S_IFREG | 0o644):
    entry = message_frame({"op": "put", "path": path, "mode": mode})
    return entry + frame(DATA, content) + frame(DATA, b"")


def link(path, target):
    return message_frame({"op": "put", "path": path, "mode": stat.S_IFLNK, "target": target})


@pytest.fixture
def work(tmp_path):
    (tmp_path / "work").mkdir()
    return tmp_path / "work"


@pytest.fixture
def run(work):
    """Runs a command in a guest that answers with these bytes."""

    def call(answer, interfaces=("lo",)):
        ours, theirs = socket.socketpair()

        def play():
            with theirs, theirs.makefile("rb") as requests:
                for prefix in (b"", answer):
                    if header := requests.read(HEADER.size):
                        request = json.loads(requests.read(HEADER.unpack(header)[1]))
                        reply = {"id": request["id"], "interfaces": interfaces, "exit_code": 0}
                        theirs.sendall(prefix + message_frame(reply))

        threading.Thread(target=play, daemon=True).start()
        with ours:
            guest = Guest(SimpleNamespace(agent=ours), SimpleNamespace(memory_mb=0.01), 10)
            return guest.run(Command(("true",)), Workspace(work, keep_changes=True))

    return call


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        (file("../escaped"), "path_outside"),
        (message_frame({"op": "remove", "path": ".."}), "path_outside"),
        (message_frame({"op": "remove", "path": "."}), "path_outside"),
        (link("up", "..") + file("up/escaped"), "path_outside"),
        (file("big", bytes(10_000)), "mirror_too_large"),
        (message_frame({"op": "put", "path": 7}), "unsafe_file"),
    ],
)
def test_nothing_lands_outside_the_mirror(run, work, answer, code):
    with pytest.raises(KernelError) as refusal:
        run(answer)
    assert refusal.value.code == code
    assert list(work.parent.iterdir()) == [work]


def test_no_device_and_no_setuid_bit_is_made(run, work):
    device = message_frame({"op": "put", "path": "disk", "mode": stat.S_IFBLK | 0o666})
    run(device + file("tool", mode=stat.S_IFREG | 0o4755))
    assert (work / "disk").is_fifo()
    assert stat.S_IMODE((work / "tool").stat().st_mode) == 0o755


@pytest.mark.parametrize(
    "answer", [HEADER.pack(0, 2**31), frame(9, b""), frame(0, b"[]"), file("half")[:-5]]
)
def test_a_broken_protocol_changes_no_file(run, work, answer):
    with pytest.raises(GuestLostError):
        run(file("first") + answer)
    assert list(work.iterdir()) == []


def test_a_guest_with_a_network_has_not_proved_the_boundary(run):
    with pytest.raises(GuestLostError, match="network"):
        run(b"", interfaces=("eth0", "lo"))


@pytest.mark.parametrize(
    ("name", "later", "killed"),
    [("knowledge-kernel", 0, True), ("knowledge-kernel", 5, False), ("stranger", 0, False)],
)
def test_a_process_id_is_signalled_only_if_it_is_ours(name, later, killed):
    command = [sys.executable, "-c", "print(flush=True); input()", "-name", name]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        assert (
            end_leftover(process.pid, psutil.Process(process.pid).create_time() - later) is killed
        )
        process.communicate(b"\n")
    assert (process.returncode != 0) is killed
