"""The built-in agent, its idle work and its models."""

from ...protocol.client import Record
from ..output import records, say, style

_COLOURS = {"ok": "green", "refused": "yellow", "failed": "red", "decided": "dim"}


def run(reply: Record) -> None:
    _report(reply, whole=False)


def show(reply: Record) -> None:
    _report(reply, whole=True)


def _report(reply: Record, *, whole: bool) -> None:
    say(style(reply.id, "bold"), reply.title)
    say(style(f"{reply.model}: {reply.why_model}", "dim"))
    for tick in reply.ticks:
        outcome = style(tick.code or tick.status, "yellow" if tick.code else _COLOURS[tick.status])
        kernel = style("(kernel)", "dim") if tick.by == "kernel" else None
        say(f"{tick.number:>3}.", tick.action, tick.subject[:70], outcome, kernel)
        if whole and tick.why:
            say(style(tick.why, "dim"), indent=5)
        if whole and tick.code:
            say(tick.observation.rstrip(), indent=5)
    if reply.plan:
        say()
        say(reply.plan.diff.rstrip())
    usage = reply.usage
    cost = "cost unknown" if usage.cost is None else f"cost {usage.cost:g}"
    tokens = f"{usage.input_tokens} tokens in, {usage.output_tokens} out"
    say()
    say(style(f"{usage.calls} calls, {tokens}, {cost}, {usage.seconds:.1f} s", "dim"))
    _verdict(reply)


def _verdict(reply: Record) -> None:
    checks = ", ".join(f"`{check}`" for check in reply.checks)
    if reply.summary:
        say("The model says:", reply.summary)
    if reply.plan and reply.plan.verified and reply.checks_failed_before is False:
        say(style("The checks passed before the change too, so read the diff.", "yellow"))
    if reply.verified:
        say(style("Completed and verified", "green"), f"by {checks}. Receipt: {reply.receipt.id}")
    elif reply.receipt:
        say(style(f"Completed, {reply.receipt.verification}.", "yellow"), reply.receipt.id)
    elif reply.approval:
        if reply.plan:
            proof = f"passes {checks}" if reply.plan.verified else "has passed no check"
            say(f"The plan {proof}. The project is unchanged so far.")
        say(style("Waiting for the operator:", "yellow"), f"kk approvals approve {reply.approval}")
    else:
        say(style(f"The run is {reply.status}.", "bold"), reply.reason, reply.remedy)


def self_model(reply: Record) -> None:
    for title, name in (("Task type", "task_types"), ("Model", "models"), ("Action", "actions")):
        rows = [{title: r.name, "succeeded": f"{r.successes} of {r.tries}"} for r in reply[name]]
        records(rows, empty=f"No outcome by {title.lower()} yet.")
        say()
    for skill in reply.skills:
        say(
            f"Worth a skill: {skill.task_type} work in {skill.folder},",
            f"{len(skill.receipts)} times",
        )
        say(" > ".join(skill.steps), indent=2)


def idling(reply: Record) -> None:
    say(
        f"Idle work is on, every {reply.minutes:g} minutes."
        if reply.enabled
        else "Idle work is off."
    )
    say("Mode:", style(reply.mode, "bold"), f"({reply.mode_reason})")
    _pressures(reply.pressures)


def tick(reply: Record) -> None:
    say(
        f"Merge proposals waiting: {len(reply.proposals)}.",
        f"Tasks put in the backlog: {len(reply.tasks)}.",
    )
    _pressures(reply.pressures)


def _pressures(pressures: list[Record]) -> None:
    for pressure in pressures:
        say(
            style(pressure.id, "bold"), pressure.kind, f"{pressure.status}, ticks: {pressure.ticks}"
        )
        say(pressure.text.partition("\n")[0], pressure.response, indent=2)


_NONE = "No model is connected. `kk llm add --help` shows how."


def model_added(reply: Record) -> None:
    model = reply.model
    where = "remote: what it is asked leaves this machine" if model.remote else "on this machine"
    say(f"Connected {model.name} ({where}). `kk llm status` tests whether it answers.")


def models(reply: Record) -> None:
    columns = ("name", "provider", "url", "remote", "context_tokens", "capabilities", "lacks")
    records(reply.models, *columns, empty=_NONE)


def offered(reply: Record) -> None:
    say("\n".join(reply.models) or style("It has no models.", "dim"))


def model_status(reply: Record) -> None:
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
    "agent run": run,
    "agent resume": run,
    "agent show": show,
    "agent self": self_model,
    "agent idle list": idling,
    "agent idle on": idling,
    "agent idle off": idling,
    "agent idle tick": tick,
    "llm add": model_added,
    "llm list": models,
    "llm models": offered,
    "llm status": model_status,
    "llm profile": profile,
    "llm route": route,
    "llm calls": calls,
}
