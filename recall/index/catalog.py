"""The part of the graph that recall walks, as arrays with a row for each thing it can return.

A hop costs the graph engine milliseconds and these arrays microseconds. They hold no text of a
memory or a claim. One thread changes the catalog while others read rows below ``count``.
"""

import math
import zipfile
from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import orjson
from numpy.typing import NDArray

from ...ontology.names import name_key
from ...protocol.files import replacing
from ...store.journal import Position
from .columns import Lookup, Mask, Numbering, Pairs, Rows, Scores, extended

#: Raise it when the terms, the entries or the columns change: the indexes are then rebuilt.
FORMAT = 3


class Line(NamedTuple):
    """One row. Strings are numbers from ``Catalog.labels``, -1 is none, times are POSIX seconds."""

    #: -1 for a row that is gone or never recalled.
    scope: int = -1
    #: Its scope, for a row that is recalled when the query names no time; else -1.
    audience: int = -1
    kind: int = 0
    cues: int = 0
    length: int = 0
    key: int = 0
    gist: int = 0
    speaker: int = -1
    thread: int = -1
    entity: int = -1
    aspect: int = -1
    lineage: int = 0
    version: int = 0
    start: float = math.inf
    end: float = math.inf
    recorded: float = math.inf
    archived: float = math.inf


_LINE = np.dtype(
    [
        *[("scope", "i4"), ("audience", "i4"), ("kind", "i1"), ("cues", "i1"), ("length", "i4")],
        *[("key", "u8"), ("gist", "u8"), ("speaker", "i4"), ("thread", "i4"), ("entity", "i4")],
        *[("aspect", "i4"), ("lineage", "u8"), ("version", "i8")],
        *[("start", "f8"), ("end", "f8"), ("recorded", "f8"), ("archived", "f8")],
    ]
)
_POINTERS = ("before", "after", "slot")
_PAIRS = ("mentions", "support")
_NUMBERINGS = ("ids", "labels")


class KnownEntity(NamedTuple):
    scope: str
    name: str


class KnownLink(NamedTuple):
    target: str
    scope: str
    type: str
    confidence: float
    strength: float
    start: float
    end: float | None


class Catalog:
    scope: Rows
    audience: Rows
    kind: Rows
    cues: Rows
    length: Rows
    key: NDArray[np.uint64]
    gist: NDArray[np.uint64]
    speaker: Rows
    thread: Rows
    entity: Rows
    aspect: Rows
    lineage: NDArray[np.uint64]
    version: NDArray[np.int64]
    start: Scores
    end: Scores
    recorded: Scores
    archived: Scores
    #: The rows at the other ends of NEXT edges.
    before: Rows
    after: Rows
    #: Where the row's vector is, or -1 until it has one.
    slot: Rows

    def __init__(self) -> None:
        for name in Line._fields:
            setattr(self, name, np.empty(0, _LINE[name]))
        for name in _POINTERS:
            setattr(self, name, np.empty(0, np.int32))
        self.count = 0
        self.ids = Numbering()
        self.labels = Numbering()
        #: Memory rows and the entities that they mention; claim rows and their evidence rows.
        self.mentions = Pairs()
        self.support = Pairs()
        self.entities: dict[str, Sequence[str]] = {}
        self.pinned: frozenset[str] = frozenset()
        self.links: dict[str, dict[str, Sequence[Any]]] = {}
        #: The weight and time of last use of each aspect that has been used.
        self.weights: dict[str, Sequence[float]] = {}
        self.sources: dict[str, str] = {}
        #: The speakers that a name, or a first name, may mean.
        self.speakers: dict[str, list[int]] = {}
        self.scopes: frozenset[int] = frozenset()
        self.expiring: Rows = np.empty(0, np.int32)
        self._total_length = 0
        self._by_entity = Lookup()

    @property
    def mean_length(self) -> float:
        return max(self._total_length / max(self.count, 1), 1.0)

    def label(self, string: str | None) -> int:
        return -1 if string is None else self.labels.number(string)

    def speaker_label(self, speaker: str | None) -> int:
        label = self.label(speaker)
        for name in (speaker, speaker.partition(" ")[0]) if speaker else ():
            if label not in (known := self.speakers.get(name_key(name), [])):
                self.speakers[name_key(name)] = [*known, label]
        return label

    def known_entity(self, id: str) -> KnownEntity | None:
        found = self.entities.get(id)
        return KnownEntity(*found) if found else None

    def links_from(self, id: str) -> list[KnownLink]:
        return [KnownLink(*link) for link in list(self.links.get(id, {}).values())]

    def rows_about(self, entities: Sequence[int], count: int) -> Rows:
        """The claims and assertions of the entities with these labels, in the first rows."""
        return self._by_entity.places(self.entity[:count], entities)

    def put(self, rows: Sequence[int], lines: Sequence[Line]) -> None:
        """Set rows that ``ids`` has numbered."""
        new = np.full(len(self.ids) - self.count, -1, np.int32)
        values, places = np.array(lines, _LINE), np.array(rows, np.intp)
        for name in (*Line._fields, *_POINTERS):
            setattr(self, name, extended(getattr(self, name), self.count, new))
        self.slot[places[self.key[places] != values["key"]]] = -1
        self._total_length += int(values["length"].sum() - self.length[places].clip(0).sum())
        moved = (self.entity[places] != values["entity"]) & (places < self.count)
        for name in Line._fields:
            getattr(self, name)[places] = values[name]
        if (values["entity"][moved] >= 0).any():
            self._by_entity = Lookup()
        self.scopes |= {line.scope for line in lines} - {-1}
        if len(expiring := places[(values["audience"] >= 0) & (values["end"] < math.inf)]):
            self.expiring = np.union1d(self.expiring, expiring)
        self.count = len(self.ids)

    def join(self, first: int, second: int) -> None:
        self.after[first], self.before[second] = second, first

    def part(self, first: int, second: int) -> None:
        if self.after[first] == second:
            self.after[first] = -1
        if self.before[second] == first:
            self.before[second] = -1

    def scope_labels(self, scopes: Iterable[str]) -> list[int]:
        labels = (self.labels.find(scope) for scope in scopes)
        return [label for label in labels if label in self.scopes]

    def shown_to(self, scopes: list[int], count: int, *, past: bool) -> Mask:
        """The rows of these scopes; with ``past``, those that no longer hold as well."""
        column = (self.scope if past else self.audience)[:count]
        shown = column == scopes[0] if scopes else np.zeros(count, np.bool_)
        for scope in scopes[1:]:
            shown |= column == scope
        return shown

    def save(self, path: Path, position: Position, text_stamp: int) -> None:
        arrays: dict[str, Any] = {
            name: getattr(self, name)[: self.count] for name in (*Line._fields, "before", "after")
        }
        arrays |= {name: getattr(self, name).table() for name in _PAIRS}
        for name in _NUMBERINGS:
            arrays[f"{name}_text"], arrays[f"{name}_table"] = getattr(self, name).packed()
        tables = {
            "format": FORMAT,
            "position": list(position),
            "text_stamp": text_stamp,
            "pinned": list(self.pinned),
            "scopes": list(self.scopes),
            **{name: getattr(self, name) for name in _TABLES},
        }
        packed = np.frombuffer(orjson.dumps(tables, default=list), np.uint8)
        with replacing(path) as file:
            np.savez(file, tables=packed, expiring=self.expiring, **arrays)

    @classmethod
    def load(cls, path: Path) -> tuple[Self, Position, int] | None:
        """What ``save`` was given; None if the file is missing, damaged or of another format."""
        try:
            with path.open("rb") as file, np.load(file) as saved:
                arrays: dict[str, NDArray[Any]] = dict(saved)
            tables = orjson.loads(arrays.pop("tables").data)
        except (OSError, ValueError, KeyError, EOFError, RuntimeError, zipfile.BadZipFile):
            return None
        if tables["format"] != FORMAT:
            return None
        catalog = cls()
        for name in _NUMBERINGS:
            packed = arrays.pop(f"{name}_text"), arrays.pop(f"{name}_table")
            setattr(catalog, name, Numbering(*packed))
        for name, array in arrays.items():
            setattr(catalog, name, Pairs(array) if name in _PAIRS else array)
        for name in _TABLES:
            setattr(catalog, name, tables[name])
        catalog.pinned, catalog.scopes = frozenset(tables["pinned"]), frozenset(tables["scopes"])
        catalog.count = len(catalog.ids)
        catalog.slot = np.full(catalog.count, -1, np.int32)
        catalog._total_length = int(catalog.length.sum())
        return catalog, Position(*tables["position"]), tables["text_stamp"]


_TABLES = ("entities", "links", "weights", "sources", "speakers")


def seconds(time: datetime | None) -> float:
    """A time as the columns hold it; one that has not come is infinitely far off."""
    return time.timestamp() if time else math.inf
