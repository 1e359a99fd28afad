from ...protocol.client import Record
from ..output import records, say, style

_NEXT = {
    "planned": "Nothing has changed yet. To carry it out: kk project apply {id}",
    "dry_run": "This was a dry run: nothing has changed, and no plan was filed.",
    "nothing_to_do": "There is nothing to do.",
    "applying": "It was cut off. Run `kk project apply {id}` or `kk project undo {id}`.",
    "applied": "Done. To take it back: kk project undo {id}",
    "undoing": "Its undoing was cut off. Run `kk project undo {id}`.",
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
    **{f"project {verb}": outcome for verb in _VERBS},
    "project plans": plans,
    "project discard": discard,
}
