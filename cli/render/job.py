from ...protocol.client import Record
from ..output import records, say, style
from .boot import notices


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


def list_(reply: Record) -> None:
    rows = [
        {**job, "reached": _reached(job), "checkpoint": job.checkpoint and job.checkpoint.summary}
        for job in reply.jobs
    ]
    records(rows, "id", "status", "reached", "title", "checkpoint", empty="No unfinished jobs.")


def _reached(job: Record) -> str | None:
    count = sum(milestone.status == "reached" for milestone in job.milestones)
    return f"{count}/{len(job.milestones)}" if job.milestones else None


RENDERERS = {
    "job checkpoint": checkpoint,
    "job list": list_,
    **{f"job {verb}": progress for verb in ("plan", "reach", "show")},
}
