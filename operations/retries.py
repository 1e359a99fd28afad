"""Telling a retry from another request that uses the same id."""

import hashlib
import json
import threading
from collections import OrderedDict
from collections.abc import Generator
from contextlib import contextmanager
from typing import Any

from ..protocol.errors import KernelError

_REMEMBERED = 4096


def request_digest(id: str, name: str, args: Any) -> str:
    """The id is not stored, so the digest cannot confirm a guess at a text that was erased."""
    asked = json.dumps([id, name, args], sort_keys=True, default=str)
    return hashlib.blake2b(asked.encode(), digest_size=8).hexdigest()


def require_same_request(first: str | None, second: str | None) -> None:
    if first and second and first != second:
        raise KernelError(
            "request_id_reused",
            "This request id was used before, for a request that asked something else.",
            hint="Give each request an id or Idempotency-Key of its own. Nothing was changed.",
        )


class RecentRequests:
    """Digests of recent requests that may have changed something. A commit stores its own."""

    def __init__(self) -> None:
        self._digests = OrderedDict[tuple[str, str], str]()
        self._lock = threading.Lock()

    @contextmanager
    def once(self, scope: str, id: str, digest: str | None) -> Generator[None]:
        """Refuse an id that was answered for another digest. A request that fails frees its id."""
        require_same_request(self._digests.get((scope, id)), digest)
        yield
        if digest:
            with self._lock:
                self._digests[scope, id] = digest
                if len(self._digests) > _REMEMBERED:
                    self._digests.popitem(last=False)
