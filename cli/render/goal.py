from ...protocol.client import Record
from ..output import say, style


def goal(reply: Record) -> None:
    say(style(reply.id, "bold"), reply.title, f"({reply.status}, priority {reply.priority})")
    for constraint in reply.constraints:
        say("constraint:", constraint, indent=2)
    for gap in reply.gaps:
        say("gap:", gap.text, f"({' '.join(filter(None, (gap.task_id, gap.status)))})", indent=2)


def ledger(reply: Record) -> None:
    unset = style("none; set project.goal in .kk/policy.yaml and run `kk policy apply`", "dim")
    say("North Star:", style(reply.north_star, "bold") if reply.north_star else unset)
    for decision in reply.decisions:
        say("locked:", decision, indent=2)
    for one in reply.goals:
        goal(one)


def discover(reply: Record) -> None:
    for task in reply.tasks:
        _found(task.id, task)
    if reply.left or not reply.tasks:
        say(f"{reply.left} more are left." if reply.left else "Nothing new was found.")


def discoveries(reply: Record) -> None:
    for discovery in reply.discoveries:
        _found(discovery.task_id, discovery)
    if not reply.discoveries:
        say("Nothing has been discovered. Try `kk goal discover`.")


def _found(task_id: str | None, found: Record) -> None:
    say(task_id and style(task_id, "bold"), found.title, f"({found.kind}, score {found.score:.2f})")
    say(style("\n".join(found.reasons), "dim"), indent=2)
    say("evidence:", found.evidence[:10], indent=2)


RENDERERS = {
    **{f"goal {verb}": goal for verb in ("create", "gap", "achieve", "drop", "reopen")},
    "goal list": ledger,
    "goal discover": discover,
    "goal discoveries": discoveries,
}
