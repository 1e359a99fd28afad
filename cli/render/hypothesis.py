from ...protocol.client import Record
from ..output import records, say, style


def standing(reply: Record) -> None:
    say(style(reply.id, "bold"), reply.hypothesis.statement)
    say(f"{reply.status}, belief {reply.belief:.2f}")
    for piece in reply.evidence:
        repeat = None if piece.counted else style("(adds nothing new)", "dim")
        say("+" if piece.supports else "-", piece.id, piece.text[:200], repeat, indent=2)
    for rival in reply.rivals:
        say(f"rival {rival.id} ({rival.status}):", rival.statement, indent=2)
    if reply.advice:
        say(reply.advice)


def listing(reply: Record) -> None:
    records(reply.hypotheses, "id", "status", "belief", "statement", empty="No hypotheses.")


RENDERERS = {
    **{f"hypothesis {verb}": standing for verb in ("create", "support", "contradict", "show")},
    "hypothesis list": listing,
}
