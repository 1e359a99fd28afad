"""A forbidden change outlives its run: it stops completions until it is undone or accepted."""

from collections.abc import Iterator

from ....store.draft import Draft
from ....store.records import derive_id
from ....store.view import View
from ....workspace.patterns import matches
from ...model.approvals import is_accepted
from ...model.gates import DELETED, ForbiddenChange, Gate, version_name
from ...model.policy.schema import POLICY_FILE
from .case import Case, listing


def record_forbidden(draft: Draft, case: Case) -> None:
    """Note the forbidden changes of a run that has not completed."""
    # While a run is live, it may yet get the operator's approval for a human-gated path.
    verdicts = ("denied",) if case.run.live else ("denied", "human_gate")
    # An edit of the policy has no effect until the operator applies it.
    harmless = {POLICY_FILE, *undoes_forbidden(draft, case)}
    committed = case.ctx.checkout.committed(case.baseline.head)
    for verdict in map(case.rules.judge, case.changes):
        if verdict.verdict in verdicts and verdict.path not in harmless:
            trees = case.change.before, case.change.after
            before, after = (version_name(tree.get(verdict.path)) for tree in trees)
            checkout = case.ctx.checkout_name
            change = ForbiddenChange(
                id=derive_id("forbidden", checkout, verdict.path, before),
                task_id=case.task.id,
                checkout=checkout,
                path=verdict.path,
                before=before,
                after=after,
                novel=after not in (DELETED, version_name(committed.get(verdict.path))),
                why=verdict.unquoted,
                at=draft.now,
            )
            draft.put(change)


def inherited_gates(graph: View, case: Case) -> list[Gate]:
    """A failed gate for each such change that stands in the case's checkout."""
    own = {path for path in case.changes if not case.rules.judge(path).permitted}
    gates = {change.path: _gate(case, change) for change in _standing(graph, case)}
    return [gate for path, gate in gates.items() if path not in own]


def undoes_forbidden(graph: View, case: Case) -> set[str]:
    """The paths that the run has put back as they were, which is no offence of its own."""
    return {
        change.path
        for change in graph.find(ForbiddenChange)
        if change.path in case.changes and _is_undone(case, change)
    }


def forget_settled(draft: Draft, case: Case) -> None:
    """At a completion, drop the record of those that were undone here or accepted."""
    for change in draft.find(ForbiddenChange, checkout=case.ctx.checkout_name):
        if _is_undone(case, change) or _is_accepted(draft, case, change):
            draft.remove(change)


def _standing(graph: View, case: Case) -> Iterator[ForbiddenChange]:
    for change in graph.find(ForbiddenChange):
        now = version_name(case.ctx.checkout.file(change.path))
        if change.checkout != case.ctx.checkout_name:
            stands = change.novel and now == change.after
        else:
            # A version that a later commit holds, as after a pull, is no longer that change.
            committed = version_name(case.ctx.tree.committed.get(change.path))
            stands = now != change.before and (now == change.after or now != committed)
        if stands and not _is_accepted(graph, case, change):
            yield change


def _is_undone(case: Case, change: ForbiddenChange) -> bool:
    return version_name(case.ctx.checkout.file(change.path)) == change.before


def _is_accepted(graph: View, case: Case, change: ForbiddenChange) -> bool:
    """By an override for any task of the file as it is, or an approval of its path for this one."""
    approved = matches(case.rules.approved, change.path) and case.rules.judge(change.path).permitted
    return approved or is_accepted(graph, change.path, case.hash(change.path))


def _gate(case: Case, change: ForbiddenChange) -> Gate:
    path, hash = change.path, case.hash(change.path)
    added = change.before == DELETED
    done = "added" if added else "deleted" if change.after == DELETED else "changed"
    detail = f"{path} was {done} during the task {change.task_id}, but {change.why}."
    remedy = f"{'Remove' if added else 'Restore'} {path}, if that change was yours."
    hashes = listing({path: hash})
    return case.gate(f"write:{path}", "fail", detail, hash, remedy=remedy, hashes=hashes)
