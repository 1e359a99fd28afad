"""One QEMU process: its command line, its monitor, and its state saved to a file."""

import hashlib
import json
import os
import platform
import re
import shutil
import socket
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import psutil

from ....protocol.errors import KernelError
from .images import DISK, KERNEL, Architecture, Image, host_architecture

Accelerator = Literal["kvm", "hvf", "tcg"]

#: The files of a snapshot.
INITRD, MEMORY, STATE = "initrd", "memory", "state"

_NAME = "knowledge-kernel"
_PROGRAMS = {"amd64": "qemu-system-x86_64", "arm64": "qemu-system-aarch64"}
_PACKAGES = {"amd64": "qemu-system-x86", "arm64": "qemu-system-arm"}
_SECCOMP = "on,obsolete=deny,elevateprivileges=deny,spawn=deny,resourcecontrol=deny"
_MONITOR_SECONDS = 60


class GuestLostError(Exception):
    """The process died, or its guest stopped answering or broke the protocol."""


def find_qemu(architecture: Architecture) -> Path:
    if found := shutil.which(_PROGRAMS[architecture]):
        return Path(found)
    raise KernelError(
        "missing_vm_runner",
        f"The vm back end needs QEMU, and {_PROGRAMS[architecture]} is not on the PATH.",
        hint=f"Install it (apt-get install {_PACKAGES[architecture]}, or brew install qemu) and "
        "run `kk vm setup`, or set another backend in .kk/config.toml.",
    )


def plausible_accelerators(architecture: Architecture) -> list[Accelerator]:
    """Those that may work here, fastest first. Only a real boot shows whether one does."""
    if architecture == host_architecture():
        if sys.platform == "darwin":
            return ["hvf", "tcg"]
        if os.access("/dev/kvm", os.R_OK | os.W_OK):
            return ["kvm", "tcg"]
    return ["tcg"]


@dataclass(frozen=True)
class Hardware:
    runner: Path
    image: Image
    accelerator: Accelerator
    memory_mb: int
    cpus: int

    def arguments(self, folder: Path, *, restoring: bool) -> list[str]:
        """``folder`` is the snapshot's. The guest's memory is a mapping of a file in it.

        A first boot writes through to that file. A restored guest maps it copy-on-write, so it
        starts without reading it, and shares the pages that it does not change with all others.
        """
        emulated = self.accelerator == "tcg"
        # QEMU is the boundary, so hardening the guest's kernel would only slow it down.
        kernel_line = "quiet panic=-1 nokaslr mitigations=off cryptomgr.notests init_on_alloc=0"
        if self.image.manifest.architecture == "amd64":
            machine, cpu = "microvm", "Westmere,-spec-ctrl" if emulated else "host"
            kernel_line += " console=ttyS0 reboot=t"
            if emulated:
                # Calibrating the clock against an emulated timer hangs the boot. And QEMU keeps
                # translated code by address, so random addresses double the cost of a process.
                kernel_line += f" tsc_early_khz={_tsc_khz()} tsc=reliable no_timer_check norandmaps"
        else:
            machine, cpu = "virt", "cortex-a72" if emulated else "host"
            kernel_line += " console=ttyAMA0"
        disk, memory = (
            str(p).replace(",", ",,") for p in (self.image.folder / DISK, folder / MEMORY)
        )
        backend = f"id=ram,size={self.memory_mb}M,share={'off' if restoring else 'on'}"
        return [
            str(self.runner),
            *("-name", _NAME, "-M", f"{machine},memory-backend=ram"),
            *("-accel", self.accelerator, "-cpu", cpu),
            *("-m", str(self.memory_mb), "-smp", str(self.cpus)),
            *("-object", f"memory-backend-file,{backend},mem-path={memory}"),
            *(("-incoming", "defer") if restoring else ()),
            *("-nodefaults", "-no-user-config", "-no-reboot", "-display", "none", "-nic", "none"),
            *(("-sandbox", _SECCOMP) if sys.platform == "linux" else ()),
            *("-kernel", str(self.image.folder / KERNEL), "-initrd", str(folder / INITRD)),
            *("-append", kernel_line),
            *("-drive", f"id=root,if=none,format=raw,readonly=on,file={disk}"),
            *("-device", "virtio-blk-device,drive=root"),
            *("-device", "virtio-serial-device,max_ports=2"),
            *("-device", "virtserialport,chardev=agent,name=agent"),
        ]

    def fingerprint(self, agent: bytes) -> str:
        """Everything that a snapshot depends on: QEMU restores one over any disk, unchecked."""
        runner = self.runner.stat()
        facts = (
            self.image.id,
            self.arguments(Path(), restoring=True),
            runner.st_size,
            runner.st_mtime_ns,
        )
        return hashlib.sha256(repr((facts, platform.release())).encode() + agent).hexdigest()[:16]


def _tsc_khz() -> int:
    """The rate of the counter that an emulated x86 guest reads, which is the host's own."""
    if host_architecture() != "amd64":
        return 1_000_000
    cpuinfo = Path("/proc/cpuinfo")
    # Unlike "cpu MHz", BogoMIPS does not follow the load: it is twice the counter's rate.
    found = re.search(r"bogomips\s*: ([\d.]+)", cpuinfo.read_text()) if cpuinfo.exists() else None
    return int(round(float(found[1]) * 500, -4)) if found else 2_400_000


class Qemu:
    """The monitor and the agent use socket pairs, so no other process can connect to either."""

    def __init__(self, arguments: list[str], log: Path) -> None:
        self.log = log
        self._monitor, monitor_end = socket.socketpair()
        self.agent, agent_end = socket.socketpair()
        with monitor_end, agent_end, log.open("wb") as output:
            self._process = subprocess.Popen(
                [
                    *arguments,
                    *("-chardev", f"socket,id=monitor,fd={monitor_end.fileno()}"),
                    *("-mon", "chardev=monitor,mode=control"),
                    *("-chardev", f"socket,id=agent,fd={agent_end.fileno()}"),
                    *("-serial", "stdio"),
                ],
                env={},
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                pass_fds=[monitor_end.fileno(), agent_end.fileno()],
                start_new_session=True,
            )
        self.pid = self._process.pid
        self.started = psutil.Process(self.pid).create_time()
        self._monitor.settimeout(_MONITOR_SECONDS)
        self._replies = self._monitor.makefile("rb")

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def kill(self) -> None:
        """Any thread may call this. A thread that waits for the guest then finds it lost."""
        self._process.kill()
        self._process.wait()

    def close(self) -> None:
        self.kill()
        for channel in (self._replies, self._monitor, self.agent):
            channel.close()

    def last_output(self) -> str:
        before_panic = self.log.read_text(errors="replace").partition("Kernel panic")[0]
        return " ".join(before_panic.strip().splitlines()[-3:])

    def save(self, target: Path) -> None:
        with target.open("wb") as file:
            self._ask("qmp_capabilities")
            self._ask("stop")
            self._migrate("migrate", file.fileno())
            os.fsync(file.fileno())

    def load(self, source: Path) -> None:
        with source.open("rb") as file:
            self._ask("qmp_capabilities")
            self._migrate("migrate-incoming", file.fileno())
        self._ask("cont")

    def _migrate(self, command: str, fd: int) -> None:
        devices_only = {"capability": "x-ignore-shared", "state": True}
        self._ask("migrate-set-capabilities", {"capabilities": [devices_only]})
        self._ask("getfd", {"fdname": "state"}, fd)
        self._ask(command, {"uri": "fd:state"})
        deadline = time.monotonic() + _MONITOR_SECONDS
        while (status := self._ask("query-migrate").get("status")) != "completed":
            if status == "failed" or time.monotonic() > deadline:
                raise GuestLostError("QEMU could not move the guest's state")
            time.sleep(0.005)

    def _ask(
        self, command: str, arguments: dict[str, Any] | None = None, fd: int | None = None
    ) -> dict[str, Any]:
        request = json.dumps({"execute": command, "arguments": arguments or {}}).encode()
        try:
            if fd is None:
                self._monitor.sendall(request)
            else:
                socket.send_fds(self._monitor, [request], [fd])
            for line in self._replies:
                reply = json.loads(line)
                if "return" in reply:
                    return reply["return"]
                if "error" in reply:
                    raise GuestLostError(f"QEMU refused {command}: {reply['error']['desc']}")
        except OSError as error:
            raise GuestLostError(f"QEMU's monitor did not answer {command}") from error
        raise GuestLostError("QEMU exited")


def end_leftover(pid: int, started: float) -> bool:
    """Kill a QEMU that an earlier daemon left, but no other process that has its pid now."""
    try:
        process = psutil.Process(pid)
        if abs(process.create_time() - started) > 0.01 or _NAME not in process.cmdline():
            return False
        process.kill()
    except psutil.Error:
        return False
    return True
