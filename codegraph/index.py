"""The index that ranking reads: each file's terms and each commit's, by their rows in the cache."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..protocol.redaction import redact
from ..protocol.wire import Progress
from ..workspace.checkout import Checkout
from ..workspace.git import Git
from ..workspace.history import Revision, read_commits, revisions
from ..workspace.tree import LINK, Edits, Tree
from .cache import Batch, Cache, Row
from .contents import OUTLINE, Contents
from .file_kinds import Reason, own_paths, own_text, why_not_own
from .layout import Described, History, Layout, Places, places_by_number
from .postings import Collector
from .symbols import Outline
from .terms import FILE_NAME, FOLDER, MESSAGE, NAME, PATH, TOPIC, topic

#: How many of the newest commits are followed.
COMMITS = 5000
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


class Entry(NamedTuple):
    """A file's row in the cache, and its size."""

    number: int
    words: int
    lines: int
    topic_words: int


@dataclass(frozen=True)
class Index:
    tree: Tree
    entries: Mapping[str, Entry]
    layout: Layout

    @cached_property
    def table(self) -> Places:
        """A row for each field of ``Entry``, with the files by place."""
        flat = chain.from_iterable(map(self.entries.__getitem__, self.layout.paths))
        return np.fromiter(flat, np.int64).reshape(-1, len(Entry._fields)).T

    @cached_property
    def place_of_number(self) -> Places:
        return places_by_number(self.table[0])

    def described(self, cache: Cache, commits: Iterable[int]) -> dict[int, Described]:
        numbers = {int(self.layout.history.numbers[commit]): commit for commit in commits}
        details = cache.details("commits", numbers)
        return {numbers[number]: Described(*fields) for number, fields in details.items()}

    def left_out(self, contents: Contents) -> dict[str, Reason]:
        """Whatever is in the checkout's folder and not in the index. A folder ends in a slash."""
        checkout, files = contents.checkout, self.tree.files
        others = [path for path in files if path not in self.entries]
        own = own_paths(checkout.git, [path for path in others if files[path].mode != LINK])
        keys = {Version(path, files[path].id, declared).key: path for path, declared in own.items()}
        found = {p: Reason.LINK if files[p].mode == LINK else why_not_own(p) for p in others}
        for key, (_, reason) in contents.cache.summaries("files", keys).items():
            found[keys[key]] = Reason[reason]
        for path, entry in self.entries.items():
            if not entry.lines and _size(checkout.root / path) > _LARGEST_FILE_BYTES:
                found[path] = Reason.LARGE
        for path in self.tree.ignored:
            is_clone = (checkout.root / path / ".git").exists()
            found[path] = Reason.CLONE if is_clone else Reason.IGNORED
        return {path: found[path] for path in sorted(found) if not path.startswith(".kk/")}


def updated(contents: Contents, tree: Tree, old: Index | None, progress: Progress) -> Index:
    """The index of the tree. Only what the cache lacks is read."""
    changes: Edits = tree.changes_since(old.tree) if old else tree.files
    if any(path.endswith(".gitattributes") for path in changes):
        old, changes = None, tree.files
    entries = dict(old.entries) if old else {}
    for path in changes:
        entries.pop(path, None)
    entries |= _entries(contents, tree, changes, progress)
    if old is None or old.tree.head != tree.head:
        history = _history(contents.cache, contents.checkout, tree.head, progress)
        return Index(tree, entries, Layout(entries, history))
    if all((path in entries) == (path in old.entries) for path in changes):
        return Index(tree, entries, old.layout)
    return Index(tree, entries, Layout(entries, old.layout.history))


def _size(file: Path) -> int:
    with suppress(OSError):
        return file.lstat().st_size
    return 0


def _entries(
    contents: Contents, tree: Tree, changes: Edits, progress: Progress
) -> dict[str, Entry]:
    """A file's summary is the sizes of an ``Entry``, or the name of the reason to leave it out."""
    cache, checkout = contents.cache, contents.checkout
    ids = {path: file.id for path, file in changes.items() if file and file.mode != LINK}
    own = own_paths(checkout.git, ids)
    versions = (Version(path, ids[path], declared) for path, declared in own.items())
    by_key = {version.key: version for version in versions}
    rows = cache.summaries("files", by_key)
    missing, done = [version for key, version in by_key.items() if key not in rows], 0
    for batch, to_read in _batches(checkout.root, missing):
        progress("Reading files", done, len(missing))
        cache.add(_file_batch(contents, batch, checkout.read(tree, to_read)))
        done += len(batch)
    rows |= cache.summaries("files", (version.key for version in missing))
    kept = {key: row for key, row in rows.items() if not isinstance(row[1], str)}
    return {by_key[key].path: Entry(number, *size) for key, (number, size) in kept.items()}


def _history(cache: Cache, checkout: Checkout, head: str | None, progress: Progress) -> History:
    if not (checkout.git and head):
        return History(head, [])
    by_key = {revision.key: revision for revision in revisions(checkout.git, head, COMMITS)}
    rows = cache.summaries("commits", by_key)
    if missing := {key: revision for key, revision in by_key.items() if key not in rows}:
        _add_commits(cache, checkout.git, list(missing.values()), progress)
        rows |= cache.summaries("commits", missing)
    return History(head, [rows[key] for key in by_key])


def _add_commits(cache: Cache, git: Git, revisions: Sequence[Revision], progress: Progress) -> None:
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
        size = _size(root / version.path)
        batch.append(version)
        if size <= _LARGEST_FILE_BYTES:
            to_read.append(version.path)
            total += size
        if total >= _BATCH_BYTES:
            yield batch, to_read
            batch, to_read, total = [], [], 0
    if batch:
        yield batch, to_read


def _file_batch(
    contents: Contents, versions: Sequence[Version], read: Mapping[str, bytes]
) -> Batch:
    texts = {v.path: own_text(v.path, read.get(v.path, b""), declared=v.declared) for v in versions}
    ids = {v.path: v.id for v in versions if v.path in read and isinstance(texts[v.path], str)}
    outlines = contents.read(OUTLINE, ids, read)
    rows, body, names, paths = list[Row](), Collector(), Collector(NAME), Collector(PATH)
    for number, version in enumerate(versions, contents.cache.next_number()):
        if isinstance(text := texts[version.path], Reason):
            rows.append(Row(number, version.key, text.name, None))
            continue
        found, lines = outlines.get(version.path, Outline()), text.split("\n")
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
        rows.append(Row(number, version.key, (words, line_count, topic_words), None))
    return Batch("files", rows, chain(body.packed(), names.packed(), paths.packed()))


def _passages(found: Outline, lines: int) -> Iterator[tuple[int, int]]:
    """Short runs of lines, none of which crosses the start or the end of a symbol."""
    edges = (line for symbol in found.symbols for line in (symbol.line, symbol.end_line + 1))
    return pairwise(sorted({*range(1, lines + 1, _PASSAGE_LINES), *edges, lines + 1}))
