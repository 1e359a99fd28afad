"""Work that was never verified or accepted does not move the base of later work.

Each file that such work changed is kept on record with its old content. For as long as a checkout
shows the change, tasks there are held to the tests as they were before it. The records of an
accepted review are kept for a while without effect, since the operator may take the decision back.
"""

import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from typing import NamedTuple

from ....operations import Context
from ....protocol.errors import KernelError
from ....store.draft import Draft
from ....store.records import derive_id, now
from ....store.view import View
from ....workspace.branches import once_held, remote_main
from ....workspace.change import Change, content_of
from ....workspace.diffs import diff_between
from ....workspace.ignoring import is_reserved
from ....workspace.secret_files import holds_secrets
from ....workspace.tree import File, Files, Tree
from ...model.approvals import APPROVALS, REVIEW, Approval
from ...model.gates import JUDGES, Gate, UnacceptedChange, version_name, version_named
from ...verify.findings import Finding, listed
from ...verify.verifier import Terms, suite_of
from .case import Case, from_listing, listing

_MOST_FILES, _MOST_LINES, _LONGEST_DIFF = 300, 100, 200_000
#: How long a change is kept after it was accepted, or if nothing could judge it.
_KEPT = timedelta(days=30)


class Inherited(NamedTuple):
    #: The run's change, with all that is unaccepted beneath it.
    change: Change
    #: The records of earlier work that the checkout showed when the run began.
    records: list[UnacceptedChange]
    #: For earlier work that waits for review, and that this task's commands cannot judge.
    findings: list[Finding]


class OnRecord(NamedTuple):
    unaccepted: list[UnacceptedChange]
    #: Accepted so long ago that they need not be kept.
    expired: list[UnacceptedChange]


def on_record(graph: View) -> OnRecord:
    records, long_ago = graph.find(UnacceptedChange), now() - _KEPT
    reviews = (graph.get(Approval, id) for id in {r.approval_id for r in records} if id)
    accepted = {
        a.id: a.decided_at for a in reviews if a and a.status == "approved" and a.decided_at
    }
    expired = {id for id, at in accepted.items() if at < long_ago}
    return OnRecord(
        [record for record in records if record.approval_id not in accepted],
        [record for record in records if record.approval_id in expired],
    )


def inherited(case: Case) -> Inherited:
    ctx, change, whole = case.ctx, case.change, case.work.change
    with ctx.read() as graph:
        records = on_record(graph).unaccepted
        reviews = graph.find(Approval, gate=REVIEW, status="approved") if case.others else []
    accepted = {entry for review in reviews for entry in review.hashes}
    others = (p for p in case.others if listing({p: case.hash(p)})[0] not in accepted)
    unaccepted, kept = {path: whole.before.get(path) for path in others}, dict[str, bytes]()
    standing = _shown_by(whole.before, whole, records)
    merged = on_remote_main(ctx, standing)
    standing = [record for record in standing if record not in merged]
    for record in sorted(standing, key=lambda record: record.at, reverse=True):
        unaccepted[record.path] = file = version_named(record.before)
        if file and record.content:
            with suppress(KernelError):
                kept[file.id] = ctx.store.blobs.get(record.content)

    def content(files: Files) -> dict[str, bytes]:
        return change.content(files) | {p: kept[f.id] for p, f in files.items() if f.id in kept}

    waiting = [r for r in standing if r.approval_id and not {*r.commands} <= {*case.terms.commands}]
    findings = [
        Finding(
            "changed",
            r.path,
            None,
            f"The {_worker(r)} changed {r.path}, and nobody has accepted that.",
        )
        for r in _shown_by(whole.after, whole, waiting)
        if r.commands
    ]
    return Inherited(replace(change, unaccepted=unaccepted, content=content), standing, findings)


def on_remote_main(ctx: Context, records: Collection[UnacceptedChange]) -> list[UnacceptedChange]:
    """Those whose change the remote's main branch has, which means that somebody reviewed it."""
    if not records or (main := remote_main(ctx.checkout)) is None:
        return []
    nothing = Change(main, main, (), content_of(ctx.checkout, main, {}))
    # That the branch lacks some lines says nothing, unless it once had them.
    return [
        record
        for record in _shown_by(main, nothing, records)
        if record.added or once_held(ctx.checkout, main, record.path, version_named(record.before))
    ]


def unaccepted_records(
    case: Case, change: Change, approval_id: str | None = None
) -> list[UnacceptedChange]:
    """``change`` is the inherited one. Call it outside a draft, since it reads the files."""
    change = change.without(case.run.by_products)
    return records_of(case.ctx, case.task.id, case.run.id, change, case.terms, approval_id)


def records_of(
    ctx: Context, owner: str, attempt: str, change: Change, terms: Terms, approval_id: str | None
) -> list[UnacceptedChange]:
    """``owner`` is the id of a task or of a turn, and ``attempt`` that of its run or the turn."""
    accepted = change.accepted
    paths = [p for p in change.paths if accepted.get(p) != change.after.get(p)]
    paths = [path for path in paths if not (is_reserved(path) or holds_secrets(path))]
    suite, has_commands = suite_of(change, terms), bool(terms.commands)
    # Source can silence a test too. Work with nothing to run is too common to keep all of it.
    paths = [p for p in paths if has_commands or p in suite]
    paths = sorted(paths, key=suite.__contains__, reverse=True)[:_MOST_FILES]
    old, new = change.read(accepted, paths), change.read(change.after, paths)
    records: list[UnacceptedChange] = []
    for path in paths:
        before = accepted.get(path)
        were, are = _digests(old.get(path, b"")), _digests(new.get(path, b""))
        is_in_git = before == accepted.committed.get(path)
        record = UnacceptedChange(
            id=derive_id("unaccepted", attempt, path),
            task_id=owner,
            approval_id=approval_id,
            checkout=ctx.checkout_name,
            path=path,
            before=version_name(before),
            after=version_name(change.after.get(path)),
            content=ctx.store.blobs.put(old[path]) if path in old and not is_in_git else None,
            added=tuple(sorted(are - were)[:_MOST_LINES]),
            removed=tuple(sorted(were - are)[:_MOST_LINES]),
            commands=tuple(terms.commands),
            at=now(),
        )
        records.append(record)
    return records


class Review:
    """What a completion leaves for the operator, or settles. It reads the files when it is made."""

    def __init__(self, case: Case, checks: Sequence[Gate]) -> None:
        self._case, self._id = case, derive_id("approval", case.run.id, REVIEW)
        change, self._beneath, _ = inherited(case)
        #: The run's change, with all that is unaccepted beneath it.
        self.change = change
        self._ran_tests = any(check.tests_ran for check in checks)
        self._doubt = next((g for g in checks if g.name == JUDGES and g.verdict != "pass"), None)
        self._records, self._diff, self._hashes = list[UnacceptedChange](), "", dict[str, str]()
        if self._doubt:
            paths = change.after.changes_since(change.accepted)
            self._hashes = {p: case.hash(p) for p in paths if p not in case.run.by_products}
            tests = list(from_listing(self._doubt.hashes))
            shown = [*dict.fromkeys([*tests, *self._hashes])]
            self._diff = diff_between(change, change.accepted, shown, _LONGEST_DIFF)
            doubting = tuple(check.command or "" for check in checks if _has_doubts(check))
            # Only the files that raised the doubt keep later tasks from being verified.
            self._records = [
                record.but(commands=doubting if record.path in tests or not tests else ())
                for record in unaccepted_records(case, change, self._id)
            ]
        elif not case.terms.commands or any(check.verdict == "warn" for check in checks):
            self._records = unaccepted_records(case, change)

    def record(self, draft: Draft, gates: Sequence[Gate]) -> None:
        """``gates`` are those of the completion, after the operator's approvals were weighed."""
        beneath = [found for r in self._beneath if (found := draft.get(UnacceptedChange, r.id))]
        if waiting := next((g for g in gates if g.name == JUDGES and g.verdict == "warn"), None):
            self._ask(draft, waiting, beneath)
        elif self._doubt:
            forget(draft, beneath)
        elif self._records:
            for record in self._records:
                draft.put(record)
        else:
            forget(draft, filter(self._has_judged, beneath))

    def _has_judged(self, record: UnacceptedChange) -> bool:
        """Another checkout still has its own change, whatever became of that here."""
        if record.checkout != self._case.ctx.checkout_name:
            return False
        if record.commands and {*record.commands} <= {*self._case.terms.commands}:
            return True
        return self._ran_tests and not (record.approval_id and record.commands)

    def _ask(self, draft: Draft, gate: Gate, beneath: Sequence[UnacceptedChange]) -> None:
        review = Approval(
            id=self._id,
            status="pending",
            kind="approval",
            gate=REVIEW,
            basis=gate.basis,
            hashes=listing(self._hashes),
            diff=self._diff,
            action=f"have its changes to {listed([*self._hashes])} accepted",
            why=gate.detail.rstrip("."),
            task_id=self._case.task.id,
            requested_by=self._case.run.holder,
            requested_at=draft.now,
        )
        for record in [review, *self._records]:
            draft.put(record)
        # This review shows the earlier changes too, so one decision settles them all.
        earlier = {record.approval_id for record in beneath if record.approval_id}
        for record in draft.find(UnacceptedChange):
            if record.approval_id in earlier or record in beneath:
                draft.put(record.but(approval_id=review.id))
        for id in earlier:
            APPROVALS.attempt(draft, id, "withdraw", decided_at=draft.now)


def forget(draft: Draft, records: Iterable[UnacceptedChange]) -> None:
    """Drop the records, and take a review that has nothing left to show out of the inbox."""
    reviews: set[str] = set()
    for record in records:
        draft.remove(record)
        reviews |= {record.approval_id} if record.approval_id else set()
    for id in reviews:
        if not any(r.commands for r in draft.find(UnacceptedChange, approval_id=id)):
            APPROVALS.attempt(draft, id, "withdraw", decided_at=draft.now)


def lapsed(ctx: Context, records: Iterable[UnacceptedChange]) -> list[UnacceptedChange]:
    """The records of changes that were undone without a commit, or that nothing ever judged."""
    found: list[UnacceptedChange] = []
    for record in records:
        before, after = version_named(record.before), version_named(record.after)
        is_here = record.checkout == ctx.checkout_name
        is_undone = is_here and after and ctx.checkout.file(record.path) == before
        if (is_undone and not _is_in_git(ctx, record.path, after)) or (
            not record.approval_id and record.at < now() - _KEPT
        ):
            found.append(record)
    return found


def _is_in_git(ctx: Context, path: str, file: File | None) -> bool:
    return bool(file and ctx.checkout.blobs({path: file}))


def _shown_by(
    tree: Tree, change: Change, records: Collection[UnacceptedChange]
) -> list[UnacceptedChange]:
    """Those whose change the tree has, as it was made or with further edits on top."""
    content = change.read(tree, {record.path for record in records})

    def is_shown(record: UnacceptedChange) -> bool:
        version = version_name(tree.get(record.path))
        if version in (record.before, record.after) or record.path not in content:
            return version == record.after
        lines = _digests(content[record.path])
        came = not record.added or not lines.isdisjoint(record.added)
        went = not record.removed or not lines.issuperset(record.removed)
        return came and went and bool(record.added or record.removed)

    return list(filter(is_shown, records))


def _worker(record: UnacceptedChange) -> str:
    return f"{'turn' if record.task_id.startswith('turn') else 'task'} {record.task_id}"


def _has_doubts(check: Gate) -> bool:
    return any(entry.startswith(("changed ", "silenced ")) for entry in check.findings)


def _digests(content: bytes) -> set[str]:
    """A line that stands several times has a digest for each time."""
    counts = Counter(line.strip() for line in content.splitlines() if line.strip())
    return {f"{zlib.crc32(line, n):x}" for line, count in counts.items() for n in range(count)}
