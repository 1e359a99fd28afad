"""The power fails before every flush of each thing that a store does, and after its reply."""

import json
import os
import random
import shutil
import subprocess
import tarfile
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from unittest import mock

from disk import Disk, Image, write_image

from knowledge_kernel.ontology.records import Memory
from knowledge_kernel.operations import Caller, Host
from knowledge_kernel.protocol.project import Project

_BACKUP = "backup.tar.gz"


@dataclass(frozen=True)
class State:
    """What a user may count on."""

    words: frozenset[str] = frozenset()
    erased: frozenset[str] = frozenset()
    blobs: frozenset[str] = frozenset()
    backed_up: bool = False


class Owner:
    """A project's store, open in this process."""

    def __init__(self, root: Path) -> None:
        self.root, self.host = root, Host(Project(root))

    def __call__(self, op: str, /, **args: Any) -> Any:
        return self.host.perform(op, args, Caller(cwd=self.root, operator=True))

    def memories(self) -> dict[str, str]:
        with self.host.store.read() as graph:
            return {memory.text: memory.id for memory in graph.find(Memory, status="active")}

    def reopen(self, meanwhile: Callable[[], object] = lambda: None) -> None:
        self.host.close()
        meanwhile()
        self.host = Host(Project(self.root))
        self.host.start_services()

    def close(self) -> None:
        self.host.close()


def commit(kk: Owner, state: State) -> State:
    word = f"w{os.urandom(8).hex()}"
    # The hint takes the journal's line across several pages.
    kk("remember", text=word, hints=[os.urandom(5000).hex()])
    return replace(state, words=state.words | {word})


def group(kk: Owner, state: State) -> State:
    """Three commits share a flush. They are about one word, so any part of them is a state."""
    state, store = commit(kk, state), kk.host.store
    hinted = [{"text": min(state.words), "hints": [os.urandom(3000).hex()]} for _ in range(3)]
    with ThreadPoolExecutor(len(hinted)) as threads, store.still():
        replies = [threads.submit(kk, "remember", **arguments) for arguments in hinted]
        while len(store._writer._waiting) < len(hinted):
            time.sleep(0.001)
    for reply in replies:
        reply.result()
    assert b'{"grouped":' in store.journal.path.read_bytes().splitlines()[-1]
    return state


def blob(kk: Owner, state: State) -> State:
    return replace(state, blobs=state.blobs | {kk.host.store.blobs.put(os.urandom(9000))})


def checkpoint(kk: Owner, state: State) -> State:
    kk.reopen()
    return state


def bulk_load(kk: Owner, state: State) -> State:
    names = (f"e{os.urandom(6).hex()}" for _ in range(140))
    kk("ontology apply", edits=[{"op": "entity create", "name": name} for name in names])
    return state


def backup(kk: Owner, state: State) -> State:
    kk("store backup", file=_BACKUP)
    return replace(state, backed_up=True)


def restore(kk: Owner, state: State) -> State:
    kk("store restore", file=_BACKUP)
    return replace(state, words=frozenset(kk.memories()))


def erasure(kk: Owner, state: State) -> State:
    word = min(state.words)
    kk("forget", id=kk.memories()[word], erase=True)
    return replace(state, words=state.words - {word}, erased=state.erased | {word})


def migration(kk: Owner, state: State) -> State:
    """An upgraded release finds a graph that was sealed under another schema."""
    with mock.patch("knowledge_kernel.store.graph.Graph._fingerprint", lambda _: "another"):
        kk.reopen()
    kk.reopen()
    return state


def move_into_git(kk: Owner, state: State) -> State:
    git = ["git", "init", "--quiet", "--template=", kk.root]

    def init() -> None:
        subprocess.run(git, check=True)
        for path in (kk.root, kk.root / ".git", *(kk.root / ".git").rglob("*")):
            descriptor = os.open(path, os.O_RDONLY)
            os.fsync(descriptor)
            os.close(descriptor)

    kk.reopen(init)
    return state


Step = Callable[[Owner, State], State]
EVERYTHING: tuple[Step, ...] = (
    *(commit, commit, group, blob, checkpoint, commit, bulk_load, backup, commit, restore),
    *(commit, erasure, commit, migration, commit, move_into_git, commit),
)


def many_cuts(folder: Path, engine: str, seed: int, at_least: int) -> dict[str, Any]:
    """Any loss raises, so what is returned is only how often each step was cut."""
    dice, cuts = random.Random(seed), Counter[str]()
    while cuts.total() < at_least:
        cuts += cut_power(folder, engine, dice, EVERYTHING, [0, 0.2, 0.5, 0.8, 1])
    return {"faults": cuts.total(), "at": cuts}


def cut_power(
    folder: Path, engine: str, dice: random.Random, steps: Sequence[Step], lucks: Sequence[float]
) -> Counter[str]:
    """Take the steps, then start a store on each disk that a cut could have left, and check it.

    There is one disk for each of ``lucks`` at each cut. Returns how many each step gave.
    """
    root, afterwards = folder / "project", folder / "afterwards"
    (root / ".kk").mkdir(parents=True)
    (root / ".kk/config.toml").write_text(
        f'engine = "{engine}"\nbackend = "local"\n[recall]\nembedder = "none"\n'
    )
    disk, state = Disk(root), State()
    images: list[Image] = []
    cuts: dict[object, tuple[str, Image, set[State]]] = {}

    def cut() -> None:
        images.extend(disk.image(dice, luck) for luck in lucks)

    def expect(step: Step, *states: State) -> None:
        while images:
            image = images.pop()
            cuts[tuple(image.items()), states] = step.__name__, image, set(states)

    with disk.watched(cut), closing(Owner(root)) as kk:
        for step in steps:
            before, state = state, step(kk, state)
            expect(step, before, state)
            cut()
            expect(step, state)
    shutil.rmtree(root)
    for name, image, states in cuts.values():
        write_image(image, afterwards)
        try:
            with mock.patch("os.fsync"), mock.patch("psutil.boot_time", lambda: 0.0):
                _check(afterwards, states)
        except BaseException as error:
            error.add_note(f"The power failed in the step {name}. The disk is in {afterwards}.")
            raise
        shutil.rmtree(afterwards)
    return Counter(name for name, _, _ in cuts.values())


def _check(root: Path, states: set[State]) -> None:
    """The store is in one of the states, is consistent, and takes a write."""
    with closing(Owner(root)) as kk:
        kk("audit verify")
        words, store = set(kk.memories()), kk.host.store
        possible = [state for state in states if state.words == words]
        assert possible, f"the store holds {words}, which is none of {states}"
        for hash in frozenset.intersection(*(state.blobs for state in possible)):
            store.blobs.get(hash)
        if all(state.backed_up for state in possible) or (root / _BACKUP).exists():
            assert json.loads(_unpacked(root / _BACKUP).splitlines()[-1])["seq"]
        for word in possible[0].erased:
            files = (file for file in store.folder.rglob("*") if file.is_file())
            holders = [file for file in files if word.encode() in _unpacked(file)]
            assert not holders, f"the erased text is still in {holders}"
        kk("remember", text="The power is back.")


def _unpacked(file: Path) -> bytes:
    """A file's bytes, or the journal's if it is a backup."""
    if not file.name.endswith(".tar.gz"):
        return file.read_bytes()
    with tarfile.open(file) as archive:
        journal = archive.extractfile("journal.jsonl")
        return journal.read() if journal else b""
