"""What ``kk connect`` was asked to do for one harness."""

from dataclasses import dataclass
from typing import Any

from ...protocol.harnesses import Harness


@dataclass(frozen=True)
class Connection:
    harness: Harness
    #: How to run ``kk``.
    command: list[str]
    agent: str | None = None
    undo: bool = False
    #: Also edit the user's own settings, where the harness needs that.
    user: bool = False

    @property
    def hook_command(self) -> list[str]:
        return self._launch("hook", self.harness.name)

    @property
    def server_command(self) -> list[str]:
        return self._launch("mcp", "--actor", self.harness.name)

    @property
    def entry(self) -> dict[str, Any]:
        command, *args = self.server_command
        return {"command": command, "args": args}

    @property
    def environment(self) -> dict[str, str]:
        """Makes ``kk`` in the agent's shell act as the same actor and scope as its tools."""
        return {"KK_ACTOR": self.harness.name} | ({"KK_AGENT": self.agent} if self.agent else {})

    def _launch(self, *words: str) -> list[str]:
        return [*self.command, *words, *(["--agent", self.agent] if self.agent else [])]
