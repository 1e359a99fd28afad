"""Drafting the changes that make the graph say what one checkout knows.

For each item, ``_choose`` names the content that the checkout is known to have, and whether its
file has gone on from there. The first is restored. The second is stated or withdrawn under the
rules of any edit, so the operator's consent is judged against this checkout's own history.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Generator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ...ontology.records import Entity, Name
from ...operations import Context
from ...protocol.errors import KernelError
from ...protocol.problems import Problem
from ...store.draft import Draft
from ..importing.preloading import preload_entities
from .contents import contents
from .edits import FileEdit, set_aside_unused
from .folder import Folder, Origin, Version
from .format import DEFAULT_SCOPE, SCOPES, KnowledgeFile, SharedEntity, SharedSlot
from .items import Key, SharedItem, entities_of, item_id, put_items
from .writing import blob_of

WAITS = "operator_required"


@dataclass
class Outcome:
    """A checkout's items once the draft is applied."""

    items: dict[str, SharedItem]
    #: The file of each item that has one here, even a broken one.
    paths: dict[str, str] = field(default_factory=dict[str, str])
    #: By path, the files that are broken or wait for the operator.
    problems: dict[str, Problem] = field(default_factory=dict[str, Problem])
    #: The draft holds something that the store has never seen, so it belongs in the journal.
    is_news: bool = False


def reconcile(
    ctx: Context,
    draft: Draft,
    folder: Folder,
    items: Mapping[str, SharedItem],
    *,
    unwritten: Collection[str] = (),
    trusted: Callable[[str], bool] = lambda path: False,
) -> Outcome:
    """``unwritten`` are the items whose files this checkout is about to get.

    A file whose path is ``trusted`` may do what only the operator may.
    """
    refused: dict[str, Problem] = {}
    while True:
        count = len(refused)
        outcome = _Pass(ctx, draft, folder, items, unwritten, trusted, refused).run()
        if len(refused) == count:
            return outcome
        # A file that was refused may have left half of its change behind.
        draft.discard()


class _Choice(NamedTuple):
    #: The known content to restore; empty for none.
    blob: str = ""
    is_own: bool = False
    #: The mark of the file's present state, if that has gone on from the known content.
    then: str | None = None


class _Pass:
    def __init__(
        self,
        ctx: Context,
        draft: Draft,
        folder: Folder,
        items: Mapping[str, SharedItem],
        unwritten: Collection[str],
        trusted: Callable[[str], bool],
        refused: dict[str, Problem],
    ) -> None:
        self._ctx, self._draft, self._folder, self._before = ctx, draft, folder, items
        self._unwritten, self._trusted, self._refused = unwritten, trusted, refused
        self._outcome = Outcome(dict(items))
        self._set_aside: list[SharedItem] = []

    def run(self) -> Outcome:
        folder, outcome = self._folder, self._outcome
        problem = folder.unknown_format if folder.shares else None
        known, others = self._known_files()
        folder.load(others)
        for path in others:
            if isinstance(said := problem or folder.says(path), Problem):
                self._refused.setdefault(path, said)
        self._hold_refused()
        others = [path for path in others if path not in self._refused]
        # Entities come first, since their names decide what the other files are about.
        entities = [path for path in others if isinstance(self._file(path).content, SharedEntity)]
        self._take(known, entities, lambda key: key[0] == Entity.table)
        renamed = self._renamed_entities()
        unsure = [
            path
            for path, item in known.items()
            if item.key[0] != Entity.table and renamed.intersection(entities_of(item.key))
        ]
        folder.load(unsure)
        for path in unsure:
            del known[path]
        rest = sorted({*others, *unsure}.difference(entities))
        self._take(known, rest, lambda key: key[0] != Entity.table)
        self._hide_entities()
        if changed := [i for id, i in outcome.items.items() if i != self._before.get(id)]:
            put_items(self._draft, changed)
        outcome.problems = (
            {problem.file: problem} if problem else dict(sorted(self._refused.items()))
        )
        return outcome

    def _known_files(self) -> tuple[dict[str, SharedItem], list[str]]:
        """The files whose content tells their item without being read, and the others."""
        by_mark = defaultdict[str, list[SharedItem]](list)
        for item in self._before.values():
            for mark in item.accepted:
                by_mark[mark].append(item)
        known, others = dict[str, SharedItem](), list[str]()
        for path, blob in self._folder.blobs.items():
            if len(by_mark[blob]) == 1 and path not in self._refused:
                known[path] = by_mark[blob][0]
            else:
                others.append(path)
        return known, others

    def _hold_refused(self) -> None:
        """An item whose file cannot be taken keeps what it had, and is not taken for deleted."""
        for item in self._before.values() if self._refused else ():
            for path in item.paths:
                if path in self._refused and path in self._folder.blobs:
                    self._outcome.paths[item.id] = path

    def _take(
        self, known: dict[str, SharedItem], unknown: list[str], wanted: Callable[[Key], bool]
    ) -> None:
        """Bring the items of one kind in step. ``unknown`` are the files that must be read."""
        keys = {path: item.key for path, item in known.items() if wanted(item.key)}
        keys |= self._keys_of(unknown)
        stated: dict[str, str] = {}
        for path in sorted(keys):
            with self._refusing(path):
                if (other := stated.setdefault(item_id(keys[path]), path)) != path:
                    raise KernelError(
                        "stated_twice",
                        f"{other} states the same thing, or another value for it.",
                        hint="Keep one of the two files.",
                    )
        items, paths = self._outcome.items, self._outcome.paths
        paths |= stated
        self._add_items([keys[path] for id, path in stated.items() if id not in items])
        choices = [(i, self._choose(i, paths.get(i.id))) for i in items.values() if wanted(i.key)]
        choices = [(item, choice) for item, choice in choices if _is_due(item, choice)]
        due = [paths[item.id] for item, _ in choices if item.id in stated]
        earlier = (choice.blob for _, choice in choices if choice.blob and not choice.is_own)
        self._folder.load(due, set(earlier).difference(self._folder.blobs[path] for path in due))
        origins = self._folder.origins(
            [paths[i.id] for i, c in choices if c.then and i.id in stated]
        )
        for done, (item, choice) in enumerate(choices):
            self._ctx.progress("Reading shared knowledge", done, len(choices))
            path = paths.get(item.id) or item.paths[-1]
            with self._refusing(path):
                items[item.id] = self._follow(item, choice, path, origins.get(path, Origin()))
        for id, path in stated.items():
            if path not in items[id].paths:
                items[id], self._outcome.is_news = items[id].at_path(path), True

    def _keys_of(self, paths: list[str]) -> dict[str, Key]:
        files, keys = {path: self._file(path) for path in paths}, dict[str, Key]()
        slots = (file.content for file in files.values() if isinstance(file.content, SharedSlot))
        preload_entities(
            self._draft, DEFAULT_SCOPE, filter(None, (s.claims[0].entity for s in slots))
        )
        by_path = {p: i for i in self._before.values() if i.key[0] == Entity.table for p in i.paths}
        for path in sorted(paths, key=lambda path: _order(files[path])):
            file, item = files[path], by_path.get(path)
            with self._refusing(path):
                if item and isinstance(file.content, SharedEntity) and self._known(item, path):
                    keys[path] = item.key  # The same file goes on to speak of the same entity.
                else:
                    keys[path] = self._edit(path, file).key_for(file.content)
        return keys

    def _add_items(self, keys: list[Key]) -> None:
        """What the store knew before any file spoke of it is its own, and returns without them."""
        draft = self._draft
        stored = [key for key in keys if draft.old_row(Entity.handle_of(key[1])) or len(key) == 2]
        held = contents(self._ctx, draft, set(stored)) if stored else {}
        for key in keys:
            item = SharedItem.new(key, draft.now)
            entity = draft.need(Entity, key[1]) if key[0] == Entity.table else None
            if (file := held.get(key)) and not (entity and entity.created_at == draft.now):
                blob = blob_of(file, self._folder.checkout)
                item = item.owning(file, blob).but(blob=blob)
            self._outcome.items[item.id] = item.but(first_name=entity and entity.name)
            self._outcome.is_news = True

    def _choose(self, item: SharedItem, path: str | None) -> _Choice:
        folder, own = self._folder, _Choice(item.own_blob, is_own=True)
        blob, known = folder.blobs.get(path or "", ""), self._known(item, path)
        is_here = item.pending and item.checkout == folder.name
        if item.id in self._unwritten or (is_here and blob in (item.own_blob, *item.over)):
            return own
        if not blob and item.pending:
            by_hand = is_here and any(map(folder.is_edited, item.paths)) and folder.shares
            if not known or (is_here and not by_hand):
                return own
        if not blob and not known:
            return _Choice() if folder.shares else own
        before = _Choice(known.blob) if known else _Choice()
        if not blob and known:
            gone = f"-{known.mark}"
            if not folder.shares and gone not in item.accepted:
                return before
            present = gone
        else:
            present = self._versions(item, path or "")[0].mark
            if known and known.mark == present:
                return before
        if (is_here and present not in item.accepted) or (item.pending and not known):
            before = own
        is_refused = (path or item.paths[-1]) in self._refused
        return before if is_refused else before._replace(then=present)

    def _known(self, item: SharedItem, path: str | None) -> Version | None:
        """The newest version of the item's file, in this checkout, that has been put in force."""
        paths = dict.fromkeys(filter(None, (path, *reversed(item.paths))))
        found = (version for each in paths for version in self._versions(item, each))
        return next((version for version in found if version.mark in item.accepted), None)

    def _versions(self, item: SharedItem, path: str) -> list[Version]:
        """Where git does not track the folder, the only earlier version is what the graph holds."""
        folder = self._folder
        if folder.is_tracked or not folder.shares:
            return folder.versions(path)
        now, last = folder.blobs.get(path), item.blob if item.untracked_in == folder.name else ""
        edit = now and Version(now, f"{now}:{item.revision}" if last not in ("", now) else now)
        return [*([edit] if edit else []), *([Version(last, last)] if last else [])]

    def _follow(self, item: SharedItem, choice: _Choice, path: str, origin: Origin) -> SharedItem:
        folder, blob = self._folder, self._folder.blobs.get(path, "")
        is_stated = self._outcome.paths.get(item.id) == path
        if not choice.then or item.blob != choice.blob:
            item = self._restore(item, choice, path)
        if not choice.then:
            return item
        if is_stated:
            file = self._file(path)
            edit = self._edit(path, file, origin)
            if not choice.blob and edit.has_held(item.key, file.content):
                self._edit(path, file, origin, trusted=True).restore(item.key, file.content)
            else:
                edit.state(item.key, file.content)
        elif choice.blob in folder.blobs.values():
            # Its file is still there, and speaks of another entity now that a name has moved.
            return self._restore(item, _Choice(), path)
        else:
            blob = ""
            self._edit(path, None, trusted=choice.then in item.accepted).withdraw(item.key)
        if choice.is_own and item.checkout is not None and folder.is_edited(path):
            item = item.settled()
        new = item.accepting(blob, choice.then)
        untracked = folder.shares and not folder.is_tracked
        self._outcome.is_news |= untracked or new != self._before.get(item.id, item).but(
            blob=new.blob
        )
        return new.but(blob=blob, untracked_in=folder.name if untracked else None)

    def _restore(self, item: SharedItem, choice: _Choice, path: str) -> SharedItem:
        if choice.is_own or not choice.blob:
            file = item.own_file if choice.is_own else None
        else:
            is_present = self._folder.blobs.get(path) == choice.blob
            file = self._folder.says(path if is_present else choice.blob)
        if isinstance(file, Problem):
            return item  # A partial clone lacks the old content.
        edit = self._edit(path, file, trusted=True)
        if file:
            edit.restore(item.key, file.content)
        elif choice.is_own and item.pending:
            edit.withdraw(item.key)
        else:
            edit.set_aside(item)
            self._set_aside.append(item)
        return item.but(blob=choice.blob)

    def _renamed_entities(self) -> set[str]:
        """The entities that have lost one of their names in this draft."""
        draft, changes = self._draft, self._draft.changes
        names = (n for n in (*changes.nodes, *changes.removed_nodes) if n.table == Name.table)
        return {row["entity_id"] for name in names if (row := draft.old_row(name))}

    def _hide_entities(self) -> None:
        """Those that came into the graph with a file, and of which no file here speaks."""
        if not (ids := {id for item in self._set_aside for id in entities_of(item.key)}):
            return
        items = self._outcome.items
        arrivals = {(id, item.at) for item in items.values() for id in entities_of(item.key)}
        for entity in (self._draft.need(Entity, id) for id in sorted(ids)):
            own = items.get(item_id((Entity.table, entity.id)))
            if (entity.id, entity.created_at) in arrivals and not (own and own.blob):
                set_aside_unused(self._draft, entity)

    def _file(self, path: str) -> KnowledgeFile:
        if isinstance(said := self._folder.says(path), Problem):
            raise KernelError(said.code, said.message, hint=said.hint)
        return said

    def _edit(
        self,
        path: str,
        file: KnowledgeFile | None,
        origin: Origin | None = None,
        *,
        trusted: bool = False,
    ) -> FileEdit:
        origin = origin or Origin()
        ctx = self._ctx.acting_as(
            agent=file.scope if file else DEFAULT_SCOPE,
            actor=origin.author or "edited by hand",
            operator=trusted or self._trusted(path),
        )
        return FileEdit(ctx, self._draft, path, origin)

    @contextmanager
    def _refusing(self, path: str) -> Generator[None]:
        try:
            yield
        except KernelError as error:
            self._folder.load([path] if path in self._folder.blobs else [])
            line = self._folder.says(path).line if path in self._folder.blobs else None
            problem = Problem.of(error, path, line)
            if error.code == WAITS:
                hint = "The operator accepts it with `kk share --accept`, or reverts the file."
                message = f"{error.details['act']} waits for the operator."
                problem = replace(problem, message=message, hint=hint)
            self._refused.setdefault(path, problem)


def _is_due(item: SharedItem, choice: _Choice) -> bool:
    if choice.then and choice.then.startswith("-") and choice.then in item.accepted:
        return bool(item.blob)
    return bool(choice.then) or choice.blob != item.blob


def _order(file: KnowledgeFile) -> tuple[int, bool]:
    """Shared entities come before a link can create their namesakes."""
    return SCOPES.index(file.scope), isinstance(file.content, SharedEntity) and file.content.exact
