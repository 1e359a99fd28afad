from ...protocol.client import Record
from ..output import records, say, style

_NONE = "No model is connected. `kk llm add --help` shows how."


def add(reply: Record) -> None:
    model = reply.model
    where = "remote: what it is asked leaves this machine" if model.remote else "on this machine"
    say(f"Connected {model.name} ({where}). `kk llm status` sees whether it answers.")


def listing(reply: Record) -> None:
    columns = ("name", "provider", "url", "remote", "context_tokens", "capabilities", "lacks")
    records(reply.models, *columns, empty=_NONE)


def offered(reply: Record) -> None:
    say("\n".join(reply.models) or style("It has no models.", "dim"))


def status(reply: Record) -> None:
    records(reply.models, empty=_NONE)


def profile(reply: Record) -> None:
    model = reply.model
    records(reply.probes)
    say()
    say("Has:", model.capabilities or "none")
    say("Lacks:", model.lacks or "none")
    say(f"About {model.tokens_per_second:g} tokens a second.")


def route(reply: Record) -> None:
    say(f"{reply.route} needs {reply.needs}, and goes to", style(reply.model or "no model", "bold"))
    for candidate in reply.candidates:
        score = "ruled out" if candidate.score is None else f"{candidate.score:.2f}"
        say(f"{candidate.model}: {score}", indent=2)
        say("\n".join(candidate.reasons), indent=4)
    if not reply.candidates:
        say(_NONE)


def calls(reply: Record) -> None:
    columns = ("at", "model", "route", "status", "input_tokens", "output_tokens", "seconds", "cost")
    records(reply.calls, *columns, "detail", "excerpt", empty="No model has been called.")


RENDERERS = {
    "llm add": add,
    "llm list": listing,
    "llm models": offered,
    "llm status": status,
    "llm profile": profile,
    "llm route": route,
    "llm calls": calls,
}
