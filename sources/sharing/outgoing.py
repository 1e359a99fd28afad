"""The store's own writes: noted in the commit that makes them, then written to the files.

An own write is *pending* until a git commit holds it. Until then no switch, stash or reset takes
it away. From then on it holds wherever that commit does.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from typing import NamedTuple

from ...ontology.records import Entity
from ...operations import Context
from ...protocol.files import write_atomically
from ...store.draft import Draft
from ...workspace.checkout import Checkout
from ...workspace.folders import inside
from .contents import contents
from .folder import Folder, changes_apart_from, committed_here
from .format import KnowledgeFile, SharedSlot
from .incoming import Outcome
from .items import Key, SharedItem, item_id, put_items
from .writing import blob_of, file_text, path_for, texts_of


class FileWrite(NamedTuple):
    path: str
    #: None removes the file.
    file: KnowledgeFile | None
    #: What was at the path when the change was made. A later edit by hand is not overwritten.
    over: str


@dataclass
class Outbox:
    """What one checkout's files have yet to get, by item, and what its caller is to be told."""

    writes: dict[str, FileWrite] = field(default_factory=dict[str, FileWrite])
    notices: list[str] = field(default_factory=list[str])


def record_own(
    ctx: Context,
    draft: Draft,
    folder: Folder,
    known: Outcome,
    keys: Collection[Key] | None,
    waiting: Mapping[str, FileWrite],
) -> Outbox:
    """Note what the draft makes these keys say as the store's own, and plan their files.

    None stands for all that the checkout knows and its files lack, as ``kk share`` wants.
    """
    held, outbox, changed = contents(ctx, draft, keys), Outbox(), list[SharedItem]()
    everything, shares = keys is None, folder.shares or keys is None
    keys = {*held, *(known.items[id].key for id in known.paths)} if keys is None else keys
    folder.load(path for key in keys if (path := known.paths.get(item_id(key))))
    taken = {*folder.blobs, *(write.path for write in waiting.values())}
    elsewhere = cache(lambda: changes_apart_from(folder.checkout.git, folder.head))
    for key in sorted(keys):
        file, old = held.get(key), known.items.get(item_id(key))
        if old is None and not (file and shares):
            continue
        item = old or _first_seen(draft, key)
        path = known.paths.get(item.id) or _free_path(item, file, taken, waiting)
        on_disk, is_refused = folder.blobs.get(path, ""), path in known.problems
        is_written = folder.says(path) == file if on_disk else file is None
        blob = on_disk if is_written else blob_of(file, folder.checkout) if file else ""
        if (is_refused or (is_written and blob == item.blob)) if everything else blob == item.blob:
            continue
        taken.add(path)
        earlier = item.over if item.checkout == folder.name else ()
        over = (folder.committed(path), on_disk, *earlier) if shares else item.accepted
        item = (
            item.at_path(path).owning(file, blob).accepting(blob, _mark(folder, item, path, blob))
        )
        item = item.but(
            blob=blob,
            untracked_in=None if folder.is_tracked else folder.name,
            checkout=folder.name,
            head=folder.head,
            over=tuple(dict.fromkeys(over)),
            earlier_commits=tuple(step.commit for step in elsewhere().get(path, ())),
        )
        is_committed = folder.is_tracked and shares and blob == folder.committed(path)
        changed.append(item.settled() if is_committed and not is_refused else item)
        if secrets := file and _secrets(ctx, file):
            outbox.notices.append(
                f"One item was kept out of the shared files: it holds a secret ({secrets[0]})."
            )
        elif is_refused or (folder.shares and folder.unknown_format):
            outbox.notices.append(f"The change is stored, but {path} was not overwritten.")
        elif shares and (not is_written or item.id in waiting):
            outbox.writes[item.id] = FileWrite(path, file, on_disk)
    if changed or not everything:
        put_items(draft, changed)
    return outbox


def write_file(checkout: Checkout, write: FileWrite) -> bool:
    """Returns whether the file changed."""
    now = checkout.file(write.path)
    if (now.id if now else "") != write.over or not (now or write.file):
        return False
    target = inside(checkout.root, write.path)
    if write.file:
        write_atomically(target, file_text(write.file))
    else:
        target.unlink()
    return True


def no_longer_pending(folder: Folder, known: Outcome) -> Iterator[SharedItem]:
    """The items whose own write has been committed or has reached its file, as they are now."""
    git = folder.checkout.git
    changes = cache(partial(changes_apart_from, git))
    made_here = cache(lambda: committed_here(git) if git else set[str]())
    for item in known.items.values():
        if not item.pending or item.checkout is None:
            continue
        path = known.paths.get(item.id) or item.paths[-1]
        is_here = item.checkout == folder.name and folder.shares
        is_written = is_here and folder.blobs.get(path, "") == item.own_blob
        if is_written and not folder.is_tracked:
            yield item.settled()
        elif is_written and folder.is_edited(path):
            # From now on, a return to an earlier content that was not committed is an edit.
            yield from [item.but(over=item.over[:1])] if set(item.over[1:]) - {""} else []
        elif is_written and not item.earlier_commits and folder.head != item.head:
            yield item.settled()
        elif path not in known.problems:
            steps = (step for each in item.paths for step in changes(item.head).get(each, ()))
            new = [step for step in steps if step.commit not in item.earlier_commits]
            if any((s.after or "") == item.own_blob or s.commit in made_here() for s in new):
                yield item.settled()


def _first_seen(draft: Draft, key: Key) -> SharedItem:
    row = draft.old_row(Entity.handle_of(key[1])) if key[0] == Entity.table else None
    return SharedItem.new(key, draft.now).but(first_name=row and row["name"])


def _free_path(
    item: SharedItem, file: KnowledgeFile | None, taken: set[str], waiting: Mapping[str, FileWrite]
) -> str:
    """A file that was edited by hand may have come to state another thing than its name says."""
    if item.id in waiting:
        return waiting[item.id].path
    path = path_for(file) if file and not item.paths else item.paths[-1]
    while path in taken:
        path = f"{path.removesuffix('.toml')}_.toml"
    return path


def _mark(folder: Folder, item: SharedItem, path: str, blob: str) -> str:
    """The mark that the file will have once it is written, or removed."""
    versions = folder.versions_up_to(path, blob)
    if blob:
        return versions[0].mark
    return next((f"-{each.mark}" for each in versions if each.mark in item.accepted), "")


def _secrets(ctx: Context, file: KnowledgeFile) -> list[str]:
    """The kinds of those that the store was told to keep, or took in before it knew them."""
    claims = file.content.claims if isinstance(file.content, SharedSlot) else ()
    texts = [*((text, "") for text in texts_of(file)), *((c.value, c.slot or "") for c in claims)]
    return [kind for text, name in texts for kind in ctx.secrets.redact(text, name)[1]]
