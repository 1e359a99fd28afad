"""Reads files and commits into the cache."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, pairwise
from pathlib import Path
from typing import NamedTuple

from ...protocol.redaction import redact
from ...protocol.wire import Progress
from ...workspace.checkout import Checkout
from ...workspace.git import Git
from ...workspace.history import Revision, read_commits
from ...workspace.sources import own_text
from ...workspace.symbols import Outline, outline
from ...workspace.tree import Tree
from .cache import Batch, Cache, Row
from .postings import Collector
from .terms import FILE_NAME, FOLDER, MESSAGE, NAME, PATH, TOPIC, topic

# A larger file is known by its path alone.
_LARGEST_FILE_BYTES = 512 << 10
_BATCH_BYTES, _BATCH_COMMITS = 4 << 20, 2500
_PASSAGE_LINES = 24
_MESSAGE_CHARACTERS = 600


class Version(NamedTuple):
    """One content of one path."""

    path: str
    id: str
    #: ``.gitattributes`` says that the team wrote it.
    declared: bool

    @property
    def key(self) -> str:
        return f"{self.id} {self.declared:d} {self.path}"


def add_files(
    cache: Cache, checkout: Checkout, tree: Tree, versions: Sequence[Version], progress: Progress
) -> None:
    """A file's summary is the sizes of an ``Entry``, or None if it is left out."""
    done = 0
    for batch, to_read in _batches(checkout.root, versions):
        progress("Reading files", done, len(versions))
        cache.add(_file_batch(cache.next_number(), batch, checkout.read(tree, to_read)))
        done += len(batch)


def add_commits(cache: Cache, git: Git, revisions: Sequence[Revision], progress: Progress) -> None:
    """A commit's summary is its time, its words and its changes."""
    for done in range(0, len(revisions), _BATCH_COMMITS):
        progress("Reading commits", done, len(revisions))
        wanted = revisions[done : done + _BATCH_COMMITS]
        rows, messages = list[Row](), Collector(MESSAGE)
        commits = zip(wanted, read_commits(git, wanted), strict=True)
        for number, (revision, commit) in enumerate(commits, cache.next_number()):
            message = redact(commit.message)[0][:_MESSAGE_CHARACTERS]
            words = messages.add(number, message) if commit.changes else 0
            summary = commit.at, words, list(map(tuple, commit.changes))
            rows.append(Row(number, revision.key, summary, (commit.id, commit.author, message)))
        cache.add(Batch("commits", rows, messages.packed()))


def _batches(root: Path, versions: Sequence[Version]) -> Iterator[tuple[list[Version], list[str]]]:
    """Batches of a bounded size, each with those of its paths that are small enough to read."""
    batch, to_read, total = list[Version](), list[str](), 0
    for version in versions:
        size = 0
        with suppress(OSError):
            size = (root / version.path).lstat().st_size
        batch.append(version)
        if size <= _LARGEST_FILE_BYTES:
            to_read.append(version.path)
            total += size
        if total >= _BATCH_BYTES:
            yield batch, to_read
            batch, to_read, total = [], [], 0
    if batch:
        yield batch, to_read


def _file_batch(first: int, versions: Sequence[Version], contents: Mapping[str, bytes]) -> Batch:
    rows, body, names, paths = list[Row](), Collector(), Collector(NAME), Collector(PATH)
    for number, version in enumerate(versions, first):
        text = own_text(version.path, contents.get(version.path, b""), declared=version.declared)
        if text is None:
            rows.append(Row(number, version.key, None, None))
            continue
        found, lines = outline(version.path, text.encode()), text.split("\n")
        words = sum(
            body.add(number, "\n".join(lines[start - 1 : end - 1]), start)
            for start, end in _passages(found, len(lines))
        )
        for symbol in found.symbols:
            names.add(number, symbol.name.rpartition(".")[2], symbol.line)
        folder, _, name = version.path.rpartition("/")
        paths.add(number, folder, FOLDER)
        paths.add(number, name, FILE_NAME)
        topic_words = paths.add(number, " ".join(topic(version.path)), TOPIC)
        line_count = len(lines) - (not lines[-1])
        rows.append(Row(number, version.key, (words, line_count, topic_words), found))
    return Batch("files", rows, chain(body.packed(), names.packed(), paths.packed()))


def _passages(found: Outline, lines: int) -> Iterator[tuple[int, int]]:
    """Short runs of lines, none of which crosses the start or the end of a symbol."""
    edges = (line for symbol in found.symbols for line in (symbol.line, symbol.end_line + 1))
    return pairwise(sorted({*range(1, lines + 1, _PASSAGE_LINES), *edges, lines + 1}))
