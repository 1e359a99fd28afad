"""The workbench's list of files, and all that the graph ties to a file or a symbol."""

from collections import defaultdict
from datetime import UTC, datetime
from typing import Annotated

from pydantic import Field

from ...codegraph.code import Code, Place
from ...codegraph.file_kinds import is_test
from ...kernel.model.tasks import Task
from ...ontology.anchors.commands import recalled_holder
from ...ontology.anchors.records import Anchor, Holder
from ...ontology.anchors.staleness import Anchors, broken_anchors
from ...ontology.following import follows
from ...ontology.lessons import Lesson, active_lessons
from ...ontology.records import Claim, Source, StatedIn
from ...ontology.rules.binding import file_rules
from ...ontology.scopes import in_scopes, visible
from ...operations import Context, Operation, Reply
from ...recall.code.answers import Definition
from ...recall.code.index import CodeIndex
from ...recall.code.lessons import changed_by_tasks
from ...recall.code.targets import AnchoredHit, anchored
from ...store.view import View
from ...workspace.ignoring import is_reserved
from .excerpts import Excerpt, excerpt_now


class FileRow(Reply):
    path: str
    #: How many memories, claims and rules are anchored to it, and how many of those are stale.
    anchored: int
    stale: int
    edited: bool


class FileList(Reply):
    files: list[FileRow]
    total: int
    #: With ``with_symbols``, those that have just the name that was sought.
    symbols: list[Definition]


class ListFiles(Operation[FileList]):
    """The checkout's files: those with stale knowledge, then with any, then the edited."""

    op = "workbench files"
    internal = local_only = True

    search: str = ""
    with_symbols: bool = False
    limit: Annotated[int, Field(ge=1, le=10_000)] = 100

    def perform(self, ctx: Context) -> FileList:
        tree, wanted, known = ctx.tree, self.search.casefold(), _knowledge(ctx)
        paths = [p for p in {*tree.files, *known} if wanted in p.casefold() and not is_reserved(p)]

        def rank(path: str) -> tuple[bool, int, int, bool, str]:
            is_named = wanted in (path.casefold(), path.rpartition("/")[2].casefold())
            row = known.get(path, ())
            stale = sum(not holds for _, _, holds in row)
            return not is_named, -stale, -len(row), path not in tree.edits, path

        rows = [
            FileRow(path=path, anchored=-anchored, stale=-stale, edited=bool(tree.head) > unedited)
            for _, stale, anchored, unedited, path in sorted(map(rank, paths))[: self.limit]
        ]
        code = ctx.service(Anchors).code(ctx)
        named = code.find(self.search) if self.with_symbols and follows(ctx) else []
        named.sort(key=lambda place: (is_test(place.path), place.path))
        symbols = [Definition.of(place) for place in named]
        return FileList(files=rows, total=len(paths), symbols=symbols)


class FileCommit(Reply):
    id: str
    subject: str
    author: str
    at: datetime


class Callee(Reply):
    path: str
    name: str
    kind: str
    certain: bool


class Taken(Reply):
    """A fact or a rule that was read from a file."""

    id: str
    text: str
    line: int | None
    status: str = "current"
    #: False for a rule of an instruction file, which is not stored and so has no page.
    is_claim: bool = False


class FilePage(Reply):
    path: str
    exists: bool
    #: Without `kk sync`, its tasks, its history and what it calls are not known.
    followed: bool
    #: The symbol that was asked for, and those that are defined inside it or in the file.
    symbol: Definition | None
    symbols: list[Definition]
    text: Excerpt | None
    knowledge: list[AnchoredHit]
    #: Its id if it was read as a document, and what was taken from it.
    source_id: str | None
    taken: list[Taken]
    #: Those that changed it or are to write it, the latest first, and what failed in them.
    tasks: list[Task] = []
    lessons: list[Lesson] = []
    commits: list[FileCommit] = []
    callees: list[Callee] = []


class ShowFile(Operation[FilePage]):
    """The page takes the rest from `rules`, `impact`, `why` and `sessions`."""

    op = "workbench file"
    internal = local_only = True

    path: str
    symbol: str | None = None

    def perform(self, ctx: Context) -> FilePage:
        path, name, code = self.path, self.symbol, ctx.service(Anchors).code(ctx)
        defined = [Definition.of(Place(path, symbol)) for symbol in code.symbols(path)]
        symbol = next((each for each in defined if each.name == name), None)
        is_there = ctx.tree.get(path) or (path.endswith("/") and path in _folders(ctx, path))

        def is_about(anchor: Anchor, now: str) -> bool:
            own, other = f"{name}.", f"{anchor.symbol}."
            is_nested = own.startswith(other) or other.startswith(own)
            return now == path and (is_nested or not name or not anchor.symbol)

        stated = [rule for rule in file_rules(ctx).rules if rule.source == path]
        with ctx.read(documents=True) as graph:
            source = next(iter(in_scopes(ctx, graph, Source, uri=path, status="active")), None)
            taken = _taken(ctx, graph, source) if source else []
        page = FilePage(
            path=path,
            exists=bool(symbol if name else is_there),
            followed=follows(ctx),
            symbol=symbol,
            symbols=[each for each in defined if not name or each.name.startswith(f"{name}.")],
            text=excerpt_now(ctx, code, path, name),
            knowledge=anchored(ctx, is_about),
            source_id=source and source.id,
            taken=[*taken, *(Taken(id=r.id, text=r.text, line=r.line) for r in stated)],
        )
        if not page.followed:
            return page
        code = ctx.service(CodeIndex).current(ctx)
        if name:
            return page.model_copy(update={"callees": _callees(code, path, name) if symbol else []})
        with ctx.read() as graph:
            tasks = _tasks(graph, code, path)
            lessons = [lesson for task in tasks for lesson in graph.find(Lesson, task_id=task.id)]
            lessons += (it for it in active_lessons(ctx, graph, "failure") if path in it.paths)
        past = {"tasks": tasks, "lessons": lessons, "commits": _commits(code, path)}
        return page.model_copy(update=past)


def _taken(ctx: Context, graph: View, source: Source) -> list[Taken]:
    lines: dict[str, int | None] = {row[0]: row[1] for row in graph.query(_SUPPORTED, id=source.id)}
    lines |= {edge.source.id: edge.line for edge in graph.edges(StatedIn, target=source)}
    claims = filter(None, (visible(ctx, graph, Claim, id) for id in lines))
    return [
        Taken(id=c.id, text=c.text, line=lines[c.id], status=c.status, is_claim=True)
        for c in sorted(claims, key=lambda claim: (lines[claim.id] or 0, claim.id))
    ]


_SUPPORTED = "MATCH (c:Claim)-[:SUPPORTED_BY]->(m:Memory {source_id: $id}) RETURN c.id, m.line"


def _callees(code: Code, path: str, name: str) -> list[Callee]:
    found: dict[tuple[str, str], Callee] = {}
    for use in code.references.made_by(path, name):
        if not (use.target_path == path and f"{use.target}.".startswith(f"{name}.")):
            callee = Callee(
                path=use.target_path, name=use.target, kind=use.kind, certain=use.certain
            )
            found.setdefault((callee.path, callee.name), callee)
    return list(found.values())


def _folders(ctx: Context, path: str) -> list[str]:
    return ctx.service(Anchors).judge(ctx).paths.ending_in(path)


def _knowledge(ctx: Context) -> dict[str, list[tuple[Holder, Anchor, bool]]]:
    """By the file where its target is now: each holder with an anchor, and whether that holds."""
    service, broken = ctx.service(Anchors), broken_anchors(ctx)
    anchors = dict(service.seen_by(ctx))
    with ctx.read() as graph:
        holders = [held for id in anchors if (held := recalled_holder(ctx, graph, id))]
    found = defaultdict[str, dict[str, tuple[Holder, Anchor, bool]]](dict)
    judge = service.judge(ctx)
    for holder in holders:
        for anchor in (*broken.get(holder.id, ()), *anchors[holder.id]):
            verdict = judge.verdict(anchor)
            found[verdict.path or anchor.path].setdefault(
                holder.id, (holder, anchor, verdict.holds)
            )
    return {path: list(held.values()) for path, held in found.items()}


def _tasks(graph: View, code: Code, path: str) -> list[Task]:
    tasks = graph.find(Task)
    changed = changed_by_tasks(graph, code, [task.id for task in tasks])
    found = [task for task in tasks if path in changed[task.id] or path in task.outputs]
    return sorted(found, key=lambda task: task.updated_at, reverse=True)


def _commits(code: Code, path: str) -> list[FileCommit]:
    layout = code.layout
    places: list[int] = layout.commit[layout.file == layout.place.get(path, -1)].tolist()
    described = code.described(places)
    return [
        FileCommit(
            id=commit.id,
            subject=commit.subject,
            author=commit.author,
            at=datetime.fromtimestamp(code.history.at[place], UTC),
        )
        for place, commit in sorted(described.items())
    ]
