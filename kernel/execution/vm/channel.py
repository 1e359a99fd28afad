"""The host's end of the conversation with the agent. All that arrives is untrusted."""

import json
import secrets
import socket
import time
from collections.abc import Iterable
from typing import cast

from .agent import DATA, HEADER, MESSAGE, Message, message_frame
from .qemu import GuestLostError

_LARGEST_FRAME = 2**16
_SEND_SECONDS = 60


class Channel:
    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._buffer = bytearray()

    def send(self, frames: Iterable[bytes]) -> None:
        self._connection.settimeout(_SEND_SECONDS)
        for data in frames:
            try:
                self._connection.sendall(data)
            except OSError as error:
                raise GuestLostError("QEMU exited, or its guest takes no input") from error

    def request(self, op: str, **fields: object) -> str:
        """Send a request under a random id, which only a live agent can repeat."""
        request_id = secrets.token_hex(8)
        self.send([message_frame({"op": op, "id": request_id, **fields})])
        return request_id

    def ask(self, op: str, seconds: float, **fields: object) -> Message:
        request_id = self.request(op, **fields)
        kind, payload = self.expect(seconds)
        reply = parse(kind, payload)
        if reply.get("id") != request_id:
            raise GuestLostError("the guest answered a question that it was not asked")
        return reply

    def expect(self, seconds: float) -> tuple[int, bytes]:
        received = self.receive(seconds)
        if received is None:
            raise GuestLostError(f"the guest was silent for {seconds:.0f} s")
        return received

    def receive(self, seconds: float) -> tuple[int, bytes] | None:
        """The next frame's kind and payload, or None if it is not whole in that time."""
        deadline = time.monotonic() + seconds
        while (received := self._take()) is None:
            if (left := deadline - time.monotonic()) <= 0:
                return None
            try:
                self._connection.settimeout(left)
                chunk = self._connection.recv(2**16)
            except TimeoutError:
                return None
            except OSError as error:
                raise GuestLostError("QEMU exited") from error
            if not chunk:
                raise GuestLostError("QEMU exited")
            self._buffer += chunk
        return received

    def _take(self) -> tuple[int, bytes] | None:
        if len(self._buffer) < HEADER.size:
            return None
        kind, length = HEADER.unpack_from(self._buffer)
        if kind > DATA or length > _LARGEST_FRAME:
            raise GuestLostError("the guest sent a malformed frame")
        if len(self._buffer) < (end := HEADER.size + length):
            return None
        payload = bytes(self._buffer[HEADER.size : end])
        del self._buffer[:end]
        return kind, payload


def parse(kind: int, payload: bytes) -> Message:
    try:
        message = json.loads(payload) if kind == MESSAGE else None
    except (ValueError, RecursionError):
        message = None
    if not isinstance(message, dict):
        raise GuestLostError("the guest sent a malformed message")
    return cast("Message", message)
