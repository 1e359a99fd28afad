"""The interface of a back end: the command, the folder that it runs on, and its outcome."""

import shlex
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from ....protocol.backends import BackendName
from ....protocol.errors import KernelError
from ....workspace.change import Replaced

Stop = Literal["command_timeout", "output_limit", "process_limit", "memory_limit"]

# What a shell reports for a process ended by SIGKILL.
KILLED = 137
#: How much may come back from a command's exchange folder. A file that does not fit is left out.
MOST_RETURNED_BYTES = 64 * 2**20
MOST_RETURNED_FILES = 10_000


@dataclass(eq=False)
class Control:
    """Lets another thread slow down or end a command on the host while it runs."""

    low_priority: bool = False
    #: The command is killed as if its time had run out.
    cancelled: bool = False


@dataclass(frozen=True)
class Limits:
    """A command is killed when it exceeds any of these but ``kept_bytes``."""

    seconds: float = 600
    output_bytes: int = 16 * 2**20
    processes: int = 512
    #: This counts all its processes together. The VM has a fixed memory instead.
    memory_bytes: int | None = None
    #: How much of each stream is returned: its beginning and its end.
    kept_bytes: int = 256 * 2**10
    control: Control | None = None


@dataclass(frozen=True)
class Command:
    argv: tuple[str, ...]
    limits: Limits = Limits()
    secrets: Mapping[str, str] = field(default_factory=dict[str, str], repr=False)
    """Further environment variables, whose values are redacted from the output."""
    exchange: Mapping[str, bytes] | None = field(default=None, repr=False)
    """If given, the command finds these files, executable, in the fresh folder ``$KK_EXCHANGE``.
    What lies in that folder afterwards comes back as ``Outcome.returned``."""

    @classmethod
    def shell(cls, line: str, limits: Limits | None = None) -> "Command":
        return cls(("/bin/sh", "-c", line), limits or Limits())

    @property
    def line(self) -> str:
        """The command as one would type it."""
        is_shell = len(self.argv) == 3 and self.argv[:2] == ("/bin/sh", "-c")
        return self.argv[2] if is_shell else shlex.join(self.argv)

    def environment(self, given: Mapping[str, str], exchange: str = "") -> dict[str, str]:
        """All that the command finds in its environment, with what its back end has ``given``."""
        return {
            **given,
            **({} if self.exchange is None else {"KK_EXCHANGE": exchange}),
            "LANG": "C.UTF-8",
            "TERM": "dumb",
            # Python trusts bytecode whose source has the same size and second of change,
            # so a quick fix of one character would be tested as if it had not been made.
            "PYTHONDONTWRITEBYTECODE": "1",
            **self.secrets,
        }


@dataclass(frozen=True)
class Workspace:
    """The folder that a command runs on."""

    root: Path
    keep_changes: bool = False
    """True for a mirror, whose files keep what the command did to them on every back end."""
    replaced: Replaced | None = None
    """If given, even if empty, the command runs in a throwaway view of the checkout, in which
    these paths have this content or are absent. Otherwise ``local`` runs it in place, while
    ``sandbox`` and ``vm`` use a view all the same."""


@dataclass(frozen=True)
class Outcome:
    exit_code: int
    stdout: str
    stderr: str
    seconds: float
    truncated: bool = False
    stopped: Stop | None = None
    """The limit for which the command was killed, as an error code."""
    returned: Mapping[str, bytes] = field(default_factory=dict[str, bytes], repr=False)
    """The regular files below the command's exchange folder, by their paths within it."""

    @property
    def passed(self) -> bool:
        return self.exit_code == 0 and self.stopped is None

    def refusal(self) -> KernelError | None:
        """The error that explains ``stopped``, carrying the output so far."""
        output = {"stdout": self.stdout, "stderr": self.stderr}
        match self.stopped:
            case "command_timeout":
                return KernelError(
                    "command_timeout",
                    f"The command was still running after {self.seconds:.0f} s and was killed.",
                    hint="Make sure that it waits for no input, or give it a longer timeout.",
                    **output,
                )
            case "output_limit":
                return KernelError(
                    "output_limit",
                    "The command printed more than its limit and was killed.",
                    hint="Make it quieter, or send its output to a file.",
                    **output,
                )
            case "process_limit":
                return KernelError(
                    "process_limit",
                    "The command started more processes than its limit and was killed.",
                    hint="Look for a loop that forks, or lower the command's parallelism.",
                    **output,
                )
            case "memory_limit":
                return KernelError(
                    "memory_limit",
                    "The command used more memory than its limit and was killed.",
                    hint="Work on less at a time, or raise the limit.",
                    **output,
                )
            case None:
                return None


Run = Callable[[Command], Outcome]


class Backend(ABC):
    name: BackendName

    @abstractmethod
    def open(self, workspace: Workspace) -> AbstractContextManager[Run]:
        """A function that runs commands in the workspace, one after another.

        On the host, they share one view, so a later command sees what an earlier one built.
        A back end that is not ready raises ``KernelError``; it never hands work to another.
        """

    @abstractmethod
    def environment_key(self, root: Path) -> str:
        """A digest of what a test's result depends on, beside the project's own files."""

    def run(self, command: Command, workspace: Workspace) -> Outcome:
        """Run the command with empty input, and end every process that it started.

        A command that fails, is not found (127) or passes a limit is an ``Outcome``. This blocks
        the calling thread only, and may be called from several.
        """
        with self.open(workspace) as run:
            return run(command)
