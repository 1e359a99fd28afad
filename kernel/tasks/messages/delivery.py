"""Sending and receiving. A message that breaks its contract is kept on record, undelivered."""

import json
from collections.abc import Callable
from datetime import datetime
from functools import cache
from typing import Annotated, Any, Literal

from ....ontology.fields import KeepSecrets, Label, Limit
from ....operations import Arg, Context, Job, Lifecycle, Opt, Read, Reply
from ....operations.extensions import REPORT_PARTS
from ....protocol.errors import KernelError
from ....store.draft import Draft
from ....store.records import Edge, Node, new_id
from ....store.view import View
from ...model.leases import find_run, hold
from ...model.policy.in_force import policy_in_force
from ...model.runs import Run
from ..state.schemas import violations
from ..state.values import pack, screened_json, unpack
from .contracts import TypeArg, contract_for


class Message(Node):
    """``status`` is ``pending``, ``received`` or ``dropped``. ``seq`` gives their order."""

    run_id: str | None = None
    type: str
    sender: str
    recipient: str
    payload: str
    spilled: tuple[str, ...] = ()
    status: str
    contract_id: str | None = None
    violations: tuple[str, ...] = ()
    seq: int
    sent_at: datetime
    received_at: datetime | None = None


class SentIn(Edge, table="SENT_IN"): ...


MESSAGES = Lifecycle(Message, {"receive": (("pending",), "received")})


class MessageShown(Reply):
    id: str
    run_id: str | None
    type: str
    sender: str
    recipient: str
    status: str
    payload: Any
    violations: list[str]
    sent_at: datetime
    #: Why ``payload`` still holds references, where a spilled part could not be read.
    problem: str | None = None

    @classmethod
    def of(cls, message: Message) -> "MessageShown":
        """With references in the place of large parts."""
        return cls.model_validate(vars(message) | {"payload": json.loads(message.payload)})

    @classmethod
    def whole(cls, ctx: Context, message: Message) -> "MessageShown":
        # One damaged payload must not hold up the messages behind it.
        try:
            filled = {"payload": unpack(ctx.store.blobs, message.payload, message.spilled)}
        except KernelError as error:
            filled = {"problem": error.message}
        return cls.of(message).model_copy(update=filled)


class Sent(Reply):
    id: str
    status: str
    #: The contract that it was checked against, if its type has one.
    contract_id: str | None
    violations: list[str]
    notices: list[str] = []


class Send(Job[Sent]):
    """Send a message to another agent, if it meets the contract for its type and recipient."""

    op = "message send"
    repeatable = True

    type: TypeArg
    payload: Annotated[Any, Arg("JSON, @FILE, or - for standard input.")] = None
    to: Annotated[Label, Opt("The recipient: the name that it passes as --actor.")]
    run_id: Annotated[str | None, Opt("The live run that it belongs to.", alias="run")] = None
    keep_secrets: KeepSecrets = False

    def run(self, ctx: Context) -> Sent:
        payload, notices = screened_json(ctx, self.payload, self.keep_secrets)

        @cache
        def faults_under(schema: str) -> list[str]:
            return violations(json.loads(schema), payload)

        def commit(draft: Draft) -> Sent:
            message = self._record(ctx, draft, payload, faults_under)
            return Sent.model_validate(vars(message) | {"notices": notices})

        # It is judged before the commit, so that other writers need not wait for that.
        with ctx.read() as graph:
            contract = contract_for(graph, self.type, self.to)
        if contract:
            faults_under(contract.body)
        sent = ctx.write_once(self.op, Sent, commit)
        if sent.status != "dropped":
            return sent
        if sent.contract_id is None:
            raise KernelError(
                "contract_missing",
                f"The message was dropped: this project is strict, and {self.type} to {self.to} "
                "has no contract.",
                hint="Use a type from `kk message contract list`, or ask the operator to add one.",
                id=sent.id,
            )
        raise KernelError(
            "contract_violated",
            "\n  ".join([f"The {self.type} message to {self.to} was dropped:", *sent.violations]),
            hint="Correct the payload and send it again. See `kk message contract list`.",
            id=sent.id,
            violations=sent.violations,
        )

    def _record(
        self, ctx: Context, draft: Draft, payload: Any, faults_under: Callable[[str], list[str]]
    ) -> Message:
        if self.keep_secrets:
            draft.screen = None
        run = hold(ctx, draft, self.run_id) if self.run_id else None
        packed = pack(ctx.store.blobs, payload)
        if contract := contract_for(draft, self.type, self.to):
            faults = faults_under(contract.body)
        else:
            faults = ["its type has no contract"] if policy_in_force(draft).messages.strict else []
        message = Message(
            id=new_id("msg"),
            run_id=run and run.id,
            type=self.type,
            sender=ctx.actor,
            recipient=self.to,
            payload=packed.text,
            spilled=packed.spilled,
            status="dropped" if faults else "pending",
            contract_id=contract and contract.id,
            violations=tuple(faults),
            seq=ctx.store.next_seq,
            sent_at=draft.now,
        )
        message = draft.put(message)
        if run:
            draft.put(SentIn.between(message, run))
        return message


class Messages(Reply):
    messages: list[MessageShown]


class _Taken(Reply):
    ids: list[str]


_OfRun = Annotated[str | None, Opt("Only those of this run, or of this task's last.", alias="run")]
_OfType = Annotated[Label | None, Opt("Only those of this type.")]


class Receive(Job[Messages]):
    """Take the messages that wait for you (--actor), oldest first. Each is given out once."""

    op = "message receive"
    repeatable = True

    run_id: _OfRun = None
    type: _OfType = None
    limit: Limit = 20

    def run(self, ctx: Context) -> Messages:
        def take(draft: Draft) -> _Taken:
            waiting = _found(
                draft, self.run_id, type=self.type, recipient=ctx.actor, status="pending"
            )
            ids = [message.id for message in waiting[: self.limit]]
            for id in ids:
                MESSAGES.move(draft, id, "receive", received_at=draft.now)
            return _Taken(ids=ids)

        # Only the ids are kept for a retry, so that payloads are not journalled a second time.
        ids = ctx.write_once(self.op, _Taken, take).ids
        with ctx.read() as graph:
            return Messages(
                messages=[MessageShown.whole(ctx, graph.need(Message, id)) for id in ids]
            )


class ListMessages(Read[Messages]):
    """Show the latest messages, dropped ones too, without taking any."""

    op = "message list"

    run_id: _OfRun = None
    type: _OfType = None
    to: Annotated[Label | None, Opt("Only those for this recipient.")] = None
    status: Annotated[Literal["pending", "received", "dropped"] | None, Opt("Only these.")] = None
    limit: Limit = 50

    def read(self, ctx: Context, graph: View) -> Messages:
        found = _found(graph, self.run_id, type=self.type, recipient=self.to, status=self.status)
        return Messages(messages=[*map(MessageShown.of, found[-self.limit :])])


@REPORT_PARTS.add
def run_report(ctx: Context, graph: View, run: Run) -> dict[str, Any]:
    return {"messages": [*map(MessageShown.of, _found(graph, run.id))]}


def _found(graph: View, run_id: str | None, **wanted: str | None) -> list[Message]:
    wanted["run_id"] = run_id and find_run(graph, run_id).id
    found = graph.find(Message, **{name: value for name, value in wanted.items() if value})
    return sorted(found, key=lambda message: message.seq)
