"""A command's output, redacted as it arrives and held in bounded memory."""

import base64
import re
import time
from collections.abc import Mapping
from urllib.parse import quote

from .interface import KILLED, MOST_RETURNED_BYTES, MOST_RETURNED_FILES, Command, Outcome, Stop


class Redactor:
    """Replaces secrets, plain or in their usual encodings, with the names that they go by."""

    def __init__(self, secrets: Mapping[str, str]) -> None:
        self._marks = {
            spelling: f"[redacted:{name}]".encode()
            for name, value in secrets.items()
            if value
            for spelling in _spellings(value.encode())
        }
        longest_first = sorted(self._marks, key=len, reverse=True)
        self._pattern = re.compile(b"|".join(map(re.escape, longest_first)) or b"(?!)")
        self._reach = len(longest_first[0]) - 1 if longest_first else 0

    def split(self, data: bytes) -> tuple[bytes, bytes]:
        """The redacted part of a stream so far, and the rest, in which a secret may have begun."""
        if not self._marks:
            return data, b""
        cut = max(len(data) - self._reach, 0)
        for match in self._pattern.finditer(data):
            if match.start() < cut < match.end():
                cut = match.end()
        return self.redact(data[:cut]), data[cut:]

    def redact(self, data: bytes) -> bytes:
        return self._pattern.sub(lambda match: self._marks[match[0]], data) if self._marks else data

    def finds(self, data: bytes) -> bool:
        return bool(self._marks) and self._pattern.search(data) is not None


def _spellings(secret: bytes) -> set[bytes]:
    # The last, partial group of Base64 depends on what follows the secret, such as a newline.
    whole_groups = secret[: len(secret) // 3 * 3] if len(secret) >= 6 else secret
    return {
        secret,
        quote(secret, safe="").encode(),
        secret.hex().encode(),
        base64.b64encode(secret),
        base64.b64encode(whole_groups),
    }


class _Stream:
    def __init__(self, kept_bytes: int, redactor: Redactor) -> None:
        self._half = max(kept_bytes // 2, 1)
        self._redactor = redactor
        self._pending = b""
        self._kept = bytearray()
        self.dropped = 0

    def feed(self, chunk: bytes) -> None:
        clean, self._pending = self._redactor.split(self._pending + chunk)
        self._keep(clean)

    def _keep(self, clean: bytes) -> None:
        self._kept += clean
        if (excess := len(self._kept) - 2 * self._half) > 0:
            del self._kept[self._half : self._half + excess]
            self.dropped += excess

    def finish(self) -> str:
        self._keep(self._redactor.redact(self._pending))
        if self.dropped:
            self._kept[self._half : self._half] = b"\n[... %d bytes left out ...]\n" % self.dropped
        return self._kept.decode(errors="replace")


class Returned:
    """Collects the files of a command's exchange folder, up to the limits."""

    def __init__(self, command: Command) -> None:
        self._redactor = Redactor(command.secrets)
        self._room = MOST_RETURNED_BYTES
        self.files: dict[str, bytes] = {}

    def has_room(self, size: int) -> bool:
        return size <= self._room and len(self.files) < MOST_RETURNED_FILES

    def add(self, name: str, content: bytes) -> None:
        self._room -= len(content)
        self.files[name] = self._redactor.redact(content)


class Recording:
    """Collects the two streams of one command, and turns them into its ``Outcome``."""

    def __init__(self, command: Command) -> None:
        redactor = Redactor(command.secrets)
        self._limits = command.limits
        self._streams = {fd: _Stream(command.limits.kept_bytes, redactor) for fd in (1, 2)}
        self._received = 0
        self._started = time.monotonic()

    def feed(self, stream: int, chunk: bytes) -> None:
        """Add to standard output (1) or standard error (2)."""
        self._received += len(chunk)
        self._streams[stream].feed(chunk)

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    @property
    def flooded(self) -> bool:
        return self._received > self._limits.output_bytes

    def outcome(self, exit_code: int | None, stopped: Stop | None) -> Outcome:
        stdout, stderr = (stream.finish() for stream in self._streams.values())
        return Outcome(
            exit_code=KILLED if exit_code is None or stopped else exit_code,
            stdout=stdout,
            stderr=stderr,
            seconds=self.seconds,
            truncated=any(stream.dropped for stream in self._streams.values()),
            stopped=stopped,
        )
