"""Joining a shared journal and leaving it. The caller has closed the store."""

import os
import sys
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from ...protocol.errors import KernelError
from ...protocol.files import replacing, sync_folder, write_atomically
from ..backup import BACKUPS, drop_graph, write_backup
from ..blobs import Blobs
from ..changes import ChangeSet
from ..journal import JOURNAL, START, Commit, Entry, Journal, Position, read_checked
from ..node import TOKENS, LocalNode, Membership
from ..records import new_id
from .database import Database, Link, split_url
from .tables import Tables, find
from .transfer import downloaded, match_blobs, upload

#: Says in words what some commits hold that must not be replaced; empty if there is nothing.
Knowledge = Callable[[Iterable[Commit]], str]


@dataclass(frozen=True)
class Outcome:
    #: Whether this store's journal became the shared one.
    moved: bool
    project: str
    #: A backup of the bookkeeping that was replaced.
    kept: Path | None = None


def join(folder: Path, url: str, name: str, project: str, knowledge: Knowledge) -> Outcome:
    """Join a shared journal. If this is interrupted at any point, it can be run again."""
    node = LocalNode(folder)
    settings, passwords = split_url(url)
    with closing(Link(Database(settings, passwords))) as link:
        listed = find(link, name)
        if (joined := node.membership) and not (listed and listed.id == joined.id):
            node.require_embedded("Joining another journal")
        if listed is None:
            tables = Tables(link, int.from_bytes(os.urandom(7)), name)
            _move(tables, node, project)
            outcome = Outcome(True, project)
        else:
            tables = Tables(link, listed.id, name)
            kept = None if joined else _enter(tables, node, knowledge)
            outcome = Outcome(False, listed.project, kept)
    sys.audit("kk.fault", "join.stored")
    membership = Membership(name, tables.id, settings, new_id("database"))
    if passwords:
        membership.keep_passwords(passwords)
    node.join(membership)
    # If the tokens stayed here, a forced leave would revive those revoked meanwhile.
    (folder / TOKENS).unlink(missing_ok=True)
    return outcome


def leave(folder: Path, membership: Membership) -> None:
    """Put the whole journal, its blobs and its tokens in the folder."""
    tables = Tables.of(membership)
    with closing(tables.link):
        write_atomically(folder / TOKENS, tables.tokens(), 0o600)
        with downloaded(tables, folder, whole=True) as (copy, _):
            match_blobs(tables, Blobs(folder / "blobs"))
            copy.replace(folder / JOURNAL)
    sync_folder(folder)


def _move(tables: Tables, node: LocalNode, project: str) -> None:
    _begin_at_the_start(node.folder)
    node.take_name(first=True)
    tokens = node.folder / TOKENS
    if not upload(tables, node.folder, project, tokens.read_bytes() if tokens.exists() else b"{}"):
        raise KernelError(
            "write_conflict",
            f"Another store has just become the journal {tables.name}. Nothing was changed.",
            hint="Run the command again to join it.",
        )


def _enter(tables: Tables, node: LocalNode, knowledge: Knowledge) -> Path | None:
    folder, kept = node.folder, None
    with closing(Journal(folder / JOURNAL)) as own:
        # A store that left and has not changed, or a backup, is an earlier state of this journal.
        if tables.head(own.position).holds and own.position != START:
            node.take_name()
            return None
        if held := knowledge(own.commits()):
            raise KernelError(
                "store_not_empty",
                f"This store has knowledge of its own ({held}), and the journal {tables.name} "
                "exists. Nothing was changed.",
                hint="Choose another --name. To merge them: `kk export FILE --all-scopes`, "
                "`kk project reset --hard --apply`, join, and `kk import FILE`.",
            )
        if own.position != START:
            kept = folder / BACKUPS / f"before-join-{own.position.hash[:12]}.tar.gz"
            write_backup(folder, kept)
    with downloaded(tables, folder, whole=False) as (copy, _):
        match_blobs(tables, Blobs(folder / "blobs"))
        node.forget_name()
        node.take_name()
        drop_graph(folder)
        copy.replace(folder / JOURNAL)
    return kept


def _begin_at_the_start(folder: Path) -> None:
    """Chain a journal anew if it begins with a snapshot, as one does after a forced leave."""
    path = folder / JOURNAL
    path.touch(0o600)
    if not any("snapshot" in content for _, content in islice(read_checked(path), 1)):
        return
    position: Position = START
    with replacing(path) as file:
        for old, content in read_checked(path):
            # Empty entries keep the numbers of later commits as the audit has them.
            gap = 0 if "snapshot" in content else old.position.seq - position.seq - 1
            empty = [ChangeSet()] * gap
            for changes in (*empty, ChangeSet.from_json(content)):
                entry = Entry.after(position, changes.to_json())
                file.write(entry.encode())
                position = entry.position
        drop_graph(folder)
