"""The inbox's decision on a memory, a claim or a rule that the code has overtaken."""

from typing import Literal

from ...ontology.anchors.commands import Confirm, recalled_holder, stale_entries
from ...ontology.anchors.records import Holder
from ...ontology.edits.claims import SupersedeClaim
from ...ontology.erasure import withdraw
from ...ontology.records import Memory
from ...operations import Context, Reply, Text, Write
from ...operations.seen import require_seen
from ...recall.remember import Remember
from ...store.draft import Draft


class Settled(Reply):
    #: What stands now: the same id, or that of its replacement.
    id: str
    notices: list[str]


class Settle(Write[Settled]):
    """Confirm, replace or retire it, if it is still stale in the way that the page showed."""

    op = "workbench settle"
    internal = local_only = True

    id: str
    seen: str
    verdict: Literal["confirm", "replace", "retire"]
    text: Text | None = None
    reason: str | None = None

    def write(self, ctx: Context, draft: Draft) -> Settled:
        entry = next(iter(stale_entries(ctx, draft, [self.id])), None)
        state = entry.reason if entry else "It is no longer stale."
        require_seen(self.seen, entry and entry.version, state)
        holder = recalled_holder(ctx, draft, self.id)
        assert holder, "what is stale is recalled"
        # What is shared shows in every scope, and only the shared scope may change it.
        id = self._apply(ctx.acting_as(agent=holder.scope), draft, holder)
        draft.reason = self.reason
        return Settled(id=id, notices=draft.notices)

    def _apply(self, ctx: Context, draft: Draft, holder: Holder) -> str:
        if self.verdict == "confirm":
            return Confirm(id=holder.id).write(ctx, draft).id
        if self.verdict == "retire":
            withdraw(ctx, draft, holder)
            return holder.id
        if isinstance(holder, Memory):
            said = {"text": self.text, "replaces": holder.id}
            return Remember.parse(said, ctx).write(ctx, draft).id
        said = {"id": holder.id, "value": self.text, "reason": self.reason}
        return SupersedeClaim.parse(said, ctx).write(ctx, draft).id
