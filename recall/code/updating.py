"""Brings a checkout's snapshot up to date, reading only what the cache lacks."""

from collections.abc import Mapping

from ...protocol.wire import Progress
from ...workspace.checkout import Checkout
from ...workspace.history import revisions
from ...workspace.sources import own_paths
from ...workspace.tree import LINK, Edits, Tree
from .cache import Cache
from .reading import Version, add_commits, add_files
from .snapshot import Code, Entry, History, Layout

#: How many of the newest commits are followed.
COMMITS = 5000


def updated(
    cache: Cache, checkout: Checkout, tree: Tree, old: Code | None, progress: Progress
) -> Code:
    changes: Edits = tree.changes_since(old.tree) if old else tree.files
    if any(path.endswith(".gitattributes") for path in changes):
        old, changes = None, tree.files
    entries = dict(old.entries) if old else {}
    for path in changes:
        entries.pop(path, None)
    entries |= _entries(cache, checkout, tree, changes, progress)
    if old is None or old.history.head != tree.head:
        history = _history(cache, checkout, tree.head, progress)
        return Code(cache, tree, entries, Layout(entries, history))
    if all((path in entries) == (path in old.entries) for path in changes):
        return Code(cache, tree, entries, old.layout)
    return Code(cache, tree, entries, Layout(entries, old.history))


def _entries(
    cache: Cache, checkout: Checkout, tree: Tree, changes: Edits, progress: Progress
) -> Mapping[str, Entry]:
    ids = {path: file.id for path, file in changes.items() if file and file.mode != LINK}
    own = own_paths(checkout.git, ids)
    versions = (Version(path, ids[path], declared) for path, declared in own.items())
    by_key = {version.key: version for version in versions}
    rows = cache.summaries("files", by_key)
    if missing := {key: version for key, version in by_key.items() if key not in rows}:
        add_files(cache, checkout, tree, list(missing.values()), progress)
        rows |= cache.summaries("files", missing)
    return {by_key[key].path: Entry(number, *size) for key, (number, size) in rows.items() if size}


def _history(cache: Cache, checkout: Checkout, head: str | None, progress: Progress) -> History:
    if not (checkout.git and head):
        return History(head, [])
    by_key = {revision.key: revision for revision in revisions(checkout.git, head, COMMITS)}
    rows = cache.summaries("commits", by_key)
    if missing := {key: revision for key, revision in by_key.items() if key not in rows}:
        add_commits(cache, checkout.git, list(missing.values()), progress)
        rows |= cache.summaries("commits", missing)
    return History(head, [rows[key] for key in by_key])
