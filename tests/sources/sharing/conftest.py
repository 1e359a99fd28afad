import json

import pytest

from knowledge_kernel.ontology.records import Claim, Entity, Link, Memory
from knowledge_kernel.operations import Caller, Context, Host
from knowledge_kernel.protocol import wire
from knowledge_kernel.protocol.client import Client
from knowledge_kernel.protocol.project import Project
from knowledge_kernel.sources.sharing.format import SharedLink, SharedMemory
from knowledge_kernel.sources.sharing.reading import read_knowledge


class Member:
    """Somebody with a clone and a store of their own."""

    def __init__(self, repo):
        self.repo, self.root, self.git = repo, repo.root, repo.git
        self.folder = self.root / ".kk/knowledge"
        self.host = Host(Project(self.root))
        self.kk, self.operator = self.client(), self.client(operator=True)

    def client(self, **caller):
        return Client(_Transport(self, {"actor": "tester", "cwd": self.root, **caller}))

    def restart(self):
        self.host.close()
        self.host = Host(Project(self.root))

    def set(self, entity, slot, value, **more):
        return self.kk.ontology.claim.set(entity, slot, value, **more)

    def facts(self, kk=None):
        claims = (kk or self.kk).knowledge.claims().claims
        return sorted(f"{c.entity} {c.key} {c.value}" for c in claims)

    def known(self, root=None):
        """All that the store tells a checkout, as texts."""
        root = root or self.root
        self.client(cwd=root).rules()
        with Context(self.host, Caller(cwd=root), "test").read() as graph:
            names = {entity.id: entity.name for entity in graph.find(Entity)}
            links = (link for link in graph.edges(Link) if link.status == "active")
            return {
                *(claim.text for claim in graph.find(Claim, status="current")),
                *(memory.text for memory in graph.find(Memory, status="active")),
                *(f"{names[k.source.id]} {k.type} {names[k.target.id]}" for k in links),
            }

    def in_files(self, root=None):
        """What a checkout's files say, in the same form."""
        root = root or self.root
        found = (root / ".kk/knowledge").rglob("*.toml")
        said = read_knowledge({str(path.relative_to(root)): path.read_bytes() for path in found})
        assert said.problems == []
        return {
            *(claim.text for _, claim in said.claims()),
            *(memory.text for _, memory in said.each(SharedMemory)),
            *(f"{link.source} {link.type} {link.target}" for _, link in said.each(SharedLink)),
        }

    def journal(self):
        return (self.host.store.folder / "journal.jsonl").stat().st_size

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
