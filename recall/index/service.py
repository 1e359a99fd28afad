"""Recall's indexes as one follower of the journal.

A commit reaches the catalog and the text index before it is acknowledged. Embedding, Tantivy's
commits and saving to disk are done afterwards, by a thread of this service. It embeds the last few
writes at once, since a recall waits for them, and the rest on one core at low priority.
"""

import logging
import math
import shutil
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress, takewhile
from typing import Any

import numpy as np
import orjson

from ...operations import Context, Host, Service
from ...protocol.errors import KernelError
from ...protocol.wire import Progress
from ...store.changes import ChangeSet
from ...store.followers import Follower
from ...store.journal import Commit, Position
from ...store.view import View
from ..background import background_thread
from ..models.embedders import Embedding, embed_in_background
from ..models.loading import Loaded, Models, RecallSettings
from .catalog import Catalog
from .clusters import Clusters
from .columns import Rows, distinct
from .entries import RECALLABLE, follow, is_recalled, whole_graph
from .nearest import NearestIndex
from .text import TextIndex, TextReader
from .vectors import VectorFile

_log = logging.getLogger(__name__)

_EMBEDDING_BATCH, _BACKGROUND_BATCH = 64, 4
# Searches read every waiting document, so only so many may wait.
_COMMIT_AT = 256
_QUIET_SECONDS = 5.0
_SEAL_SECONDS = 10.0
# After a crash, at most about this many commits or rows are followed again.
_SAVE_AT = 2000

_BATCH = 5000

_clusterer = background_thread("cluster")


@dataclass(frozen=True)
class Snapshot:
    """The indexes as one recall sees them: the first ``count`` rows."""

    catalog: Catalog
    count: int
    text: TextReader
    vectors: VectorFile | None
    nearest: NearestIndex | None
    slots: Rows


class Indexes(Service, Follower):
    eager = True

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self.models = Models(host.project)
        self._folder = host.project.store / "recall"
        # Taken in this order. They are held while the vectors are clustered, while vectors are
        # made for somebody who waits or are stored, while the catalog changes, and only to swap
        # references. A recall that follows no write needs the last alone.
        self._clustering = threading.Lock()
        self._embedding = threading.RLock()
        self._changing = threading.RLock()
        self._swapping = threading.Lock()
        # The rows without a vector: those of the last few writes, and all the others.
        self._recent, self._earlier = list[int](), list[int]()
        self._unsaved = 0
        self._replaced_model: str | None = None
        self._sealed_at = time.monotonic()
        self._open()
        self._wake = threading.Event()
        self._closing = False
        host.store.follow(self)
        self._keeper = threading.Thread(target=self._keep, name="recall-indexes", daemon=True)
        self._keeper.start()

    def position(self) -> Position | None:
        return self._position

    def apply(self, commit: Commit) -> None:
        with self._changing:
            rows = follow(commit.changes, self._catalog, self._text)
            self._position = commit.position
            self._unsaved += max(len(rows), 1)
            self._enqueue([row for row in rows if self._catalog.slot[row] < 0])
        self._wake.set()

    def must_see(self, changes: ChangeSet) -> bool:
        """A rule takes only advice from a search."""
        return False

    def rebuild(self, graph: View, position: Position) -> None:
        with self._embedding, self._changing:
            self._position = None
            (self._folder / "catalog.npz").unlink(missing_ok=True)
            self._text.close()
            catalog, text = Catalog(), TextIndex.create(self._folder / "text")
            for changes in whole_graph(graph):
                follow(changes, catalog, text)
                text.commit()
            vectors = self._vectors and self._vectors.keeping(catalog.key[: catalog.count])
            self._adopt(catalog, text, vectors)
            self._position = position
            self._save()
        self._wake.set()

    def settle(self, progress: Progress) -> None:
        total = self.backlog
        while total and (self._embed_now(self._recent) or self._embed_now(self._earlier)):
            total = max(total, self.backlog)
            progress("Embedding", total - self.backlog, total)
        self._write_out()
        self._cluster()

    def verify(self, graph: View) -> list[str]:
        return disagreements(graph, self._catalog, self._text.reader())

    @property
    def backlog(self) -> int:
        """How many rows wait for a vector."""
        return len(self._recent) + len(self._earlier)

    @property
    def busy(self) -> bool:
        return bool(self.backlog) and not self.models.trouble

    def status(self, ctx: Context) -> dict[str, Any]:
        settings = RecallSettings.of(ctx.project)
        embeddings = {
            "embedder": settings.embedder,
            "model": self._vectors.model.name if self._vectors else settings.model,
            "waiting": self.backlog,
            "trouble": self.models.trouble,
        }
        return {"embeddings": embeddings}

    def embedder(self) -> Loaded | None:
        """The project's embedder. If it did not make the stored vectors, they are made anew."""
        loaded = self.models.current()
        if loaded and not (self._vectors and self._vectors.model.matches(loaded.model)):
            with self._embedding, self._changing:
                if not (self._vectors and self._vectors.model.matches(loaded.model)):
                    self._change_model(loaded)
        return loaded

    def caught_up(self, snapshot: Snapshot) -> Snapshot:
        """With vectors for its last few writes. A long backlog is left to the background."""
        with suppress(OSError):  # On a full disk, the last writes match by keyword alone.
            self._embed_now(self._recent, below=snapshot.count)
            if self.backlog <= _EMBEDDING_BATCH:
                self._embed_now(self._earlier, below=snapshot.count)
        with self._swapping:
            if self._catalog is not snapshot.catalog or self._vectors is not snapshot.vectors:
                return snapshot
            slots = snapshot.catalog.slot[: snapshot.count]
            return replace(snapshot, nearest=self._nearest, slots=slots)

    def notices(self) -> list[str]:
        """What a reader should know about the state of the embeddings. Said once, if it is past."""
        if self.models.trouble:
            return [f"Only keywords and the graph were searched. {self.models.trouble}"]
        notices: list[str] = []
        if self._replaced_model and self._vectors:
            notices.append(
                f"The embedding model changed from {self._replaced_model} to "
                f"{self._vectors.model.name}, so everything is embedded again."
            )
        if self.backlog > _EMBEDDING_BATCH:
            notices.append(f"{self.backlog} texts await embedding, and match by keyword only.")
        else:
            self._replaced_model = None
        return notices

    def snapshot(self) -> Snapshot:
        with self._swapping:
            catalog = self._catalog
            count = catalog.count
            slots = catalog.slot[:count]
            return Snapshot(
                catalog, count, self._text.reader(), self._vectors, self._nearest, slots
            )

    def close(self) -> None:
        self._closing = True
        self._wake.set()
        self._keeper.join(timeout=10)  # It may be in the middle of a download.
        with self._embedding:
            self._recent, self._earlier = [], []
        self._seal()
        if self._unsaved:
            self._save()
        self._text.close()

    def _open(self) -> None:
        self._folder.mkdir(exist_ok=True)
        for leftover in self._folder.rglob(".*.partial"):
            leftover.unlink()
        with ThreadPoolExecutor(1) as meanwhile:
            opening = meanwhile.submit(VectorFile.open, self._folder / "vectors")
            saved = Catalog.load(self._folder / "catalog.npz")
            text = saved and TextIndex.open(self._folder / "text", saved[2], saved[0].count)
        if (vectors := opening.result()) is None:
            shutil.rmtree(self._folder / "vectors", ignore_errors=True)
        self._position: Position | None = None
        if saved and text:
            self._position = saved[1]
            self._adopt(saved[0], text, vectors)
        else:
            (self._folder / "catalog.npz").unlink(missing_ok=True)
            self._adopt(Catalog(), TextIndex.create(self._folder / "text"), vectors)

    def _adopt(self, catalog: Catalog, text: TextIndex, vectors: VectorFile | None) -> None:
        slots = np.full(len(catalog.slot), -1, np.int32)
        if vectors:
            slots[: catalog.count] = vectors.slots(catalog.key[: catalog.count])
        nearest = vectors and NearestIndex(vectors, Clusters.load(vectors), slots)
        with self._swapping:
            catalog.slot, self._nearest = slots, nearest
            self._catalog, self._text, self._vectors = catalog, text, vectors
        lacking = (slots[: catalog.count] < 0) & (catalog.scope[: catalog.count] >= 0)
        self._recent, self._earlier = [], []
        self._enqueue(np.flatnonzero(lacking).tolist())

    def _enqueue(self, rows: list[int]) -> None:
        are_few = len(self._recent) + len(rows) <= _EMBEDDING_BATCH
        (self._recent if are_few else self._earlier).extend(rows)

    def _change_model(self, loaded: Loaded) -> None:
        if self._vectors and self._vectors.count:
            self._replaced_model = self._vectors.model.name
            _log.info("The model changed from %s to %s.", self._replaced_model, loaded.model.name)
        vectors = VectorFile.create(self._folder / "vectors", loaded.model)
        self._adopt(self._catalog, self._text, vectors)
        self._wake.set()

    def _embed_now(
        self, queue: list[int], below: float = math.inf, most: int = _EMBEDDING_BATCH
    ) -> bool:
        """Embed the first rows of a queue, of those ``below`` a row. False if there are none."""
        if not any(row < below for row in queue[:most]) or not (loaded := self.embedder()):
            return False
        with self._embedding:
            rows = [row for row in queue[:most] if row < below]
            self._embed(queue, rows, loaded.embedder.embed)
        return True

    def _embed_unasked(self) -> bool:
        """Embed a little on one core. No lock is held at low priority, so nobody waits for that."""
        if self._embed_now(self._recent, most=1):
            return True
        if not self._earlier or not (loaded := self.embedder()):
            return False
        queue = self._earlier
        self._embed(queue, queue[:_BACKGROUND_BATCH], partial(embed_in_background, loaded.embedder))
        return True

    def _embed(
        self, queue: list[int], rows: list[int], embed: Callable[[list[str]], list[Embedding]]
    ) -> None:
        """Give these rows their vectors, and take them off the queue."""

        def is_current() -> bool:
            """A rebuild, another model and closing all start new queues."""
            return queue is self._recent or queue is self._earlier

        with self._changing:
            if not (is_current() and (vectors := self._vectors)):
                return
            catalog, text = self._catalog, self._text.reader()
            keys = dict(zip(rows, catalog.key[rows].tolist(), strict=True))
            lacking = compress(rows, vectors.slots(catalog.key[rows]) < 0)
        texts = {keys[row]: _searched(data) for row, data in text.payloads(lacking).items()}
        embeddings = embed(list(texts.values())) if texts else []
        with self._embedding:
            if not (is_current() and (nearest := self._nearest)):
                return
            vectors.add(list(texts), embeddings)
            with self._changing:
                new = distinct(np.array(rows, np.intp))
                new = new[catalog.slot[new] < 0]
                slots = vectors.slots(catalog.key[new])
                nearest.add(new[slots >= 0], slots[slots >= 0])
                catalog.slot[new] = slots
                # A row whose text has changed meanwhile stays.
                done = takewhile(lambda row: keys.get(row) == int(catalog.key[row]), queue)
                del queue[: len(list(done))]

    def _keep(self) -> None:
        while not self._closing:
            self._wake.clear()
            try:
                if self._text.waiting >= _COMMIT_AT:
                    self._text.commit()
                if time.monotonic() - self._sealed_at > _SEAL_SECONDS:
                    self._seal()
                if not self._embed_unasked() and not self._wake.wait(_QUIET_SECONDS):
                    self._write_out()
                    if self._nearest and self._nearest.wants_clusters:
                        _clusterer.submit(self._cluster)
            except Exception as error:
                # Nothing is lost: the work stays queued, and all of it can be had from the graph.
                _log.warning("Indexing failed.", exc_info=not isinstance(error, KernelError))
                self._wake.clear()
                self._wake.wait(60)

    def _cluster(self) -> None:
        """Find the vectors' clusters anew, if it is time. Searches use the old ones meanwhile."""
        with self._clustering:
            with self._swapping:
                vectors, nearest = self._vectors, self._nearest
            if self._closing or not (vectors and nearest and nearest.wants_clusters):
                return
            clusters = Clusters.of(vectors, vectors.count)
            with self._embedding:
                if vectors is self._vectors and not self._closing:
                    self._nearest = NearestIndex(vectors, clusters, self.snapshot().slots.copy())
                    with suppress(OSError):  # On a full disk, the next daemon finds them again.
                        clusters.save(vectors)

    def _write_out(self) -> None:
        self._text.commit()
        self._seal()
        if self._unsaved >= _SAVE_AT:
            self._save()

    def _seal(self) -> None:
        with self._embedding:
            if self._vectors:
                self._vectors.seal()
            self._sealed_at = time.monotonic()

    def _save(self) -> None:
        with self._changing:
            if self._position:
                self._text.commit()
                self._catalog.save(self._folder / "catalog.npz", self._position, self._text.stamp)
                self._unsaved = 0


def _searched(payload: bytes) -> str:
    fields = orjson.loads(payload)
    return fields.get("searched") or fields["text"]


def disagreements(graph: View, catalog: Catalog, text: TextReader) -> list[str]:
    """Each kind of difference in words, with its first example. Writers must be held back."""
    wrong: list[str] = []
    expected: set[int] = set()
    for kind in RECALLABLE:
        nodes = [node for node in graph.find(kind) if is_recalled(node)]
        for start in range(0, len(nodes), _BATCH):
            batch = [(node, catalog.ids.find(node.id)) for node in nodes[start : start + _BATCH]]
            payloads = text.payloads(row for _, row in batch if row is not None)
            for node, row in batch:
                if row is None or row not in payloads:
                    wrong.append(node.id)
                    continue
                expected.add(row)
                scope = catalog.labels.find(node.scope)
                is_past = node.status not in ("current", "active")
                if (
                    node.text not in orjson.loads(payloads[row])["text"]
                    or catalog.scope[row] != scope
                    or catalog.audience[row] != (-1 if is_past else scope)
                ):
                    wrong.append(node.id)
    held = np.flatnonzero(catalog.scope[: catalog.count] >= 0).tolist()
    extra = [id for row in held if row not in expected and (id := catalog.ids[row])]
    faults = {"missing or out of date": wrong, "that the graph does not offer": extra}
    return [
        f"Recall's index has {len(ids)} entries {fault}, such as {ids[0]}."
        for fault, ids in faults.items()
        if ids
    ]
