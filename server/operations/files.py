"""The workbench's list of files, and all that the graph ties to one of them."""

from collections import defaultdict
from datetime import UTC, datetime
from typing import Annotated

from pydantic import Field

from ...codegraph.code import Code
from ...kernel.model.tasks import Task
from ...ontology.anchors.commands import kind_of, recalled_holder
from ...ontology.anchors.judging import Stale
from ...ontology.anchors.records import Anchor, Holder
from ...ontology.anchors.staleness import Anchors, broken_anchors, why_stale
from ...ontology.following import follows
from ...ontology.lessons import Lesson
from ...operations import Context, Operation, Reply
from ...recall.code.answers import SymbolHit
from ...recall.code.index import CodeIndex
from ...recall.code.lessons import changed_by_tasks
from ...store.view import View
from ...workspace.ignoring import is_reserved

_MOST_COMMITS = 30


class FileRow(Reply):
    path: str
    #: How many memories, claims and rules are anchored to it, and how many of those are stale.
    anchored: int
    stale: int
    edited: bool


class FileList(Reply):
    files: list[FileRow]
    total: int


class ListFiles(Operation[FileList]):
    """The checkout's files: those with stale knowledge, then with any, then the edited."""

    op = "workbench files"
    internal = local_only = True

    search: str = ""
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
        return FileList(files=rows, total=len(paths))


class Anchored(Reply):
    id: str
    kind: str
    text: str
    symbol: str | None
    stale: Stale | None


class FileCommit(Reply):
    id: str
    subject: str
    author: str
    at: datetime


class FilePage(Reply):
    path: str
    exists: bool
    #: Without `kk sync`, its tasks and its history are not known.
    followed: bool
    symbols: list[SymbolHit]
    knowledge: list[Anchored]
    #: Those that changed it or are to write it, the latest first, and what failed in them.
    tasks: list[Task] = []
    lessons: list[Lesson] = []
    commits: list[FileCommit] = []


class ShowFile(Operation[FilePage]):
    op = "workbench file"
    internal = local_only = True

    path: str

    def perform(self, ctx: Context) -> FilePage:
        path, file = self.path, ctx.tree.get(self.path)
        symbols = ctx.service(Anchors).code(ctx).symbols(path, file.id) if file else ()
        page = FilePage(
            path=path,
            exists=file is not None or (path.endswith("/") and path in _folders(ctx, path)),
            followed=follows(ctx),
            symbols=[SymbolHit(name=symbol.name, line=symbol.line) for symbol in symbols],
            knowledge=[
                Anchored(
                    id=holder.id,
                    kind=kind_of(holder),
                    text=holder.text,
                    symbol=anchor.symbol,
                    stale=None if holds else why_stale(ctx, anchor),
                )
                for holder, anchor, holds in _knowledge(ctx).get(path, ())
            ],
        )
        if not page.followed:
            return page
        code = ctx.service(CodeIndex).current(ctx)
        with ctx.read() as graph:
            tasks = _tasks(graph, code, path)
            lessons = [lesson for task in tasks for lesson in graph.find(Lesson, task_id=task.id)]
        past = {"tasks": tasks, "lessons": lessons, "commits": _commits(code, path)}
        return page.model_copy(update=past)


def _folders(ctx: Context, path: str) -> list[str]:
    return ctx.service(Anchors).judge(ctx).paths.ending_in(path)


def _knowledge(ctx: Context) -> dict[str, list[tuple[Holder, Anchor, bool]]]:
    """By the file where its target is now: each holder with an anchor, and whether that holds."""
    service, broken = ctx.service(Anchors), broken_anchors(ctx)
    with ctx.read() as graph:
        holders = [held for id in list(service.of) if (held := recalled_holder(ctx, graph, id))]
    found = defaultdict[str, dict[str, tuple[Holder, Anchor, bool]]](dict)
    judge = service.judge(ctx)
    for holder in holders:
        for anchor in (*broken.get(holder.id, ()), *service.of[holder.id]):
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
    described = code.described(places[:_MOST_COMMITS])
    return [
        FileCommit(
            id=commit.id,
            subject=commit.subject,
            author=commit.author,
            at=datetime.fromtimestamp(code.history.at[place], UTC),
        )
        for place, commit in sorted(described.items())
    ]
