"""The rules of the caller's checkout. Whatever shows or enforces one in the daemon asks here."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Protocol

from ...operations import Context, Host, Service
from ...store.records import now
from ...workspace.tree import Tree
from ..following import follows
from ..names import NameMatcher, known_names, name_key
from ..project_name import project_names
from .binder import bind, covering
from .book import Dependency, Rulebook, rulebook
from .files import FileRules, InstructionReader
from .rule import Rule

_MOST_CHECKOUTS = 32


class Subject(Protocol):
    """An entity, or whatever else knows its id and its name."""

    @property
    def id(self) -> str: ...
    @property
    def name(self) -> str: ...


def binding_rules(
    ctx: Context,
    entities: Iterable[Subject] = (),
    paths: Iterable[str] | None = (),
    scopes: Sequence[str] | None = None,
    *,
    enforced_only: bool = False,
    as_of: datetime | None = None,
    known_at: datetime | None = None,
) -> list[Rule]:
    """The rules that bind work on these entities and paths, in the caller's checkout.

    They are the constraints of the entities, of pinned ones, of the project and of what any of
    those directly depends on, and then the rules of instruction files, which have no past. One
    that is for some paths binds only if the work has such a path. ``paths`` start at the root
    and need not exist; None stands for any. It reads no view, so call it anywhere.
    """
    known = _Stored(rulebook(ctx), known_names(ctx), scopes or ctx.scopes, as_of, known_at)
    bound = bind(known, project_names(ctx), {each.id: each.name for each in entities})
    rules = [rule for rule in bound if rule.enforced or not enforced_only]
    if not (enforced_only or as_of or known_at):
        rules += [rule for rule in file_rules(ctx).rules if not rule.on_request]
    return rules if paths is None else for_paths(ctx, rules, paths)


def every_rule(ctx: Context) -> list[Rule]:
    """All that the caller can see, whatever they bind."""
    book = rulebook(ctx)
    by_hand = (book.rule(claim) for claim in book.constraints(None) if claim.scope in ctx.scopes)
    return [*by_hand, *file_rules(ctx).rules]


def for_paths(ctx: Context, rules: Sequence[Rule], paths: Iterable[str]) -> list[Rule]:
    """Those of the rules that bind work on any of the paths. A folder stands for all in it."""
    return covering(rules, _spelled_out(ctx, paths))


def _spelled_out(ctx: Context, paths: Iterable[str]) -> Iterator[str]:
    folders: list[str] = []
    for path in paths:
        yield path
        # A path that does not exist yet may be meant as a folder, unless it ends as files do.
        if (ctx.project.root / path).is_dir() or "." not in path.rpartition("/")[2]:
            folders.append("" if path == "." else f"{path.rstrip('/')}/")
    yield from filter(None, folders)
    if within := tuple(folders):
        yield from (file for file in ctx.tree.files if file.startswith(within))


@dataclass(frozen=True)
class _Stored:
    """The store's entities for the binder, as some scopes see them at some time."""

    book: Rulebook
    names: NameMatcher
    scopes: Sequence[str]
    as_of: datetime | None
    known_at: datetime | None

    def pinned(self) -> dict[str, str]:
        pinned = sorted(self.book.pinned.items())
        return {id: entity.name for id, entity in pinned if entity.scope in self.scopes}

    def named(self, name: str) -> dict[str, str]:
        found = (each for each, _, _ in self.names.find(name) if each.key == name_key(name))
        return {each.entity_id: each.text for each in found if each.scope in self.scopes}

    def dependencies(self, id: str) -> Iterator[tuple[str, str]]:
        for source in self.names.namesakes(id, self.scopes):
            for link in filter(self._holds, self.book.dependencies(source)):
                yield link.type, link.target

    def constraints(self, id: str) -> Iterator[tuple[str, Rule]]:
        for entity in self.names.namesakes(id, self.scopes):
            for claim in self.book.constraints(entity, self.as_of, self.known_at):
                if claim.scope in self.scopes:
                    yield claim.entity, self.book.rule(claim)

    def _holds(self, link: Dependency) -> bool:
        """A link has no date but its recording, so ``as_of`` cannot rule out a later one."""
        has_ended = link.end and (self.as_of or self.known_at or now()) >= link.end
        is_known = not self.known_at or link.start <= self.known_at
        return link.scope in self.scopes and is_known and not has_ended


def file_rules(ctx: Context) -> FileRules:
    """The rules in the files of the caller's checkout; none if the project does not follow."""
    return ctx.service(_Instructions).of(ctx) if follows(ctx) else FileRules()


class _Instructions(Service):
    """Each checkout's rules, for as long as its files stay as they are."""

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._reader = InstructionReader()
        self._known: dict[Path, tuple[Tree, FileRules]] = {}
        self._lock = threading.Lock()

    def of(self, ctx: Context) -> FileRules:
        root, tree = ctx.project.root, ctx.tree
        with self._lock:
            seen, rules = self._known.pop(root, (None, FileRules()))
            if seen is not tree:
                rules = self._reader.of_tree(ctx.checkout, tree)
            self._known = dict([*self._known.items(), (root, (tree, rules))][-_MOST_CHECKOUTS:])
        return rules
