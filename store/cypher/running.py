"""Running a checked query where it can harm nothing."""

import json
import shutil
import subprocess
import sys
import threading
from collections import Counter
from collections.abc import Callable, Generator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ...protocol.errors import KernelError
from .. import room
from ..engine import EngineError
from ..store import Store
from . import extra_rows
from .extra_rows import Extra
from .guard import check

_FILLING_SECONDS = 600
_EXTRA_TABLES_BYTES = 64 << 20


class CypherRunner:
    """Keeps one copy of the graph for as long as the journal stands still."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._in_use = Counter[Path]()
        self._workers = threading.Semaphore(4)

    def run(
        self,
        query: str,
        parameters: Mapping[str, Any],
        *,
        limit: int,
        seconds: int,
        extra: Callable[[frozenset[str]], Extra | None] = lambda tables: None,
    ) -> dict[str, Any]:
        """``columns``, at most ``limit`` ``rows``, and whether they were ``truncated``.

        ``extra`` gives the rows of the tables of code and history, if the query reads any.
        """
        checked = check(query)
        if missing := checked.parameters - parameters.keys():
            raise KernelError(
                "missing_parameter",
                f"The query uses ${min(missing)}, which has no value.",
                hint=f"Pass --param {min(missing)}=VALUE.",
            )
        tables = extra_rows.tables_read_by(checked.text)
        with self._workers, self._snapshot(extra(tables) if tables else None) as file:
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
    def _snapshot(self, extra: Extra | None) -> Generator[Path]:
        store = self._store
        with store.still():
            folder = store.snapshots / f"{store.position.seq}-{extra.key if extra else 'plain'}"
            if not folder.exists():
                for old in store.snapshots.glob("*"):
                    if not self._in_use[old]:
                        shutil.rmtree(old)
                store.graph.copy_to(store.snapshots / "partial")
                if extra:
                    self._fill(store.snapshots / "partial", extra)
                (store.snapshots / "partial").rename(folder)
            self._in_use[folder] += 1
        try:
            yield folder / store.graph.file.name
        finally:
            with store.still():
                self._in_use -= Counter([folder])

    def _fill(self, folder: Path, extra: Extra) -> None:
        """In a worker of its own, so that the query's time limit does not count the loading."""
        store = self._store
        with store.read() as graph:
            extra_rows.write(folder, extra.rows(graph))
        room.require(folder, 3 * (folder / extra_rows.FILE).stat().st_size + _EXTRA_TABLES_BYTES)
        request = {"engine": store.graph.engine, "file": str(folder / store.graph.file.name)}
        if failure := _ask_worker(request, _FILLING_SECONDS):
            raise EngineError(f"the code could not be loaded: {' '.join(failure.values())}")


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
