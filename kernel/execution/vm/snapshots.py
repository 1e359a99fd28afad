"""Clean guests on demand: one cold boot is saved, and every later start restores it."""

import os
import shutil
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from filelock import FileLock

from ....protocol.errors import KernelError
from ..backends.interface import Command
from .guest import Guest, start_guest
from .images import DRIVERS, Image
from .initrd import agent_archive
from .qemu import (
    INITRD,
    MEMORY,
    STATE,
    Accelerator,
    GuestLostError,
    Hardware,
    plausible_accelerators,
)
from .records import VmSettings

# A working accelerator boots in a second or two, while a broken one hangs or is very slow.
_BOOT_SECONDS: dict[Accelerator, float] = {"kvm": 10, "hvf": 10, "tcg": 180}
_RESTORE_SECONDS = 20
# An upgrade of QEMU or of the agent leaves a snapshot behind for good.
_UNUSED_SECONDS = 14 * 24 * 3600


class Snapshot:
    """The saved memory of a freshly booted guest, kept beside its image for all projects."""

    def __init__(self, hardware: Hardware) -> None:
        self.hardware = hardware
        self._agent = agent_archive()
        self._folder = hardware.image.folder / "snapshots" / hardware.fingerprint(self._agent)

    def exists(self) -> bool:
        """The state file is written last, so the snapshot is complete if that exists."""
        return (self._folder / STATE).exists()

    def discard(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def restore(self, log: Path) -> Guest:
        with suppress(OSError):
            os.utime(self._folder)
        return start_guest(
            self.hardware, self._folder, log, restoring=True, seconds=_RESTORE_SECONDS
        )

    def take(self, log: Path) -> None:
        for other in self._folder.parent.glob("*"):
            if time.time() - other.stat().st_mtime > _UNUSED_SECONDS:
                shutil.rmtree(other)
        # The old memory file is not overwritten, since other projects' guests may have it mapped.
        self.discard()
        self._folder.mkdir(parents=True)
        drivers = (self.hardware.image.folder / DRIVERS).read_bytes()
        (self._folder / INITRD).write_bytes(drivers + self._agent)
        seconds = _BOOT_SECONDS[self.hardware.accelerator]
        guest = start_guest(self.hardware, self._folder, log, restoring=False, seconds=seconds)
        partial = self._folder / f"{STATE}.partial"
        with closing(guest.qemu):
            try:
                guest.run_bare(Command.shell("true"))
                guest.qemu.save(partial)
            except GuestLostError as error:
                raise KernelError(
                    "vm_start_blocked",
                    f"The guest booted but could not be saved: {error}.",
                    hint=f"See {log}, and check the free space in {self._folder}.",
                ) from error
        with (self._folder / MEMORY).open("rb") as memory:
            os.fsync(memory.fileno())
        partial.replace(self._folder / STATE)


def configured_guest(runner: Path, image: Image, settings: VmSettings, log: Path) -> Guest:
    """A clean guest of the size and on the accelerator that the settings ask for."""
    accelerators: list[Accelerator] = (
        plausible_accelerators(image.manifest.architecture)
        if settings.accelerator == "auto"
        else [settings.accelerator]
    )
    hardware = Hardware(runner, image, "tcg", settings.memory_mb, settings.cpus)
    return clean_guest(hardware, accelerators, log)


def clean_guest(hardware: Hardware, accelerators: Sequence[Accelerator], log: Path) -> Guest:
    """Restore a guest on the first accelerator that works.

    A snapshot is the record that an accelerator worked, so one that fails is tried only once.
    """
    snapshots = [Snapshot(replace(hardware, accelerator=choice)) for choice in accelerators]
    for snapshot in filter(Snapshot.exists, snapshots):
        with suppress(KernelError):
            return snapshot.restore(log)
    with FileLock(hardware.image.folder / "boot.lock"):
        # Another project may have booted while this one waited for the lock.
        for snapshot in filter(Snapshot.exists, snapshots):
            with suppress(KernelError):
                return snapshot.restore(log)
            snapshot.discard()
        *faster, last = snapshots
        for snapshot in faster:
            with suppress(KernelError):
                snapshot.take(log)
                return snapshot.restore(log)
            snapshot.discard()
        last.take(log)
        return last.restore(log)
