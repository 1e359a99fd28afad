"""Running a checked query where it can harm nothing."""

import json
import shutil
import subprocess
import sys
import threading
from collections.abc import Callable, Generator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4

import orjson

from ...protocol.errors import KernelError
from .. import resources
from ..changes import ChangeSet
from ..engine import EngineError
from ..store import Store
from . import extra_rows
from .extra_rows import Extra
from .guard import check

_FILLING_SECONDS = 600
_EXTRA_TABLES_BYTES = 64 << 20

_Overlay = Callable[[], ChangeSet | None]


class _Copy(NamedTuple):
    folder: Path
    #: The journal's position, and the ``Extra`` and its tables with which it was filled.
    seq: int
    key: str
    tables: frozenset[str]
    overlay: bytes


class CypherRunner:
    """Keeps one copy of the graph for as long as the journal stands still."""

    def __init__(self, store: Store) -> None:
        self._store = store
        #: How many queries are reading each copy.
        self._users: dict[_Copy, int] = {}
        self._filling = threading.Lock()
        self._workers = threading.Semaphore(4)

    def run(
        self,
        query: str,
        parameters: Mapping[str, Any],
        *,
        limit: int,
        seconds: int,
        extra: Callable[[frozenset[str]], Extra | None] = lambda tables: None,
        overlay: _Overlay = lambda: None,
    ) -> dict[str, Any]:
        """``columns``, at most ``limit`` ``rows``, and whether they were ``truncated``.

        ``extra`` gives the rows of the tables of code and history, if the query reads any.
        ``overlay`` gives the rows in which the caller's checkout differs from the graph.
        """
        checked = check(query)
        if missing := checked.parameters - parameters.keys():
            raise KernelError(
                "missing_parameter",
                f"The query uses ${min(missing)}, which has no value.",
                hint=f"Pass --param {min(missing)}=VALUE.",
            )
        tables = extra_rows.tables_read_by(checked.text)
        with (
            self._workers,
            self._snapshot(tables, extra(tables) if tables else None, overlay) as file,
        ):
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
    def _snapshot(
        self, tables: frozenset[str], extra: Extra | None, overlay: _Overlay
    ) -> Generator[Path]:
        """A copy of the graph as it is now, with at least these tables of ``extra`` filled."""
        key, tables = (extra.key, tables) if extra else ("", frozenset[str]())
        if not (copy := self._take(key, tables, overlay)):
            with self._filling if extra else nullcontext():
                copy = self._take(key, tables, overlay) or self._make(key, tables, extra, overlay)
        try:
            yield copy.folder / self._store.graph.file.name
        finally:
            with self._store.still():
                self._users[copy] -= 1

    def _take(self, key: str, tables: frozenset[str], overlay: _Overlay) -> _Copy | None:
        with self._store.still():
            laid = _as_json(overlay())
            for copy in (each for each in self._users if each.overlay == laid):
                suits = not tables or (copy.key == key and copy.tables >= tables)
                if suits and copy.seq == self._store.position.seq and copy.folder.exists():
                    self._users[copy] += 1
                    return copy
        return None

    def _make(
        self, key: str, tables: frozenset[str], extra: Extra | None, overlay: _Overlay
    ) -> _Copy:
        """Writers wait only while the graph is copied, and not while the code is read or loaded."""
        store = self._store
        rows = self._rows_of_checkout(f"{key}-{len(tables)}.jsonl", extra) if extra else None
        folder = store.snapshots / uuid4().hex
        try:
            with store.still():
                for old in [each for each, users in self._users.items() if not users]:
                    shutil.rmtree(old.folder, ignore_errors=True)
                    del self._users[old]
                laid = overlay()
                copy = _Copy(folder, store.position.seq, key, tables, _as_json(laid))
                store.graph.copy_to(folder)
                if laid:
                    (folder / extra_rows.OVERLAY).write_bytes(copy.overlay)
                if extra:
                    with store.read() as graph:
                        extra_rows.write(
                            folder / extra_rows.JOINED, extra.joined(graph.under(laid))
                        )
            if rows:
                self._fill(folder, rows)
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        with store.still():
            self._users[copy] = 1
        return copy

    def _rows_of_checkout(self, name: str, extra: Extra) -> Path:
        """They are kept, since they outlast a commit to the journal."""
        folder = self._store.snapshots / "rows"
        if not (folder / name).exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            extra_rows.write(folder / "partial", extra.of_checkout())
            (folder / "partial").rename(folder / name)
        return folder / name

    def _fill(self, folder: Path, rows: Path) -> None:
        """In a worker of its own, so that the query's time limit does not count the loading."""
        graph = self._store.graph
        (folder / extra_rows.OF_CHECKOUT).symlink_to(rows)
        resources.require_space(folder, 3 * rows.stat().st_size + _EXTRA_TABLES_BYTES)
        request = {"engine": graph.engine, "file": str(folder / graph.file.name)}
        if failure := _ask_worker(request, _FILLING_SECONDS):
            raise EngineError(f"the code could not be loaded: {' '.join(failure.values())}")


def _as_json(overlay: ChangeSet | None) -> bytes:
    return orjson.dumps(overlay.to_json()) if overlay else b""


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
