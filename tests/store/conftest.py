import os
import shutil

import pytest

from knowledge_kernel.ontology.records import Memory
from knowledge_kernel.store.node import LocalNode
from knowledge_kernel.store.opening import open_store
from knowledge_kernel.store.records import Audit, new_id, now

# They need a server, which `make test-postgres` starts.
collect_ignore = [] if "KK_TEST_POSTGRES" in os.environ else ["shared"]


class Shelf:
    """A bare store that a test can close, damage and open again."""

    def __init__(self, folder, engine):
        self.folder, self.engine, self.store = folder, engine, None
        self.journal = folder / "journal.jsonl"
        self.graph = folder / "graph" / f"graph.{engine}"

    def open(self):
        self.close()
        self.store = open_store(self.folder, self.engine, lambda store, record: None)
        return self.store

    def close(self):
        if store := self.store:
            self.store = None
            store.close()

    def drop_all_that_is_derived(self):
        """On a node of a shared journal, that takes in its copy of the journal."""
        shutil.rmtree(self.graph.parent)
        if LocalNode(self.folder).membership:
            self.journal.unlink()

    def write(self):
        audit = Audit(id=new_id("op"), name="test", actor="tester", scope="default", at=now())
        return self.store.write(lambda draft: audit.but(at=draft.now))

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
def shelf(tmp_path, engine, database):
    (tmp_path / "store").mkdir()
    shelf = Shelf(tmp_path / "store", engine)
    if database:
        from knowledge_kernel.store.shared.membership import join

        join(shelf.folder, database, new_id("shelf"), "project", str)
    shelf.open()
    yield shelf
    shelf.close()
