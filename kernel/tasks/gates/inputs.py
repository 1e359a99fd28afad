"""A task's inputs must still be what its run was given."""

from dataclasses import dataclass
from difflib import unified_diff

from ....protocol.redaction import redact
from ....workspace.patterns import as_patterns, matches
from ....workspace.secret_files import holds_secrets
from ....workspace.tree import File
from ...model.gates import DELETED
from .case import Case, listing
from .neighbours import own_claims

_MOST_SHOWN, _MOST_LINES, _LARGEST_COMPARED = 5, 12, 2**20


@dataclass(frozen=True)
class MovedInput:
    path: str
    hash: str
    #: Empty where the content cannot or must not be shown.
    diff: str


def moved_inputs(case: Case) -> list[MovedInput]:
    """Inputs that somebody else has changed since the run last had its context packed."""
    changes = _by_others(case)
    hashes = {path: case.hash(path) for path in changes}
    fresh = [p for p in changes if listing({p: hashes[p]})[0] not in case.run.inputs_seen]
    shown = {path: _diff(case, path, changes[path]) for path in fresh[:_MOST_SHOWN]}
    return [MovedInput(path, hashes[path], shown.get(path, "")) for path in fresh]


def inputs_as_seen(case: Case) -> tuple[str, ...]:
    """For ``Run.inputs_seen``, once the run has been shown the differences."""
    return listing({path: case.hash(path) for path in _by_others(case)})


def _by_others(case: Case) -> dict[str, File | None]:
    """A file does not say who wrote it. So an input that the run did not claim was not its own."""
    task, work = case.task, case.work
    inputs, claimed = as_patterns(task.inputs), own_claims(task, case.run)
    # A folder that is an input is also the place of the work, unless the outputs lie elsewhere.
    worked_in = as_patterns(
        given
        for given in task.inputs
        if not task.outputs or any(matches(as_patterns([given]), o) for o in task.outputs)
    )

    def is_own(path: str) -> bool:
        if path in case.others:
            return False
        if path in work.committed or path in case.run.by_products or matches(claimed, path):
            return True
        return path not in task.inputs and matches(worked_in, path)

    made = (p for p in (*case.changes, *case.others) if matches(inputs, p) and not is_own(p))
    arrived = {path: file for path, file in work.arrived.items() if matches(inputs, path)}
    return arrived | {path: work.change.before.get(path) for path in made}


def _diff(case: Case, path: str, was: File | None) -> str:
    if holds_secrets(path) or case.rules.judge(path).verdict == "human_gate":
        return ""
    checkout = case.ctx.checkout
    old = case.baseline.read(checkout, {path: was}).get(path) if was else b""
    new = b"" if case.hash(path) == DELETED else checkout.read_now([path]).get(path)
    if old is None or new is None or b"\0" in old + new or len(old + new) > _LARGEST_COMPARED:
        return ""
    before, after = (content.decode(errors="replace").splitlines() for content in (old, new))
    lines = list(unified_diff(before, after, n=0, lineterm=""))[2:]
    return redact("\n".join(line[:200] for line in lines[:_MOST_LINES]))[0]
