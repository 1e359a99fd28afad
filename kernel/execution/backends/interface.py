"""What every back end is asked, and what it answers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

from ....protocol.backends import BackendName
from ....protocol.errors import KernelError

Stop = Literal["command_timeout", "output_limit", "process_limit", "memory_limit"]

# What a shell reports for a process ended by SIGKILL.
KILLED = 137


@dataclass(frozen=True)
class Limits:
    """A command that passes any but ``kept_bytes`` is killed."""

    seconds: float = 600
    output_bytes: int = 16 * 2**20
    processes: int = 512
    #: Of all its processes together. A guest has a fixed memory instead.
    memory_bytes: int | None = None
    #: How much of each stream is returned: its beginning and its end.
    kept_bytes: int = 256 * 2**10


@dataclass(frozen=True)
class Command:
    argv: tuple[str, ...]
    limits: Limits = Limits()
    secrets: Mapping[str, str] = field(default_factory=dict[str, str], repr=False)
    """Further environment variables, whose values are redacted from the output."""

    @classmethod
    def shell(cls, line: str, limits: Limits | None = None) -> "Command":
        return cls(("/bin/sh", "-c", line), limits or Limits())

    def environment(self, *, path: str, home: str) -> dict[str, str]:
        """All that the command finds in its environment."""
        return {
            "PATH": path,
            "HOME": home,
            "LANG": "C.UTF-8",
            "TERM": "dumb",
            "NO_COLOR": "1",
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
    """True for a mirror, whose files come back from the VM. Otherwise the VM runs the command
    in a clean guest, on a copy of the files that git would not ignore, and returns nothing.
    The other back ends always work in place."""
    stands_for: Path | None = None
    """For a scratch copy, the checkout that it was made from."""
    borrowed: tuple[str, ...] = ()
    """Ignored paths of that checkout which the copy lacks, such as ``.venv``."""


@dataclass(frozen=True)
class Outcome:
    exit_code: int
    stdout: str
    stderr: str
    seconds: float
    truncated: bool = False
    stopped: Stop | None = None
    """The limit for which the command was killed, as an error code."""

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


class Backend(Protocol):
    @property
    def name(self) -> BackendName: ...

    def run(self, command: Command, workspace: Workspace) -> Outcome:
        """Run the command with empty input, and end every process that it started.

        A command that fails, is not found (127) or passes a limit is an ``Outcome``. A back end
        that is not ready raises ``KernelError``; it never hands the command to another.
        Blocks the calling thread only, and may be called from several.
        """
        ...
