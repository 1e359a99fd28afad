"""The one runner of checks. It needs no store, so that ``kk check`` has it too."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ...protocol.wire import Progress
from .backends.interface import Backend, Command, Limits, Outcome, Workspace

# A back end gives a command no input, so the text travels as arguments that a shell pipes in.
# Systems limit the size of one argument, and of all together.
_PIPE = 'check=$1; shift; printf %s "$@" | /bin/sh -c "$check"'
_PIECE_BYTES = 64 << 10
MAX_INPUT_BYTES = 512 << 10
#: How much of a check's output a gate or a report keeps.
KEPT_BYTES = 8192


@dataclass(frozen=True)
class CheckResult:
    command: str
    backend: str
    outcome: Outcome
    #: What it printed, without secrets, so that it can be recorded.
    output: str

    @property
    def passed(self) -> bool:
        return self.outcome.passed

    @property
    def ending(self) -> str:
        """How it ended, as a sentence."""
        stopped = self.outcome.refusal()
        return stopped.message if stopped else f"It exited with {self.outcome.exit_code}."


@dataclass(frozen=True)
class Runner:
    backend: Backend
    #: Takes the secrets out of a check's output.
    redact: Callable[[str], str]
    progress: Progress

    def run(
        self,
        commands: Sequence[str],
        workspace: Workspace,
        limits: Limits,
        stdin: str | None = None,
    ) -> list[CheckResult]:
        """Run each command line in the workspace. One that fails does not stop the later ones.

        ``limits`` and ``stdin``, which is ASCII of at most ``MAX_INPUT_BYTES``, apply to each.
        """
        results: list[CheckResult] = []
        for line in commands:
            self.progress("Running checks", len(results), len(commands))
            outcome = self.backend.run(_command(line, limits, stdin), workspace)
            output = "\n".join(filter(None, (outcome.stdout.rstrip(), outcome.stderr.rstrip())))
            results.append(CheckResult(line, self.backend.name, outcome, self.redact(output)))
        return results


def _command(line: str, limits: Limits, stdin: str | None) -> Command:
    if stdin is None:
        return Command.shell(line, limits)
    pieces = (stdin[start : start + _PIECE_BYTES] for start in range(0, len(stdin), _PIECE_BYTES))
    return Command(("/bin/sh", "-c", _PIPE, "sh", line, *pieces), limits)
