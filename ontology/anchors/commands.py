"""``kk stale`` and ``kk confirm``."""

from collections.abc import Iterable
from typing import Annotated, Literal

from ...codegraph.past import Removals
from ...operations import Arg, Context, Operation, Opt, Reply, Write
from ...operations.extensions import CONFIRM_CITATION, STALE_CITATIONS
from ...protocol.errors import KernelError
from ...store.draft import Draft
from ...store.records import derive_id, now
from ...store.view import View, not_found
from ..lessons import Lesson
from ..records import Claim, Memory
from ..rules.binding import file_rules
from ..scopes import require_own, visible
from .citing import Cites
from .judging import UNCOMMITTED
from .lines import stale_lines
from .records import Holder
from .removed import Removed
from .staleness import Anchors, broken_anchors, staleness, why_stale
from .taking import take_anchors


class StaleEntry(Reply):
    id: str
    kind: Literal["memory", "claim", "constraint", "lesson", "line", "citation"]
    text: str
    #: What has changed or gone, and the commit or the edit that did it.
    path: str
    symbol: str | None
    reason: str
    #: For a line or a citation, where it stands.
    source: str | None = None
    line: int | None = None
    #: For the others: it changes whenever the code that they are about does.
    version: str | None = None


class StaleList(Reply):
    stale: list[StaleEntry]


def stale_ids(ctx: Context) -> list[str]:
    """The ids of the recalled memories and claims that are stale. Call it outside a view."""
    broken = broken_anchors(ctx)
    with ctx.read() as graph:
        return [id for id in broken if recalled_holder(ctx, graph, id)]


def stale_entries(ctx: Context, graph: View, ids: Iterable[str]) -> list[StaleEntry]:
    """Those of these memories and claims that are recalled and are stale."""
    entries: list[StaleEntry] = []
    for id, anchors in broken_anchors(ctx, ids).items():
        if holder := recalled_holder(ctx, graph, id):
            judge = ctx.service(Anchors).judge(ctx)
            version = derive_id("v", *(f"{a.id} {judge.state(a)}" for a in anchors))
            said = {"id": id, "kind": kind_of(holder), "text": text_of(holder), "version": version}
            entries.append(StaleEntry.model_validate(said | vars(why_stale(ctx, anchors[0]))))
    return sorted(entries, key=lambda entry: (entry.path, entry.symbol or "", entry.id))


class ListStale(Operation[StaleList]):
    """List what the code has overtaken, in this checkout.

    These are the memories, claims, rules and lessons whose files or symbols have changed or gone,
    and the lines of instruction files and documents that name a path or a symbol that was removed.
    They are also the sentences of reports whose cited passage or row has changed.
    """

    op = "stale"

    no_lines: Annotated[bool, Opt("Leave out the lines of files, which take longest.")] = False

    def perform(self, ctx: Context) -> StaleList:
        # Their reasons are sought in history, and remembered, before a view keeps others waiting.
        ids = staleness(ctx, stale_ids(ctx))
        with ctx.read() as graph:
            entries = stale_entries(ctx, graph, ids)
        entries += (entry for find in STALE_CITATIONS.load() for entry in find(ctx))
        return StaleList(stale=entries + ([] if self.no_lines else _lines(ctx)))


def _lines(ctx: Context) -> list[StaleEntry]:
    judge, stated = ctx.service(Anchors).judge(ctx), file_rules(ctx)
    tree = judge.tree
    if not (git := ctx.checkout.git) or not tree.head:
        return []
    replaced = {path: tree.committed.get(path) for path in tree.edits}
    removed = Removed(judge, replaced, UNCOMMITTED, Removals.of(git, tree.head))
    rules = {(rule.source, rule.line): rule.id for rule in stated.rules}
    return [
        StaleEntry(
            id=rules.get((source, line)) or derive_id("line", source, str(line), text),
            kind="line",
            text=text,
            source=source,
            line=line,
            **vars(why),
        )
        for (source, line, text), why in stale_lines(judge, removed, stated.sources).items()
    ]


class Confirmed(Reply):
    id: str
    #: The files and symbols to which it is anchored now.
    anchors: list[str]
    notices: list[str]


class Confirm(Write[Confirmed]):
    """Say that a memory, claim, rule, lesson or citation still holds, and anchor it anew."""

    op = "confirm"

    id: Annotated[str, Arg("Its id, as `kk stale` prints it.")]
    cite: Cites = []
    reason: Annotated[str | None, Opt("Why it still holds.", max_length=10_000)] = None

    def write(self, ctx: Context, draft: Draft) -> Confirmed:
        draft.reason = self.reason
        for confirm in CONFIRM_CITATION.load() if self.id.startswith("cite_") else ():
            if source := confirm(ctx, draft, self.id):
                return Confirmed(id=self.id, anchors=[source], notices=draft.notices)
        if (holder := visible_holder(ctx, draft, self.id)) is None:
            if self.id.startswith("line_") or any(r.id == self.id for r in file_rules(ctx).rules):
                raise KernelError(
                    "line_in_file",
                    f"{self.id} is a line of a file, which is stale until it is edited.",
                    hint="`kk stale` says where it stands. Correct it there.",
                )
            raise not_found("memory or claim", self.id)
        require_own(ctx, holder.scope, self.id)
        if not _is_recalled(holder):
            raise KernelError(
                "not_recalled",
                f"{self.id} is no longer recalled, so there is nothing to confirm.",
                hint="State it again with `kk remember` or `kk ontology claim set`.",
            )
        anchors = [anchor.target for anchor in take_anchors(ctx, draft, holder, self.cite)]
        return Confirmed(id=self.id, anchors=anchors, notices=draft.notices)


def recalled_holder(ctx: Context, graph: View, id: str) -> Holder | None:
    """The memory or the claim, if recall would still give it to the caller."""
    holder = visible_holder(ctx, graph, id)
    return holder if holder and _is_recalled(holder) else None


def text_of(holder: Holder) -> str:
    return holder.summary if isinstance(holder, Lesson) else holder.text


def kind_of(holder: Holder) -> str:
    """As recall names it."""
    if isinstance(holder, Memory):
        return "memory"
    if isinstance(holder, Lesson):
        return "lesson"
    return "constraint" if holder.kind == "constraint" else "claim"


def visible_holder(ctx: Context, graph: View, id: str) -> Holder | None:
    found = (visible(ctx, graph, kind, id) for kind in (Memory, Claim, Lesson))
    return next(filter(None, found), None)


def _is_recalled(holder: Holder) -> bool:
    if isinstance(holder, Claim):
        return holder.status == "current"
    if isinstance(holder, Lesson):
        return holder.status == "active"
    return holder.status == "active" and not (holder.expires_at and holder.expires_at <= now())
