"""JSON values as the graph keeps them: each large part in a file named by its hash."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple, cast

from ....operations import Context
from ....operations.secrets import screened_value
from ....protocol.errors import KernelError
from ....store.blobs import Blobs

SPILL_BYTES = 8192
MAX_DEPTH = 64


class Packed(NamedTuple):
    #: JSON, with ``{"ref", "hash", "bytes"}`` in the place of each spilled part.
    text: str
    #: JSON pointers to those places. Listing them keeps a user's own "ref" object plain data.
    spilled: tuple[str, ...]


def screened_json(ctx: Context, value: Any, keep_secrets: bool) -> tuple[Any, list[str]]:
    """The value as it may be judged and stored, and what to tell the caller of any change."""
    _check_depth(value)
    notices: list[str] = []
    return (value if keep_secrets else screened_value(ctx.secrets, value, notices)), notices


def encode(value: Any) -> str:
    """Compact JSON. Refuses what no other JSON reader would take back."""
    _check_depth(value)
    try:
        return json.dumps(value, ensure_ascii=False, separators=(",", ":"), allow_nan=False)
    except ValueError:
        raise KernelError(
            "invalid_value",
            "The value holds NaN or an infinity, which JSON cannot express.",
            hint="Use null or a string in its place.",
        ) from None


def pack(blobs: Blobs, value: Any) -> Packed:
    """Spill from the inside out, so that small fields beside a large one stay readable."""
    spilled: list[str] = []

    def shrunk(part: Any, pointer: str) -> Any:
        if len(_compact(part)) <= SPILL_BYTES:
            return part
        if isinstance(part, dict):
            members = cast(dict[str, Any], part).items()
            part = {key: shrunk(member, f"{pointer}/{_escaped(key)}") for key, member in members}
        elif isinstance(part, list):
            part = [shrunk(item, f"{pointer}/{n}") for n, item in enumerate(cast(list[Any], part))]
        if len(content := _compact(part)) <= SPILL_BYTES:
            return part
        spilled.append(pointer)
        hash = blobs.put(content)
        return {"ref": f"blobs/{hash}", "hash": hash, "bytes": len(content)}

    encode(value)
    return Packed(_compact(shrunk(value, "")).decode(), tuple(reversed(spilled)))


def unpack(blobs: Blobs, text: str, spilled: Sequence[str]) -> Any:
    """The whole value, with each spilled part checked against its hash."""
    top = [json.loads(text)]
    for pointer in spilled:
        holder, key = cast(Any, top), cast(Any, 0)
        for token in pointer.split("/")[1:]:
            holder = holder[key]
            key = int(token) if _is_list(holder) else _unescaped(token)
        holder[key] = json.loads(blobs.get(holder[key]["hash"]))
    return top[0]


def _compact(value: Any) -> bytes:
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return text.encode(errors="backslashreplace")


def _check_depth(value: Any) -> None:
    level: list[Any] = [value]
    for _ in range(MAX_DEPTH + 1):
        level = [member for part in level for member in _members(part)]
        if not level:
            return
    raise KernelError(
        "invalid_value",
        f"The value is nested more than {MAX_DEPTH} levels deep.",
        hint="Flatten it, or store it as a string.",
    )


def _members(part: Any) -> list[Any]:
    if isinstance(part, dict):
        return list(cast(dict[str, Any], part).values())
    return cast(list[Any], part) if isinstance(part, list) else []


def _is_list(part: object) -> bool:
    return isinstance(part, list)


def _escaped(key: str) -> str:
    return key.replace("~", "~0").replace("/", "~1")


def _unescaped(token: str) -> str:
    return token.replace("~1", "/").replace("~0", "~")
