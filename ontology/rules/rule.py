"""A rule, whether it stands in an instruction file or is a constraint in the graph."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from ...workspace.patterns import matches

if TYPE_CHECKING:
    from ..records import Claim


class Origin(NamedTuple):
    """An instruction file, by the name under which a harness finds it."""

    name: str
    #: The rule stands in a file that this one imports, which not every harness follows.
    imported: bool = False


@dataclass(frozen=True, slots=True)
class Rule:
    id: str
    text: str
    #: The file that states it, from the checkout's root.
    source: str | None = None
    line: int | None = None
    #: Patterns of the paths whose work it binds. With none, it binds work on any path.
    applies_to: tuple[str, ...] = ()
    #: Its file is one that a person or a model calls up when they want it, so it binds nothing.
    on_request: bool = False
    #: Patterns of the paths that may not be changed, and a command that must pass.
    protects: tuple[str, ...] = ()
    check: str | None = None
    #: The constraint, for a rule that was set by hand.
    claim: "Claim | None" = None
    #: The dependency through which it binds, such as ``checkout -uses-> billing``.
    via: str | None = None
    #: How many characters of its text are the headings and the lead-in above its own words.
    lead: int = 0
    #: The instruction files that say it, through links and imports too. A guide's rule has none.
    origins: tuple[Origin, ...] = ()

    @property
    def enforced(self) -> bool:
        return bool(self.protects or self.check)

    @property
    def place(self) -> str:
        """Where it comes from, in words."""
        return place(self.source, self.line)

    @property
    def citation(self) -> str:
        """Where it comes from, whether it is enforced, and why it binds."""
        reach = f"for {' '.join(self.applies_to)}" if self.applies_to else None
        via = self.via and f"through {self.via}"
        return "; ".join(
            filter(None, [self.place, standing(self.protects, self.check), reach, via])
        )

    @property
    def cited(self) -> str:
        """Its words with their citation, which goes before any code."""
        words, newline, code = self.text.partition("\n")
        return f"{words} [{self.citation}]{newline}{code}"

    def covers(self, path: str) -> bool:
        """Whether it binds work on the path. A folder ends in a slash."""
        return not self.on_request and (not self.applies_to or matches(self.applies_to, path))


def standing(protects: Sequence[str], check: str | None) -> str:
    """Whether a rule is enforced, and how."""
    terms = [f"protects {', '.join(protects)}"] if protects else []
    terms += [f"checked by `{check}`"] if check else []
    return f"enforced: {', '.join(terms)}" if terms else "advisory"


def place(source: str | None, line: int | None) -> str:
    return f"{source}:{line}" if source and line else source or "set by hand"
