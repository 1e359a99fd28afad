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


def soak(reply: Record) -> None:
    faults = ", ".join(f"{name} {count}" for name, count in sorted(reply.faults.items()))
    say(
        f"{reply.rounds} runs in {reply.seconds:g} s lost and repeated nothing (seed {reply.seed})."
    )
    say("Faults injected:", faults or "none")


RENDERERS = {
    "agent run": run,
    "agent resume": run,
    "agent show": show,
    "agent self": self_model,
    "agent idle list": idling,
    "agent idle on": idling,
    "agent idle off": idling,
    "agent idle tick": tick,
    "agent soak": soak,
}
