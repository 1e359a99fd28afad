"""What git says of the documents that a checkout no longer has.

A version that another branch has is kept, so that switching back writes nothing. A document that
the user has hidden or purged is removed from the journal's past too.
"""

from collections.abc import Collection, Iterable

from ...ontology.records import FOLLOWED, Memory, Source
from ...ontology.scrubbing import ERASED
from ...operations import SHARED, Context
from ...store import backup
from ...store.changes import ChangeSet
from ...workspace.git import Git

_PURGED = "purged"
_BLANKS = {
    Memory.table: {"text": ERASED, "heading": None, "tags": None, "hints": None},
    Source.table: {"title": None, "status": _PURGED},
}


def on_other_branches(ctx: Context, versions: Iterable[tuple[str, str]]) -> set[tuple[str, str]]:
    """Of these paths with contents, those that a local branch or the last place visited has."""
    git, wanted = ctx.checkout.git, set(versions)
    if not (git and wanted):
        return set()
    tips = {*git.line("rev-parse", "--branches").split(), *git.objects("@{-1}")}
    places = [(tip, path) for tip in tips - {None, ctx.tree.head} for path in dict(wanted)]
    blobs = git.objects(*(f"{tip}:./{path}" for tip, path in places))
    return wanted.intersection((path, blob) for (_, path), blob in zip(places, blobs, strict=True))


def is_rewritten(git: Git | None, old_head: str | None) -> bool:
    """Whether no branch, tag or stash leads to a commit that was checked out."""
    return bool(
        git and old_head and not git.line("for-each-ref", "--count=1", "--contains", old_head)
    )


def purge(ctx: Context, committed: Collection[str] | None) -> None:
    """Blank the documents that git's history lacks, if they are ignored or were ``committed``.

    None stands for any. Unlike an erasure, this lets a document return with its file.
    """
    with ctx.read() as graph:
        retired = {s.uri: s.id for s in graph.find(Source, kind=FOLLOWED, status="retired")}
    git, folders = ctx.checkout.git, tuple(p for p in ctx.tree.ignored if p.endswith("/"))
    paths = {
        path
        for path in retired
        if path in ctx.tree.ignored
        or path.startswith(folders)
        or (git and (committed is None or path in committed))
    }
    if git and paths:
        asked = "".join(f":(literal){path}\n" for path in paths)
        options = ("--all", "--full-history", "--stdin", "-z", "--name-only", "--no-renames")
        paths -= set(
            git.fields("log", *options, "--relative", "--format=", input=f"--\n{asked}".encode())
        )
    if paths:
        _blank(ctx, {retired[path] for path in paths})


def _blank(ctx: Context, sources: set[str]) -> None:
    def edit(changes: ChangeSet) -> bool:
        found = [
            node
            for node, row in changes.nodes.items()
            if node.table in _BLANKS and row.get("source_id", node.id) in sources
        ]
        for node in found:
            row = changes.nodes[node] | _BLANKS[node.table]
            changes.nodes[node] = {name: value for name, value in row.items() if value is not None}
        return bool(found)

    audit = ctx.acting_as(agent=SHARED).audit("sync", "Documents were ignored, or purged from git.")
    with ctx.store.still():
        for file in sorted(ctx.store.folder.glob(f"{backup.BACKUPS}/[!.]*")):
            backup.rewrite_backup(
                file, edit, ChangeSet({audit.handle: audit.row()}), lambda _: False
            )
        ctx.store.erase(edit, lambda draft: audit, lambda _: False)
