"""Signet's export folder, and its SQLite file, which alone has aspects and claims."""

import json
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

from ....protocol.errors import KernelError
from ....protocol.problems import Problem
from ....protocol.text import clean
from ....workspace.jsonlines import JsonLine, read_json_lines
from ..candidate import Candidate
from ..contents import Contents, FoundClaim, FoundEntity, FoundLink, FoundMemory
from ..importer import Importer, other_scope
from ..registry import Format
from ..values import Fields

_EXPORTED = ("entities", "memories", "relations")
_GONE = ("is_deleted", "is_archived", "archived", "archived_at", "superseded_by")
_SQLITE_MAGIC = b"SQLite format 3\0"

#: For a table's name, each row with its file and its line or row number.
Rows = Callable[[str], Iterator[tuple[str, int, Mapping[str, Any]] | Problem]]


class SignetExport(Format):
    name = "signet"
    folder = True

    def recognises(self, file: Candidate) -> bool:
        needed = ("manifest.json", "memories.jsonl", "entities.jsonl")
        return all((file.path / name).is_file() for name in needed)

    def load(self, file: Candidate, importer: Importer) -> None:
        importer.take(file.path / "manifest.json", *(file.path / f"{t}.jsonl" for t in _EXPORTED))
        reader = _Reader(partial(_exported_rows, file), importer.ctx.scope)
        importer.sync(file, self.name, reader.read())


class SignetDatabase(Format):
    name = "signet-sqlite"

    def recognises(self, file: Candidate) -> bool:
        return file.named and file.head.startswith(_SQLITE_MAGIC)

    def load(self, file: Candidate, importer: Importer) -> None:
        try:
            with closing(_open(file.path)) as database:
                tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
                names = {name for (name,) in tables}
                if not {"memories", "entities"} <= names:
                    raise KernelError(
                        "unknown_format",
                        f"{file.uri} is a SQLite file, but not Signet's.",
                        hint="Save its rows as CSV or JSON Lines, and import those.",
                    )
                rows = partial(_stored_rows, database, names, file.uri)
                contents = _Reader(rows, importer.ctx.scope).read()
        except sqlite3.Error as error:
            raise KernelError(
                "unreadable_file",
                f"{file.uri} cannot be read: {error}.",
                hint="Stop Signet, or import a copy of the file.",
            ) from None
        importer.sync(file, self.name, contents)


def _open(path: Path) -> sqlite3.Connection:
    # With no log to replay, "immutable" spares the file's folder SQLite's helper files.
    logged = path.with_name(f"{path.name}-wal").exists()
    database = sqlite3.connect(
        f"{path.as_uri()}?{'mode=ro' if logged else 'immutable=1'}", uri=True
    )
    database.text_factory = _decoded
    database.row_factory = sqlite3.Row
    database.execute("PRAGMA trusted_schema = OFF")
    database.execute("BEGIN")
    return database


def _decoded(data: bytes) -> str:
    return clean(data.decode(errors="replace"))


def _stored_rows(
    database: sqlite3.Connection, tables: set[str], uri: str, table: str
) -> Iterator[tuple[str, int, Mapping[str, Any]]]:
    if table in tables:
        for number, row in enumerate(database.execute(f"SELECT * FROM {table}"), start=1):
            yield f"{uri}#{table}", number, dict(row)


def _exported_rows(
    folder: Candidate, table: str
) -> Iterator[tuple[str, int, Mapping[str, Any]] | Problem]:
    path, uri = folder.path / f"{table}.jsonl", f"{folder.uri}/{table}.jsonl"
    if table in _EXPORTED and path.exists():
        for item in read_json_lines(path, name=uri):
            yield (uri, item.line, item.fields) if isinstance(item, JsonLine) else item


class _Reader:
    """Takes one agent's current rows. Deleted, archived and superseded ones stay behind."""

    def __init__(self, rows: Rows, scope: str) -> None:
        self._rows, self._scope = rows, scope
        self._contents = Contents(title="Signet")
        self._entities: dict[str, str] = {}
        self._aspects: dict[str, tuple[str, str]] = {}
        self._memories: dict[str, tuple[str, ...]] = {}
        self._left_behind: set[str | None] = set()
        self._other_agents: set[str] = set()
        self._slots = Counter[tuple[str, str]]()

    def read(self) -> Contents:
        for table, add in (
            ("entities", self._entity),
            ("memories", self._memory),
            ("entity_aspects", self._aspect),
            ("entity_attributes", self._attribute),
            ("entity_dependencies", self._link),
            ("relations", self._link),
        ):
            for item in self._rows(table):
                if isinstance(item, Problem):
                    self._contents.problems.append(item)
                    continue
                uri, line, row = item
                try:
                    if self._is_wanted(fields := Fields(_with_lists(row)), uri):
                        add(fields)
                except KernelError as error:
                    self._contents.problems.append(Problem.of(error, uri, line))
        return self._contents

    def _is_wanted(self, fields: Fields, uri: str) -> bool:
        agent = fields.text("agent_id") or self._scope
        if agent != self._scope and agent not in self._other_agents:
            self._other_agents.add(agent)
            self._contents.problems.append(Problem.of(other_scope(agent), uri))
        parents = ("entity_id", "aspect_id", "source_entity_id", "target_entity_id")
        current = (
            agent == self._scope
            and all(fields.text(mark) in (None, "0", "false") for mark in _GONE)
            and (fields.text("status", "state") or "active").casefold() == "active"
            and (fields.text("visibility") or "").casefold() != "archived"
            and self._left_behind.isdisjoint(filter(None, map(fields.text, parents)))
        )
        if not current:
            self._left_behind.add(fields.text("id"))
        return current

    def _entity(self, fields: Fields) -> None:
        name = self._entities[fields.required("id")] = fields.required("name")
        self._contents.entities.append(
            FoundEntity(
                name=name,
                type=fields.text("entity_type"),
                description=fields.text("description"),
                pinned=fields.text("pinned") in ("1", "true"),
            )
        )

    def _memory(self, fields: Fields) -> None:
        id, text = fields.required("id"), fields.required("content")
        labels = filter(None, (fields.text("type"), fields.text("project")))
        memory = FoundMemory(
            identity=("signet", id, text),
            text=text,
            ref=id,
            speaker=fields.text("who"),
            at=fields.time("created_at"),
            tags=tuple(dict.fromkeys([*fields.texts("tags"), *labels])),
        )
        self._memories[id] = memory.identity
        self._contents.memories.append(memory)

    def _aspect(self, fields: Fields) -> None:
        entity = _referred(self._entities, fields, "entity_id")
        self._aspects[fields.required("id")] = entity, fields.required("name")

    def _attribute(self, fields: Fields) -> None:
        entity, aspect = _referred(self._aspects, fields, "aspect_id")
        value = fields.required("content")
        # Older rows have no key, and are named by their first words.
        key = fields.text("claim_key") or " ".join(value.split()[:6])[:80]
        parts = aspect, fields.text("group_key") or "general", key
        slot = "/".join(part.replace("/", " ") for part in parts)
        # Signet lets several values share a slot, and none of them may displace another.
        self._slots[entity, slot.casefold()] += 1
        count = self._slots[entity, slot.casefold()]
        self._contents.claims.append(
            FoundClaim(
                entity=entity,
                slot=slot if count == 1 else f"{slot} {count}",
                value=value,
                kind="constraint" if fields.text("kind") == "constraint" else "attribute",
                confidence=fields.share("confidence") or None,
                valid_from=fields.time("created_at"),
                evidence=self._memories.get(fields.text("memory_id") or ""),
            )
        )

    def _link(self, fields: Fields) -> None:
        self._contents.links.append(
            FoundLink(
                source=_referred(self._entities, fields, "source_entity_id"),
                type=fields.required("relation_type", "dependency_type"),
                target=_referred(self._entities, fields, "target_entity_id"),
                confidence=fields.share("confidence"),
                strength=fields.share("strength"),
                reason=fields.text("reason"),
            )
        )


def _with_lists(row: Mapping[str, Any]) -> Mapping[str, Any]:
    """Tags are stored as text: with commas between them, or as a JSON array."""
    if isinstance(tags := row.get("tags"), str) and tags.startswith("["):
        with suppress(ValueError, RecursionError):
            return {**row, "tags": json.loads(tags)}
    return row


def _referred(known: Mapping[str, Any], fields: Fields, column: str) -> Any:
    if (id := fields.required(column)) not in known:
        raise KernelError(
            "dangling_reference",
            f"'{column}' is {id!r}, which names nothing in this export.",
            hint="Export from Signet again, or remove the row.",
        )
    return known[id]
