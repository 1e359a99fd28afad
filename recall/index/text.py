"""The keyword index, on Tantivy. It also keeps what a result shows, so recall reads no graph.

A Tantivy commit takes about 100 ms. So new documents wait in memory, where they are searched with
the same formula, and are committed in batches.
"""

import shutil
import struct
import threading
import zlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from heapq import nlargest
from pathlib import Path
from typing import Self

import numpy as np
import orjson
import tantivy
from tantivy import Occur, Query

from ...codegraph.postings import K1, B, rarity
from .columns import Mask

# In a store of two notes, a word that both have is not thereby a common word.
_UNSEEN_DOCUMENTS = 30
_WRITER_BYTES = 32_000_000
_SEGMENT_FILES = ("idx", "pos", "term", "store", "fast", "fieldnorm")


@dataclass(frozen=True, slots=True)
class Document:
    scope: int
    terms: list[str]
    payload: bytes


@dataclass(frozen=True, slots=True)
class _Waiting:
    document: Document
    counts: Counter[str]
    line: str


class TextIndex:
    """Documents by row. Any thread may search; ``put`` and ``commit`` may run at the same time."""

    def __init__(self, folder: Path, index: tantivy.Index) -> None:
        self._folder = folder
        self._index = index
        index.config_reader(reload_policy="manual")
        self._searcher = index.searcher()
        self._waiting: dict[int, _Waiting | None] = {}
        self._stale_from: int | None = None
        self._closed = False
        self._state = threading.Lock()
        self._committing = threading.Lock()

    @classmethod
    def create(cls, folder: Path) -> Self:
        shutil.rmtree(folder, ignore_errors=True)
        # A thread of the index that was here may put its lock file back, which keeps the folder.
        folder.mkdir(parents=True, exist_ok=True)
        schema = tantivy.SchemaBuilder()
        schema.add_unsigned_field("row", indexed=True, fast=True)
        schema.add_unsigned_field("scope", indexed=True)
        schema.add_text_field("terms", tokenizer_name="whitespace")
        schema.add_bytes_field("payload", stored=True)
        return cls(folder, tantivy.Index(schema.build(), str(folder), reuse=False))

    @classmethod
    def open(cls, folder: Path, stamp: int, rows: int) -> Self | None:
        """The index if it is whole and has reached ``stamp``, else None.

        It may be further on; its rows from ``rows`` up go at the next commit.
        """
        try:
            meta = orjson.loads((folder / "meta.json").read_bytes())
            if meta["opstamp"] < stamp or not all(map(_is_whole, _files(folder, meta["segments"]))):
                return None
            opened = cls(folder, tantivy.Index.open(str(folder)))
        except (OSError, ValueError, KeyError, TypeError, struct.error):
            return None
        opened._stale_from = rows
        return opened

    @property
    def waiting(self) -> int:
        return len(self._waiting)

    @property
    def stamp(self) -> int:
        """Rises with every commit."""
        return orjson.loads((self._folder / "meta.json").read_bytes())["opstamp"]

    def put(self, documents: Mapping[int, Document | None]) -> None:
        """Add or replace rows, or with None remove them. Searches see it at once."""
        waiting = {
            row: new and _Waiting(new, Counter(new.terms), f" {' '.join(new.terms)} ")
            for row, new in documents.items()
        }
        with self._state:
            # Replaced, never changed: searches hold on to the one that they began with.
            self._waiting = self._waiting | waiting

    def commit(self) -> None:
        with self._committing:
            if self._closed or not (batch := self._waiting):
                return
            writer = self._index.writer(_WRITER_BYTES, 1)
            try:
                self._write(writer, batch)
                writer.commit()
            finally:
                writer.wait_merging_threads()
            self._stale_from = None
            self._index.reload()
            with self._state:
                self._searcher = self._index.searcher()
                self._waiting = {
                    row: new
                    for row, new in self._waiting.items()
                    if row not in batch or batch[row] is not new
                }

    def close(self) -> None:
        """Write nothing more to the folder. Readers carry on."""
        with self._committing:
            self._closed = True

    def reader(self) -> "TextReader":
        with self._state:
            return TextReader(self._index.schema, self._searcher, self._waiting)

    def _write(self, writer: tantivy.IndexWriter, batch: Mapping[int, _Waiting | None]) -> None:
        schema = self._index.schema
        if self._stale_from is not None:
            unsigned = tantivy.FieldType.Unsigned
            writer.delete_documents_by_query(
                Query.range_query(schema, "row", unsigned, self._stale_from)
            )
        writer.delete_documents_by_query(Query.term_set_query(schema, "row", list(batch)))
        for row, new in batch.items():
            if new:
                document = tantivy.Document()
                document.add_unsigned("row", row)
                document.add_unsigned("scope", new.document.scope)
                document.add_text("terms", new.line)
                document.add_bytes("payload", new.document.payload)
                writer.add_document(document)


class TextReader:
    """One state of the index. Searches return rows with their scores, best first."""

    def __init__(
        self,
        schema: tantivy.Schema,
        searcher: tantivy.Searcher,
        waiting: Mapping[int, _Waiting | None],
    ) -> None:
        self._schema = schema
        self._searcher = searcher
        self._waiting = waiting
        self._fresh = {row: new for row, new in waiting.items() if new}
        self._frequencies: dict[str, int] = {}
        self.size = searcher.num_docs + len(self._fresh)

    def frequency(self, term: str) -> int:
        """How many documents have the term."""
        if term not in self._frequencies:
            fresh = sum(term in new.counts for new in self._fresh.values())
            self._frequencies[term] = fresh + self._searcher.doc_freq("terms", term)
        return self._frequencies[term]

    def rarity(self, term: str) -> float:
        return rarity(self.frequency(term), self.size + _UNSEEN_DOCUMENTS)

    def matching(
        self, terms: Sequence[str], among: "Among", limit: int, mean_length: float
    ) -> dict[int, float]:
        """The documents with any of the terms, by BM25."""
        rarity = {term: self.rarity(term) for term in terms if self.frequency(term)}
        if not rarity:
            return {}
        any_term = Query.boolean_query([(Occur.Should, self._term(term)) for term in rarity])
        scores = self._search(any_term, among, limit)
        for row, new in self._fresh.items():
            if (shared := new.counts.keys() & rarity.keys()) and among.holds(row):
                damping = K1 * (1 - B + B * len(new.document.terms) / mean_length)
                scores[row] = sum(
                    rarity[term] * new.counts[term] * (K1 + 1) / (new.counts[term] + damping)
                    for term in sorted(shared)
                )
        return dict(sorted(scores.items(), key=lambda hit: (-hit[1], hit[0]))[:limit])

    def sharing(self, terms: Sequence[str], least: int, among: "Among", limit: int) -> list[int]:
        """Documents with at least so many of the terms: the best few, committed and waiting."""
        wanted = set(terms)
        shares = (
            (len(shared) / len(new.counts), row)
            for row, new in self._fresh.items()
            if len(shared := wanted & new.counts.keys()) >= least and among.holds(row)
        )
        each = (Query.term_query(self._schema, "terms", term, "freq") for term in terms)
        enough = Query.boolean_query([(Occur.Should, term) for term in each], least)
        committed = list(self._search(enough, among, limit))[:limit]
        return [*committed, *(row for _, row in nlargest(limit, shares))]

    def containing(self, phrase: Sequence[str], among: "Among", limit: int) -> list[int]:
        """The documents with these terms in a row."""
        if not all(map(self.frequency, phrase)):
            return []
        query = (
            Query.phrase_query(self._schema, "terms", list(phrase))
            if len(phrase) > 1
            else self._term(phrase[0])
        )
        line = f" {' '.join(phrase)} "
        fresh = [row for row, new in self._fresh.items() if line in new.line and among.holds(row)]
        return [*fresh, *self._search(query, among, limit)][:limit]

    def payloads(self, rows: Iterable[int]) -> dict[int, bytes]:
        """What was stored with each row that is still there."""
        found: dict[int, bytes] = {}
        committed: list[int] = []
        for row in rows:
            if new := self._fresh.get(row):
                found[row] = new.document.payload
            elif row not in self._waiting:
                committed.append(row)
        if committed:
            query = self._any_of("row", committed)
            for row, _, address in self._hits(query, len(committed)):
                found[row] = self._searcher.doc(address)["payload"][0]
        return found

    def _any_of(self, field: str, numbers: Iterable[int]) -> Query:
        """Not Tantivy's query for a set, which takes half a millisecond to prepare."""
        terms = (Query.term_query(self._schema, field, number, "basic") for number in numbers)
        return Query.boolean_query([(Occur.Should, term) for term in terms])

    def _term(self, term: str) -> Query:
        query = Query.term_query(self._schema, "terms", term, "freq")
        # Tantivy weighs a term by the committed documents alone.
        its_own = rarity(self._searcher.doc_freq("terms", term), self._searcher.num_docs)
        return Query.boost_query(query, self.rarity(term) / its_own)

    def _search(self, query: Query, among: "Among", limit: int) -> dict[int, float]:
        if among.scopes is not None:
            scoped = self._any_of("scope", among.scopes)
            query = query.and_must_match(Query.const_score_query(scoped, 0.0))
        asked = limit + limit // 4
        while True:  # Hidden rows never use up the limit: ask for more until it is met.
            hits = self._hits(query, asked)
            shown = {
                row: score
                for row, score, _ in hits
                if row not in self._waiting and among.holds(row)
            }
            if len(shown) >= limit or len(hits) < asked:
                return shown
            asked *= 4

    def _hits(self, query: Query, limit: int) -> list[tuple[int, float, tantivy.DocAddress]]:
        hits = self._searcher.search(query, limit, count=False).hits
        rows = self._searcher.fast_field_values("row", [address for _, address in hits])
        return [(int(row or 0), *hit) for row, hit in zip(rows, hits, strict=True)]


@dataclass(frozen=True, slots=True)
class Among:
    """The rows that a search may return. ``scopes`` only speeds it up, and may be None."""

    visible: Mask
    scopes: list[int] | None = None

    def holds(self, row: int) -> bool:
        return row < len(self.visible) and self.visible[row] is np.True_


def _files(folder: Path, segments: list[dict[str, str]]) -> Iterable[Path]:
    for segment in segments:
        name = segment["segment_id"].replace("-", "")
        yield from (folder / f"{name}.{ending}" for ending in _SEGMENT_FILES)


def _is_whole(path: Path) -> bool:
    """Tantivy ends each file with its checksum, but does not look at it when it opens one."""
    content = memoryview(path.read_bytes())
    footer_size, _magic = struct.unpack("<II", content[-8:])
    end = len(content) - 8 - footer_size
    return orjson.loads(content[end:-8])["crc"] == zlib.crc32(content[:end])
