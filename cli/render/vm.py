from ...protocol.client import Record
from ..output import records, say, style


def stages(reply: Record) -> None:
    for stage in reply.stages:
        mark = style("ok", "green") if stage.ready else style("--", "yellow")
        say(mark, stage.name.ljust(9), stage.detail)
    say("The VM is ready." if reply.ready else f"Next: {reply.next}")


def report(reply: Record) -> None:
    stages(reply)
    if reply.resident_megabytes:
        say(f"It holds {reply.resident_megabytes} MB of the host's memory.")
    say(style("\nHistory", "bold"))
    records(reply.history)
    if reply.console:
        say(style("\nConsole", "bold"))
        say("\n".join(reply.console))


def stop(reply: Record) -> None:
    say("Stopped." if reply.stopped else "It was not running.")


def drill(reply: Record) -> None:
    say(f"Recovered and verified in {reply.passed} round(s), on {reply.accelerator}.")
    records(
        [
            {"seconds from the kill until": "restored", **reply.restore_seconds},
            {"seconds from the kill until": "verified", **reply.seconds},
        ]
    )


RENDERERS = {
    **dict.fromkeys(("vm setup", "vm status", "vm start", "vm recover"), stages),
    "vm report": report,
    "vm stop": stop,
    "vm drill": drill,
}
