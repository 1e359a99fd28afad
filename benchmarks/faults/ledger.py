"""A project under test, and the writes that its daemon has acknowledged."""

import os
import random
import subprocess
import sys
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from knowledge_kernel import KernelError, connect
from knowledge_kernel.protocol.control import stop_daemon
from knowledge_kernel.protocol.operator import operator_token
from knowledge_kernel.protocol.project import Project

#: On `PYTHONPATH`, it lets `KK_FAULT` kill a daemon.
KILLER = Path(__file__).parents[2] / "tests/support/faults"


class Unavailable(Exception):
    """This machine cannot stage the scenario."""


def write_one(kk: Any) -> str:
    """Store a word that nothing else holds. Within a session, a second apply would show."""
    word = f"w{os.urandom(8).hex()}"
    kk.remember(word, session=f"writer {os.getpid()}")
    return word


def expect(code: str, action: Callable[[], object]) -> KernelError:
    try:
        action()
    except KernelError as error:
        assert error.code == code, error
        return error
    raise AssertionError(f"expected the error {code}")


class Ledger:
    def __init__(self, folder: Path, engine: str, seed: int, faults: int, clients: int) -> None:
        self.folder, self.engine, self.dice = folder, engine, random.Random(seed)
        self.faults, self.clients = faults, clients
        self.project = Project(folder / "project")
        self.acknowledged: list[str] = []
        self.cleanups = ExitStack()

    def start(self, root: Path | None = None, writes: int = 5) -> Any:
        self.project = Project(root or self.project.root)
        init = ["init", "--backend", "local", "--engine", self.engine, "--project"]
        command = [sys.executable, "-m", "knowledge_kernel.cli", *init, self.project.root]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        kk = self.connect()
        self.write(kk, writes)
        return kk

    def connect(self) -> Any:
        return connect(self.project.root, operator_token=operator_token())

    def write(self, kk: Any, count: int = 1) -> None:
        for _ in range(count):
            self.acknowledged.append(write_one(kk))

    def stop(self) -> None:
        stop_daemon(self.project)

    def audit(self) -> dict[str, int]:
        """Look for every acknowledged write in the graph and in recall, and verify the store."""
        with self.connect() as kk:
            kk.audit.verify()
            query = "MATCH (m:Memory) WHERE m.status = 'active' RETURN m.text"
            rows = kk.cypher(query, limit=1_000_000).rows
            stored = Counter(text for (text,) in rows)
            recalled = [
                [hit.text for hit in kk.recall(w).results].count(w) for w in self.acknowledged
            ]
        return {
            "acknowledged": len(self.acknowledged),
            "lost": sum(not stored[word] for word in self.acknowledged),
            "doubled": sum(count > 1 for count in stored.values()),
            "not_recalled": sum(count != 1 for count in recalled),
        }

    def close(self) -> None:
        self.stop()
        self.cleanups.close()
