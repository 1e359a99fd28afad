import json
from typing import Any

from ...protocol.client import Record
from ..output import records, say, style

_COLOURS = {"PASSING": "green", "FAILING": "red", "UNKNOWN": "dim"}
_PREVIEW = 60


def preview(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _PREVIEW else f"{text[: _PREVIEW - 1]}…"


def set_(reply: Record) -> None:
    gate = f" Its gate says {reply.verdict}; the build is {reply.build}." if reply.verdict else ""
    say(f"{reply.name} is at version {reply.version}.{gate}")
    _logs(reply)


def get(reply: Record) -> None:
    _heading(reply)
    say(json.dumps(reply.value, ensure_ascii=False, indent=2))


def declare(reply: Record) -> None:
    _heading(reply)
    gate = {"schema": [preview(reply.contract)] if reply.contract else []}
    for label, entries in (gate | {"check": reply.checks, "warn": reply.advisories}).items():
        for entry in entries:
            say(f"{label}:", entry, indent=2)


def list_(reply: Record) -> None:
    say(f"{reply.run_id}: the build is", style(reply.build, _COLOURS[reply.build]))
    rows = [{**one, "value": preview(one.value) if one.version else None} for one in reply.slices]
    records(rows, "name", "owner", "version", "status", "verdict", "value", empty="No slices.")
    for one in reply.slices:
        if one.error_logs:
            print()
            _heading(one)
            _logs(one)


def history(reply: Record) -> None:
    rows = [
        {**one, "version": one.version or "refused", "value": preview(one.value)}
        for one in reply.history
    ]
    records(rows, "version", "at", "actor", "verdict", "value", empty="No value yet.")


def _heading(slice: Record) -> None:
    refused = ", and its last proposal was refused" if slice.status == "failed" else ""
    owner = f", owned by {slice.owner}" if slice.owner else ""
    say(style(slice.name, "bold"), f"is at version {slice.version}{owner}{refused}.")


def _logs(holder: Record) -> None:
    for log in holder.error_logs:
        say(style(log.tier, "yellow" if log.tier == "advisory" else "red"), log.name, indent=2)
        say(log.detail, indent=4)


RENDERERS = {
    "state set": set_,
    "state get": get,
    "state declare": declare,
    "state list": list_,
    "state history": history,
}
