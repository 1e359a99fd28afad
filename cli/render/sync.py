from ...protocol.client import Record
from ...protocol.phrasing import counted
from ..output import say, style


def sync(reply: Record) -> None:
    say(f"Following {totals(reply)}.")
    if files := reply.rule_files:
        more = f" and {len(files) - 5} more" if len(files) > 5 else ""
        say(style(f"Rules are read from {', '.join(files[:5])}{more}.", "dim"))
    problems(reply.problems)
    say("Edits, pulls and changes of branch are noticed from now on. Try `kk recall TASK`.")


def problems(found: list[Record]) -> None:
    for problem in found:
        place = f"{problem.file}:{problem.line}" if problem.line else problem.file
        say(style(f"{place}:", "yellow"), problem.message, style(problem.hint, "dim"))


def totals(counts: Record) -> str:
    nouns = (n for n in ("rule", "document", "file", "commit") if counts[f"{n}s"] is not None)
    return ", ".join(counted(counts[f"{noun}s"], noun) for noun in nouns)


RENDERERS = {"sync": sync}
