"""Which rules bind a piece of work. Whatever shows a rule or enforces one asks here."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple, Protocol

from ...operations import Context
from ...store.records import now
from ..following import file_rules
from ..names import Names, name_key
from ..project_name import project_names
from .book import Dependency, Rulebook, Rules
from .reach import covering, entities_reached
from .rule import Rule


class Subject(Protocol):
    """An entity, or whatever else knows its id and its name."""

    @property
    def id(self) -> str: ...
    @property
    def name(self) -> str: ...


class _Named(NamedTuple):
    id: str
    name: str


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
    book, scopes = ctx.service(Rules).book, scopes or ctx.scopes
    subjects = {each.id: each.name for each in (*entities, *_always_in_focus(ctx, book, scopes))}

    def dependencies(id: str) -> Iterator[tuple[str, str]]:
        for link in book.dependencies(id):
            if link.scope in scopes and _lasts(link, as_of, known_at):
                yield link.type, link.target

    rules = [
        book.rule(claim, way and f"{way} {claim.entity}")
        for id, way in entities_reached(subjects, dependencies).items()
        for claim in book.constraints(id, as_of, known_at)
        if claim.scope in scopes and (claim.enforced or not enforced_only)
    ]
    if not (enforced_only or as_of or known_at):
        rules += [rule for rule in file_rules(ctx).rules if not rule.on_request]
    return rules if paths is None else for_paths(ctx, rules, paths)


def every_rule(ctx: Context) -> list[Rule]:
    """All that the caller can see, whatever they bind."""
    book = ctx.service(Rules).book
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


def _always_in_focus(ctx: Context, book: Rulebook, scopes: Sequence[str]) -> Iterator[Subject]:
    yield from (entity for _, entity in sorted(book.pinned.items()) if entity.scope in scopes)
    names = ctx.service(Names).matcher
    for project in project_names(ctx):
        for name, _, _ in names.find(project):
            if name.scope in scopes and name.key == name_key(project):
                yield _Named(name.entity_id, name.text)


def _lasts(link: Dependency, as_of: datetime | None, known_at: datetime | None) -> bool:
    """A link has no date but its recording, so ``as_of`` cannot rule out a later one."""
    if link.end and (as_of or known_at or now()) >= link.end:
        return False
    return not known_at or link.start <= known_at
