"""What the user's own store (``--global``) adds to a project's recall and boot."""

from contextlib import closing
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from ..operations import Context, Read, Reply
from ..protocol.channel import Channel
from ..protocol.errors import KernelError
from ..protocol.user import has_user_store, user_store
from ..store.view import View
from .fields import Time
from .records import Claim
from .scopes import in_scopes
from .timeline import holding

#: What a reply calls the origin of such knowledge.
ORIGIN = "global"
_SECONDS = 20


@dataclass(frozen=True)
class UserKnowledge:
    #: Every constraint: these hold whatever the question is.
    rules: list[Claim] = field(default_factory=list[Claim])
    #: Every other claim. Filled only when there is no query.
    facts: list[Claim] = field(default_factory=list[Claim])
    #: The ``results`` of that store's own recall, as JSON.
    results: list[dict[str, Any]] = field(default_factory=list[dict[str, Any]])
    #: Says so if the store could not be read, which fails no request of the project.
    notices: list[str] = field(default_factory=list[str])


def user_knowledge(
    ctx: Context,
    query: str | None = None,
    *,
    as_of: datetime | None = None,
    known_at: datetime | None = None,
    **options: Any,
) -> UserKnowledge:
    """Empty, at the cost of one ``stat``, if the user has no such store.

    Remote callers get nothing: the store is the server owner's own. ``options`` go to its recall.
    It asks another daemon, so hold no draft meanwhile.
    """
    store = user_store() if ctx.caller.cwd and has_user_store() else None
    if store is None or ctx.project.root == store.root:
        return UserKnowledge()
    try:
        with closing(Channel(store, agent=ctx.scope, actor=ctx.actor, timeout=_SECONDS)) as channel:
            when = {"as_of": as_of, "known_at": known_at}
            wanted = {**when, "kind": None if query is None else "constraint"}
            claims = HeldClaims.model_validate(channel.call(ListHeldClaims.op, wanted)).claims
            asked = {"query": query, **when, **options}
            results: Any = [] if query is None else channel.call("recall", asked)["results"]
    except KernelError as error:
        return UserKnowledge(notices=[f"The global store was left out: {error.message}"])
    rules = [claim for claim in claims if claim.kind == "constraint"]
    return UserKnowledge(rules, [claim for claim in claims if claim.kind != "constraint"], results)


class HeldClaims(Reply):
    claims: list[Claim]


class ListHeldClaims(Read[HeldClaims]):
    """Every claim that holds, for a project's daemon to merge."""

    op = "held claims"
    internal = local_only = True

    kind: str | None = None
    as_of: Time | None = None
    known_at: Time | None = None

    def read(self, ctx: Context, graph: View) -> HeldClaims:
        claims = in_scopes(ctx, graph, Claim, **({"kind": self.kind} if self.kind else {}))
        held = holding(claims, self.as_of, self.known_at)
        return HeldClaims(claims=sorted(held, key=lambda claim: (claim.entity, claim.slot)))
