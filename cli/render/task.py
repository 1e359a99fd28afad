"""Tasks, for people."""

from textwrap import shorten
from typing import Any

from ..output import records, say, show, style
from .mirror import show_diff

_COLOURS = {"pass": "green", "warn": "yellow", "fail": "red"}
_OUTPUT_LINES = 15


def gates(results: list[Any]) -> None:
    for gate in results:
        say(style(gate.verdict, _COLOURS[gate.verdict]), f"[{gate.name}]", gate.detail, indent=2)
        if gate.verdict != "pass":
            for line in (gate.output or "").strip().splitlines()[-_OUTPUT_LINES:]:
                say(style(line, "dim"), indent=7)


def waivers(granted: list[Any]) -> None:
    for waiver in granted:
        label = style(waiver.kind, "yellow")
        say(label, f"[{waiver.gate}] by {waiver.actor}:", waiver.reason, indent=2)


def briefing(reply: Any) -> None:
    say(reply.text if reply.id else "No task is ready. `kk task why ID` says what one waits for.")


def _obstacles(found: list[Any]) -> None:
    for obstacle in found:
        say(obstacle.message, indent=2)
        say(style(obstacle.hint, "dim"), indent=4)


def _state(reply: Any) -> None:
    say(style(reply.id, "bold"), reply.status)
    _obstacles(reply.obstacles)
    for notice in reply.get("notices", ()):
        say(style(notice, "yellow"))
    if reply.get("retry_at"):
        say("After a failed run, `next` passes over it until", reply.retry_at, indent=2)


def _list(reply: Any) -> None:
    columns = ("id", "status", "verification", "priority", "type", "title")
    empty = "No such tasks. `kk task list --all` has finished ones; `kk task create` makes one."
    records(reply.tasks, *columns, empty=empty)
    if more := reply.total - len(reply.tasks):
        say(style(f"{more} more; raise --limit to see them.", "dim"))


def _show(reply: Any) -> None:
    say(style(reply.id, "bold"), reply.title)
    fields = (
        *("status", "verification", "reason", "type", "priority", "description", "about"),
        *("inputs", "outputs", "expects", "acceptance", "labels", "after", "before", "expires_at"),
    )
    show({name: reply[name] for name in fields}, indent=2)
    for check in reply.due_checks:
        say(style("check:       ", "dim"), check, indent=2)
    _obstacles(reply.obstacles)
    if reply.steps:
        taken = [s.name if s.status == "done" else f"{s.name} ({s.status})" for s in reply.steps]
        say(style("steps:       ", "dim"), taken, indent=2)
    gates(reply.gates)
    waivers(reply.waivers)
    if reply.runs:
        records(reply.runs, "id", "status", "holder", "started_at", "reason")
    if reply.receipt:
        say(style("summary:", "dim"), reply.receipt.summary)


def _headline(reply: Any) -> None:
    colour = "green" if reply.verified else "yellow"
    say(style(reply.id, "bold"), f"{reply.status},", style(reply.verification, colour))


def _made_stale(reply: Any) -> None:
    if reply.made_stale:
        say("Its changes made these stale. Confirm, replace or correct each:", indent=2)
    for entry in reply.made_stale:
        say(style(entry.id, "cyan"), entry.text and shorten(entry.text, 200), indent=4)
        say(style(entry.reason, "yellow"), indent=6)


def _completed(reply: Any) -> None:
    _headline(reply)
    shown = ("check", "judges")
    gates([gate for gate in reply.gates if gate.kind in shown or gate.verdict != "pass"])
    waivers(reply.waivers)
    say(f"Files changed: {len(reply.receipt.changes)}.", f"Receipt: {reply.receipt.id}", indent=2)
    _made_stale(reply)
    if reply.ready:
        say("Ready now:", reply.ready, indent=2)


def _receipt(reply: Any) -> None:
    _headline(reply)
    receipt = reply.receipt
    fields = {"title": reply.title, "summary": receipt.summary, "by": receipt.actor}
    show(fields | {"at": receipt.at, "run": receipt.run_id, "relied_on": reply.relied_on}, indent=2)
    gates(reply.gates)
    waivers(reply.waivers)
    for hash, _, path in (line.partition(" ") for line in receipt.changes):
        say(style(hash[:12].ljust(12), "dim"), path, indent=2)
    _made_stale(reply)


def _waived(reply: Any) -> None:
    waivers(reply.waivers)


def _step(reply: Any) -> None:
    say(style(reply.step, "bold"), reply.detail or "done")
    gates(reply.gates)
    if reply.then:
        say(style("Next:", "dim"), reply.then)


def _review(reply: Any) -> None:
    task, decision = reply.task, reply.decision
    say(style(task.title, "bold"), f"({task.verification or task.status})")
    tests = {kind.replace("_", " "): ids for kind, ids in reply.tests.items() if ids}
    is_decided = decision and decision.decided_by
    decided = is_decided and f"{decision.status} by {decision.decided_by}: {decision.reason}"
    said = {"reason": task.reason, "summary": reply.summary, "decision": decided}
    show({**{name: text for name, text in said.items() if text}, **tests}, indent=2)
    show_diff(reply.diff or "\n".join(reply.changed) or "No diff is on record.")
    if reply.can_accept:
        say(style(f"kk task approve {task.id} --reason TEXT --seen {reply.version}", "dim"))
    if reply.can_send_back:
        say(style(f"kk task send-back {task.id} --reason TEXT", "dim"))


_STEPS = (
    *("route", "dispatch", "guard", "run", "plan", "eval"),
    *("verify-context", "verify-lifecycle", "verify-effects", "postflight"),
)
_MOVES = ("create", "edit", "defer", "release", "block", "cancel", "reopen", "why")

RENDERERS = {
    **{f"task {name}": _step for name in _STEPS},
    **{f"task {name}": _state for name in _MOVES},
    **{f"task {name}": briefing for name in ("start", "next", "context")},
    "task list": _list,
    "task ready": _list,
    "task show": _show,
    "task complete": _completed,
    "task receipt": _receipt,
    "task review": _review,
    "task approve": _waived,
    "task override": _waived,
}
