"""``kk vm drill``: testing recovery by killing the VM."""

import secrets
import statistics
import time
from typing import Annotated

from ....operations import Context, Job, Opt, Reply
from ....protocol.errors import KernelError
from ..backends.interface import Command, Limits
from .guest import Guest
from .images import CANARY_PATH
from .machine import VirtualMachine

# This uses only shell built-ins, since an emulated program costs more than the restore does.
_VERIFY = f"""
echo "$1" > /tmp/drill && read written < /tmp/drill
read canary < {CANARY_PATH}
echo "$written $canary"
"""


def verify(guest: Guest) -> None:
    """Have the guest run a command, write and read a file, and read the image's own disk."""
    nonce = secrets.token_hex(8)
    outcome = guest.run_bare(Command(("/bin/sh", "-c", _VERIFY, "sh", nonce), Limits(seconds=60)))
    if outcome.stdout.split() != [nonce, guest.hardware.image.manifest.canary]:
        raise KernelError(
            "vm_verification_failed",
            f"The guest runs, but failed its test of execution and disk: {outcome.stderr.strip()}",
            hint="Replace its image: kk vm build --allow-download, or kk vm import BUNDLE",
        )


class Spread(Reply):
    min: float
    median: float
    p95: float
    max: float

    @classmethod
    def of(cls, seconds: list[float]) -> "Spread":
        ranked = [round(value, 3) for value in sorted(seconds)]
        p95 = ranked[-(len(ranked) // 20) - 1]
        median = round(statistics.median(ranked), 3)
        return cls(min=ranked[0], median=median, p95=p95, max=ranked[-1])


class Round(Reply):
    #: The time from the kill until a clean guest answered, and until it had been tested.
    restore_seconds: float
    seconds: float


class Drilled(Reply):
    passed: int
    accelerator: str
    restore_seconds: Spread
    seconds: Spread
    rounds: list[Round]


class Drill(Job[Drilled]):
    """Kill the VM, see it unhealthy, recover it, and verify execution and disk.

    It waits for a running command to end, and fails at the first round that does not recover.
    """

    op = "vm drill"
    local_only = repeatable = True

    rounds: Annotated[int, Opt("How many times.", ge=1, le=1000)] = 3

    def run(self, ctx: Context) -> Drilled:
        machine = ctx.service(VirtualMachine)
        rounds: list[Round] = []
        while len(rounds) < self.rounds:
            ctx.progress("Drill", len(rounds), self.rounds)
            rounds.append(_round(machine))
        record = machine.record()
        return Drilled(
            passed=len(rounds),
            accelerator=str(record and record.accelerator),
            restore_seconds=Spread.of([round.restore_seconds for round in rounds]),
            seconds=Spread.of([round.seconds for round in rounds]),
            rounds=rounds,
        )


def _round(machine: VirtualMachine) -> Round:
    with machine.turn:
        with machine.guest() as victim:
            started = time.monotonic()
            victim.qemu.kill()
        if machine.is_healthy() or (record := machine.record()) is None or not record.problem:
            raise KernelError(
                "vm_verification_failed",
                "The VM was killed, and its loss was not noticed.",
                hint="`kk logs` has the details; please report them.",
            )
        with machine.guest() as guest:
            restored = time.monotonic() - started
            verify(guest)
    return Round(restore_seconds=round(restored, 3), seconds=round(time.monotonic() - started, 3))
