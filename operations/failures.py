"""Telling the caller of a failure that no rule foresaw."""

import errno

from ..protocol.errors import KernelError
from ..store.engine import EngineError


def explain(error: Exception) -> KernelError:
    full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    if full or "No space left" in str(error):
        return KernelError(
            "disk_full",
            "The disk is full. The change that failed was not stored.",
            hint="Free some space and try again. Every earlier write is safe.",
        )
    if isinstance(error, OSError):
        return KernelError(
            "file_error",
            f"{error.strerror or error}: {error.filename or 'a file'}",
            hint="Check the path and its permissions, then try again.",
        )
    if isinstance(error, EngineError):
        return KernelError(
            "graph_error",
            f"The graph engine failed: {error}",
            hint="`kk store rebuild` makes the graph anew from the journal. See `kk logs`.",
        )
    return KernelError(
        "internal_error",
        f"The kernel hit a fault of its own: {type(error).__name__}: {error}",
        hint="`kk logs` has the details; please report them.",
    )
