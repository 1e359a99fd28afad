"""What a client says when it cannot get an answer."""

import errno
import os
import socket
import subprocess
import sys
from contextlib import closing

import pytest

from knowledge_kernel.protocol import control, places
from knowledge_kernel.protocol.channel import Channel
from knowledge_kernel.protocol.project import Project


@pytest.fixture
def project(root):
    (root / ".kk").mkdir()
    return Project(root)


def test_a_daemon_that_says_nothing_is_given_up_on(project, refused):
    silent = socket.create_server(str(project.socket), family=socket.AF_UNIX)
    with silent, closing(Channel(project, start=False, timeout=0.05)) as channel:
        refused("daemon_timeout", channel.call, "status", {})
    project.socket.unlink()


def test_a_sandbox_that_forbids_sockets_is_named(project, refused, monkeypatch):
    def forbidden(*_):
        raise PermissionError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(socket.socket, "connect", forbidden)
    assert "MCP" in refused("daemon_forbidden", Channel(project).call, "status", {}).hint


def test_a_daemon_that_will_not_stop_is_named(project, refused, monkeypatch):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as daemon:
        monkeypatch.setattr(control, "_ask", lambda *_: {"pid": daemon.pid})
        monkeypatch.setattr(control, "_STOP_SECONDS", 0)
        assert str(daemon.pid) in refused("daemon_stuck", control.stop_daemon, project).hint
        daemon.communicate(b"\n")


def test_sockets_are_not_put_where_others_can_reach_them(tmp_path, refused, monkeypatch):
    (folder := tmp_path / "sockets").mkdir(0o700)
    monkeypatch.setattr(places, "Path", lambda _: folder)
    assert places.runtime_folder() == folder
    folder.chmod(0o750)
    refused("unsafe_runtime_folder", places.runtime_folder)
    folder.chmod(0o700)
    monkeypatch.setattr(os, "getuid", lambda: folder.stat().st_uid + 1)
    refused("unsafe_runtime_folder", places.runtime_folder)
