from ...protocol.client import Record
from ...protocol.phrasing import counted
from ..output import say, show, style
from .sync import totals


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


RENDERERS = {"status": status}
