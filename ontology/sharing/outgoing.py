"""Writing what the store holds into a checkout's knowledge files."""

from collections.abc import Collection
from dataclasses import dataclass, field

from ...operations import Context
from ...protocol.files import write_atomically
from ...protocol.redaction import redact
from ...workspace.folders import inside
from .contents import contents
from .file_names import path_for
from .format import KnowledgeFile
from .keys import Key, resolved
from .ledger import Entry, Ledger
from .reading import read_knowledge
from .writing import file_text, texts_of


@dataclass
class Written:
    files: dict[str, KnowledgeFile] = field(default_factory=dict[str, KnowledgeFile])
    removed: list[str] = field(default_factory=list[str])
    #: Their files are broken or wait for the operator, and are not overwritten.
    blocked: set[Key] = field(default_factory=set[Key])
    notices: list[str] = field(default_factory=list[str])


def write_files(ctx: Context, ledger: Ledger, changed: Collection[Key] | None) -> Written:
    """Write the files of these keys, or with None of all. The checkout's news has been taken."""
    paths, look, written = ledger.paths(), ledger.look_at(ctx.project.root), Written()
    with ctx.read() as graph:
        keys = None if changed is None else resolved(graph, changed)
        held = contents(ctx, graph, keys)
    keys = sorted(held.keys() | paths.keys() if keys is None else keys)
    for done, key in enumerate(keys):
        ctx.progress("Writing shared knowledge", done, len(keys))
        file = held.get(key)
        if file and (secrets := _secrets(file)):
            written.notices.append(
                f"One item was kept out of the shared files: it holds a secret ({secrets[0]})."
            )
            file = None
        path = paths.get(key) or (file and _free_path(ledger, file))
        if not path:
            continue
        if path in look.unsettled:
            written.blocked.add(key)
            written.notices.append(f"The change is stored, but {path} was not overwritten.")
            continue
        if not _says(ctx, path, file):
            _put(ctx, path, file, written)
        blob, old = (now := ctx.checkout.file(path)) and now.id, ledger.entries.get(path)
        if not old or (old.key, old.blob) != (key, blob):
            ledger.entries[path] = Entry(key=key, blob=blob, head=ctx.tree.head)
        look.edits[path] = blob
    return written


def _free_path(ledger: Ledger, file: KnowledgeFile) -> str:
    """A file that was edited by hand may have come to state another thing than its name says."""
    path = path_for(file)
    while (taken := ledger.entries.get(path)) and taken.blob:
        path = f"{path.removesuffix('.toml')}_.toml"
    return path


def _says(ctx: Context, path: str, file: KnowledgeFile | None) -> bool:
    """Comments and layout that were made by hand stay for as long as the knowledge does."""
    content = ctx.checkout.read_now([path])
    return read_knowledge(content).files.get(path) == file if file else not content


def _put(ctx: Context, path: str, file: KnowledgeFile | None, written: Written) -> None:
    target = inside(ctx.project.root, path)
    if file:
        write_atomically(target, file_text(file))
        written.files[path] = file
    else:
        target.unlink()
        written.removed.append(path)


def _secrets(file: KnowledgeFile) -> list[str]:
    """The kinds of those that the store was told to keep."""
    return [kind for text in texts_of(file) for kind in redact(text)[1]]
