"""Briefings, handoffs, jobs and daily notes."""

from itertools import groupby

from ...protocol.client import Record
from ..output import notices, records, say, style


def briefing(reply: Record) -> None:
    say(reply.text)
    notices(reply)


def handoffs(reply: Record) -> None:
    columns = ("id", "status", "task_id", "author", "recipient", "taken_by", "summary")
    records(reply.handoffs, *columns, empty="No handoffs.")


def progress(reply: Record) -> None:
    say(style(reply.id, "bold"), f"({reply.status})", reply.title)
    for milestone in reply.milestones:
        box = "[x]" if milestone.status == "reached" else "[ ]"
        say(box, f"{milestone.position}.", milestone.title, indent=2)
    if last := reply.checkpoint:
        say(style(f"Checkpoint {last.position}", "bold"), f"by {last.actor},", last.at)
        say(last.summary, indent=2)
        for step in last.next_steps:
            say("next:", step, indent=2)
        if last.data is not None:
            say("data:", last.data, indent=2)


def checkpoint(reply: Record) -> None:
    say(f"Saved checkpoint {reply.position} of {reply.task_id}.")
    notices(reply)


def jobs(reply: Record) -> None:
    rows = [
        {**job, "reached": _reached(job), "checkpoint": job.checkpoint and job.checkpoint.summary}
        for job in reply.jobs
    ]
    records(rows, "id", "status", "reached", "title", "checkpoint", empty="No unfinished jobs.")


def _reached(job: Record) -> str | None:
    count = sum(milestone.status == "reached" for milestone in job.milestones)
    return f"{count}/{len(job.milestones)}" if job.milestones else None


def noted(reply: Record) -> None:
    say(f"Noted for {reply.day} as {reply.id}.")
    notices(reply)


def notes(reply: Record) -> None:
    for day, of_day in groupby(reply.notes, lambda note: note.day):
        say(style(day, "bold"))
        for note in of_day:
            say(note.text, note.author and style(f"({note.author})", "dim"), indent=2)
    if not reply.notes:
        say(style("No notes.", "dim"))


RENDERERS = {
    "boot": briefing,
    "handoff list": handoffs,
    **{f"handoff {verb}": briefing for verb in ("create", "take", "cancel", "show")},
    "job checkpoint": checkpoint,
    "job list": jobs,
    **{f"job {verb}": progress for verb in ("plan", "reach", "show")},
    "note add": noted,
    "note list": notes,
}
