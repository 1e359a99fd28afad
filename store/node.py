"""This node's name, the journal that it has joined, and the commands that it may run.

They are files in the store's folder and not in the journal, so no other node can change them.
"""

import hashlib
import json
import os
import re
import socket
from collections.abc import Generator, Iterable
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from importlib.util import find_spec
from pathlib import Path

from ..protocol.errors import KernelError, missing_extra
from ..protocol.files import make_folder, sync_folder, write_atomically
from ..protocol.places import config_folder

AWAY = "database_away"
#: The tokens of `kk serve`, while the store is embedded.
TOKENS = "tokens.json"

_NAME, _MEMBERSHIP, _ALLOWED = "node", "membership.json", "allowed-commands"
_EVERY_COMMAND = "*"


@dataclass(frozen=True)
class Membership:
    #: The journal's name and number in the database.
    name: str
    id: int
    #: libpq's settings, less any password.
    database: str
    #: Names the file with the URL's passwords, which lies outside every project.
    key: str

    @property
    def passwords_file(self) -> Path:
        return config_folder() / "databases" / self.key

    def passwords(self) -> dict[str, str]:
        file = self.passwords_file
        return json.loads(file.read_bytes()) if file.exists() else {}

    def keep_passwords(self, passwords: dict[str, str]) -> None:
        make_folder(self.passwords_file.parent, 0o700)
        write_atomically(self.passwords_file, json.dumps(passwords), 0o600)


class LocalNode:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @property
    def name(self) -> str:
        """Empty for a store that began on this machine, whose records name no node."""
        return self._read(_NAME).strip()

    def take_name(self, *, first: bool = False) -> None:
        """A node keeps its name for good, so its runs stay its own after it has left."""
        if not (self.folder / _NAME).exists():
            machine = re.sub(r"[^\w-]", "", socket.gethostname().partition(".")[0])[:24]
            name = "" if first else f"{machine}-{os.urandom(4).hex()}"
            write_atomically(self.folder / _NAME, f"{name}\n")

    def forget_name(self) -> None:
        (self.folder / _NAME).unlink(missing_ok=True)

    def qualify(self, name: str) -> str:
        """The name by which the journal knows a checkout or another thing of this node's."""
        return f"{node}:{name}" if (node := self.name) else name

    def owns(self, qualified: str | None) -> bool:
        return node_of(qualified) == self.name

    @property
    def membership(self) -> Membership | None:
        """None for an embedded store."""
        return Membership(**json.loads(text)) if (text := self._read(_MEMBERSHIP)) else None

    def join(self, membership: Membership) -> None:
        old = self.membership
        write_atomically(self.folder / _MEMBERSHIP, json.dumps(asdict(membership)), 0o600)
        if old:
            old.passwords_file.unlink(missing_ok=True)

    def leave(self) -> None:
        membership = self.membership
        (self.folder / _MEMBERSHIP).unlink()
        sync_folder(self.folder)
        if membership:
            membership.passwords_file.unlink(missing_ok=True)

    def require_embedded(self, act: str) -> None:
        if membership := self.membership:
            raise KernelError(
                "store_shared",
                f"{act} would split this store from {membership.name}, the journal that it shares.",
                hint="Run `kk store leave` first. The other nodes go on as they are.",
            )

    @property
    def allows_every_command(self) -> bool:
        return _EVERY_COMMAND in self._read(_ALLOWED).split()

    def refused_commands(self, commands: Iterable[str]) -> list[str]:
        """The commands that were neither given on this node nor allowed by its operator."""
        if not self.membership or self.allows_every_command:
            return []
        allowed = set(self._read(_ALLOWED).split())
        return [command for command in commands if _digest(command) not in allowed]

    def note_given(self, commands: Iterable[str]) -> None:
        """Allow commands that a caller of this node gave, as an embedded store would."""
        if self.membership:
            self.allow(commands)

    def allow(self, commands: Iterable[str]) -> None:
        """Only digests are kept, so an erasure has nothing to find here."""
        self._add(set(map(_digest, commands)))

    def allow_every_command(self) -> None:
        self._add({_EVERY_COMMAND})

    def forget_allowed(self) -> None:
        write_atomically(self.folder / _ALLOWED, "", 0o600)

    def _add(self, lines: set[str]) -> None:
        if new := lines and lines.difference(self._read(_ALLOWED).split()):
            with (self.folder / _ALLOWED).open("a") as file:
                file.write("".join(f"{line}\n" for line in sorted(new)))

    def _read(self, name: str) -> str:
        try:
            return (self.folder / name).read_text()
        except FileNotFoundError:
            return ""


@contextmanager
def unless_cut_off() -> Generator[None]:
    """Skip the block's upkeep if the database is unreachable, so that a read can go on."""
    try:
        yield
    except KernelError as error:
        if error.code != AWAY:
            raise


def node_of(qualified: str | None) -> str:
    """Git allows no colon in a worktree's name, and an id has none."""
    return (qualified or "").rpartition(":")[0]


def require_driver() -> None:
    if find_spec("psycopg") is None:
        raise missing_extra("A journal in PostgreSQL", "postgres")


def _digest(command: str) -> str:
    return hashlib.sha256(command.strip().encode(errors="replace")).hexdigest()
