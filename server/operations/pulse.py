"""The pulse that keeps the workbench current, and the titles that it shows in place of ids."""

from typing import Annotated

from pydantic import Field

from ...kernel.admin.inbox import waiting
from ...kernel.model.runs import Run
from ...kernel.model.tasks import Task
from ...ontology.anchors.commands import visible_holder
from ...ontology.anchors.staleness import Anchors
from ...ontology.following import follows
from ...ontology.project_name import project_name
from ...ontology.records import Entity
from ...ontology.scopes import visible
from ...operations import Context, Job, Read, Reply
from ...protocol.text import clipped, one_line
from ...store.view import View

_LONGEST_TITLE = 80


class Counts(Reply):
    project: str
    #: It moves with every commit.
    commits: int
    #: It changes with the checkout's files, on which rules and staleness depend.
    files: str
    operator: bool
    #: How many entries `kk inbox` lists.
    waiting: int
    #: How many proposals wait in each scope that the caller does not see.
    elsewhere: dict[str, int]
    #: Every scope that holds an entity, a memory, a proposal or a session, for the page's chooser.
    scopes: list[str]


class Pulse(Job[Counts]):
    """The page asks this every few seconds, to learn whether it is out of date."""

    op = "workbench pulse"
    internal = local_only = repeatable = True

    def run(self, ctx: Context) -> Counts:
        count = len(waiting(ctx))  # This also lets an open page see a lease run out.
        with ctx.read() as graph:
            is_at_work = bool(graph.find(Run, ended_at=None))
            used = {scope for text in _SCOPES for (scope,) in graph.query(text)}
            proposals: dict[str, int] = {row[0]: row[1] for row in graph.query(_PROPOSALS)}
            commits = graph.query("MATCH (n:Operation) RETURN count(*)")[0][0]
        # Do not scan a large folder every few seconds unless something depends on it.
        tree = ctx.tree if is_at_work or follows(ctx) or ctx.service(Anchors).of else None
        return Counts(
            project=project_name(ctx),
            commits=commits,
            files=f"{tree.head} {tree.key}" if tree else "",
            operator=ctx.caller.operator,
            waiting=count,
            elsewhere={s: n for s, n in sorted(proposals.items()) if s not in ctx.scopes},
            scopes=sorted(used | {"default", *ctx.scopes}),
        )


_SCOPES = [
    f"MATCH (n:{table}) RETURN DISTINCT n.scope"
    for table in ("Entity", "Memory", "Proposal", "Session")
]
_PROPOSALS = "MATCH (n:Proposal {status: 'pending'}) RETURN n.scope, count(*)"


class Titled(Reply):
    title: str
    #: The id of what has a page. For a run, that is its task.
    page: str
    status: str


class Titles(Reply):
    titles: dict[str, Titled]


class LookUp(Read[Titles]):
    """The tasks, runs, entities, memories and claims among the ids that the caller may see."""

    op = "workbench titles"
    internal = True

    ids: Annotated[list[str], Field(max_length=5000)]

    def read(self, ctx: Context, graph: View) -> Titles:
        return Titles(titles={id: found for id in self.ids if (found := _titled(ctx, graph, id))})


def _titled(ctx: Context, graph: View, id: str) -> Titled | None:
    run = graph.get(Run, id)
    if task := graph.get(Task, run.task_id if run else id):
        return Titled(title=task.title, page=task.id, status=task.status)
    if entity := visible(ctx, graph, Entity, id):
        return Titled(title=entity.name, page=id, status=entity.status)
    note = visible_holder(ctx, graph, id)
    if note and note.text:
        title = clipped(one_line(note.text), _LONGEST_TITLE)
        return Titled(title=title, page=id, status=note.status)
    return None
