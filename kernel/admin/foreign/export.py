"""Tasks, receipts and handoffs as Markdown that needs no tool to be read."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

from ....operations import Arg, Context, Job, LocalPath, Opt, Reply
from ....protocol.errors import KernelError
from ....sources.export.destination import write_folder
from ....sources.export.markdown import inline, quoted
from ....store.records import Node
from ....store.view import View
from ...model.approvals import rested_on
from ...model.gates import Gate, Receipt, RestsOn
from ...model.tasks import Task
from ...tasks.continuity.handoffs import handoffs_of, open_handoffs
from ...tasks.continuity.jobs import last_checkpoint, milestones_of
from ...tasks.continuity.records import Handoff
from ...tasks.lifecycle.readiness import dependencies
from ...tasks.lifecycle.upkeep import settle_overdue

_STATUS_ORDER = ("in_progress", "blocked", "ready", "backlog", "completed", "cancelled")


class WorkExported(Reply):
    path: str
    tasks: int
    receipts: int
    handoffs: int


class ExportWork(Job[WorkExported]):
    """Write tasks, receipts and handoffs as a folder of Markdown, for agents without this tool."""

    op = "project export"
    local_only = repeatable = True

    path: Annotated[LocalPath | None, Arg("The folder. [default: kk-work]")] = None
    force: Annotated[bool, Opt("Write into a folder that is not an earlier export.")] = False

    def run(self, ctx: Context) -> WorkExported:
        folder = (self.path or (ctx.caller.cwd or Path()) / "kk-work").resolve()
        if folder.is_relative_to(ctx.project.folder):
            raise KernelError(
                "path_in_use", f"{folder} is inside .kk.", hint="Export to somewhere else."
            )
        settle_overdue(ctx)
        with ctx.read() as graph:
            tasks = sorted(graph.find(Task), key=lambda task: (task.priority, task.created_at))
            receipts, handoffs = graph.find(Receipt), graph.find(Handoff)
            pages = {
                "index.md": _index(tasks, open_handoffs(graph)),
                **{_place(task): _task(graph, task, receipts) for task in tasks},
                **{_place(receipt): _receipt(graph, receipt) for receipt in receipts},
                **{_place(handoff): _handoff(graph, handoff) for handoff in handoffs},
            }
            files = [(name, "\n\n".join(filter(None, page)) + "\n") for name, page in pages.items()]
        write_folder(folder, files, force=self.force)
        return WorkExported(
            path=str(folder), tasks=len(tasks), receipts=len(receipts), handoffs=len(handoffs)
        )


def _index(tasks: list[Task], handoffs: list[Handoff]) -> Iterator[str]:
    yield "# Work"
    yield _part("Open handoffs", _bullets(_link(one, one.summary, "") for one in handoffs))
    for status in _STATUS_ORDER:
        links = (_link(task, task.title, "") for task in tasks if task.status == status)
        yield _part(status.replace("_", " ").capitalize(), _bullets(links))


def _task(graph: View, task: Task, receipts: list[Receipt]) -> Iterator[str]:
    yield f"# {inline(task.title)}"
    yield _facts(
        id=task.id,
        status=task.status,
        reason=task.reason,
        verification=task.verification,
        type=task.type,
        priority=task.priority,
        labels=task.labels,
        about=task.about,
        created=task.created_at,
        ended=task.ended_at,
    )
    yield _part("Goal", task.description and quoted(task.description))
    firsts = (f"{_link(one, one.title)} ({one.status})" for one in dependencies(graph, task))
    yield _part("Waits For", _bullets(firsts))
    yield _part("Inputs", _listed(task.inputs))
    yield _part("Outputs", _listed(task.outputs))
    yield _part("Definition of Done", _listed((*task.acceptance, *task.expects)))
    yield _part("Checks", "\n\n".join(f"    {c}".replace("\n", "\n    ") for c in task.checks))
    boxes = (
        f"[{'x' if one.status == 'reached' else ' '}] {inline(one.title)}"
        for one in milestones_of(graph, task.id)
    )
    yield _part("Milestones", _bullets(boxes))
    if last := last_checkpoint(graph, task.id):
        yield _part("Last Checkpoint", quoted(last.summary))
        yield _steps(last.next_steps)
    handoffs = (_link(one, one.summary) for one in handoffs_of(graph, task.id))
    yield _part("Handoffs", _bullets(handoffs))
    own = (_link(one, one.summary) for one in receipts if one.task_id == task.id)
    yield _part("Receipts", _bullets(own))


def _receipt(graph: View, receipt: Receipt) -> Iterator[str]:
    task = graph.need(Task, receipt.task_id)
    yield f"# Receipt: {_link(task, task.title)}"
    yield _facts(
        verification=receipt.verification, run=receipt.run_id, author=receipt.actor, date=receipt.at
    )
    yield _part("Summary", quoted(receipt.summary))
    gates = sorted(graph.targets(receipt, RestsOn, Gate), key=lambda gate: gate.name)
    yield _part("Gates", _listed(f"{gate.name}, {gate.verdict}: {gate.detail}" for gate in gates))
    waivers = rested_on(graph, receipt)
    decided = (f"{one.kind} of {one.gate} by {one.actor}: {one.reason}" for one in waivers)
    yield _part("The Operator's Decisions", _listed(sorted(decided)))
    yield _part("Changed Files", _listed(receipt.changes))


def _handoff(graph: View, handoff: Handoff) -> Iterator[str]:
    task = graph.get(Task, handoff.task_id or "")
    yield f"# Handoff: {_link(task, task.title) if task else inline(handoff.id)}"
    yield _facts(
        state=handoff.status,
        author=handoff.author,
        recipient=handoff.recipient,
        taker=handoff.taken_by,
        date=handoff.created_at,
    )
    yield _part("Current Status", quoted(handoff.summary))
    yield _part("Blocker", handoff.blocker and quoted(handoff.blocker))
    yield _part("Exact Next Steps", _steps(handoff.next_steps))
    yield _part("Files/Paths", _listed(handoff.files))
    yield _part("Risks", _listed(handoff.risks))


def _place(node: Node) -> str:
    # An imported id can hold anything, a slash too.
    return f"{node.table.lower()}s/{quote(node.id, safe='')}.md"


def _link(node: Node, text: str, up: str = "../") -> str:
    return f"[{inline(text)}]({up}{quote(_place(node))})"


def _part(heading: str, body: str | None) -> str:
    return f"## {heading}\n\n{body}" if body else ""


def _facts(**facts: object) -> str:
    given = {name: value for name, value in facts.items() if value not in (None, ())}
    return _bullets(f"**{name.capitalize()}:** {inline(value)}" for name, value in given.items())


def _bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)


def _listed(texts: Iterable[str]) -> str:
    return _bullets(map(inline, texts))


def _steps(steps: Iterable[str]) -> str:
    return "\n".join(f"{number}. {inline(step)}" for number, step in enumerate(steps, 1))
