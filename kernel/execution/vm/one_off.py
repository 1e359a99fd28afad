"""The ``vm`` back end for a caller that has no daemon: each command gets a guest of its own."""

from contextlib import AbstractContextManager, closing, nullcontext
from pathlib import Path

from ....protocol.errors import KernelError
from ..backends.interface import Backend, Command, Outcome, Run, Workspace
from .machine import image_cache
from .qemu import GuestLostError, find_qemu
from .records import VmSettings
from .snapshots import configured_guest


class OneOffMachine(Backend):
    name = "vm"

    def __init__(self, settings: VmSettings) -> None:
        self._settings = settings
        if (image := image_cache().find(None)) is None:
            raise KernelError(
                "missing_vm_image",
                "Checks run in a virtual machine here, and it has no image yet.",
                hint="Run `kk vm setup --execute --allow-download`. On a machine that is thrown "
                "away afterwards, as in CI, give `--backend local`.",
            )
        self._runner = find_qemu(image.manifest.architecture)
        image.verify()
        self._image = image

    def environment_key(self, root: Path) -> str:
        return f"vm:{self._image.id}"

    def open(self, workspace: Workspace) -> AbstractContextManager[Run]:
        return nullcontext(lambda command: self.run(command, workspace))

    def run(self, command: Command, workspace: Workspace) -> Outcome:
        log = image_cache().folder / "one-off.log"
        guest = configured_guest(self._runner, self._image, self._settings, log)
        with closing(guest.qemu):
            try:
                return guest.run(command, workspace)
            except GuestLostError as error:
                raise KernelError(
                    "vm_lost",
                    f"The VM was lost during the command: {error}.",
                    hint=f"Run the command again. If that happens again, see {log}.",
                ) from error
