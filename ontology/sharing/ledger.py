"""What a clone remembers of its knowledge files, to tell news from what is merely older.

It speaks of one clone's commits and worktrees, so it lies beside the journal and not in it.
Without it nothing is lost: the files are read again, as in a fresh clone.
"""

from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from ...protocol.files import write_atomically
from ...store.journal import Position
from .keys import Key


class _Record(BaseModel):
    model_config = ConfigDict(defer_build=True)


class Entry(_Record):
    """A file as it was when the store last agreed with it."""

    key: Key
    #: Git's id for its content; None if it was removed.
    blob: str | None
    #: The commit that was checked out. Only what this commit lacks can be newer.
    head: str | None
    #: The checkout in which it was an edit by hand, until that is committed.
    edited_in: str | None = None


class Look(_Record):
    """A checkout when it was last looked at."""

    head: str | None = None
    #: The content of each file that was not committed, once it has been read or written.
    edits: dict[str, str | None] = {}
    #: The files that are broken or wait for the operator.
    unsettled: set[str] = set()


class Ledger(_Record):
    #: The last commit of the journal whose changes are in the files or in ``unwritten``.
    position: Position
    unwritten: set[Key] = set()
    #: By path.
    entries: dict[str, Entry] = {}
    #: By the checkout's root.
    looks: dict[str, Look] = {}
    #: The last commit that was looked at, leaving out those that came before it in history.
    furthest: str | None = None

    @classmethod
    def load(cls, file: Path) -> "Ledger | None":
        try:
            return cls.model_validate_json(file.read_bytes())
        except (FileNotFoundError, ValidationError):
            return None

    def save(self, file: Path) -> None:
        self.looks = {root: look for root, look in self.looks.items() if Path(root).is_dir()}
        write_atomically(file, self.model_dump_json(exclude_defaults=True))

    def look_at(self, root: Path) -> Look:
        return self.looks.setdefault(str(root), Look(head=self.furthest))

    def paths(self) -> dict[Key, str]:
        """The file of each key: one that stands, or else the one that it last had."""
        entries = sorted(self.entries.items(), key=lambda item: item[1].blob is not None)
        return {entry.key: path for path, entry in entries}
