"""The state of an import: its totals, and what the steps for one file share."""

from collections import Counter
from collections.abc import Generator
from contextlib import contextmanager
from dataclasses import dataclass, field

from ...ontology.entities import ensure_entity
from ...ontology.fields import MAX_NAME_CHARACTERS
from ...ontology.records import Entity, Source
from ...operations import Context
from ...operations.secrets import screened
from ...protocol.errors import KernelError
from ...protocol.problems import Problem
from ...store.draft import Draft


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


@dataclass
class FileImport:
    ctx: Context
    tally: Tally
    source: Source
    keep_secrets: bool
    #: No record of the file has been left out so far.
    clean: bool
    #: The source as the last import left it.
    before: Source | None = None
    records: int = 0
    #: The id of the entity that a name means in this file, where it means another elsewhere.
    own_names: dict[str, str] = field(default_factory=dict[str, str])

    def count(self, what: str, *, new: bool) -> None:
        self.records += 1
        self.tally.count(what, new=new)

    @contextmanager
    def record(self, line: int | None) -> Generator[None]:
        """A refusal inside the block costs this record alone."""
        try:
            yield
        except KernelError as error:
            self.clean = False
            self.tally.problems.append(Problem.of(error, self.source.uri, line))

    def name(self, draft: Draft, text: str) -> str:
        """A name or a slot as it may be stored: on one line, and without secrets."""
        within(text, MAX_NAME_CHARACTERS, "A name")
        return screened(draft, " ".join(text.split()), self.keep_secrets)

    def entity(self, draft: Draft, name: str, type: str | None = None) -> Entity:
        known_as = self.own_names.get(name) or self.name(draft, name)
        return ensure_entity(self.ctx, draft, known_as, type)


def within(text: str, limit: int, what: str) -> None:
    if len(text) > limit:
        raise KernelError(
            "text_too_long",
            f"{what} holds {len(text):,} characters, and the limit is {limit:,}.",
            hint="Shorten it. A long text can be imported as a Markdown or text file.",
        )
