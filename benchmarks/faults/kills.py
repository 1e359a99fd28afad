"""Many processes write while the daemon is killed, at named points and at random."""

import multiprocessing
import os
import random
import re
import runpy
import sys
from collections import Counter
from contextlib import closing
from importlib import import_module
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from ledger import KILLER, Ledger, write_one

from knowledge_kernel import Client, KernelError
from knowledge_kernel.protocol.channel import Channel
from knowledge_kernel.protocol.project import Project

# Each daemon dies at the next of these; an empty one is killed at a random moment. A point on the
# way up follows a fault that leaves something to catch up or to rebuild.
FAULTS = [
    *("commit.journalled:6", "graph.catching_up", "checkpoint.running", ""),
    *("journal.written:5", "commit.applied:4", "graph.applying:7", ""),
    *("graph.copying", "graph.built", "commit.indexed:5", "commit.drafted:3"),
    *("checkpoint.finished", ""),
]
_PATIENCE_SECONDS = 120
_DAEMON = "knowledge_kernel.server.daemon"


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
    files = [ledger.folder / f"acknowledged-{n}" for n in range(ledger.clients)]
    shared = (done, bulk, ledger.project.root)
    writers = [
        spawn.Process(target=_write_until, args=(*shared, ledger.dice.getrandbits(32), file))
        for file in files
    ]
    for writer in writers:
        writer.start()
    try:
        for point in islice(cycle(FAULTS), ledger.faults):
            if point.startswith(("checkpoint", "graph.copying")):
                bulk.release()
            _run_until_killed(ledger, point)
    finally:
        done.set()
        for writer in writers:
            writer.join()
    assert [writer.exitcode for writer in writers] == [0] * ledger.clients
    ledger.acknowledged += [word for file in files for word in file.read_text().split()]
    log = ledger.project.log_file.read_text(errors="replace")
    named = Counter(re.findall(r"Killed at the fault point (\S+)\.\n", log))
    return {"faults": ledger.faults, "at_random": ledger.faults - named.total(), "at": named}


def _run_until_killed(ledger: Ledger, point: str) -> None:
    # Forked from a process that has done the imports, which take longer than the daemon lives.
    forks = multiprocessing.get_context("forkserver")
    forks.set_forkserver_preload([_DAEMON, ledger.engine, "kills"])
    daemon = forks.Process(target=_serve, args=(ledger.project, {**os.environ, "KK_FAULT": point}))
    daemon.start()
    daemon.join(_PATIENCE_SECONDS if point else ledger.dice.uniform(0, 1.5))
    daemon.kill()
    daemon.join()
    assert daemon.exitcode == -9, f"the daemon ended by itself with {daemon.exitcode}"


def _serve(project: Project, environment: dict[str, str]) -> None:
    os.environ.update(environment)
    runpy.run_path(str(KILLER / "sitecustomize.py"))
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    os.dup2(os.open(project.log_file, os.O_WRONLY | os.O_APPEND), 2)
    sys.argv = [_DAEMON, str(project.root)]
    import_module(_DAEMON).main()
