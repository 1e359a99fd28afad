"""A run's change as a diff, for whoever reviews it."""

from ....codegraph.file_kinds import is_test
from ....workspace.change import Change
from ....workspace.diffs import diff_between
from ....workspace.ignoring import is_reserved
from ...execution.governance.secrets import recordable
from .case import Case

_MOST_FILES, _LONGEST_DIFF = 300, 200_000


def diff_of_run(case: Case, change: Change) -> str:
    """Of the inherited ``change``, with the tests first. Call it outside a draft."""
    paths = [
        path
        for path in change.after.changes_since(change.accepted)
        if path not in case.run.by_products and (path in case.changes or not is_reserved(path))
    ]
    paths.sort(key=lambda path: (not is_test(path), path))
    diff = diff_between(change, change.accepted, paths[:_MOST_FILES], _LONGEST_DIFF)
    return recordable(case.ctx, diff)
