"""Running a checked query where it can harm nothing."""

import json
import shutil
import subprocess
import sys
import threading
from collections import Counter
from collections.abc import Generator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ...protocol.errors import KernelError
from ..store import Store
from .guard import check


class CypherRunner:
    """Keeps one copy of the graph for as long as the journal stands still."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._in_use = Counter[Path]()
        self._workers = threading.Semaphore(4)

    def run(
        self, query: str, parameters: Mapping[str, Any], *, limit: int, seconds: int
    ) -> dict[str, Any]:
        """``columns``, at most ``limit`` ``rows``, and whether they were ``truncated``."""
        checked = check(query)
        if missing := checked.parameters - parameters.keys():
            raise KernelError(
                "missing_parameter",
                f"The query uses ${min(missing)}, which has no value.",
                hint=f"Pass --param {min(missing)}=VALUE.",
            )
        with self._workers, self._snapshot() as file:
            request = {
                "engine": self._store.graph.engine,
                "file": str(file),
                "text": checked.text,
                "parameters": {name: parameters[name] for name in checked.parameters},
                "limit": limit,
                "seconds": seconds,
            }
            answer = _ask_worker(request, seconds)
        if "exceeded" in answer:
            raise KernelError(
                "cypher_limit",
                f"The query {answer['exceeded']}. The store was not affected.",
                hint="Narrow it with WHERE and LIMIT; --timeout allows more time.",
            )
        if "error" in answer:
            raise KernelError(
                "invalid_cypher", answer["error"], hint="`kk schema` lists tables and columns."
            )
        return answer

    @contextmanager
    def _snapshot(self) -> Generator[Path]:
        store = self._store
        with store.still():
            folder = store.snapshots / str(store.position.seq)
            if not folder.exists():
                for old in store.snapshots.glob("*"):
                    if not self._in_use[old]:
                        shutil.rmtree(old)
                shutil.copytree(store.graph.folder, store.snapshots / "partial")
                (store.snapshots / "partial").rename(folder)
            self._in_use[folder] += 1
        try:
            yield folder / store.graph.file.name
        finally:
            with store.still():
                self._in_use -= Counter([folder])


def _ask_worker(request: dict[str, Any], seconds: int) -> dict[str, Any]:
    command = [sys.executable, "-P", "-m", f"{__package__}.worker"]
    try:
        done = subprocess.run(
            command, input=json.dumps(request).encode(), capture_output=True, timeout=seconds
        )
        return json.loads(done.stdout)
    except subprocess.TimeoutExpired:
        return {"exceeded": f"ran for more than {seconds} s"}
    except ValueError:
        return {"exceeded": "exhausted or crashed its process"}
