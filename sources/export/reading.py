"""Reading the lossless export back. Whatever passes here, the graph and its readers accept."""

import base64
import hashlib
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...migrations import current_format, schema
from ...protocol.errors import KernelError
from ...protocol.problems import Problem
from ...protocol.text import decode
from ...store.changes import conform
from ...store.records import Edge, EdgeKey, Handle, Node, Row
from ...workspace import limits
from ...workspace.jsonlines import JsonLine, parse_json_lines
from ...workspace.text import read_bytes
from .jsonlines import FORMAT, VERSION
from .snapshot import LOCAL_TABLES, Snapshot


@dataclass
class ExportFile:
    snapshot: Snapshot = field(default_factory=lambda: Snapshot({}, {}))
    blobs: list[bytes] = field(default_factory=list[bytes])
    problems: list[Problem] = field(default_factory=list[Problem])


def read_export(path: Path, name: str) -> ExportFile:
    """Every sound line of an export. One from a newer release is refused whole."""
    text = decode(read_bytes(path, limit=limits.EXPORT_BYTES), name=name, exact=True)
    items = parse_json_lines(text, name=name, exact=True)
    _check_header(next(items, None), name)
    export, records = ExportFile(), _record_types()
    pieces = defaultdict[str, list[bytes]](list)
    end: object = None
    for item in items:
        if isinstance(item, Problem):
            export.problems.append(item)
            continue
        try:
            match item.data:
                case {"node": str(table), "row": dict()}:
                    node, row = _node(table, item.data["row"], records)
                    export.snapshot.nodes[node] = row
                case {"edge": str(table), "row": dict()}:
                    key, row = _edge(table, item.data, records)
                    export.snapshot.edges[key] = row
                case {"blob": str(hash), "base64": str(piece)}:
                    pieces[hash].append(base64.b64decode(piece, validate=True))
                case _:
                    end = item.data["end"]
        except KernelError as error:
            export.problems.append(Problem.of(error, name, item.line))
        except (KeyError, TypeError, ValueError):
            export.problems.append(_damage(name, item.line, "The line is not a whole record"))

    for hash, parts in pieces.items():
        if hashlib.sha256(content := b"".join(parts)).hexdigest() == hash:
            export.blobs.append(content)
        else:
            export.problems.append(_damage(name, None, f"The value {hash} has another hash"))
    counts = {"nodes": len(export.snapshot.nodes), "edges": len(export.snapshot.edges)}
    if end != counts and not export.problems:
        export.problems.append(_damage(name, None, "Lines are missing from the export"))
    return export


def _check_header(first: JsonLine | Problem | None, name: str) -> None:
    match first:
        case JsonLine(data={"format": format, "version": int(version), "schema": int(tables)}) if (
            format == FORMAT
        ):
            if version > VERSION or tables > current_format():
                raise KernelError(
                    "newer_export",
                    f"{name} was written by a newer release of Knowledge Kernel.",
                    hint="Upgrade, then import it. Nothing was changed.",
                )
        case _:
            raise KernelError(
                "unknown_format",
                f"{name} does not open as an export does.",
                hint="Write one with `kk export`.",
            )


def _node(table: str, data: Any, records: dict[str, Any]) -> tuple[Handle, Row]:
    row = conform(table, data)
    if schema()[table].ends or table in LOCAL_TABLES:
        raise ValueError
    if table in records:
        records[table].from_row(row)
    return Handle(table, row["id"]), row


def _edge(table: str, data: dict[str, Any], records: dict[str, Any]) -> tuple[EdgeKey, Row]:
    row = conform(table, data["row"])
    source, target = (Handle(*map(str, data[end])) for end in ("from", "to"))
    if (source.table, target.table) not in schema()[table].ends:
        raise ValueError
    key = EdgeKey(table, source, target, row["id"] if "id" in schema()[table].columns else "")
    if table in records:
        records[table].from_row(key, row)
    return key, row


def _record_types() -> dict[str, Any]:
    """The record of each table. Building one proves that a row has every column it must."""
    return {kind.table: kind for kind in [*Node.__subclasses__(), *Edge.__subclasses__()]}


def _damage(name: str, line: int | None, what: str) -> Problem:
    error = KernelError(
        "damaged_export",
        f"{what}.",
        hint="Export again and import that file: it adds what this one lacked.",
    )
    return Problem.of(error, name, line)
