"""What else happens to a store: a full disk, damage, a move, a crowd, an interruption."""

import json
import os
import shutil
import subprocess
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from unittest.mock import patch

from ledger import KILLER, Ledger, Unavailable, expect, write_one

from knowledge_kernel import KernelError
from knowledge_kernel.protocol.control import stop_daemon
from knowledge_kernel.protocol.project import Project


def _own_disk(ledger: Ledger) -> Path:
    disk = ledger.folder / "disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=96m", "kk", disk]).returncode:
        raise Unavailable("it mounts a small disk: run the harness under `unshare -rm`")
    ledger.cleanups.callback(subprocess.run, ["umount", "--lazy", disk], check=True)
    return disk


def _fill(file: Path, left: int) -> None:
    """The daemon writes meanwhile, so the free space cannot be measured first and then taken."""
    with file.open("wb", buffering=0) as filler:
        with suppress(OSError):
            while True:
                filler.write(bytes(1 << 20))
        filler.truncate(filler.tell() - left)


@contextmanager
def _dying_at(ledger: Ledger, point: str) -> Generator[Any]:
    """A client whose first daemon dies at the point. The next one that it starts is sound."""
    ledger.stop()
    kk = ledger.connect()
    with patch.dict(os.environ, KK_FAULT=point, PYTHONPATH=str(KILLER)):
        doomed = kk.call("daemon status").pid
    yield kk
    assert kk.call("daemon status").pid != doomed, f"the daemon never came to {point}"


def full_disk(ledger: Ledger) -> dict[str, int]:
    disk = _own_disk(ledger)
    kk = ledger.start(disk / "project")
    refusals = 0
    for left in (6_000_000, 4_300_000, 1_000_000, 100_000, 0):
        _fill(disk / "filler", left)
        before = refusals
        while refusals < before + 3:
            try:
                names = (f"e{os.urandom(6).hex()}" for _ in range(140))
                kk.ontology.apply(edits=[{"op": "entity create", "name": name} for name in names])
                ledger.write(kk)
            except KernelError as error:
                assert error.code == "disk_full", error
                refusals += 1
        ledger.stop()
        assert kk.recall(ledger.acknowledged[0]).results, "a new daemon recalls on a full disk"
        expect("disk_full", lambda: ledger.write(kk, 10_000))
        (disk / "filler").unlink()
        ledger.write(kk, 2)
    stored = kk.knowledge.stats().memories
    assert stored == len(ledger.acknowledged), "a write that was refused has been stored"
    return {"refused": refusals}


def read_only_folder(ledger: Ledger) -> None:
    disk = _own_disk(ledger)
    kk = ledger.start(disk / "project")
    ledger.stop()
    subprocess.run(["mount", "-o", "remount,bind,ro", disk], check=True)
    expect("store_not_writable", lambda: write_one(kk))
    subprocess.run(["mount", "-o", "remount,bind,rw", disk], check=True)
    ledger.write(kk)


def torn_tail(ledger: Ledger) -> None:
    kk = ledger.start()
    ledger.stop()
    journal = ledger.project.store / "journal.jsonl"
    last = journal.read_bytes().splitlines()[-1]
    with journal.open("ab") as file:
        file.write(last[: ledger.dice.randrange(1, len(last) - 1)])
    ledger.write(kk)


def damaged_middle(ledger: Ledger) -> None:
    kk = ledger.start()
    ledger.stop()
    journal = ledger.project.store / "journal.jsonl"
    whole, word = journal.read_bytes(), ledger.acknowledged[2].encode()
    journal.write_bytes(damaged := whole.replace(word, word[::-1]))
    line = whole[: whole.index(word)].count(b"\n") + 1
    assert expect("journal_damaged", kk.audit.verify).details["line"] == line
    expect("journal_damaged", kk.store.rebuild)
    ledger.stop()
    assert journal.read_bytes() == damaged
    journal.write_bytes(whole)


def ruined_graph_and_indexes(ledger: Ledger) -> None:
    kk = ledger.start()
    for ruin in ("delete", "garble", "cut"):
        kk.audit.verify()
        ledger.stop()
        for file in [f for f in ledger.project.store.glob("*/**/*") if f.is_file()]:
            size = file.stat().st_size
            if ruin == "delete":
                file.unlink()
            else:
                with file.open("r+b") as damaged:
                    damaged.seek(size // 2)
                    damaged.truncate() if ruin == "cut" else damaged.write(os.urandom(size // 4))
        ledger.write(kk)


def moved_while_running(ledger: Ledger) -> None:
    ledger.start()
    ledger.project = Project(ledger.project.root.rename(ledger.folder / "moved"))
    ledger.write(ledger.connect())


def copied_while_running(ledger: Ledger) -> None:
    kk = ledger.start()
    kk.audit.verify()
    original = ledger.project
    ledger.cleanups.callback(stop_daemon, original)
    ledger.project = Project(Path(shutil.copytree(original.root, ledger.folder / "copy")))
    only_there = write_one(kk)
    ledger.write(copy := ledger.connect())
    assert only_there not in [hit.text for hit in copy.recall(only_there).results]


def deep_path(ledger: Ledger) -> None:
    ledger.start(ledger.folder.joinpath(*["a folder's name with ünicode & spaces"] * 24))


def many_clients(ledger: Ledger) -> None:
    """They all find the daemon stopped, and race to start it."""
    ledger.start()
    ledger.stop()

    def work(_: int) -> None:
        with ledger.connect() as kk:
            for _ in range(5):
                ledger.acknowledged.append(word := write_one(kk))
                assert word in [hit.text for hit in kk.recall(word).results]

    with ThreadPoolExecutor(32) as clients:
        list(clients.map(work, range(32)))


def interrupted_migration(ledger: Ledger) -> None:
    """A graph sealed under another schema is what an upgraded release finds."""
    ledger.start()
    ledger.stop()
    (ledger.project.store / "manifest.json").write_text(json.dumps({"format": 1}))
    (ledger.project.store / "graph" / "seal").write_text("an older schema")
    with _dying_at(ledger, "graph.built") as kk:
        ledger.write(kk)


def interrupted_import(ledger: Ledger) -> None:
    ledger.start()
    for point in ("graph.copying", "commit.journalled", "commit.applied"):
        words = [f"i{os.urandom(8).hex()}" for _ in range(210)]
        file = ledger.project.root / f"{point}.jsonl"
        file.write_text("".join(json.dumps({"text": word}) + "\n" for word in words))
        with _dying_at(ledger, point) as kk:
            kk.import_(file)
        ledger.acknowledged += words


def interrupted_erase(ledger: Ledger) -> None:
    kk = ledger.start()
    for point in ("erase.written", "erase.journalled", "graph.built"):
        word = write_one(kk)
        id = kk.recall(word).results[0].id
        with _dying_at(ledger, point) as kk:
            kk.forget(id, erase=True)
        files = (file for file in ledger.project.store.rglob("*") if file.is_file())
        assert not [file for file in files if word.encode() in file.read_bytes()]


SCENARIOS = {
    scenario.__name__: scenario
    for scenario in (
        *(full_disk, read_only_folder, torn_tail, damaged_middle, ruined_graph_and_indexes),
        *(moved_while_running, copied_while_running, deep_path, many_clients),
        *(interrupted_migration, interrupted_import, interrupted_erase),
    )
}
