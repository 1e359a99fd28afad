"""Setting a project up, its status and health, and its recovery plans."""

import json
from collections import Counter
from itertools import groupby

from ...protocol.client import Record
from ...protocol.text import counted
from ..output import records, say, show, style
from .sources import problems, totals


def show_tests(reply: Record) -> None:
    if reply.tests:
        say("Every change is judged by these tests:")
    elif reply.offered_tests:
        say(
            "The policy names no tests. To have changes judged by them, put this into "
            ".kk/policy.yaml and run `kk policy apply`:"
        )
        say("tests:", indent=2)
    else:
        say("No tests were found. Name their command under `tests:` in .kk/policy.yaml.")
    for command in reply.tests:
        say(style(command, "bold"), indent=2)
    for command in reply.offered_tests:
        say("-", json.dumps(command, ensure_ascii=False), indent=4)


def _show_project(reply: Record) -> None:
    what = "Created a project in" if reply.created else "There is a project in"
    say(what, f"{reply.project} (engine {reply.engine}, commands run on: {reply.backend}).")
    for note in reply.notes:
        say(note)
    show_tests(reply)


def init(reply: Record) -> None:
    _show_project(reply)
    if reply.created:
        say(style('Next: kk sync, then kk recall "your task"', "dim"))


_DIFF_COLOURS = {"+": "green", "-": "red"}


def connect(reply: Record) -> None:
    if reply.get("project"):
        _show_project(reply)
    if reply.sync:
        say(f"Following {totals(reply.sync)}.")
        problems(reply.sync.problems)
    for file in reply.files:
        pending = reply.dry_run and file.action != "unchanged"
        say(style(file.path, "bold"), "would be" if pending else "", file.action)
        for line in file.diff.splitlines()[2:] if pending else ():
            say(style(line, _DIFF_COLOURS.get(line[0], "dim")), indent=2)
    if reply.next:
        say(style(reply.next, "dim"))


_STEP_COLOURS = {"done": "green", "due": "yellow", "optional": "dim"}


def setup(reply: Record) -> None:
    for step in reply.steps:
        say(style(step.status.ljust(8), _STEP_COLOURS[step.status]), step.name.ljust(8), step.what)
    if reply.ready:
        say(f"The {reply.backend} back end is set up.")
    if reply.next:
        say(f"Next: {reply.next}")


def status(reply: Record) -> None:
    work, embeddings, shared = reply.work, reply.embeddings, reply.get("shared")
    following = work.following
    waiting = {"approval": work.approvals, "proposal": work.proposals}
    files = reply.get("shared_knowledge") or {"waiting": 0, "broken": 0}
    waiting["knowledge file"] = files["waiting"]
    broken = files["broken"] and f"{counted(files['broken'], 'broken file')}: see kk share"
    tasks = {"in progress": work.tasks_in_progress, "ready": work.tasks_ready}
    behind = embeddings.waiting and f"{counted(embeddings.waiting, 'text')} still to embed"
    others = reply.unmerged_stores and "a worktree has a store of its own: see kk store merge"
    say(style(reply.project, "bold"), style(f"({reply.engine}, commands: {reply.backend})", "dim"))
    lines = {
        "following": totals(following) if following else "nothing yet",
        "reading": following and following.files is None and "the code and its history",
        "shared": shared and f"as {shared.name}, through {shared.database}",
        "stale": f"{work.stale or 'none'} of the memories, facts and rules",
        "operator": [counted(n, noun) for noun, n in waiting.items() if n] or "nothing waits",
        "tasks": [f"{n} {state}" for state, n in tasks.items() if n] or "none under way or ready",
        "note": [note for note in (embeddings.trouble or behind, others, broken) if note],
        "next": style(reply.next, "cyan"),
    }
    show({name: line for name, line in lines.items() if line}, indent=2)


_HEALTH_COLOURS = {"ok": "green", "error": "red"}


def doctor(reply: Record) -> None:
    for area, findings in groupby(reply.findings, lambda found: found.area):
        say(style(area, "bold"))
        for found in findings:
            label = found.status.replace("_", " ").ljust(10)
            code = None if found.status == "ok" else style(f"[{found.code}]", "dim")
            say(
                style(label, _HEALTH_COLOURS.get(found.status, "yellow")),
                found.message,
                code,
                indent=2,
            )
            if found.hint:
                say(found.hint, indent=13)
    counts = Counter(found.status for found in reply.findings)
    tally = ", ".join(f"{count} {status.replace('_', ' ')}" for status, count in counts.items())
    say(style("Healthy:", "green") if reply.healthy else style("Not healthy:", "red"), f"{tally}.")


_NEXT = {
    "planned": "Nothing has changed yet. To carry it out: kk project apply {id}",
    "dry_run": "This was a dry run: nothing has changed, and no plan was filed.",
    "nothing_to_do": "There is nothing to do.",
    "applying": "It was interrupted. Run `kk project apply {id}` or `kk project undo {id}`.",
    "applied": "Done. To take it back: kk project undo {id}",
    "undoing": "Undoing it was interrupted. Run `kk project undo {id}`.",
    "undone": "It has been undone.",
}


def outcome(reply: Record) -> None:
    plan = reply.plan
    if reply.status != "nothing_to_do":
        say(style(plan.summary, "bold"))
    for move in plan.moves:
        say(move.source, "->", move.target, style(f"({move.why})", "dim"), indent=2)
    for left in plan.left:
        say(style(f"{left.path} stays: {left.why}", "dim"), indent=2)
    for table, count in plan.effects.items():
        say(f"{count:>6}", table, indent=2)
    for note in plan.notes:
        say(style(note, "yellow"))
    if plan.purge:
        say(style("With --purge nothing is kept, so this cannot be undone.", "red"))
    if reply.backup:
        say(f"The store as it was is kept in {reply.backup}")
    done_for_good = plan.purge and reply.status == "applied"
    say("Done." if done_for_good else _NEXT[reply.status].format(id=reply.id))


def plans(reply: Record) -> None:
    records(reply.plans, "id", "kind", "status", "created_at", "summary", empty="No plans.")


def discard(reply: Record) -> None:
    say(f"Discarded {reply.id}.")


_VERBS = ("reset", "migrate", "archive", "review", "apply", "undo")


RENDERERS = {
    "init": init,
    "connect": connect,
    "setup": setup,
    "status": status,
    "doctor": doctor,
    **{f"project {verb}": outcome for verb in _VERBS},
    "project plans": plans,
    "project discard": discard,
}
