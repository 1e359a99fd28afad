"""A backup: one gzipped tar of the journal, the manifest and the blobs. The rest is derived."""

import re
import shutil
import tarfile
import zlib
from pathlib import Path

from ..protocol.errors import KernelError
from ..protocol.files import replacing, sync_folder
from . import journal, manifest
from .faults import fault_point
from .store import JOURNAL

#: Where the kernel keeps, inside the store's folder, what a restore or a reset replaced.
BACKUPS = "backups"
#: Where it keeps a folder for each recovery plan, and the file there with a soft reset's records.
RECOVERY, UNDO = "recovery", "undo.json"

_MEMBER = re.compile(rf"{JOURNAL}|{manifest.NAME}|blobs/[0-9a-f]{{64}}")


def write_backup(folder: Path, target: Path) -> None:
    """The caller holds back writers, or has the store closed."""
    files = [folder / manifest.NAME, folder / JOURNAL, *sorted(folder.glob("blobs/[0-9a-f]*"))]
    with (
        replacing(target, 0o600) as file,
        tarfile.open(fileobj=file, mode="w:gz", compresslevel=3) as archive,
    ):
        for member in files:
            if member.exists():
                archive.add(member, member.relative_to(folder).as_posix())


def restore_backup(source: Path, folder: Path) -> journal.Position:
    """Put a backup in the place of a closed store. Nothing changes unless all of it is sound."""
    staging = folder / "restoring"
    shutil.rmtree(staging, ignore_errors=True)
    try:
        _unpack(source, staging)
        manifest.read_format(staging)
        position = journal.verify(staging / JOURNAL)
        (folder / "blobs").mkdir(exist_ok=True)
        for blob in staging.glob("blobs/*"):
            blob.replace(folder / "blobs" / blob.name)
        # The graph goes first: left beside an older journal, it would look like a loss.
        shutil.rmtree(folder / "graph", ignore_errors=True)
        fault_point("restore.staged")
        (staging / JOURNAL).replace(folder / JOURNAL)
        sync_folder(folder)
        return position
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _unpack(source: Path, staging: Path) -> None:
    try:
        with tarfile.open(source) as archive:
            for member in archive:
                if member.isfile() and _MEMBER.fullmatch(member.name):
                    content = archive.extractfile(member)
                    assert content
                    with replacing(staging / member.name, 0o600) as file:
                        shutil.copyfileobj(content, file)
    except (tarfile.TarError, EOFError, zlib.error) as error:
        raise _not_a_backup(source, str(error).splitlines()[0].rstrip(":")) from None
    if not (staging / JOURNAL).exists():
        raise _not_a_backup(source, "it holds no journal")


def _not_a_backup(source: Path, cause: str) -> KernelError:
    return KernelError(
        "invalid_backup",
        f"{source} is not a whole backup: {cause}. The store is unchanged.",
        hint="Name a file that `kk store backup` wrote. An export is read by `kk import`.",
    )
