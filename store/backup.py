"""A backup: one gzipped tar of the journal, the manifest and the blobs. The rest is derived."""

import json
import re
import shutil
import sys
import tarfile
import zlib
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import BinaryIO

from ..protocol.errors import KernelError
from ..protocol.files import make_folder, replacing, sync_folder, write_atomically
from . import journal, manifest
from .blobs import Blobs
from .changes import ChangeSet
from .journal import JOURNAL
from .node import LocalNode

#: Where the kernel keeps, inside the store's folder, what a restore or a reset replaced.
BACKUPS = "backups"
#: Where it keeps a folder for each recovery plan, and the file there with a soft reset's records.
RECOVERY, UNDO = "recovery", "undo.json"
#: Where a backup is unpacked. What a crash leaves there is removed when the store opens.
STAGING = "restoring"

# A list of the backups that were written outside the store, which an erasure names.
_ELSEWHERE = "backups-elsewhere"
_MEMBER = re.compile(rf"{JOURNAL}|{manifest.NAME}|blobs/[0-9a-f]{{64}}")


def write_backup(folder: Path, target: Path, commits: BinaryIO | None = None) -> None:
    """The caller holds back writers, or has the store closed.

    ``commits`` is the journal, where that is no longer the file in the folder.
    """
    files = [folder / manifest.NAME, folder / JOURNAL, *sorted(folder.glob("blobs/[0-9a-f]*"))]
    with (
        replacing(target, 0o600) as file,
        tarfile.open(fileobj=file, mode="w:gz", compresslevel=3) as archive,
    ):
        for member in files:
            if commits and member.name == JOURNAL:
                archive.addfile(archive.gettarinfo(arcname=JOURNAL, fileobj=commits), commits)
            elif member.exists():
                archive.add(member, member.relative_to(folder).as_posix())


def restore_backup(source: Path, folder: Path) -> journal.Position:
    """Put a backup in the place of a closed store. Nothing changes unless all of it is sound."""
    LocalNode(folder).require_embedded("Putting a backup back")
    staging = folder / STAGING
    shutil.rmtree(staging, ignore_errors=True)
    try:
        _unpack(source, staging)
        manifest.read_format(staging)
        position = journal.verify(staging / JOURNAL)
        make_folder(folder / "blobs")
        for blob in staging.glob("blobs/*"):
            blob.replace(folder / "blobs" / blob.name)
        sync_folder(folder / "blobs")
        drop_graph(folder)
        sys.audit("kk.fault", "restore.staged")
        (staging / JOURNAL).replace(folder / JOURNAL)
        sync_folder(folder)
        return position
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def drop_graph(folder: Path) -> None:
    """Call it before replacing the journal, which would else seem to have lost commits."""
    shutil.rmtree(folder / "graph", ignore_errors=True)
    sync_folder(folder)


def rewrite_backup(
    file: Path,
    edit: Callable[[ChangeSet], bool],
    record: ChangeSet,
    unwanted: Callable[[bytes], bool],
) -> bool:
    """Carry out an erasure in a backup in the store's folder. False if the backup is damaged."""
    staging = file.parents[1] / STAGING
    shutil.rmtree(staging, ignore_errors=True)
    try:
        _unpack(file, staging)
        manifest.read_format(staging)
        Blobs(staging / "blobs").remove_where(unwanted)
        with closing(journal.Journal(staging / JOURNAL)) as commits:
            edit(record)
            commits.rewrite(edit, record)
        manifest.claim_format(staging)
        write_backup(staging, file)
    except (KernelError, IsADirectoryError):
        return False
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    return True


def note_backup(folder: Path, file: Path) -> None:
    if file.parent != folder / BACKUPS:
        files = dict.fromkeys(map(str, [*made_elsewhere(folder), file]))
        write_atomically(folder / _ELSEWHERE, json.dumps([*files]))


def made_elsewhere(folder: Path) -> list[Path]:
    """The backups outside the store that are still where they were written."""
    if not (folder / _ELSEWHERE).exists():
        return []
    return [
        file for file in map(Path, json.loads((folder / _ELSEWHERE).read_bytes())) if file.exists()
    ]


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
