"""Reading a file, plain or gzipped, within a limit."""

import gzip
import stat
import zlib
from pathlib import Path

from ..protocol.errors import KernelError
from ..protocol.text import clean as clean
from ..protocol.text import decode
from . import limits

_GZIP_MAGIC = b"\x1f\x8b"


def read_text(path: Path, *, limit: int = limits.FILE_BYTES) -> str:
    """The text of a file, plain or gzipped, as ``decode`` gives it."""
    return decode(read_bytes(path, limit=limit), name=path.name)


def read_bytes(path: Path, *, limit: int = limits.FILE_BYTES) -> bytes:
    """The content of a regular file, decompressed if it is gzipped, of at most ``limit`` bytes."""
    data = read_head(path, limit + 1, refuse_above=limit)
    if len(data) > limit:
        raise _too_large(path, limit)
    return data


def read_head(path: Path, size: int, *, refuse_above: int | None = None) -> bytes:
    """The first ``size`` bytes of a regular file, decompressed if it is gzipped."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            # Opening a pipe or a device could wait for ever.
            raise KernelError(
                "not_a_file",
                f"{path} is not a regular file.",
                hint="Save the text to a file and name that file.",
            )
        if refuse_above is not None and status.st_size > refuse_above:
            raise _too_large(path, refuse_above)
        with path.open("rb") as file:
            if file.peek(2)[:2] != _GZIP_MAGIC:
                return file.read(min(size, status.st_size))
            with gzip.GzipFile(fileobj=file) as unpacked:
                return unpacked.read(size)
    except FileNotFoundError:
        raise KernelError(
            "file_not_found", f"{path} does not exist.", hint="Check the path."
        ) from None
    except (OSError, EOFError, zlib.error) as error:
        raise KernelError(
            "unreadable_file",
            f"{path} cannot be read: {getattr(error, 'strerror', None) or error}.",
            hint="Check that the file is whole and that you may read it.",
        ) from None


def _too_large(path: Path, limit: int) -> KernelError:
    return KernelError(
        "file_too_large",
        f"{path} holds more than {limit / limits.MIB:g} MiB.",
        hint="Split it into smaller files.",
    )
