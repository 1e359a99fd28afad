"""The agent's supervisor under injected faults: ``python tests/support/soak.py SECONDS [SEED]``.

A scripted model fixes one file in each round while calls fail, the run is paused and the daemon
is killed. Whatever happens, each side effect must have happened exactly once.
"""

import random
import re
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
import scripted_model as scripted

from knowledge_kernel.protocol.client import Client, connect
from knowledge_kernel.protocol.control import stop_daemon
from knowledge_kernel.protocol.errors import KernelError
from knowledge_kernel.protocol.operator import operator_token
from knowledge_kernel.protocol.project import Project

_CONFIG = 'backend = "local"\n[agent]\nbackoff_seconds = 0.02\n[recall]\nembedder = "none"\n'
_MODEL_FAULTS: dict[str, scripted.Line] = {
    "malformed_json": '{"action": {"type": "rea',
    "missing_arguments": {"action": {"type": "edit"}},
    "path_outside": {"action": {"type": "read", "path": "../outside.txt"}},
    "rate_limit": scripted.Raw(429, "Slow down.", {"Retry-After": "0"}),
    "server_error": scripted.Raw(500, "Broken."),
    "hang_up": scripted.Silence(hang_up=True),
    "timeout": scripted.Silence(),
}
_FAULTS = (*_MODEL_FAULTS, "kill", "pause")
_FAULT_SHARE = 0.4
_LATEST_KILL_SECONDS = 0.15
_CALL_SECONDS = 2
_PATIENCE = 3


def soak(seconds: float, seed: int) -> Counter[str]:
    """Begin new rounds for this long, in a scratch project. Returns the injected faults."""
    deadline, rounds = time.monotonic() + seconds, 0
    with tempfile.TemporaryDirectory(prefix="kk-soak-") as folder:
        trial = _Trial(Path(folder), random.Random(seed))
        try:
            with scripted.ScriptedServer(trial.answer) as server, trial.client() as kk:
                kk.call("init", backend="local")
                model = {"provider": "compatible", "model": "scripted", "url": server.url}
                kk.call("llm add", **model, timeout=_CALL_SECONDS)
                while not rounds or time.monotonic() < deadline:
                    rounds += 1
                    broken = list(trial.round(kk, rounds))
                    assert not broken, f"With seed {seed}, in round {rounds}: {'; '.join(broken)}"
                kk.call("audit verify")
        finally:
            stop_daemon(trial.project)
    return trial.injected


def _resume(kk: Client, run_id: str) -> Any:
    """A client gives up on a daemon that dies again and again, as this one is made to."""
    for _ in range(_PATIENCE):
        try:
            return kk.call("agent resume", id=run_id)
        except KernelError as error:
            if error.code != "daemon_unreachable":
                raise
    return kk.call("agent resume", id=run_id)


class _Trial:
    def __init__(self, root: Path, dice: random.Random) -> None:
        self.project = Project(root)
        self.injected = Counter[str]()
        self._dice = dice
        self._file = ""
        self._faulted = False
        self._killers: list[threading.Timer] = []
        self.project.folder.mkdir()
        self.project.config_file.write_text(_CONFIG)

    def client(self) -> Client:
        return connect(self.project.root, agent="default", operator_token=operator_token())

    def round(self, kk: Client, number: int) -> Iterator[str]:
        """Do one run to its end, and yield what is wrong with the result."""
        file = self.project.root / f"round-{number}.txt"
        file.write_text("count\n")
        self._file, check = file.name, f"grep -q once {file.name}"
        task = kk.call("task create", title=f"Count once in {file.name}", checks=[check])
        try:
            run = kk.call("agent run", task=task.id, detach=True)
            while run.status != "completed":
                if run.approval:
                    if file.read_text() != "count\n":
                        yield "the project changed before the approval"
                    kk.call("approvals approve", id=run.approval)
                run = _resume(kk, run.id)
        except KernelError as error:
            yield str(error)
            return
        while self._killers:
            self._killers.pop().join()
        done = Counter(tick.action for tick in run.ticks if tick.status == "ok")
        if (text := file.read_text()) != "count once\n":
            yield f"the file holds {text!r}"
        if not run.verified:
            yield "the receipt is not verified"
        if (done["edit"], done["note"], done["finish"]) != (1, 1, 1):
            yield f"the actions were {dict(done)}"
        query = f"MATCH (m:Memory) WHERE m.ref = '{run.id}' RETURN count(*)"
        if (notes := kk.call("cypher", query=query).rows[0][0]) != 1:
            yield f"the note was stored {notes} times"

    def answer(self, request: dict[str, Any]) -> scripted.Line:
        """Never two faults in a row, so that a sound supervisor always gets through."""
        self._faulted = not self._faulted and self._dice.random() < _FAULT_SHARE
        if self._faulted:
            self.injected[fault := self._dice.choice(_FAULTS)] += 1
            if fault in _MODEL_FAULTS:
                return _MODEL_FAULTS[fault]
            self._kill() if fault == "kill" else self._pause()
        done = re.findall(
            r"^## Step \d+: (\w+) .*\nResult \(ok\)", request["messages"][1]["content"], re.M
        )
        steps: list[dict[str, Any]] = [
            {"type": "read", "path": self._file},
            {"type": "note", "text": f"{self._file} has not been counted."},
            # Made twice, this edit would show in the file.
            {"type": "edit", "path": self._file, "old": "count", "new": "count once"},
        ]
        finish = {"type": "finish", "summary": "Counted."}
        return {"action": next((step for step in steps if step["type"] not in done), finish)}

    def _kill(self) -> None:
        """A moment after the answer, so that it falls anywhere in the tick."""
        with self.client() as kk:
            daemon = psutil.Process(kk.call("daemon status").pid)

        def kill() -> None:
            with suppress(psutil.NoSuchProcess):
                daemon.kill()

        self._killers.append(threading.Timer(self._dice.uniform(0, _LATEST_KILL_SECONDS), kill))
        self._killers[-1].start()

    def _pause(self) -> None:
        with self.client() as kk, suppress(KernelError):
            kk.call("run pause", id=kk.call("agent list", limit=1).runs[0].id)


if __name__ == "__main__":
    print(soak(float(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else random.randrange(10**6)))
