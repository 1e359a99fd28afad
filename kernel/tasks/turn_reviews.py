"""The operator's review of a turn: filed when it changes what tests expect, or made on request."""

from collections.abc import Sequence

from ...ontology.turns import Turn, need_turn
from ...operations import Context
from ...store.draft import Draft
from ...store.records import derive_id
from ...workspace.change import Change
from ..model.approvals import APPROVALS, REVIEW, Approval
from ..model.gates import UnacceptedChange, version_name
from ..verify.findings import FOR_REVIEW, Verdict, listed, summary
from ..verify.verifier import Terms
from .gates.case import hash_of, listing
from .gates.unaccepted import forget, on_record, records_of

#: The ``basis`` of a review that is all that keeps its turn from being verified.
_ONLY_DOUBT = "verified once accepted"


def file_review(ctx: Context, turn_id: str, change: Change, terms: Terms, verdict: Verdict) -> bool:
    """Put the turn's changed and silenced tests in the inbox. Returns whether they wait there."""
    doubts = [finding for finding in verdict.findings if finding.kind in FOR_REVIEW]
    if not doubts:
        if not verdict.partial:
            withdraw_review(ctx, turn_id)
        return False
    id, tests = _review_id(turn_id), verdict.suite_changes or change.paths
    hashes = listing({path: hash_of(ctx, path) for path in change.paths})
    # Only the files that raised the doubt keep later tasks from being verified.
    records = [
        record if record.path in tests else record.but(commands=())
        for record in records_of(ctx, turn_id, turn_id, change, terms, id)
    ]
    rest = verdict._replace(findings=[f for f in verdict.findings if f not in doubts])
    basis = _ONLY_DOUBT if rest.verification == "verified" else None
    with ctx.write("hook turn") as draft:
        earlier = draft.get(Approval, id)
        if earlier and earlier.status in ("approved", "denied") and earlier.hashes == hashes:
            if earlier.status == "approved":
                # The operator accepted it while the rest of its tests were still running.
                draft.put(earlier.but(basis=basis))
                verify_accepted(draft, turn_id)
            return False
        if _is_asked_already(draft, turn_id, change, tests):
            return False
        for record in draft.find(UnacceptedChange, approval_id=id):
            draft.remove(record)
        review = _review(ctx, draft, draft.need(Turn, turn_id), summary(doubts).rstrip("."))
        for node in [review.but(hashes=hashes, basis=basis), *records]:
            draft.put(node)
    return True


def withdraw_review(ctx: Context, turn_id: str) -> None:
    """The turn has gone on, and has nothing left to review."""
    with ctx.read() as graph:
        review = graph.get(Approval, _review_id(turn_id))
    if review and review.status == "pending":
        with ctx.write("hook turn") as draft:
            draft.put(draft.need(Approval, review.id).but(basis=None))
            forget(draft, draft.find(UnacceptedChange, approval_id=review.id))
            APPROVALS.attempt(draft, review.id, "withdraw", decided_at=draft.now)


def review_to_decide(ctx: Context, draft: Draft, turn_id: str) -> Approval:
    """The turn's review. The operator may decide on any turn, so one is made if there is none."""
    turn = need_turn(ctx, draft, turn_id)
    review = draft.get(Approval, _review_id(turn.id))
    if review and review.status != "withdrawn":
        return review
    review = review or _review(ctx, draft, turn, "the operator read it")
    return draft.put(review.but(status="pending"))


def verify_accepted(draft: Draft, turn_id: str) -> None:
    """The operator has accepted its tests, so it is verified if it waited only for that."""
    turn, review = draft.get(Turn, turn_id), draft.get(Approval, _review_id(turn_id))
    if turn and review and turn.verification == "unverified" and review.basis == _ONLY_DOUBT:
        draft.put(turn.but(verification="verified", reason=None))


def doubt_again(draft: Draft, review: Approval) -> None:
    """The operator has taken back the acceptance by which the turn was verified."""
    turn = draft.get(Turn, review.turn_id or "")
    if turn and turn.verification == "verified" and review.basis == _ONLY_DOUBT:
        draft.put(turn.but(verification="unverified", reason=f"{review.why}."))


def _review(ctx: Context, draft: Draft, turn: Turn, why: str) -> Approval:
    return Approval(
        id=_review_id(turn.id),
        status="pending",
        kind="approval",
        gate=REVIEW,
        action=f"have its changes to {listed(turn.changed) or 'no file'} accepted",
        why=why,
        turn_id=turn.id,
        requested_by=ctx.actor,
        requested_at=draft.now,
    )


def _review_id(turn_id: str) -> str:
    return derive_id("approval", turn_id, REVIEW)


def _is_asked_already(draft: Draft, turn_id: str, change: Change, tests: Sequence[str]) -> bool:
    """Whether a task that was completed in the turn has put the same tests in the inbox."""
    asked = (r for r in on_record(draft).unaccepted if r.approval_id and r.task_id != turn_id)
    versions = {(path, version_name(change.after.get(path))) for path in tests}
    return versions <= {(record.path, record.after) for record in asked}
