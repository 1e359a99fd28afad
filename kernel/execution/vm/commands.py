"""``kk vm``: setting the machine up, and running it."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import Annotated

import psutil

from ....operations import Arg, Context, Job, LocalPath, Opt, Reply
from ....protocol.errors import KernelError
from ....store.records import Audit
from ....store.view import not_found
from . import bundles
from .build import build_image
from .drill import verify
from .images import Architecture, Image, host_architecture
from .machine import VirtualMachine, image_cache
from .qemu import find_qemu
from .readiness import Readiness, readiness
from .records import Machine

AllowDownload = Annotated[bool, Opt("Let it use the network.")]
Digest = Annotated[
    str | None, Opt("The bundle's SHA-256; a URL needs it.", pattern="^[0-9a-fA-F]{64}$")
]


class ImageInfo(Reply):
    id: str
    architecture: str
    packages: list[str]
    pip: list[str]
    megabytes: int
    in_use: bool


def _describe(image: Image, machine: VirtualMachine) -> ImageInfo:
    size = sum(512 * file.stat().st_blocks for file in image.folder.rglob("*") if file.is_file())
    return ImageInfo(
        id=image.id,
        architecture=image.manifest.architecture,
        packages=list(image.manifest.packages),
        pip=list(image.manifest.pip),
        megabytes=size >> 20,
        in_use=image == machine.image(),
    )


def _need_download(allowed: bool, what: str) -> None:
    if not allowed:
        raise KernelError(
            "download_not_allowed",
            f"{what} needs the network, and that was not allowed.",
            hint="Run it again with --allow-download, or import a bundle from a file.",
        )


def _build(
    ctx: Context,
    allowed: bool,
    architecture: Architecture,
    packages: Sequence[str],
    pip: Sequence[str],
) -> Image:
    _need_download(allowed, "Building an image from Debian's signed packages")
    ctx.progress("Building the image", 0, None)
    return build_image(image_cache(), architecture=architecture, packages=packages, pip=pip)


def provide_image(ctx: Context, allow_download: bool) -> None:
    """Build an image if there is none, or anew if it is damaged."""
    machine = ctx.service(VirtualMachine)
    old = machine.image()
    if old is None or old.damaged_parts():
        find_qemu(host_architecture())
        packages, pip = (old.manifest.packages, old.manifest.pip) if old else ((), ())
        machine.choose(_build(ctx, allow_download, host_architecture(), packages, pip))
        if old:
            shutil.rmtree(old.folder)


def _import(ctx: Context, source: str, sha256: str | None, allowed: bool) -> Image:
    if bundles.is_url(source):
        _need_download(allowed, "Importing a bundle from a URL")
    else:
        source = str((ctx.caller.cwd or ctx.project.root) / source)
    ctx.progress("Importing the bundle", 0, None)
    return bundles.import_bundle(image_cache(), source, sha256)


def _named(image_id: str) -> Image:
    if (image := image_cache().find(image_id or "-")) is None:
        raise not_found("image", image_id)
    return image


class Setup(Job[Readiness]):
    """Show how ready the VM is and the next safe step, or take the steps."""

    op = "vm setup"
    local_only = repeatable = True

    execute: Annotated[bool, Opt("Build or import an image if there is none, and boot.")] = False
    allow_download: AllowDownload = False
    bundle: Annotated[str | None, Opt("Import this file or URL instead. For the operator.")] = None
    sha256: Digest = None

    def run(self, ctx: Context) -> Readiness:
        machine = ctx.service(VirtualMachine)
        if self.execute:
            if self.bundle:
                ctx.require_operator("Choosing the image in which checks run")
                machine.choose(_import(ctx, self.bundle, self.sha256, self.allow_download))
            else:
                provide_image(ctx, self.allow_download)
            ctx.progress("Booting", 0, None)
            machine.start()
            with machine.guest() as guest:
                verify(guest)
        return readiness(machine)


class Build(Job[ImageInfo]):
    """Build an image with further packages, and use it for this project."""

    op = "vm build"
    local_only = operator_only = repeatable = True

    packages: Annotated[list[str], Opt("A Debian package to add.", flag="--package")] = []
    pip: Annotated[list[str], Opt("A Python requirement to add; it must have a wheel.")] = []
    architecture: Annotated[
        Architecture | None, Opt("Build for another host, to export it there.")
    ] = None
    allow_download: AllowDownload = False

    def run(self, ctx: Context) -> ImageInfo:
        machine = ctx.service(VirtualMachine)
        architecture = self.architecture or host_architecture()
        image = _build(ctx, self.allow_download, architecture, self.packages, self.pip)
        if architecture == host_architecture():
            machine.choose(image)
        return _describe(image, machine)


class Import(Job[ImageInfo]):
    """Install an image from a bundle, and use it for this project."""

    op = "vm import"
    local_only = operator_only = repeatable = True

    bundle: Annotated[str, Arg("A file that `kk vm export` wrote, or its URL.")]
    sha256: Digest = None
    allow_download: AllowDownload = False

    def run(self, ctx: Context) -> ImageInfo:
        machine = ctx.service(VirtualMachine)
        image = _import(ctx, self.bundle, self.sha256, self.allow_download)
        machine.choose(image)
        return _describe(image, machine)


class Exported(Reply):
    image: str
    path: str
    sha256: str


class Export(Job[Exported]):
    """Write an image as one hashed file, for a host that cannot build its own."""

    op = "vm export"
    local_only = repeatable = True

    path: Annotated[LocalPath, Arg("The bundle to write.")]
    image: Annotated[str | None, Opt("The image to write, if not this project's.")] = None

    def run(self, ctx: Context) -> Exported:
        image = _named(self.image) if self.image else ctx.service(VirtualMachine).need_image()
        if self.path.exists():
            raise KernelError(
                "bundle_not_written",
                f"{self.path} exists already.",
                hint="Name a new file, or remove that one first.",
            )
        digest = bundles.export_bundle(image, self.path)
        return Exported(image=image.id, path=str(self.path), sha256=digest)


class Images(Reply):
    images: list[ImageInfo]


class ListImages(Job[Images]):
    """List the images in the user's cache, which all projects share."""

    op = "vm images"
    local_only = repeatable = True

    def run(self, ctx: Context) -> Images:
        machine = ctx.service(VirtualMachine)
        return Images(images=[_describe(image, machine) for image in image_cache().all()])


class Use(Job[ImageInfo]):
    """Use another of the cached images for this project."""

    op = "vm use"
    local_only = operator_only = repeatable = True

    image: Annotated[str, Arg("The image's id.")]

    def run(self, ctx: Context) -> ImageInfo:
        machine, image = ctx.service(VirtualMachine), _named(self.image)
        machine.choose(image)
        return _describe(image, machine)


class Remove(Job[Images]):
    """Delete an image and its snapshots from the cache, for every project."""

    op = "vm remove"
    local_only = operator_only = True

    image: Annotated[str, Arg("The image's id.")]

    def run(self, ctx: Context) -> Images:
        machine, image = ctx.service(VirtualMachine), _named(self.image)
        if image == machine.image():
            machine.stop()
        shutil.rmtree(image.folder)
        return ListImages().run(ctx)


class Status(Job[Readiness]):
    """Say whether the VM runs and its agent answers."""

    op = "vm status"
    local_only = repeatable = True

    def run(self, ctx: Context) -> Readiness:
        return readiness(ctx.service(VirtualMachine))


class Start(Job[Readiness]):
    """Start the VM. A command that needs it does so too."""

    op = "vm start"
    local_only = repeatable = True

    def run(self, ctx: Context) -> Readiness:
        machine = ctx.service(VirtualMachine)
        machine.start()
        return readiness(machine)


class Recover(Job[Readiness]):
    """Replace the guest with a clean one from the snapshot. Mirrors keep their files."""

    op = "vm recover"
    local_only = repeatable = True

    def run(self, ctx: Context) -> Readiness:
        machine = ctx.service(VirtualMachine)
        machine.recover()
        with machine.guest() as guest:
            verify(guest)
        return readiness(machine)


class Stopped(Reply):
    status: str
    stopped: bool


class Stop(Job[Stopped]):
    """Stop the VM. Mirrors keep their files."""

    op = "vm stop"
    local_only = repeatable = True

    def run(self, ctx: Context) -> Stopped:
        return Stopped(status="stopped", stopped=ctx.service(VirtualMachine).stop())


class Event(Reply):
    at: datetime
    event: str
    reason: str | None


class VmReport(Readiness):
    machine: Machine | None
    resident_megabytes: int | None
    history: list[Event]
    #: The end of what QEMU and the guest's kernel printed.
    console: list[str]


class Report(Job[VmReport]):
    """Show the VM's readiness, its memory, its recent history and its console."""

    op = "vm report"
    local_only = repeatable = True

    def run(self, ctx: Context) -> VmReport:
        machine = ctx.service(VirtualMachine)
        state = readiness(machine)
        with ctx.read() as graph:
            match = "MATCH (n:Operation) WHERE n.name STARTS WITH 'vm '"
            audits = graph.select(Audit, match, "ORDER BY n.at DESC LIMIT 20")
        resident = None
        with suppress(psutil.Error):
            resident = state.pid and psutil.Process(state.pid).memory_info().rss >> 20
        console = machine.log.read_text(errors="replace") if machine.log.exists() else ""
        return VmReport(
            **dict(state),
            machine=machine.record(),
            resident_megabytes=resident,
            history=[Event(at=a.at, event=a.name, reason=a.reason) for a in reversed(audits)],
            console=console.splitlines()[-20:],
        )
