"""Taking the news in a checkout's knowledge files into the store, in one commit."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from functools import partial

from ...operations import Context
from ...protocol.errors import KernelError
from ...store.draft import Draft
from ...workspace.tree import Edits
from ..importing.preloading import preload_entities
from ..readers.problems import Problem
from ..records import Entity
from .applying import FileEdit
from .format import DEFAULT_SCOPE, FOLDER, MARKER, SCOPES, KnowledgeFile, SharedEntity
from .keys import Key
from .ledger import Entry, Ledger
from .news import News, Origin
from .reading import Knowledge, read_knowledge

WAITS = "operator_required"


def take_news(ctx: Context, ledger: Ledger, trusted: Edits) -> list[Problem]:
    """Returns the files that were left as they are: broken ones, and those that wait.

    A file that has the content which ``trusted`` gives may do what only the operator may.
    """
    tree, root, news = ctx.tree, str(ctx.project.root), News(ctx, ledger)
    paths, look = news.paths(), ledger.look_at(ctx.project.root)
    present = [MARKER, *(path for path in paths if path in news.blobs)]
    content = ctx.checkout.read(tree, present)
    knowledge = read_knowledge(content)
    knowledge.problems += [_unreadable(path) for path in present if path not in content]
    broken = {problem.file for problem in knowledge.problems}
    if MARKER in broken or is_rebasing(ctx):
        look.unsettled |= broken
        return knowledge.problems
    paths = [path for path in paths if path not in broken]
    free = {path for path in paths if path in trusted and trusted[path] == tree.get(path)}
    intake = _Intake(ctx, ledger, news.origins(paths), knowledge, news.blobs.keys(), free)
    keys, refused = intake.commit() if paths else ({}, {})
    stands = ledger.paths()
    for path, key in keys.items():
        if path in news.blobs and (moved := stands.get(key, path)) not in keys:
            ledger.entries.pop(moved, None)
        blob, edited_in = news.blobs.get(path), root if path in tree.edits else None
        ledger.entries[path] = Entry(key=key, blob=blob, head=tree.head, edited_in=edited_in)
    for path, entry in ledger.entries.items():
        if entry.edited_in and path not in tree.edits and entry.blob == news.blobs.get(path):
            entry.edited_in = None
    look.head, look.unsettled = tree.head, broken | refused.keys()
    edited = (path for path in tree.edits if path.startswith(FOLDER))
    look.edits = {path: news.blobs.get(path) for path in edited if path not in look.unsettled}
    ledger.furthest = ledger.furthest if news.is_behind else tree.head
    return sorted([*knowledge.problems, *refused.values()], key=lambda problem: problem.file)


def is_rebasing(ctx: Context) -> bool:
    """A rebase goes through old values one by one. Only where it ends is news."""
    clone = ctx.project.clone
    return bool(clone) and any(
        (clone.private / name).exists() for name in ("rebase-merge", "rebase-apply")
    )


@dataclass
class _Intake:
    ctx: Context
    ledger: Ledger
    #: The files to take, removed ones too.
    origins: dict[str, Origin]
    knowledge: Knowledge
    present: Collection[str]
    trusted: Collection[str]
    _refused: dict[str, Problem] = field(default_factory=dict[str, Problem])

    def commit(self) -> tuple[dict[str, Key], dict[str, Problem]]:
        """Returns the key of each file that was taken, and why the others were not."""
        with replace(self.ctx, name="share").acting_as(agent=DEFAULT_SCOPE).write() as draft:
            names = [claim.entity for _, claim in self.knowledge.claims() if claim.entity]
            preload_entities(draft, DEFAULT_SCOPE, names)
            while True:
                refusals, keys = len(self._refused), self._draft(draft)
                if len(self._refused) == refusals:
                    break
                # A file that was refused may have left half of its change behind.
                draft.discard()
            draft.reason = f"Read from {FOLDER}"
        return keys, self._refused

    def _draft(self, draft: Draft) -> dict[str, Key]:
        paths = [path for path in self.origins if path not in self._refused]
        files = {path: self.knowledge.files[path] for path in paths if path in self.knowledge.files}
        live = {path: entry.key for path, entry in self.ledger.entries.items() if entry.blob}
        old = {path: live[path] for path in paths if path in live}
        stated = {key: path for path, key in live.items() if path in self.present}
        stated = {key: path for key, path in stated.items() if path not in old}
        for path, (table, id, *_) in old.items():
            if table == Entity.table:
                said = files[path].content if path in files else None
                self._try(path, partial(self._edit(draft, path).release_names, id, said))
        for done, path in enumerate(sorted(files, key=lambda path: _order(files[path]))):
            self.ctx.progress("Reading shared knowledge", done, len(files))
            self._try(path, partial(self._state, draft, path, stated))
        for path, key in old.items():
            if key not in stated:
                self._try(path, partial(self._edit(draft, path).withdraw, key))
        return old | {path: key for key, path in stated.items() if path in files}

    def _state(self, draft: Draft, path: str, stated: dict[Key, str]) -> None:
        key = self._edit(draft, path).state(self.knowledge.files[path].content)
        if (other := stated.setdefault(key, path)) != path:
            raise KernelError(
                "stated_twice",
                f"{other} states the same thing, or another value for it.",
                hint="Keep one of the two files.",
            )

    def _edit(self, draft: Draft, path: str) -> FileEdit:
        file, origin = self.knowledge.files.get(path), self.origins[path]
        ctx = self.ctx.acting_as(
            agent=file.scope if file else DEFAULT_SCOPE,
            actor=origin.author or "edited by hand",
            operator=path in self.trusted,
        )
        return FileEdit(ctx, draft, path, origin)

    def _try(self, path: str, step: Callable[[], None]) -> None:
        try:
            step()
        except KernelError as error:
            file = self.knowledge.files.get(path)
            problem = Problem.of(error, path, file and file.line)
            if error.code == WAITS:
                hint = "The operator accepts it with `kk share --accept`, or reverts the file."
                message = f"{error.details['act']} waits for the operator."
                problem = replace(problem, message=message, hint=hint)
            self._refused.setdefault(path, problem)


def _order(file: KnowledgeFile) -> tuple[bool, int, bool]:
    """Entities before what names them, and shared ones before a link can create their namesakes."""
    is_entity = isinstance(file.content, SharedEntity)
    is_exact = isinstance(file.content, SharedEntity) and file.content.exact
    return not is_entity, SCOPES.index(file.scope), is_exact


def _unreadable(path: str) -> Problem:
    message = "It is a link, is too large, or may not be read."
    return Problem(path, None, "unreadable_file", message, "Put a plain file in its place.")
