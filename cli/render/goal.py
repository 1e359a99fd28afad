"""Goals and hypotheses."""

from ...protocol.client import Record
from ..output import records, say, style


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


def hypothesis(reply: Record) -> None:
    say(style(reply.id, "bold"), reply.hypothesis.statement)
    say(f"{reply.status}, belief {reply.belief:.2f}")
    for piece in reply.evidence:
        repeat = None if piece.counted else style("(adds nothing new)", "dim")
        say("+" if piece.supports else "-", piece.id, piece.text[:200], repeat, indent=2)
    for rival in reply.rivals:
        say(f"rival {rival.id} ({rival.status}):", rival.statement, indent=2)
    if reply.advice:
        say(reply.advice)


def hypotheses(reply: Record) -> None:
    records(reply.hypotheses, "id", "status", "belief", "statement", empty="No hypotheses.")


RENDERERS = {
    **{f"goal {verb}": goal for verb in ("create", "gap", "achieve", "drop", "reopen")},
    "goal list": ledger,
    "goal discover": discover,
    "goal discoveries": discoveries,
    **{f"hypothesis {verb}": hypothesis for verb in ("create", "support", "contradict", "show")},
    "hypothesis list": hypotheses,
}
