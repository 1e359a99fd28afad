"""The one runner of checks. It needs no store, so that ``kk check`` has it too."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from ...protocol.wire import Progress
from .backends.interface import Backend, Command, Limits, Outcome, Workspace

#: The most that a check may be given on its standard input.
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
        commands: Sequence[str | Command],
        workspace: Workspace,
        limits: Limits | None = None,
        stdin: str | None = None,
    ) -> list[CheckResult]:
        """Run the commands in turn in the workspace. One that fails does not stop the later ones.

        ``limits`` and ``stdin`` apply to each that is a line. A ``Command`` is run as it is.
        """
        if not commands:
            return []
        results: list[CheckResult] = []
        with self.backend.open(workspace) as run:
            for given in commands:
                self.progress("Running checks", len(results), len(commands))
                outcome = run(_command(given, limits, stdin) if isinstance(given, str) else given)
                output = "\n".join(filter(None, (outcome.stdout.rstrip(), outcome.stderr.rstrip())))
                line = given if isinstance(given, str) else given.line
                results.append(CheckResult(line, self.backend.name, outcome, self.redact(output)))
        return results


def _command(line: str, limits: Limits | None, stdin: str | None) -> Command:
    if stdin is None:
        return Command.shell(line, limits)
    fed = Command.shell(f'exec < "$KK_EXCHANGE/input"; {line}', limits)
    return replace(fed, exchange={"input": stdin.encode()})
