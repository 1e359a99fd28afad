"""The lossless export: a header, a line for each node, edge and piece of a blob, and an end."""

import base64
import re
from collections.abc import Callable, Iterator
from typing import Any

import orjson

from ...migrations import current_format
from ...store.blobs import Blobs
from .snapshot import Snapshot

FORMAT = "knowledge-kernel"
VERSION = 1

_BLOB_PIECE_BYTES = 3 * 1024 * 1024
_HASH = re.compile(rb"[0-9a-f]{64}")


def json_lines(
    snapshot: Snapshot, blobs: Blobs, is_withheld: Callable[[bytes], bool]
) -> Iterator[bytes]:
    """The file's lines. A blob goes along if an exported row names it, unless it is withheld."""
    yield _line({"format": FORMAT, "version": VERSION, "schema": current_format()})
    stored, named = set(blobs.hashes()), set[str]()
    for record in _records(snapshot):
        line = _line(record)
        if stored:
            named |= stored.intersection(hash.decode() for hash in _HASH.findall(line))
        yield line
    for hash in sorted(named):
        if is_withheld(content := blobs.get(hash)):
            continue
        for start in range(0, len(content) or 1, _BLOB_PIECE_BYTES):
            piece = base64.b64encode(content[start : start + _BLOB_PIECE_BYTES]).decode()
            yield _line({"blob": hash, "base64": piece})
    yield _line({"end": {"nodes": len(snapshot.nodes), "edges": len(snapshot.edges)}})


def _records(snapshot: Snapshot) -> Iterator[dict[str, Any]]:
    for node, row in snapshot.nodes.items():
        yield {"node": node.table, "row": row}
    for key, row in snapshot.edges.items():
        yield {"edge": key.table, "from": list(key.source), "to": list(key.target), "row": row}


def _line(record: dict[str, Any]) -> bytes:
    return orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE | orjson.OPT_UTC_Z)
