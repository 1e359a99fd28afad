"""Carrying a whole journal, and the blobs that it names, between the database and a folder."""

import re
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice, takewhile
from pathlib import Path

from ...protocol.files import flush
from ..blobs import Blobs
from ..changes import ChangeSet
from ..journal import JOURNAL, START, Commit, Entry, Position, checked, fold, read_checked, verify
from .tables import Tables

# This is how a row refers to a large value. A run's baseline and a mirror's files are named by bare
# hashes, because they hold a checkout's files, and stay on its node.
_BLOB_REFERENCE = re.compile(rb"blobs/([0-9a-f]{64})")
_ROWS_A_PART = 10_000


def named_blobs(lines: Iterable[bytes]) -> set[str]:
    return {hash.decode() for line in lines for hash in _BLOB_REFERENCE.findall(line)}


def held_blobs(blobs: Blobs, hashes: Iterable[str]) -> Iterator[tuple[str, bytes]]:
    return ((hash, content) for hash in hashes if (content := blobs.read(hash)) is not None)


def fetch_blobs(tables: Tables, blobs: Blobs, hashes: Iterable[str]) -> None:
    for hash in hashes:
        if blobs.read(hash) is None and (content := tables.blob(hash)) is not None:
            blobs.put(content)


def match_blobs(tables: Tables, blobs: Blobs) -> None:
    """Fetch every blob that is missing here, and remove those that have been erased."""
    for hash, erased in tables.blob_hashes().items():
        if erased:
            blobs.remove(hash)
        else:
            fetch_blobs(tables, blobs, [hash])


def upload(tables: Tables, folder: Path, project: str, tokens: bytes) -> bool:
    """Make a new journal of a store's. False if its name was taken meanwhile."""
    path = folder / JOURNAL
    with path.open("rb") as lines:
        blobs = held_blobs(Blobs(folder / "blobs"), named_blobs(lines))
    entries = ((entry, "rewrites" in content) for entry, content in read_checked(path))
    return tables.create(project, verify(path), entries, blobs, tokens)


@contextmanager
def downloaded(tables: Tables, folder: Path, *, whole: bool) -> Generator[tuple[Path, Position]]:
    """Yield a checked copy of the journal and where it ends. It goes unless it is renamed."""
    copy = folder / ".download.partial"
    try:
        copy.touch(0o600)
        with copy.open("wb") as file:
            file.writelines(tables.all_lines(whole=whole))
            file.flush()
            flush(file.fileno())
        yield copy, verify(copy)
    finally:
        copy.unlink(missing_ok=True)


def take_snapshot(tables: Tables, path: Path, position: Position) -> None:
    """Fold a journal file up to ``position``, and store that for new nodes to start from."""
    with path.open("rb") as file:
        # Commits go on meanwhile, so the last line may be half written.
        lines = takewhile(lambda line: _is_within(line, position), file)
        rows = fold(Commit.of(*read) for read in checked(lines, START, str(path)))
    tables.put_snapshot(position, (Entry.of_snapshot(position, part) for part in _parts(rows)))


def _is_within(line: bytes, position: Position) -> bool:
    return (entry := Entry.parse(line)) is not None and entry.position.seq <= position.seq


def _parts(rows: ChangeSet) -> Iterator[ChangeSet]:
    nodes, edges = iter(rows.nodes.items()), iter(rows.edges.items())
    while part := dict(islice(nodes, _ROWS_A_PART)):
        yield ChangeSet(nodes=part)
    while part := dict(islice(edges, _ROWS_A_PART)):
        yield ChangeSet(edges=part)
