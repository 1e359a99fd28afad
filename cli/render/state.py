"""A run's shared state, and messages between agents."""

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


def slices(reply: Record) -> None:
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


def send(reply: Record) -> None:
    checked = "It meets its contract." if reply.contract_id else "Its type has no contract."
    say(f"Sent {reply.id}.", checked)


def receive(reply: Record) -> None:
    for message in reply.messages:
        say(style(message.type, "bold"), f"from {message.sender}", style(message.id, "dim"))
        say(json.dumps(message.payload, ensure_ascii=False, indent=2), indent=2)
        if message.problem:
            say(style(message.problem, "red"), indent=2)
    if not reply.messages:
        say(style("No message waits for you.", "dim"))


def messages(reply: Record) -> None:
    rows = [{**message, "payload": preview(message.payload)} for message in reply.messages]
    columns = ("id", "type", "sender", "recipient", "status", "payload", "violations")
    records(rows, *columns, empty="No messages.")


def contracts(reply: Record) -> None:
    for contract in reply.contracts:
        say(style(contract.type, "bold"), f"to {contract.to}:", contract.body)
    others = "are dropped" if reply.strict else "pass"
    say(style(f"Messages whose type has no contract {others}.", "dim"))


def contract_set(reply: Record) -> None:
    say(f"Every {reply.type} message to {reply.to} must now meet {reply.id}.")


def contract_remove(reply: Record) -> None:
    say(f"Removed the contract for {reply.type} to {reply.to}.")


RENDERERS = {
    "state set": set_,
    "state get": get,
    "state declare": declare,
    "state list": slices,
    "state history": history,
    "message send": send,
    "message receive": receive,
    "message list": messages,
    "message contract list": contracts,
    "message contract set": contract_set,
    "message contract remove": contract_remove,
}
