"""The disposable process that runs one query: a JSON request in, a JSON answer out."""

import decimal
import fcntl
import json
import math
import os
import resource
import sys
import uuid
from contextlib import suppress
from datetime import date, datetime
from pathlib import Path
from typing import Any, cast

import psutil

from ...migrations import schema
from ...migrations.cached import CACHED
from ..engine import Database, EngineName, create_missing, definition, transaction
from . import extra_rows

MEMORY_BYTES = 2 << 30
MAX_ANSWER_BYTES = 64 << 20
# The engines have one exception class, so only its text tells that memory ran out.
_OUT_OF_MEMORY = ("std::bad_alloc", "Unable to allocate memory")


def _confine(seconds: int) -> None:
    """From here on the process can open no file, and has bounded memory and time."""
    limits = {
        resource.RLIMIT_AS: psutil.Process().memory_info().vms + MEMORY_BYTES,
        resource.RLIMIT_CPU: 2 * seconds + 5,
        resource.RLIMIT_CORE: 0,
        resource.RLIMIT_FSIZE: 0,
        resource.RLIMIT_NOFILE: 3,
    }
    for kind, limit in limits.items():
        # A tighter limit may be in force already, and macOS cannot limit address space.
        with suppress(ValueError, OSError):
            resource.setrlimit(kind, (limit, limit))


def _plain(value: Any) -> Any:
    match value:
        case dict():
            fields = {str(k): v for k, v in cast(dict[Any, Any], value).items()}
            if any(name.lower() == "_label" for name in fields):
                # A node or an edge: drop the engine's offsets and other tables' empty columns.
                fields = {k.lower(): v for k, v in fields.items() if v is not None}
                fields = {k: v for k, v in fields.items() if k not in ("_id", "_src", "_dst")}
            return {name: _plain(field) for name, field in fields.items()}
        case list():
            return [_plain(item) for item in cast(list[Any], value)]
        case datetime():
            return value.replace(tzinfo=None).isoformat() + "Z"
        case decimal.Decimal():
            return int(value) if value == value.to_integral_value() else float(value)
        case float() if not math.isfinite(value):
            return None
        case date() | uuid.UUID():
            return str(value)
        case None | bool() | int() | float() | str():
            return value
        case _:
            return str(value)


def _complete(engine: EngineName, file: Path) -> None:
    """Give the copy its extra rows, and the tables that the graph has had no need of yet."""
    done = file.with_name("complete")
    with file.with_name("completing").open("w") as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        if not done.exists():
            database = Database(engine, file, pool_bytes=1 << 30)
            with database.connection() as connection:
                create_missing(connection, schema())
                with transaction(connection):
                    for table in CACHED.values():
                        if table.name not in database.tables:  # A worker may have died here.
                            connection.run(definition(table))
                extra_rows.load(connection, file.parent)
            database.close()
            done.touch()


def _run(request: dict[str, Any]) -> dict[str, Any]:
    engine, file = request["engine"], Path(request["file"])
    _complete(engine, file)
    if "text" not in request:
        return {}
    database = Database(engine, file, read_only=True, pool_bytes=1 << 30)
    with database.connection() as connection:
        # The binding imports modules on first use, which it cannot do once confined.
        connection.run("RETURN $a, timestamp('2020-01-01'), date('2020-01-01')", {"a": [1.0]})
        _confine(request["seconds"])
        result = connection.raw.execute(request["text"], request["parameters"])
        rows: list[Any] = []
        while len(rows) < request["limit"] and result.has_next():
            rows.append(_plain(result.get_next()))
        return {"columns": result.get_column_names(), "rows": rows, "truncated": result.has_next()}


def _failure(error: Exception) -> dict[str, str]:
    if isinstance(error, MemoryError) or any(sign in str(error) for sign in _OUT_OF_MEMORY):
        return {"exceeded": "needs more memory than a query is given"}
    return {"error": str(error) or type(error).__name__}


def main() -> None:
    try:
        answer = json.dumps(_run(json.load(sys.stdin)))
        if len(answer) > MAX_ANSWER_BYTES:
            answer = json.dumps({"exceeded": f"has an answer of over {MAX_ANSWER_BYTES >> 20} MiB"})
    except Exception as error:
        answer = json.dumps(_failure(error))
    sys.stdout.write(answer)
    sys.stdout.flush()
    os._exit(0)


if __name__ == "__main__":
    main()
