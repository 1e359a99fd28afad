"""An image as one hashed file, for hosts that cannot build one."""

import re
import shutil
import tarfile
import urllib.request
import zlib
from http.client import HTTPException
from pathlib import Path

from pydantic import ValidationError

from ....protocol.errors import KernelError
from ....workspace.hashes import file_sha256
from .images import MANIFEST, PARTS, Image, ImageCache, Manifest

_LARGEST_PART = 32 * 2**30
_LARGEST_MANIFEST = 2**20


def export_bundle(image: Image, target: Path) -> str:
    """Write the image as a gzipped tar file, and return that file's SHA-256."""
    image.verify()
    partial = target.with_name(f".{target.name}.partial")
    try:
        with tarfile.open(partial, "w:gz", compresslevel=3) as bundle:
            for name in (MANIFEST, *PARTS):
                bundle.add(image.folder / name, name, filter=_anonymous)
        partial.replace(target)
    except OSError as error:
        raise KernelError(
            "bundle_not_written",
            f"The bundle could not be written to {target}: {error.strerror}.",
            hint="Name a file in a folder that exists and has room for it.",
        ) from error
    finally:
        partial.unlink(missing_ok=True)
    return file_sha256(target)


def _anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    return member


def is_url(source: str) -> bool:
    return re.match(r"https?://", source, re.IGNORECASE) is not None


def import_bundle(cache: ImageCache, source: str, sha256: str | None) -> Image:
    """Install the bundle at a path or a URL. Nothing is kept unless every hash is right."""
    with cache.staging() as scratch:
        if not is_url(source):
            bundle = Path(source)
        elif sha256:
            bundle = _download(source, scratch / "bundle")
        else:
            raise KernelError(
                "digest_required",
                "A bundle is downloaded only against a pinned digest.",
                hint="Add --sha256 with the digest that `kk vm export` printed.",
            )
        if not bundle.is_file():
            raise KernelError(
                "bundle_not_found",
                f"There is no file at {bundle}.",
                hint="Name a file that `kk vm export` wrote.",
            )
        if sha256 and (actual := file_sha256(bundle)) != sha256.lower():
            raise KernelError(
                "bundle_digest_mismatch",
                f"The bundle's SHA-256 is {actual}, not {sha256}.",
                hint="It is another bundle, or was altered. Get it again from its source.",
            )
        parts = scratch / "parts"
        parts.mkdir()
        try:
            manifest = _unpack(bundle, parts)
        except (tarfile.TarError, EOFError, OSError, zlib.error, ValueError) as error:
            reason = "its manifest is not valid" if isinstance(error, ValidationError) else error
            raise KernelError(
                "bundle_damaged",
                f"{source} is not an intact VM bundle: {reason}.",
                hint="Export it again with `kk vm export`, and copy the whole file.",
            ) from error
        return cache.adopt(parts, manifest)


def _unpack(bundle: Path, parts: Path) -> Manifest:
    # Members are copied out under known names, so their paths, links and modes never apply.
    expected = {MANIFEST: _LARGEST_MANIFEST} | dict.fromkeys(PARTS, _LARGEST_PART)
    with tarfile.open(bundle, "r:*") as archive:
        for member in archive:
            fits = member.isreg() and member.size <= expected.pop(member.name, -1)
            if not fits or (content := archive.extractfile(member)) is None:
                raise ValueError(f"it holds an unexpected {member.name!r}")
            with (parts / member.name).open("wb") as file:
                shutil.copyfileobj(content, file)
    if expected:
        raise ValueError(f"it lacks {', '.join(expected)}")
    manifest = Manifest.model_validate_json((parts / MANIFEST).read_bytes())
    if damaged := Image(parts, manifest).damaged_parts():
        raise ValueError(f"the hash of {damaged[0]} is wrong")
    return manifest


def _download(url: str, target: Path) -> Path:
    try:
        with urllib.request.urlopen(url, timeout=60) as response, target.open("wb") as file:
            shutil.copyfileobj(response, file)
    except (OSError, HTTPException, ValueError) as error:
        raise KernelError(
            "download_failed",
            f"The download failed: {error}.",
            hint="Check the address and the network, then try again.",
        ) from error
    return target
