"""Eight processes write while the daemon is killed, at named points and at random."""

import multiprocessing
import os
import random
import re
import subprocess
import sys
from collections import Counter
from contextlib import closing
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from ledger import Ledger, write_one

from knowledge_kernel import Client, KernelError
from knowledge_kernel.protocol.channel import Channel
from knowledge_kernel.protocol.project import Project

WRITERS = 8
# Each daemon dies at the next of these; an empty one is killed at a random moment. A point on the
# way up follows a fault that leaves something to catch up or to rebuild.
FAULTS = [
    *("commit.journalled:6", "graph.catching_up", "checkpoint.running", ""),
    *("journal.written:5", "commit.applied:4", "graph.applying:7", ""),
    *("graph.copying", "graph.built", "commit.indexed:5", "commit.drafted:3"),
    *("checkpoint.finished", ""),
]
_PATIENCE_SECONDS = 120


class _Patient(Channel):
    """Waits for the daemon that the harness starts next, where a client would start its own."""

    def __init__(self, project: Project, done: Any) -> None:
        super().__init__(project, start=False)
        self._done = done

    def _dial(self) -> Any:
        while (link := super()._dial()) is None and not self._done.wait(0.1):
            pass
        return link


def _write_until(done: Any, bulk: Any, root: Path, seed: int, ledger: Path) -> None:
    dice = random.Random(seed)
    with closing(_Patient(Project(root), done)) as channel, ledger.open("w", 1) as acknowledged:
        kk: Any = Client(channel)
        while not done.wait(dice.uniform(0, 0.3)):
            try:
                print(write_one(kk), file=acknowledged)
                if bulk.acquire(block=False):
                    # A commit this large is loaded in bulk, and ends in a checkpoint.
                    names = (f"e{dice.getrandbits(48):x}" for _ in range(140))
                    kk.ontology.apply(edits=[{"op": "entity create", "name": n} for n in names])
            except KernelError as error:
                assert error.code in ("daemon_unreachable", "daemon_not_running"), error


def kills(ledger: Ledger) -> dict[str, Any]:
    ledger.start()
    ledger.stop()
    spawn = multiprocessing.get_context("spawn")
    done, bulk = spawn.Event(), spawn.Semaphore(0)
    files = [ledger.folder / f"acknowledged-{n}" for n in range(WRITERS)]
    shared = (done, bulk, ledger.project.root)
    writers = [
        spawn.Process(target=_write_until, args=(*shared, ledger.dice.getrandbits(32), file))
        for file in files
    ]
    for writer in writers:
        writer.start()
    try:
        for point in islice(cycle(FAULTS), ledger.kills):
            if point.startswith(("checkpoint", "graph.copying")):
                bulk.release()
            _run_until_killed(ledger, point)
    finally:
        done.set()
        for writer in writers:
            writer.join()
    assert [writer.exitcode for writer in writers] == [0] * WRITERS
    ledger.acknowledged += [word for file in files for word in file.read_text().split()]
    log = ledger.project.log_file.read_text(errors="replace")
    named = Counter(re.findall(r"Killed at the fault point (\S+)\.\n", log))
    return {"kills": ledger.kills, "at_random": ledger.kills - named.total(), "at": named}


def _run_until_killed(ledger: Ledger, point: str) -> None:
    command = [sys.executable, "-P", "-m", "knowledge_kernel.server.daemon", ledger.project.root]
    with (
        ledger.project.log_file.open("ab") as log,
        subprocess.Popen(
            command, env={**os.environ, "KK_FAULT": point}, stdout=subprocess.PIPE, stderr=log
        ) as daemon,
    ):
        assert daemon.stdout and daemon.stdout.readline() == b"{}\n"
        try:
            daemon.wait(_PATIENCE_SECONDS if point else ledger.dice.uniform(0, 3))
        except subprocess.TimeoutExpired:
            daemon.kill()
    assert daemon.returncode == -9, f"the daemon ended by itself with {daemon.returncode}"
