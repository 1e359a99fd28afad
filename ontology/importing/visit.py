"""What the steps that import one file share."""

from collections.abc import Generator
from contextlib import contextmanager
from dataclasses import dataclass, field

from ...operations import Context
from ...operations.secrets import screened
from ...protocol.errors import KernelError
from ...store.draft import Draft
from ..entities import ensure_entity
from ..fields import MAX_NAME_CHARACTERS
from ..readers.problems import Problem
from ..records import Entity, Source
from .tally import Tally


@dataclass
class Visit:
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
