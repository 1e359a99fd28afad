"""Text files, however they were saved."""

import codecs
import gzip
import re
import stat
import unicodedata
import zlib
from contextlib import suppress
from pathlib import Path

from ...protocol.errors import KernelError
from . import limits

# UTF-32 comes first because its little-endian mark begins with that of UTF-16.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_GZIP_MAGIC = b"\x1f\x8b"
_SAMPLE = 4096
_STRAY_BYTE = re.compile("[\udc80-\udcff]")
_STRAY_RUN = re.compile("[\udc80-\udcff]{3,}")
_SURROGATE = re.compile("[\ud800-\udfff]")
_CONTROL = re.compile("[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_NOISE = re.compile(r"\x1b\[[0-9;]{0,32}[A-Za-z]|[\x00-\x08\x0e-\x1f\x7f\ufeff]")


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


def decode(data: bytes, *, name: str = "The input", exact: bool = False) -> str:
    """Decode UTF-8, UTF-16, UTF-32 or Windows-1252 into what ``clean`` gives.

    Binary data and other legacy encodings are refused, not turned into nonsense.
    With ``exact``, the characters are left as they are.
    """
    text = _decode_wide(data)
    if text is None:
        text = _decode_narrow(data, name)
    sample = text[:_SAMPLE]
    if len(_CONTROL.findall(sample)) > max(4, len(sample) // 50):
        raise KernelError(
            "binary_file", f"{name} is not text.", hint="Convert it to Markdown or plain text."
        )
    return text.removeprefix("\ufeff") if exact else clean(text)


def clean(text: str) -> str:
    """Composed Unicode with ``\\n`` line ends, and no control codes or lone surrogates."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    text = _NOISE.sub("", text)
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", _SURROGATE.sub("\ufffd", text))


def _decode_wide(data: bytes) -> str | None:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return data.decode(encoding, "replace")
    # Without a mark, UTF-16 shows in the zero half of each Latin letter, space and line end.
    even, odd = data[:_SAMPLE:2].count(0), data[1:_SAMPLE:2].count(0)
    if max(even, odd) > max(1, len(data[:_SAMPLE]) // 20) and min(even, odd) * 8 < max(even, odd):
        return data.decode("utf-16-le" if odd > even else "utf-16-be", "replace")
    return None


def _decode_narrow(data: bytes, name: str) -> str:
    with suppress(UnicodeDecodeError):
        return data.decode()
    with suppress(UnicodeDecodeError):
        # UTF-8 cut inside its last character. After pure ASCII, that byte is a Western letter.
        whole = codecs.getincrementaldecoder("utf-8")().decode(data, final=False)
        if not whole.isascii():
            return whole
    # Byte by byte, so that one pasted Windows quote does not garble a UTF-8 file around it.
    text = data.decode("utf-8", "surrogateescape")
    sample = text[: _SAMPLE * 16]
    in_runs = sum(map(len, _STRAY_RUN.findall(sample)))
    if in_runs > 8 and in_runs * 2 > len(_STRAY_BYTE.findall(sample)) and "\x00" not in sample:
        # Western text has its accents singly; whole words of them are another alphabet.
        raise KernelError(
            "unknown_encoding",
            f"{name} is not in UTF-8, UTF-16 or Windows-1252.",
            hint="Save it as UTF-8, for example with: iconv -f ENCODING -t UTF-8",
        )
    western = bytes(range(0x80, 0x100)).decode("cp1252", "replace")
    return text.translate(dict(enumerate(western, start=0xDC80)))


def _too_large(path: Path, limit: int) -> KernelError:
    return KernelError(
        "file_too_large",
        f"{path} holds more than {limit / limits.MIB:g} MiB.",
        hint="Split it into smaller files.",
    )
