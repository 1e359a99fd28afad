"""The socket's format: one JSON object a line, in both directions.

A request has ``op``, ``args``, ``id`` and ``version``, and optionally ``agent``, ``actor``,
``cwd``, ``checkout``, ``operator_token``, ``retry`` and ``progress``. The daemon answers with any
number of ``{"progress": ...}`` lines, then one ``{"result": ...}`` or ``{"error": ...}``.
"""

import json
import os
from collections.abc import Callable
from typing import Any

MAX_REQUEST_BYTES = 256 << 20

#: The daemon is on its way out and did not run the request: start another and ask again.
RESTARTING = "daemon_restarting"

#: It is called with a label, the units done, and their total where it is known.
Progress = Callable[[str, int, int | None], None]


def encode(message: dict[str, Any]) -> bytes:
    # "replace" keeps a lone surrogate, as from undecodable arguments, from failing the request.
    return json.dumps(message, ensure_ascii=False, default=_plain).encode(errors="replace") + b"\n"


def _plain(value: Any) -> Any:
    if hasattr(value, "isoformat"):
        return value.isoformat()
    if hasattr(value, "__fspath__"):
        return os.fsdecode(value)
    raise TypeError(f"{type(value).__name__} cannot be sent as JSON")
