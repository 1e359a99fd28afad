"""The graph's file holds nothing of the process's freed memory, where an erased text may lie."""

import platform
import shutil

import pytest

from knowledge_kernel.store.writer import BULK_ROWS

FREED = b"zanzibarquokka"


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="Only glibc clears memory on demand.")
def test_no_freed_memory_reaches_the_graphs_file(shelf):
    kept = []

    def create():
        shutil.rmtree(shelf.folder)
        shelf.folder.mkdir()
        shelf.open()

    def load_in_bulk():
        with shelf.write() as draft:
            for number in range(BULK_ROWS + 1):
                draft.put(shelf.memory(f"bulk{number}"))

    def checkpoint():
        shelf.add(f"one{len(kept)}")
        shelf.store.graph.checkpoint()

    def rebuild():
        shelf.store.rebuild_graph()

    leaking = set()
    for _ in range(3):
        shelf.close()
        for write in (create, checkpoint, load_in_bulk, rebuild):
            # Some blocks stay, so that the freed ones between them do not go back to the system.
            kept += [FREED * 2 ** (number % 12) for number in range(2000)][::7]
            write()
            if any(FREED in file.read_bytes() for file in shelf.graph.parent.iterdir()):
                leaking.add(write.__name__)
    assert leaking == set()
