"""``kk ontology extract``."""

from dataclasses import replace
from functools import partial
from itertools import count
from typing import Annotated, Literal

from pydantic import ValidationError

from ...ontology.edits.base import DryRun, Edit, file_proposal
from ...ontology.edits.claims import SetClaim
from ...ontology.edits.entities import CreateEntity
from ...ontology.edits.links import CreateLink
from ...ontology.entities import find_entity
from ...ontology.following import follows
from ...ontology.links import find_link
from ...ontology.proposals import apply_proposal
from ...ontology.records import EXTRACTED_RULES
from ...ontology.rules.formats import is_instruction_file
from ...ontology.slots import Slot, claims_of, slot_versions
from ...ontology.timeline import holding
from ...operations import Arg, Context, Job, LocalPath, Opt, Reply
from ...operations.extensions import MODEL_EXTRACTORS
from ...protocol.errors import KernelError
from ...store.draft import Draft
from ..documents.service import follow_documents
from ..extraction.findings import ClaimFinding, Extractor, Finding, LinkFinding, Passage, Unread
from ..extraction.passages import notes
from ..extraction.patterns import by_patterns
from ..extraction.withdrawal import review_rules

_FINDINGS_IN_A_COMMIT = 200


class Extraction(Reply):
    #: The proposal; None in a dry run.
    id: str | None
    status: Literal["proposed", "applied", "dry_run"]
    kind: Literal["attribute", "constraint", "link", "entity"]
    text: str
    #: The memory that says so.
    evidence: str


class Extracted(Reply):
    proposed: int
    applied: int
    #: Findings that the graph holds or once held, or that were proposed before.
    known: int
    #: Findings whose quote is not in their memory, or that make no valid edit.
    dropped: int
    #: Passages for which a model gave no usable answer.
    unread: int
    findings: list[Extraction]
    notices: list[str]


class Extract(Job[Extracted]):
    """Propose claims, constraints and links from imported notes, each with its evidence.

    Without a model it reads `key: value` lists, tables, rules under a heading such as Rules, and
    accepted decision records. Where it is unsure, it proposes nothing.
    """

    op = "ontology extract"
    repeatable = interruptible = True

    path: Annotated[LocalPath | None, Arg("Only what was imported from this file or folder.")] = (
        None
    )
    apply: Annotated[
        bool, Opt("Apply what only adds. What would replace a value still waits for review.")
    ] = False
    dry_run: DryRun = False
    model: Annotated[str | None, Opt("Read free text with this language model, or `auto`.")] = None

    def run(self, ctx: Context) -> Extracted:
        extract: Extractor = by_patterns
        if self.model:
            extract = MODEL_EXTRACTORS.load()[0](ctx, self.model)
        follow_documents(ctx, wait=True)
        withdrawn = [] if self.dry_run else review_rules(ctx)
        with ctx.read() as graph:
            found = notes(ctx, graph, partial(self._is_meant, ctx), every_kind=bool(self.model))
        if not found:
            raise KernelError(
                "nothing_to_extract",
                f"No notes have been imported{f' from {self.path}' if self.path else ''}.",
                hint="Run `kk sync`, or `kk import` on them, first.",
            )
        filing = _Filing(ctx, apply=self.apply, dry_run=self.dry_run)
        filing.notices += withdrawn
        if follows(ctx):
            found = [note for note in found if not is_instruction_file(note[0].path)]
        elif any(is_instruction_file(note[0].path) for note in found):
            filing.notices.append(
                "`kk sync` takes every rule of the instruction files, each for its own folder."
            )
        try:
            for done, passages in enumerate(found):
                ctx.progress("Extracting", done, len(found))
                texts = {passage.memory_id: passage for passage in passages}
                for finding in extract(passages):
                    filing.add(finding, texts.get(finding.memory_id))
        finally:
            # A model that fails half way has still been paid for the first half.
            filing.commit()
        if (reply := filing.reply()).applied:
            ctx.store.settle(ctx.progress)
        return reply

    def _is_meant(self, ctx: Context, path: str) -> bool:
        if self.path is None:
            return True
        return bool(path) and (ctx.project.root / path).is_relative_to(self.path.resolve())


class _Filing:
    def __init__(self, ctx: Context, *, apply: bool, dry_run: bool) -> None:
        self._ctx, self._apply, self._dry_run = ctx, apply, dry_run
        self._waiting: list[Finding] = []
        self._filed: list[Extraction] = []
        self._seen: set[str] = set()
        #: For each entity, the slot of each value.
        self._slots: dict[str, dict[str, str]] = {}
        self.notices: list[str] = []
        self._known = self._dropped = self._unread = 0

    def add(self, finding: Finding | Unread, passage: Passage | None) -> None:
        if isinstance(finding, Unread):
            self._unread += 1
            self.notices.append(f"{finding.memory_id} was not read: {finding.why}")
            return
        quote = " ".join(finding.quote.split())
        if not quote or passage is None or quote not in " ".join(passage.text.split()):
            self._dropped += 1
            return
        self._waiting.append(finding)
        if len(self._waiting) >= _FINDINGS_IN_A_COMMIT:
            self.commit()

    def commit(self) -> None:
        findings, self._waiting = self._waiting, []
        with self._ctx.write() as draft:
            for finding in findings:
                try:
                    self._file(draft, finding)
                except (KernelError, ValidationError):
                    self._dropped += 1
            draft.reason = None
            self.notices += draft.notices
            if self._dry_run:
                draft.discard()

    def reply(self) -> Extracted:
        statuses = [finding.status for finding in self._filed]
        return Extracted(
            proposed=statuses.count("proposed"),
            applied=statuses.count("applied"),
            known=self._known,
            dropped=self._dropped,
            unread=self._unread,
            findings=self._filed,
            notices=list(dict.fromkeys(self.notices)),
        )

    def _file(self, draft: Draft, finding: Finding) -> None:
        if isinstance(finding, ClaimFinding) and finding.kind == "constraint":
            finding = self._in_its_own_slot(draft, finding)
        standing, text = _standing(draft, self._ctx.scope, finding), _text(finding)
        if standing == "known" or text in self._seen:
            self._known += 1
            return
        self._seen.add(text)
        proposal, _ = file_proposal(self._ctx, draft, _edit(finding), quote=finding.quote)
        applies = self._apply and standing == "new" and proposal.status == "pending"
        if not applies and draft.old_row(proposal.handle) is not None:
            self._known += 1
            return
        applies = applies and apply_proposal(self._ctx, draft, proposal.id).status == "applied"
        self._filed.append(
            Extraction(
                id=None if self._dry_run else proposal.id,
                status="dry_run" if self._dry_run else "applied" if applies else "proposed",
                kind=_kind(finding),
                text=text,
                evidence=finding.memory_id,
            )
        )

    def _in_its_own_slot(self, draft: Draft, rule: ClaimFinding) -> ClaimFinding:
        """Two rules that open with the same words must not replace each other."""
        entity = find_entity(draft, self._ctx.scope, rule.entity)
        if (taken := self._slots.get(rule.entity)) is None:
            claims = claims_of(draft, entity) if entity else []
            taken = self._slots[rule.entity] = {claim.value: claim.slot for claim in claims}
        if rule.value not in taken and rule.slot.startswith(EXTRACTED_RULES):
            slots = (rule.slot if n == 1 else f"{rule.slot}_{n}" for n in count(1))
            taken[rule.value] = next(slot for slot in slots if slot not in taken.values())
        return replace(rule, slot=taken.get(rule.value, rule.slot))


def _standing(draft: Draft, scope: str, finding: Finding) -> Literal["new", "known", "replaces"]:
    """What was once held counts as known, so that a stale note does not undo a correction."""
    entity = find_entity(draft, scope, finding.entity)
    if entity is None:
        return "new"
    if isinstance(finding, ClaimFinding):
        versions = slot_versions(draft, entity, Slot.parse(finding.slot))
        if any(claim.value == finding.value.strip() for claim in versions):
            return "known"
        return "replaces" if holding(versions) else "new"
    if isinstance(finding, LinkFinding):
        target = find_entity(draft, scope, finding.target)
        return (
            "known" if target and find_link(draft, scope, entity, finding.type, target) else "new"
        )
    return "new" if entity.type == "unknown" != finding.type else "known"


def _edit(finding: Finding) -> Edit:
    if isinstance(finding, ClaimFinding):
        return SetClaim(
            entity=finding.entity,
            slot=finding.slot,
            value=finding.value,
            kind=finding.kind,
            confidence=finding.confidence,
            evidence=[finding.memory_id],
        )
    reason = f"Extracted from {finding.memory_id}"
    if isinstance(finding, LinkFinding):
        return CreateLink(
            source=finding.entity,
            type=finding.type,
            target=finding.target,
            confidence=finding.confidence,
            reason=reason,
        )
    return CreateEntity(name=finding.entity, type=finding.type, reason=reason)


def _kind(finding: Finding) -> Literal["attribute", "constraint", "link", "entity"]:
    if isinstance(finding, ClaimFinding):
        return finding.kind
    return "link" if isinstance(finding, LinkFinding) else "entity"


def _text(finding: Finding) -> str:
    if isinstance(finding, ClaimFinding):
        slot = "" if finding.kind == "constraint" else f" {finding.slot}"
        return f"{finding.entity}{slot}: {finding.value}"
    if isinstance(finding, LinkFinding):
        return f"{finding.entity} {finding.type} {finding.target}"
    return f"{finding.entity} is a {finding.type}"
