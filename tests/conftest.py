"""Every test runs on the real engine, in a project and a home of its own."""

import compileall
import ctypes
import gc
import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from knowledge_kernel.operations import Caller, Host
from knowledge_kernel.protocol import wire
from knowledge_kernel.protocol.client import Client
from knowledge_kernel.protocol.control import stop_daemon
from knowledge_kernel.protocol.errors import KernelError
from knowledge_kernel.protocol.operator import operator_token
from knowledge_kernel.protocol.project import Project
from knowledge_kernel.protocol.user import user_store
from knowledge_kernel.store import heap
from knowledge_kernel.store.graph import Graph

ROOT = Path(__file__).parents[1]


def pytest_configure(config):
    """Spare the suite work that no test is about."""
    # Under PYTHONDONTWRITEBYTECODE, every command and daemon would compile its source anew.
    sys.dont_write_bytecode = False
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    for folder in project["tool"]["pyright"]["include"]:
        compileall.compile_dir(ROOT / folder, quiet=2)
    gc.set_threshold(50_000)  # The daemon does the same.
    # Each store would fault in the memory that the last one gave back to the system.
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        trim_threshold, mmap_threshold = -1, -3
        mallopt(trim_threshold, 1 << 30)
        mallopt(mmap_threshold, 32 << 20)
        heap.trim = lambda: None


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_if_skipped_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_if_skipped_in_ci((yield))


def _fail_if_skipped_in_ci(report):
    """CI has every tool. It may skip only a test whose reason begins with "not applicable"."""
    if os.environ.get("CI") and report.skipped and not hasattr(report, "wasxfail"):
        reason = report.longrepr[2].removeprefix("Skipped: ")
        if not reason.startswith("not applicable"):
            report.outcome, report.longrepr = "failed", f"CI must not skip this test: {reason}"
    return report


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
    parser.addoption("--journal", choices=["embedded", "postgres"], default="embedded")


@pytest.fixture
def database(request):
    """With ``--journal postgres``, the URL that ``host`` and ``shelf`` join. Otherwise None."""
    shared = request.config.getoption("--journal") == "postgres"
    return os.environ["KK_TEST_POSTGRES"] if shared else None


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
def without_embeddings(engine):
    """Gives a folder the settings of a project that loads no model, and returns the folder."""

    def set_up(root):
        (root / ".kk").mkdir()
        settings = f'engine = "{engine}"\nbackend = "local"\n[recall]\nembedder = "none"\n'
        (root / ".kk/config.toml").write_text(settings)
        return root

    return set_up


@pytest.fixture
def host(root, engine, database):
    """An initialised project, with the local back end, owned by this process."""
    (root / ".kk").mkdir(exist_ok=True)
    host = Host(Project(root))
    InProcess(host).call("init", {"backend": "local", "engine": engine})
    if database:
        host.node.take_name()  # As on any node but the first, its records then carry a name.
        joining = {"url": database, "name": os.urandom(8).hex()}
        InProcess(host, operator=True).call("store join", joining)
    yield host
    if host.is_open:  # Nothing opens this graph again, so it needs no checkpoint.
        graph = host.store.graph
        graph.close = lambda **_: Graph.close(graph)
    host.close()


@pytest.fixture
def client_of():
    """Makes a client of any host."""
    return lambda host, **caller: Client(InProcess(host, **caller))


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
        if "KK_FAULT" in env:
            env["PYTHONPATH"] = str(ROOT / "tests/support/faults")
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


_GIT_ENVIRONMENT = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    **{f"GIT_{who}_NAME": "Tester" for who in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{who}_EMAIL": "tester@example.com" for who in ("AUTHOR", "COMMITTER")},
}


class Repository:
    """A real git repository, or a worktree of one."""

    def __init__(self, root):
        self.root = root

    def git(self, *args):
        command = ["git", "-c", "protocol.file.allow=always", *map(str, args)]
        done = subprocess.run(
            command,
            cwd=self.root,
            env=os.environ | _GIT_ENVIRONMENT,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def init(self, *options):
        self.root.mkdir(parents=True, exist_ok=True)
        self.git("init", "-q", "-b", "main", *options)
        return self

    def write(self, files):
        """None removes a file."""
        for path, text in files.items():
            (file := self.root / path).parent.mkdir(parents=True, exist_ok=True)
            file.unlink() if text is None else file.write_text(text)
        return self

    def commit(self, files=None, message="Change"):
        self.write(files or {}).git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self

    def worktree(self, root, *start):
        self.git("worktree", "add", "-q", "-b", root.name, root, *start)
        return Repository(root)


@pytest.fixture
def repository():
    """``repository(folder).init().commit({"a.py": "…"})``"""
    return Repository


@pytest.fixture
def cli_in():
    """Makes a real command line for any folder, and stops the daemons that it started."""
    made = []
    yield lambda folder: made.append(CommandLine(folder)) or made[-1]
    for command_line in made:
        stop_daemon(Project(command_line.root))
