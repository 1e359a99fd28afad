"""Nodes in this process, each with a project of its own, on a real PostgreSQL."""

import os
import runpy
from pathlib import Path
from types import SimpleNamespace

import psycopg
import pytest

from knowledge_kernel.operations import Host
from knowledge_kernel.protocol.project import Project
from knowledge_kernel.store.records import new_id

TOOLS = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[3] / "tools/postgres.py")))


class Machine:
    """A project that can be stopped and started, as its daemon would be."""

    def __init__(self, root, engine, make_client):
        self.root, self._make_client = root, make_client
        (root / ".kk").mkdir(parents=True)
        (root / ".kk/config.toml").write_text(
            f'name = "{root.name}"\nengine = "{engine}"\nbackend = "local"\n'
            '[recall]\nembedder = "none"\n'
        )
        self.start()
        self.kk.call("init")

    def start(self):
        self.host = Host(Project(self.root))
        self.kk = self._make_client(self.host, actor=self.root.name)
        self.operator = self._make_client(self.host, actor="operator", operator=True)
        return self

    def stop(self):
        if host := self.host:
            self.host = None
            host.close()

    def texts(self):
        return sorted(memory.text for memory in self.kk.knowledge.memories(limit=1000).memories)

    def files_with(self, text):
        files = (file for file in self.root.rglob("*") if file.is_file())
        return [file for file in files if text.encode() in file.read_bytes()]


@pytest.fixture
def tools():
    return TOOLS


@pytest.fixture
def url():
    return os.environ[TOOLS.VARIABLE]


@pytest.fixture
def name():
    """The journal's. All tests share one database, as a team's projects would."""
    return new_id("shop")


@pytest.fixture
def sql(url, name):
    """Runs a statement in which ``%(id)s`` is the test's journal."""

    def run(statement, **values):
        with psycopg.connect(url, autocommit=True) as connection:
            [(id,)] = connection.execute("SELECT id FROM kk.journals WHERE name = %s", [name])
            cursor = connection.execute(statement, {"id": id, **values})
            return cursor.fetchall() if cursor.description else None

    return run


@pytest.fixture
def machine(tmp_path, engine, client_of):
    """Makes a project that has joined nothing."""
    made = []
    yield lambda label: made.append(Machine(tmp_path / label, engine, client_of)) or made[-1]
    for one in made:
        one.stop()


@pytest.fixture
def node(machine, url, name):
    def make(label, url=url):
        made = machine(label)
        made.operator.store.join(url, name=name)
        return made

    return make


@pytest.fixture
def a(node):
    return node("a")


@pytest.fixture
def b(a, node):
    return node("b")


@pytest.fixture
def wire(url):
    """A way to the database that can be made to fail. Its ``url`` leads through it."""
    port = psycopg.conninfo.conninfo_to_dict(url)["port"]
    with TOOLS.Wire(int(port)) as wire:
        wire.url = psycopg.conninfo.make_conninfo(url, port=wire.port)
        yield wire
