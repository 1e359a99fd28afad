import pytest

from knowledge_kernel.ontology.records import Memory
from knowledge_kernel.store.records import Audit, new_id, now
from knowledge_kernel.store.store import Store


class Shelf:
    """A bare store that a test can close, damage and open again."""

    def __init__(self, folder, engine):
        self.folder, self.engine, self.store = folder, engine, None
        self.journal = folder / "journal.jsonl"
        self.graph = folder / "graph" / f"graph.{engine}"

    def open(self):
        self.close()
        self.store = Store(self.folder, self.engine)
        return self.store

    def close(self):
        if store := self.store:
            self.store = None
            store.close()

    def write(self):
        audit = Audit(id=new_id("op"), name="test", actor="tester", scope="default", at=now())
        return self.store.write(lambda draft: audit)

    def memory(self, id, text="text", **fields):
        return Memory(id=id, scope="default", text=text, recorded_at=now(), **fields)

    def add(self, *ids):
        for id in ids:
            with self.write() as draft:
                draft.put(self.memory(id))

    def ids(self):
        with self.store.read() as graph:
            return sorted(memory.id for memory in graph.find(Memory))


@pytest.fixture
def shelf(tmp_path, engine):
    (tmp_path / "store").mkdir()
    shelf = Shelf(tmp_path / "store", engine)
    shelf.open()
    yield shelf
    shelf.close()
