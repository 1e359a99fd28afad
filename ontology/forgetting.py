"""``kk forget``."""

from typing import Annotated

from ..operations import Arg, Context, Job, Opt, Reply
from ..store.view import View, not_found
from .erasure import Erasable, erase, withdraw
from .records import Assertion, Claim, Memory, Source
from .scopes import require_own, visible
from .sharing.erasing import unshare


class Forgotten(Reply):
    id: str
    #: The memories, claims or assertions that are out of recall now.
    forgotten: list[str]
    erased: bool
    notices: list[str]


class Forget(Job[Forgotten]):
    """Take a memory, a claim, an assertion or a whole source out of recall.

    It stays in the audit, unless the operator erases it.
    """

    op = "forget"
    repeatable = True

    id: Annotated[str, Arg("Its id, as `kk recall` prints it.")]
    erase: Annotated[bool, Opt("Also remove its text from every file of the store, for good.")] = (
        False
    )
    reason: Annotated[str | None, Opt("Why, for the audit.", max_length=10_000)] = None

    def run(self, ctx: Context) -> Forgotten:
        with ctx.write() as draft:
            draft.reason = self.reason
            nodes = _meant(ctx, draft, self.id)
            if self.erase:
                ctx.require_operator(f"Erasing {self.id} for good")
            for node in () if self.erase else nodes:
                withdraw(ctx, draft, node)
        notices = erase(ctx, nodes, self.reason) + unshare(ctx, nodes) if self.erase else []
        ids = [node.id for node in nodes]
        return Forgotten(id=self.id, forgotten=ids, erased=self.erase, notices=notices)


def _meant(ctx: Context, graph: View, id: str) -> list[Erasable]:
    for kind in (Memory, Claim, Assertion, Source):
        if node := visible(ctx, graph, kind, id):
            require_own(ctx, node.scope, id)
            return [*graph.find(Memory, source_id=id)] if isinstance(node, Source) else [node]
    raise not_found("memory, claim, assertion or source", id)
