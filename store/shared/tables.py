"""One journal's rows in the database, and all the SQL that reads or writes them.

``journals`` has a row for each project, which says where its chain ends. Whatever adds to a journal
first updates that row on a condition, so of two rivals one wins and the other changes nothing.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime

from psycopg.sql import SQL, Identifier

from ...migrations import current_format
from ...protocol.errors import KernelError
from ..journal import Entry, Position
from ..node import Membership
from .database import LONG_PATIENCE, PATIENCE, Connection, Database, Link

_SCHEMA = """
CREATE TABLE kk.journals (
    id bigint PRIMARY KEY,
    name text NOT NULL UNIQUE,
    project text NOT NULL,
    format integer NOT NULL,
    seq bigint NOT NULL,
    hash text NOT NULL,
    erased_at bigint NOT NULL DEFAULT 0,
    snapshot_at bigint NOT NULL DEFAULT 0
);
CREATE TABLE kk.entries (
    journal bigint REFERENCES kk.journals ON DELETE CASCADE,
    seq bigint,
    hash text NOT NULL,
    erases boolean NOT NULL DEFAULT false,
    line bytea NOT NULL,
    PRIMARY KEY (journal, seq)
);
CREATE TABLE kk.snapshots (
    journal bigint REFERENCES kk.journals ON DELETE CASCADE,
    seq bigint,
    part integer,
    line bytea NOT NULL,
    PRIMARY KEY (journal, seq, part)
);
CREATE TABLE kk.blobs (
    journal bigint REFERENCES kk.journals ON DELETE CASCADE,
    hash text,
    content bytea, -- null once it has been erased
    PRIMARY KEY (journal, hash)
);
CREATE TABLE kk.tokens (
    journal bigint PRIMARY KEY REFERENCES kk.journals ON DELETE CASCADE,
    content bytea NOT NULL
);
"""

_APPEND = """
WITH moved AS (
    UPDATE kk.journals SET seq = %(seq)s, hash = %(hash)s, format = %(format)s,
        erased_at = CASE WHEN %(erases)s THEN %(seq)s ELSE erased_at END
    WHERE id = %(id)s AND hash = %(previous)s AND format <= %(format)s RETURNING id
), blobs AS (
    INSERT INTO kk.blobs SELECT id, blob.* FROM moved,
        unnest(%(hashes)s::text[], %(contents)s::bytea[]) AS blob
    ON CONFLICT (journal, hash) DO UPDATE SET content = excluded.content
    WHERE blobs.content IS NULL
)
INSERT INTO kk.entries SELECT id, %(seq)s, %(hash)s, %(erases)s, %(line)s FROM moved
RETURNING pg_notify(%(channel)s, '')::text
"""

# This is the first version that can drop a silent session, and so a frozen node's lock.
_OLDEST_SERVER = 14
# A slow link is given a second more for each so many bytes.
_BYTES_A_SECOND = 1 << 20


@dataclass(frozen=True)
class Head:
    """A journal as the database has it now."""

    position: Position
    #: The last commit that erased something, and the last that the snapshot covers.
    erased_at: int
    snapshot_at: int
    time: datetime
    #: Whether it has the commit that was asked about.
    holds: bool


@dataclass(frozen=True)
class Listed:
    id: int
    #: The name of the project's entity, which all nodes must agree on.
    project: str


def find(link: Link, name: str) -> Listed | None:
    """The journal of that name. The first caller creates the tables."""
    with link.transaction() as sql:
        if sql.info.server_version < _OLDEST_SERVER * 10_000:
            raise KernelError(
                "database_error",
                f"The server is PostgreSQL {sql.info.server_version // 10_000}.",
                hint=f"Use version {_OLDEST_SERVER} or later. Nothing was changed.",
            )
        sql.execute("SELECT pg_advisory_xact_lock(hashtext('kk.journals'))")
        asked = "SELECT to_regnamespace('kk'), to_regclass('kk.journals')"
        [(has_schema, has_tables)] = sql.execute(asked)
        if not has_schema:
            sql.execute("CREATE SCHEMA kk")
        if not has_tables:
            sql.execute(_SCHEMA)
        row = sql.execute("SELECT id, project FROM kk.journals WHERE name = %s", [name]).fetchone()
    return Listed(*row) if row else None


class Tables:
    def __init__(self, link: Link, id: int, name: str) -> None:
        self.link, self.id, self.name = link, id, name
        self.channel = f"kk_{id}"

    @classmethod
    def of(cls, membership: Membership) -> "Tables":
        """With a link of its own, which the caller closes."""
        return cls(Link(Database.of(membership)), membership.id, membership.name)

    def create(
        self,
        project: str,
        end: Position,
        entries: Iterable[tuple[Entry, bool]],
        blobs: Iterable[tuple[str, bytes]],
        tokens: bytes,
    ) -> bool:
        """Fill a new journal, all or nothing. False if the name was taken meanwhile.

        Each entry comes with whether it is an erasure.
        """
        with self.link.transaction() as sql:
            made = sql.execute(
                "INSERT INTO kk.journals VALUES (%s, %s, %s, %s, %s, %s) ON CONFLICT DO NOTHING",
                [self.id, self.name, project, current_format(), *end],
            )
            if not made.rowcount:
                return False
            with sql.cursor().copy("COPY kk.entries FROM STDIN (FORMAT binary)") as copy:
                copy.set_types(["int8", "int8", "text", "bool", "bytea"])
                for entry, erases in entries:
                    copy.write_row([self.id, *entry.position, erases, entry.encode()])
            sql.execute(
                "UPDATE kk.journals SET erased_at = (SELECT coalesce(max(seq), 0) FROM kk.entries "
                "WHERE journal = id AND erases) WHERE id = %s",
                [self.id],
            )
            for blob in blobs:
                sql.execute("INSERT INTO kk.blobs VALUES (%s, %s, %s)", [self.id, *blob])
            sql.execute("INSERT INTO kk.tokens VALUES (%s, %s)", [self.id, tokens])
        return True

    def head(self, seen: Position) -> Head:
        """Refuses a journal that is gone, or that this release cannot read."""
        rows = self.link.ask(
            "SELECT format, seq, hash, erased_at, snapshot_at, clock_timestamp(), %(seq)s = 0 OR "
            "EXISTS (SELECT FROM kk.entries e WHERE (e.journal, e.seq, e.hash) = "
            "(id, %(seq)s, %(hash)s)) FROM kk.journals WHERE id = %(id)s",
            id=self.id,
            seq=seen.seq,
            hash=seen.hash,
        )
        if not rows:
            raise self._gone()
        [(format, seq, hash, *rest)] = rows
        if format > current_format():
            raise KernelError(
                "store_too_new",
                f"The journal {self.name} has format {format}; this release reads formats up to "
                f"{current_format()}.",
                hint="Upgrade Knowledge Kernel on this node. Its store was not touched.",
            )
        return Head(Position(seq, hash), *rest)

    def append(self, previous: Position, entry: Entry, blobs: Mapping[str, bytes]) -> bool:
        """Whether the entry is in the journal now. Sent twice, it is stored once."""
        size = len(entry.payload) + sum(map(len, blobs.values()))
        values = self._appending(previous, entry, blobs)
        if self.link.ask(_APPEND, PATIENCE + size / _BYTES_A_SECOND, **values):
            return True
        # An earlier attempt may have stored it. Only a write waits for the standby to have it too.
        stored = self.link.ask(
            "UPDATE kk.entries SET hash = hash WHERE (journal, seq, hash) = "
            "(%(id)s, %(seq)s, %(hash)s) RETURNING seq",
            **values,
        )
        return bool(stored)

    def erase(
        self, previous: Position, entry: Entry, rewritten: Iterable[Entry], blobs: list[str]
    ) -> bool:
        """Append an erasure and carry it out, unless the journal has moved on."""
        with self.link.transaction() as sql:
            values = self._appending(previous, entry, {}) | {"erases": True}
            if not sql.execute(_APPEND, values).rowcount:
                return False
            sql.cursor().executemany(
                "UPDATE kk.entries SET line = %s WHERE journal = %s AND seq = %s",
                ((old.encode(), self.id, old.position.seq) for old in rewritten),
            )
            sql.execute(
                "UPDATE kk.blobs SET content = NULL WHERE journal = %s AND hash = ANY(%s)",
                [self.id, blobs],
            )
            sql.execute("UPDATE kk.journals SET snapshot_at = 0 WHERE id = %s", [self.id])
            sql.execute("DELETE FROM kk.snapshots WHERE journal = %s", [self.id])
        return True

    def listen(self, connection: Connection) -> None:
        connection.execute(SQL("LISTEN {}").format(Identifier(self.channel)))

    def lines_after(self, seq: int, most: int) -> list[bytes]:
        """Empty once an erasure follows ``seq``: the earlier lines are then out of date too."""
        rows = self.link.ask(
            "SELECT line FROM kk.entries WHERE journal = %(id)s AND seq > %(seq)s "
            "AND seq <= %(seq)s + %(most)s::bigint "
            "AND (SELECT erased_at FROM kk.journals WHERE id = %(id)s) <= %(seq)s ORDER BY seq",
            PATIENCE * 5,
            id=self.id,
            seq=seq,
            most=most,
        )
        return [line for (line,) in rows]

    def erasures_after(self, position: Position) -> list[bytes]:
        rows = self.link.ask(
            "SELECT line FROM kk.entries WHERE journal = %(id)s AND seq > %(seq)s AND erases",
            LONG_PATIENCE,
            id=self.id,
            seq=position.seq,
        )
        return [line for (line,) in rows]

    def all_lines(self, *, whole: bool) -> Iterator[bytes]:
        """The snapshot and the entries after it, or with ``whole`` every entry."""
        with self.link.transaction() as sql:
            sql.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            after = 0
            if not whole:
                asked = "SELECT snapshot_at FROM kk.journals WHERE id = %s"
                [(after,)] = sql.execute(asked, [self.id])
                parts = "SELECT line FROM kk.snapshots WHERE journal = %s ORDER BY part"
                yield from (line for (line,) in sql.cursor().stream(parts, [self.id], binary=True))
            tail = "SELECT line FROM kk.entries WHERE journal = %s AND seq > %s ORDER BY seq"
            for (line,) in sql.cursor().stream(tail, [self.id, after], binary=True):
                yield line

    def blob_hashes(self) -> dict[str, bool]:
        """Each blob's hash, and whether it has been erased."""
        asked = "SELECT hash, content IS NULL FROM kk.blobs WHERE journal = %(id)s"
        return dict(self.link.ask(asked, LONG_PATIENCE, id=self.id))

    def blob(self, hash: str) -> bytes | None:
        asked = "SELECT content FROM kk.blobs WHERE journal = %(id)s AND hash = %(hash)s"
        rows = self.link.ask(asked, LONG_PATIENCE, id=self.id, hash=hash)
        return rows[0][0] if rows else None

    def put_snapshot(self, position: Position, parts: Iterable[Entry]) -> None:
        """Replace the snapshot, unless an erasure or a failover has outdated the new one."""
        with self.link.transaction() as sql:
            for number, part in enumerate(parts):
                row = [self.id, position.seq, number, part.encode()]
                sql.execute("INSERT INTO kk.snapshots VALUES (%s, %s, %s, %s)", row)
            # Last, because writers wait for this row until the transaction ends.
            stands = sql.execute(
                "UPDATE kk.journals SET snapshot_at = %(seq)s WHERE id = %(id)s "
                "AND erased_at <= %(seq)s AND EXISTS (SELECT FROM kk.entries e "
                "WHERE (e.journal, e.seq, e.hash) = (id, %(seq)s, %(hash)s))",
                {"id": self.id, "seq": position.seq, "hash": position.hash},
            )
            if stands.rowcount:
                others = "DELETE FROM kk.snapshots WHERE journal = %s AND seq <> %s"
                sql.execute(others, [self.id, position.seq])
            else:
                sql.execute("ROLLBACK AND CHAIN")

    def weak_settings(self) -> list[str]:
        """The settings, as this node's sessions have them, under which a commit can be lost."""
        rows = self.link.ask(
            "SELECT name || ' = ' || setting FROM pg_settings WHERE (name, setting) IN "
            "(('fsync', 'off'), ('synchronous_commit', 'off'), ('synchronous_commit', 'local'))"
        )
        return [setting for (setting,) in rows]

    def tokens(self) -> bytes:
        rows = self.link.ask("SELECT content FROM kk.tokens WHERE journal = %(id)s", id=self.id)
        if not rows:
            raise self._gone()
        return rows[0][0]

    def swap_tokens(self, old: bytes, new: bytes) -> bool:
        """False if another node has changed them since ``old`` was read."""
        swapped = self.link.ask(
            "UPDATE kk.tokens SET content = %(new)s WHERE journal = %(id)s "
            "AND content IN (%(old)s, %(new)s) RETURNING journal",
            id=self.id,
            old=old,
            new=new,
        )
        return bool(swapped)

    def _appending(
        self, previous: Position, entry: Entry, blobs: Mapping[str, bytes]
    ) -> dict[str, object]:
        return {
            "id": self.id,
            "previous": previous.hash,
            "seq": entry.position.seq,
            "hash": entry.position.hash,
            "line": entry.encode(),
            "erases": False,
            "format": current_format(),
            "hashes": list(blobs),
            "contents": list(blobs.values()),
            "channel": self.channel,
        }

    def _gone(self) -> KernelError:
        return KernelError(
            "journal_gone",
            f"The database no longer has the journal {self.name} that this node joined.",
            hint="Restore the database, or keep this node's copy with `kk store leave --force`.",
        )
