"""Contracts: the JSON Schema that a type of message must meet."""

import json
from datetime import datetime
from typing import Annotated, Any, ClassVar

from ....ontology.fields import Label
from ....operations import Arg, Context, Opt, Read, Reply, Write
from ....protocol.errors import KernelError
from ....store.draft import Draft
from ....store.records import Node, derive_id
from ....store.view import View
from ...model.policy.in_force import policy_in_force
from ..state.schemas import check_schema
from ..state.values import encode

ANYONE = "*"

TypeArg = Annotated[Label, Arg("The type of message, such as task:delegate.")]
_To = Annotated[Label, Opt("The recipient that it is for; * is anyone without one of their own.")]


class Contract(Node):
    grants: ClassVar[bool] = True

    type: str
    recipient: str
    #: The JSON Schema.
    body: str
    actor: str
    at: datetime


def contract_for(graph: View, type: str, recipient: str) -> Contract | None:
    """The recipient's own contract for this type, else the one for anyone."""
    return graph.get(Contract, _id(type, recipient)) or graph.get(Contract, _id(type, ANYONE))


def _id(type: str, recipient: str) -> str:
    return derive_id("con", type, recipient)


class ContractShown(Reply):
    id: str
    type: str
    to: str
    body: dict[str, Any]

    @classmethod
    def of(cls, contract: Contract) -> "ContractShown":
        body = json.loads(contract.body)
        return cls(id=contract.id, type=contract.type, to=contract.recipient, body=body)


class SetContract(Write[ContractShown]):
    """Say what a type of message must look like.

    Whatever could let more through is for the operator: replacing a contract, making an
    exception to one, or adding one to a strict project.
    """

    op = "message contract set"

    type: TypeArg
    body: Annotated[dict[str, Any], Arg("A JSON Schema: JSON, @FILE, or - for standard input.")]
    to: _To = ANYONE

    def write(self, ctx: Context, draft: Draft) -> ContractShown:
        body = encode(self.body)
        check_schema(self.body)
        binding = contract_for(draft, self.type, self.to)
        if binding and (binding.body, binding.recipient) == (body, self.to):
            return ContractShown.of(binding)
        if binding or policy_in_force(draft).messages.strict:
            ctx.require_operator(f"Changing what passes as a {self.type} message")
        contract = Contract(
            id=_id(self.type, self.to),
            type=self.type,
            recipient=self.to,
            body=body,
            actor=ctx.actor,
            at=draft.now,
        )
        return ContractShown.of(draft.put(contract))


class RemoveContract(Write[ContractShown]):
    """Remove a contract. For the operator."""

    op = "message contract remove"
    operator_only = True

    type: TypeArg
    to: _To = ANYONE

    def write(self, ctx: Context, draft: Draft) -> ContractShown:
        if (contract := draft.get(Contract, _id(self.type, self.to))) is None:
            raise KernelError(
                "not_found",
                f"There is no contract for {self.type} to {self.to}.",
                hint="See `kk message contract list`.",
            )
        draft.remove(contract)
        return ContractShown.of(contract)


class Contracts(Reply):
    strict: bool
    contracts: list[ContractShown]


class ListContracts(Read[Contracts]):
    """List the contracts."""

    op = "message contract list"

    def read(self, ctx: Context, graph: View) -> Contracts:
        found = sorted(graph.find(Contract), key=lambda c: (c.type, c.recipient))
        strict = policy_in_force(graph).messages.strict
        return Contracts(strict=strict, contracts=[*map(ContractShown.of, found)])
