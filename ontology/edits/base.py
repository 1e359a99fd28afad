"""One payload, three fates: applied, shown as a dry run, or filed as a proposal."""

import hashlib
import json
from typing import Annotated, Any, Literal, Self

from pydantic import model_validator

from ...operations import Context, Opt, Reply, Write, registry
from ...operations.secrets import screened
from ...protocol.errors import KernelError
from ...store.draft import Draft
from ...store.records import Node, derive_id
from ..claims import support
from ..diffs import RowChange, diff
from ..records import Claim, Link, Proposal

DryRun = Annotated[bool, Opt("Show what would change, and change nothing.")]


class Edited(Reply):
    #: What was edited; for a proposal, the proposal.
    id: str
    #: A claim's version.
    version: int | None = None
    status: Literal["applied", "unchanged", "dry_run", "proposed"]
    changes: list[RowChange]
    notices: list[str]


class Edit(Write[Edited]):
    reason: Annotated[str | None, Opt("Why, for the audit.", max_length=10_000)] = None
    dry_run: DryRun = False
    propose: Annotated[bool, Opt("File it for review instead of applying it.")] = False

    @model_validator(mode="after")
    def _one_fate(self) -> Self:
        if self.dry_run and self.propose:
            raise ValueError("choose --dry-run or --propose, not both")
        return self

    def edit(self, ctx: Context, draft: Draft) -> Node | Link:
        """Draft the change, and return what it is about."""
        raise NotImplementedError

    def draft_into(self, ctx: Context, draft: Draft) -> Node | Link:
        draft.reason = self.reason and screened(draft, self.reason)
        return self.edit(ctx, draft)

    def write(self, ctx: Context, draft: Draft) -> Edited:
        if self.propose:
            proposal, changes = file_proposal(ctx, draft, self, again=True)
            return Edited(id=proposal.id, status="proposed", changes=changes, notices=draft.notices)
        target = self.draft_into(trying(ctx) if self.dry_run else ctx, draft)
        status = "dry_run" if self.dry_run else "applied" if draft.changes else "unchanged"
        changes = diff(draft)
        if self.dry_run:
            draft.discard()
        version = target.version if isinstance(target, Claim) else None
        return Edited(
            id=target.id, version=version, status=status, changes=changes, notices=draft.notices
        )


def trying(ctx: Context) -> Context:
    """Anyone may see what an operator's edit would do: nothing drafted under this is committed."""
    return ctx.acting_as(operator=True)


def parse_edit(ctx: Context, op: Any, arguments: dict[str, Any]) -> Edit:
    """``op`` is an edit's command, with or without ``ontology`` and in any separators."""
    words = str(op).replace(".", " ").replace("_", " ").lower().split()
    name = " ".join(words if words[:1] == ["ontology"] else ["ontology", *words])
    kind = registry.operation(name) or registry.operation(" ".join(words))
    if kind and issubclass(kind, Edit):
        return kind.parse(arguments, ctx)
    edits = (name for name, kind in registry.operations().items() if issubclass(kind, Edit))
    known = [name.removeprefix("ontology ") for name in edits]
    raise KernelError(
        "unknown_edit",
        f"`op`: {op!r} is not an edit.",
        hint=f"Use one of: {', '.join(sorted(known))}.",
    )


def file_proposal(
    ctx: Context, draft: Draft, edit: Edit, *, quote: str | None = None, again: bool = False
) -> tuple[Proposal, list[RowChange]]:
    """File an edit, which is tried on what is committed, and return it with its diff.

    The same edit is filed once: its earlier proposal is returned, whatever became of it. With
    ``again``, one that was decided is filed anew. An empty diff means that it would do nothing.
    """
    trial = draft.trial()
    edit.draft_into(trying(ctx), trial)
    changes = diff(trial)
    given = edit.model_dump(mode="json", exclude_defaults=True, exclude={"propose", "dry_run"})
    keep = bool(given.get("keep_secrets"))
    given = {n: screened(draft, v, keep) if isinstance(v, str) else v for n, v in given.items()}
    gist = json.dumps({n: v for n, v in given.items() if n not in ("reason", "evidence")})
    id = derive_id("prp", ctx.scope, edit.op, gist)
    while old := draft.get(Proposal, id):
        if not again or (old.status == "pending" and old.basis == basis(changes)):
            return old, changes
        id = derive_id("prp", id)
    subject = [v for n, v in given.items() if isinstance(v, str) and n != "reason"]
    proposal = Proposal(
        id=id,
        scope=ctx.scope,
        op=edit.op,
        arguments=json.dumps(given, ensure_ascii=False),
        summary=" ".join([edit.op.removeprefix("ontology "), *subject]),
        basis=basis(changes),
        reason=given.get("reason"),
        quote=quote and screened(draft, quote),
        actor=ctx.actor,
        created_at=draft.now,
    )
    support(ctx, draft, draft.put(proposal), given.get("evidence", ()))
    return proposal, changes


def basis(changes: list[RowChange]) -> tuple[str, ...]:
    """A fingerprint of each thing that the changes replace, as ``id:hash``."""
    replaced = (change for change in changes if change.action != "create")
    return tuple(sorted(f"{c.id}:{_hash(c.model_dump_json(include={'before'}))}" for c in replaced))


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
