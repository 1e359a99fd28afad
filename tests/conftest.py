"""Every test runs on the real engine, in a project and a home of its own."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from knowledge_kernel.operations import Caller
from knowledge_kernel.protocol import wire
from knowledge_kernel.protocol.client import Client
from knowledge_kernel.protocol.control import stop_daemon
from knowledge_kernel.protocol.errors import KernelError
from knowledge_kernel.protocol.operator import operator_token
from knowledge_kernel.protocol.project import Project
from knowledge_kernel.protocol.user import user_store
from knowledge_kernel.server.hosting import open_host


@pytest.fixture(autouse=True, scope="session")
def _own_home(tmp_path_factory):
    """The user's cache stays, so that models and VM images are not fetched for every run."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("PROJECT", "AGENT", "ACTOR", "OPERATOR_TOKEN", "URL", "TOKEN", "FAULT"):
            patch.delenv(f"KK_{name}", raising=False)
        for name in ("CONFIG", "DATA", "STATE"):
            patch.setenv(f"KK_{name}_HOME", str(tmp_path_factory.mktemp(name.lower())))
        yield
        if (user := user_store()).folder.exists():
            stop_daemon(user)


class InProcess:
    """The client's transport, less the socket: requests and replies still pass through JSON."""

    def __init__(self, host, **caller):
        self.host = host
        self.caller = {"actor": "tester", "cwd": host.project.root, **caller}

    def call(self, op, args, progress=None):
        reply = self.host.perform(
            op, json.loads(wire.encode(args)), Caller(**self.caller), progress
        )
        return json.loads(wire.encode(reply))

    def close(self):
        pass


def pytest_addoption(parser):
    parser.addoption("--engine", choices=["kuzu", "ladybug"], default="kuzu")


@pytest.fixture
def engine(request):
    """One for the whole run, as a process cannot load both. Only ``cli`` tests may choose."""
    return request.config.getoption("--engine")


@pytest.fixture
def root(tmp_path):
    """The project's folder."""
    (tmp_path / "project").mkdir()
    return tmp_path / "project"


@pytest.fixture
def host(root, engine):
    """An initialised project, with the local back end, owned by this process."""
    (root / ".kk").mkdir(exist_ok=True)
    host = open_host(Project(root))
    InProcess(host).call("init", {"backend": "local", "engine": engine})
    yield host
    host.close()


@pytest.fixture
def client(host):
    """Makes clients: ``client(agent="b")``, ``client(operator=True)``, ``client(cwd=None)``."""
    return lambda **caller: Client(InProcess(host, **caller))


@pytest.fixture
def kk(client):
    return client()


@pytest.fixture
def operator(client):
    return client(operator=True, actor="operator")


@pytest.fixture
def refused():
    """``error = refused("not_found", kk.forget, "mem_1")``"""

    def call(code, function, /, *args, **kwargs):
        with pytest.raises(KernelError) as caught:
            function(*args, **kwargs)
        assert caught.value.code == code, caught.value
        assert caught.value.hint
        return caught.value

    return call


class CommandLine:
    """The real ``kk`` in a folder, with a real daemon."""

    def __init__(self, root):
        self.root = root

    def run(self, *args, code=0, input="", env=None, operator=False):
        env = {**os.environ, **(env or {})}
        if operator:
            env["KK_OPERATOR_TOKEN"] = operator_token()
        command = [Path(sys.executable).with_name("kk"), *map(str, args)]
        done = subprocess.run(
            command,
            cwd=self.root,
            env=env,
            input=input,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert done.returncode == code, done.stdout + done.stderr
        return done

    def json(self, *args, **options):
        cut = args.index("--") if "--" in args else len(args)
        return json.loads(self.run(*args[:cut], "--json", *args[cut:], **options).stdout)


@pytest.fixture
def cli(root, engine):
    """An initialised project served by a daemon. Not to be combined with ``host``."""
    command_line = CommandLine(root)
    command_line.run("init", "--backend", "local", "--engine", engine)
    yield command_line
    stop_daemon(Project(root))
