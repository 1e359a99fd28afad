import json

from ...protocol.client import Record
from ..output import records, say, style
from .state import preview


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


def list_(reply: Record) -> None:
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
    "message send": send,
    "message receive": receive,
    "message list": list_,
    "message contract list": contracts,
    "message contract set": contract_set,
    "message contract remove": contract_remove,
}
