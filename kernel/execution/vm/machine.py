"""The project's virtual machine: the ``vm`` back end, its state in the graph and its watchdog."""

import logging
import threading
import time
from collections.abc import Generator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from ....operations import Host, Service
from ....protocol.errors import KernelError
from ....protocol.places import cache_folder
from ....store.node import unless_cut_off
from ..backends.interface import Backend, Command, Outcome, Run, Workspace
from .dependants import degrade_runs, restore_runs
from .guest import Guest
from .images import Image, ImageCache, host_architecture
from .qemu import (
    GuestLostError,
    end_leftover,
    find_qemu,
)
from .records import MACHINE_ID, MACHINES, Machine, VmSettings
from .snapshots import configured_guest

_log = logging.getLogger(__name__)

_WATCH_SECONDS = 2.0


def image_cache() -> ImageCache:
    return ImageCache(cache_folder() / "vm")


class VirtualMachine(Service, Backend):
    """One guest at a time, started on demand. Commands take turns in it."""

    name = "vm"
    eager = True
    needed_by = ("vm",)

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self.id = host.node.qualify(MACHINE_ID)
        self.log = host.project.store / "vm.log"
        #: Held by whoever uses or replaces the guest.
        self.turn = threading.RLock()
        self._closed = threading.Event()
        self._guest: Guest | None = None
        self._stopped_on_purpose: Guest | None = None
        self._verified: Image | None = None
        self._watchdog = threading.Thread(target=self._watch, daemon=True)
        left = self.record()
        if left and left.status != "stopped":
            if left.pid and left.pid_started:
                end_leftover(left.pid, left.pid_started)
            with unless_cut_off():
                self._move("stop")

    def environment_key(self, root: Path) -> str:
        return f"vm:{self.need_image().id}"

    def open(self, workspace: Workspace) -> AbstractContextManager[Run]:
        return nullcontext(lambda command: self.run(command, workspace))

    def record(self) -> Machine | None:
        with self.host.store.read() as graph:
            return graph.get(Machine, self.id)

    def image(self) -> Image | None:
        """The image that this project has used or chosen, or else the smallest one."""
        record = self.record()
        return image_cache().find(record and record.image) or image_cache().find(None)

    def need_image(self) -> Image:
        if (image := self.image()) is None:
            raise KernelError(
                "missing_vm_image",
                "Commands run in a virtual machine here, and it has no image yet.",
                hint="Run `kk vm setup --execute --allow-download`, or `kk vm import BUNDLE`.",
            )
        return image

    def choose(self, image: Image) -> None:
        """Have the next guest start from this image."""
        with self.turn:
            self.stop()
            self._verified = None
            with self.host.context("vm choose").write() as draft:
                old = draft.get(Machine, self.id) or Machine(id=self.id, changed_at=draft.now)
                draft.put(old.but(image=image.id))

    def run(self, command: Command, workspace: Workspace) -> Outcome:
        with self.guest(workspace) as guest:
            try:
                outcome = guest.run(command, workspace)
            except (KernelError, OSError):
                # The conversation broke off midway, so nothing more can be asked of this guest.
                self._replace_guest()
                raise
            if command.secrets:
                # The command may have left a secret in the guest's /tmp or home folder.
                self._replace_guest()
            return outcome

    @contextmanager
    def guest(self, workspace: Workspace | None = None) -> Generator[Guest]:
        """Wait for a guest that answers and suits the workspace, and hold it meanwhile."""
        with self.turn:
            if self._guest and not self._guest.qemu.alive:
                self._lose("QEMU exited")
            guest = self._guest
            if guest is None or (workspace and not guest.suits(workspace)):
                guest = self._replace_guest()
            try:
                yield guest
            except GuestLostError as error:
                if guest is not self._stopped_on_purpose:
                    self._lose(str(error))
                raise KernelError(
                    "vm_lost",
                    f"The VM was lost during the command: {error}.",
                    hint="No file was changed. Run the command again: a clean guest will start.",
                ) from error

    def start(self) -> None:
        """Make sure that a guest runs and answers."""
        with self.turn:
            if not self.is_healthy():
                self._replace_guest()

    def recover(self) -> None:
        """End the guest, whatever it is doing, and restore a clean one."""
        self._interrupt()
        with self.turn:
            self._replace_guest()

    def stop(self) -> bool:
        """Stop the guest, and return whether there was one. Its command fails with ``vm_lost``."""
        self._interrupt()
        with self.turn:
            running = self._guest is not None
            self._drop_guest()
            if self.record():
                self._move("stop")
            return running

    def is_healthy(self) -> bool:
        """Whether the process lives and its agent answers. If not, that is recorded.

        It does not wait for a running command, whose own deadline watches over the agent.
        """
        guest = self._guest
        if guest is None:
            return False
        if not self.turn.acquire(blocking=False):
            return guest.qemu.alive
        try:
            if self._guest is not None:
                self._guest.ping()
        except GuestLostError as error:
            if self._guest is not self._stopped_on_purpose:
                self._lose(str(error))
            return False
        finally:
            self.turn.release()
        return self._guest is not None

    def close(self) -> None:
        self._closed.set()
        if self._guest is not None:
            self.stop()

    def _interrupt(self) -> None:
        if guest := self._guest:
            self._stopped_on_purpose = guest
            guest.qemu.kill()

    def _drop_guest(self) -> None:
        guest, self._guest = self._guest, None
        if guest is not None:
            guest.qemu.close()

    def _lose(self, problem: str) -> None:
        _log.warning("The VM is unhealthy: %s.", problem)
        self._drop_guest()
        self._move("fail", problem=problem)

    def _replace_guest(self) -> Guest:
        found = self.image()
        runner = find_qemu(found.manifest.architecture if found else host_architecture())
        image = found or self.need_image()
        settings = VmSettings.of(self.host.project)
        self._drop_guest()
        self._move("start", image=image.id)
        try:
            if image != self._verified:
                image.verify()
                self._verified = image
            guest = self._guest = configured_guest(runner, image, settings, self.log)
        except (KernelError, OSError) as error:
            self._move(
                "fail", problem=error.message if isinstance(error, KernelError) else str(error)
            )
            raise
        self._move(
            "prove",
            accelerator=guest.hardware.accelerator,
            kernel=guest.kernel,
            pid=guest.qemu.pid,
            pid_started=guest.qemu.started,
            problem=None,
        )
        if self._watchdog.ident is None:
            self._watchdog.start()
        return guest

    def _move(self, move: str, **changes: Any) -> None:
        with self.host.context(f"vm {move}").write() as draft:
            old = draft.get(Machine, self.id)
            old = old or draft.put(Machine(id=self.id, changed_at=draft.now))
            draft.reason = changes.get("problem")
            if move != "prove":
                changes |= {"pid": None, "pid_started": None}
            if move == "fail":
                changes["failures"] = old.failures + 1
            moved = MACHINES.attempt(draft, self.id, move, changed_at=draft.now, **changes)
            if moved and moved.status == "unhealthy":
                degrade_runs(draft, self.host.node, f"The VM is unhealthy: {moved.problem}")
            elif moved and moved.status == "ready":
                restore_runs(draft, self.host.node)

    def _watch(self) -> None:
        handled = -1
        while not self._closed.wait(_WATCH_SECONDS):
            if not self.turn.acquire(blocking=False):
                continue
            try:
                if not self._closed.is_set() and not self.is_healthy():
                    handled = self._recover_once(handled)
            except Exception:
                _log.exception("The VM's watchdog failed.")
            finally:
                self.turn.release()

    def _recover_once(self, handled: int) -> int:
        """Recover once from each failure, and return how many failures have been handled."""
        record = self.record()
        if record is None or record.status != "unhealthy" or record.failures == handled:
            return handled
        if VmSettings.of(self.host.project).auto_recover:
            started = time.monotonic()
            with suppress(KernelError):
                self._replace_guest()
                _log.info("The VM recovered in %.1f s.", time.monotonic() - started)
        return (self.record() or record).failures
