import json

import pytest

from knowledge_kernel.ontology.records import Claim, Entity, Link, Memory


class Graph:
    """What the store holds now, in plain values."""

    def __init__(self, host):
        self.host = host

    def query(self, text):
        with self.host.store.read() as graph:
            return sorted(map(tuple, graph.query(text)))

    def find(self, kind, /, **equal):
        with self.host.store.read() as graph:
            return graph.find(kind, **equal)

    def texts(self):
        return sorted(memory.text for memory in self.find(Memory, status="active"))

    def order(self):
        return self.query("MATCH (a:Memory)-[:NEXT]->(b:Memory) RETURN a.text, b.text")

    def claims(self):
        return {(c.entity, c.slot): c.value for c in self.find(Claim, status="current")}

    def links(self):
        names = {entity.id: entity.name for entity in self.find(Entity)}
        with self.host.store.read() as graph:
            links = [link for link in graph.edges(Link) if link.status == "active"]
        return {(names[link.source.id], link.type, names[link.target.id]) for link in links}


@pytest.fixture
def graph(host):
    return Graph(host)


@pytest.fixture
def save(root):
    """Writes text, or objects as JSON Lines, to a file of the project."""

    def write(name, *content):
        lines = (part if isinstance(part, str) else json.dumps(part) for part in content)
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("\n".join(lines))
        return name

    return write
