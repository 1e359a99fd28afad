"""Guest images in the user's cache, each in a folder named after the hash of its manifest."""

import hashlib
import platform
import shutil
import tempfile
import time
from collections.abc import Generator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from ....protocol.errors import KernelError
from ....workspace.hashes import file_sha256

Architecture = Literal["amd64", "arm64"]
MANIFEST = "manifest.json"
KERNEL, DRIVERS, DISK = PARTS = ("kernel", "drivers.cpio", "root.ext4")
CANARY_PATH = "/etc/kk-canary"
# A build that was killed leaves its scratch folder behind.
_ABANDONED_SECONDS = 24 * 3600


def host_architecture() -> Architecture:
    return "arm64" if platform.machine().lower() in ("arm64", "aarch64") else "amd64"


class Manifest(BaseModel):
    model_config = ConfigDict(frozen=True)

    format: Literal[1] = 1
    architecture: Architecture
    packages: tuple[str, ...]
    """Debian packages beyond those of every image."""
    pip: tuple[str, ...]
    canary: str
    """The content of ``CANARY_PATH``, by which a guest shows that it reads this very disk."""
    sha256: dict[str, str]

    @property
    def id(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Image:
    folder: Path
    manifest: Manifest

    @property
    def id(self) -> str:
        return self.manifest.id

    def damaged_parts(self) -> list[str]:
        return [
            part
            for part in PARTS
            if not (self.folder / part).is_file()
            or file_sha256(self.folder / part) != self.manifest.sha256.get(part)
        ]

    def verify(self) -> None:
        if damaged := self.damaged_parts():
            raise KernelError(
                "vm_image_damaged",
                f"In the VM image {self.id}, {' and '.join(damaged)} no longer has its hash.",
                hint="Replace it: kk vm setup --execute --allow-download, or kk vm import BUNDLE",
            )


@dataclass(frozen=True)
class ImageCache:
    """Shared by all of a user's projects. An image appears whole or not at all."""

    folder: Path

    def all(self) -> list[Image]:
        """Newest first."""
        images: list[Image] = []
        manifests = self.folder.glob(f"images/*/{MANIFEST}")
        for path in sorted(manifests, key=lambda path: -path.stat().st_mtime):
            with suppress(ValidationError):
                images.append(Image(path.parent, Manifest.model_validate_json(path.read_bytes())))
        return images

    def find(self, image_id: str | None) -> Image | None:
        """The image of that id. With no id, the one that suits this host and has least added."""
        if image_id:
            return next((image for image in self.all() if image.id == image_id), None)
        return min(
            self.all(),
            key=lambda image: (
                image.manifest.architecture != host_architecture(),
                len(image.manifest.packages + image.manifest.pip),
            ),
            default=None,
        )

    @contextmanager
    def staging(self) -> Generator[Path]:
        """A scratch folder on the cache's file system, from which ``adopt`` can take an image."""
        self.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        for left in self.folder.glob("staging-*"):
            with suppress(OSError):
                if time.time() - left.stat().st_mtime > _ABANDONED_SECONDS:
                    shutil.rmtree(left)
        with tempfile.TemporaryDirectory(prefix="staging-", dir=self.folder) as scratch:
            yield Path(scratch)

    def adopt(self, parts: Path, manifest: Manifest) -> Image:
        (parts / MANIFEST).write_text(manifest.model_dump_json(indent=2))
        image = Image(self.folder / "images" / manifest.id, manifest)
        image.folder.parent.mkdir(exist_ok=True)
        if image.folder.exists():
            if (image.folder / MANIFEST).exists() and not image.damaged_parts():
                return image
            shutil.rmtree(image.folder)
        parts.rename(image.folder)
        return image
