"""The count of what an import did."""

from collections import Counter
from dataclasses import dataclass, field

from ..readers.problems import Problem


@dataclass
class Tally:
    imported: Counter[str] = field(default_factory=Counter[str])
    """Records that are new or changed, by a plural such as ``memories`` or ``tasks``."""
    skipped: int = 0
    """Records that were there already."""
    retired: int = 0
    """Records that their files no longer hold."""
    problems: list[Problem] = field(default_factory=list[Problem])
    notices: list[str] = field(default_factory=list[str])

    def count(self, what: str, *, new: bool) -> None:
        if new:
            self.imported[what] += 1
        else:
            self.skipped += 1
