"""One running guest, whose agent has confirmed that it has no network."""

import secrets
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from ....protocol.errors import KernelError
from ..backends.interface import Command, Outcome, Stop, Workspace
from ..backends.output import Recording, Returned
from . import transfer
from .agent import EXCHANGE, HOME, STDERR, STDOUT, Message, Signature
from .channel import Channel, parse
from .qemu import STATE, GuestLostError, Hardware, Qemu

_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin:/run/busybox"
_CANCEL_SECONDS = 30
_PING_SECONDS = 10


class Guest:
    """One thread may use it at a time. Close it after any error, since its state is unknown."""

    def __init__(self, qemu: Qemu, hardware: Hardware, seconds: float) -> None:
        self.qemu = qemu
        self.hardware = hardware
        self.used_for: Workspace | None = None
        self._channel = Channel(qemu.agent)
        self._held: dict[str, Signature] = {}
        answer = self._channel.ask("hello", seconds, time=time.time(), seed=secrets.token_hex(64))
        if answer.get("interfaces") != ["lo"]:
            raise GuestLostError("the guest has a network interface")
        self.kernel = str(answer.get("kernel"))

    def ping(self) -> None:
        self._channel.ask("ping", _PING_SECONDS)

    def suits(self, workspace: Workspace) -> bool:
        """Whether it can run a command there. Only a mirror may use a guest a second time."""
        return self.used_for is None or (workspace.keep_changes and workspace == self.used_for)

    def run(self, command: Command, workspace: Workspace) -> Outcome:
        self.used_for = workspace
        entries = transfer.listing(workspace)
        self._channel.send(transfer.outgoing(workspace.root, entries, self._held))
        self._channel.send(transfer.replacements(workspace.replaced or {}, entries))
        # /work is half of the memory, so only sparse files or a lying guest can send more.
        with closing(transfer.Incoming(workspace.root, self.hardware.memory_mb * 2**19)) as changes:
            outcome = self._execute(command, changes if workspace.keep_changes else None)
            if changes:
                changes.install()
                entries = transfer.listing(workspace)
        self._held = transfer.signatures(entries)
        return outcome

    def run_bare(self, command: Command) -> Outcome:
        """Run one of the kernel's own commands, which leaves the guest as it found it."""
        return self._execute(command, None)

    def _execute(self, command: Command, changes: transfer.Incoming | None) -> Outcome:
        recording, returned = Recording(command), Returned(command)
        if command.exchange is not None:
            self._channel.send(transfer.exchange(command.exchange))
        request_id = self._channel.request(
            "run",
            argv=command.argv,
            env=command.environment({"PATH": _PATH, "HOME": HOME}, EXCHANGE),
            processes=command.limits.processes,
            return_changes=changes is not None,
            return_exchange=command.exchange is not None,
        )
        stopped: Stop | None = None
        running = True
        deadline = command.limits.seconds
        while True:
            received = self._channel.receive(deadline - recording.seconds)
            if received is not None and received[0] in (STDOUT, STDERR):
                recording.feed(*received)
            elif received is not None:
                message = parse(*received)
                if message.get("id") == request_id:
                    return replace(_outcome(message, recording, stopped), returned=returned.files)
                path = str(message.get("path"))
                if command.exchange is not None and path.startswith(f"{EXCHANGE}/"):
                    transfer.take_returned(path, self._channel, returned)
                elif changes is not None:
                    changes.take(message, self._channel)
                else:
                    raise GuestLostError("the guest sent files that it was not asked for")
                running, deadline = False, recording.seconds + _CANCEL_SECONDS
            overdue = recording.seconds >= deadline
            if running and (overdue or recording.flooded):
                stopped = "output_limit" if recording.flooded else "command_timeout"
                self._channel.request("cancel")
                running, deadline = False, recording.seconds + _CANCEL_SECONDS
            elif overdue:
                raise GuestLostError("the guest did not end the command")


def _outcome(reply: Message, recording: Recording, stopped: Stop | None) -> Outcome:
    if problem := reply.get("problem"):
        raise KernelError(
            "vm_disk_full",
            f"The files do not fit into the guest: {problem}.",
            hint="Fetch fewer files, or raise memory_mb under [vm] in .kk/config.toml.",
        )
    exit_code = reply.get("exit_code")
    return recording.outcome(
        exit_code if isinstance(exit_code, int) and 0 <= exit_code < 256 else None,
        "process_limit" if reply.get("crowded") else stopped,
    )


def start_guest(
    hardware: Hardware, snapshot: Path, log: Path, *, restoring: bool, seconds: float
) -> Guest:
    """Boot into the snapshot's folder or restore from it, and wait until the agent answers."""
    qemu = Qemu(hardware.arguments(snapshot, restoring=restoring), log)
    try:
        if restoring:
            qemu.load(snapshot / STATE)
        return Guest(qemu, hardware, seconds)
    except GuestLostError as error:
        exited = not qemu.alive or "exited" in str(error)
        qemu.close()
        if exited:
            raise KernelError(
                "vm_start_blocked",
                f"QEMU ended before the guest was ready: {qemu.last_output() or error}",
                hint=f"See {log}. Check the free memory and the [vm] settings in .kk/config.toml.",
            ) from error
        raise KernelError(
            "guest_agent_not_ready",
            f"The VM started, but {error}.",
            hint=f"See {log}, then run: kk vm recover",
        ) from error
    except BaseException:
        qemu.close()
        raise
