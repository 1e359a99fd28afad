import json

import pytest

from knowledge_kernel.operations import Caller
from knowledge_kernel.protocol import wire
from knowledge_kernel.protocol.client import Client
from knowledge_kernel.protocol.project import Project
from knowledge_kernel.server.hosting import open_host


class Member:
    """Somebody with a clone and a store of their own."""

    def __init__(self, repo):
        self.repo, self.root, self.git = repo, repo.root, repo.git
        self.folder = self.root / ".kk/knowledge"
        self.host = open_host(Project(self.root))
        self.kk, self.operator = self.client(), self.client(operator=True)

    def client(self, **caller):
        return Client(_Transport(self, {"actor": "tester", "cwd": self.root, **caller}))

    def restart(self):
        self.host.close()
        self.host = open_host(Project(self.root))

    def set(self, entity, slot, value, **more):
        return self.kk.ontology.claim.set(entity, slot, value, **more)

    def facts(self, kk=None):
        query = "MATCH (c:Claim) WHERE c.status = 'current' RETURN c.entity, c.key, c.value"
        (kk or self.kk).rules()
        with self.host.store.read() as graph:
            return sorted(" ".join(row) for row in graph.query(query))

    def files(self):
        found = sorted(self.folder.rglob("*.toml"))
        return {path.relative_to(self.folder).as_posix(): path.read_text() for path in found}

    def edit(self, name, old, new):
        file = self.folder / name
        assert old in file.read_text()
        file.write_text(file.read_text().replace(old, new))

    def push(self, message="Change"):
        self.repo.commit(message=message).git("push", "-q", "origin", "HEAD")

    def pull(self, *options):
        self.git("pull", "-q", "--no-edit", *(options or ["--no-rebase"]), "origin", "main")


class _Transport:
    def __init__(self, member, caller):
        self.member, self.caller = member, caller

    def call(self, op, args, progress=None):
        reply = self.member.host.perform(op, json.loads(wire.encode(args)), Caller(**self.caller))
        return json.loads(wire.encode(reply))


@pytest.fixture
def join(tmp_path, repository):
    """``join("bob")`` clones the team's repository into a folder of that name."""
    origin, members = repository(tmp_path / "origin").init("--bare"), []

    def clone(name):
        origin.git("clone", "-q", origin.root, tmp_path / name)
        (tmp_path / name / ".kk").mkdir(exist_ok=True)
        members.append(Member(repository(tmp_path / name)))
        return members[-1]

    yield clone
    for member in members:
        member.host.close()


@pytest.fixture
def ada(join, engine):
    """She has shared and pushed one fact."""
    ada = join("ada")
    ada.git("checkout", "-q", "-B", "main")
    ada.kk.call("init", backend="local", engine=engine)
    with (ada.root / ".kk/config.toml").open("a") as config:
        config.write('\n[recall]\nembedder = "none"\n')
    ada.set("Billing", "deploy/region", "eu-west-1")
    ada.kk.share()
    ada.push("Share")
    return ada
