"""The hook for a shell command that has run."""

from ...operations import Context, LocalPath
from .base import Hook, HookAnswer


class CommandRan(Hook):
    """Note a shell command's result, as far as the harness gives it."""

    op = "hook ran"
    local_only = True

    command: str
    #: Where the command started.
    folder: LocalPath | None = None
    output: str = ""
    #: None if the harness does not give it. A pipeline has the status of its last command.
    exit_code: int | None = None
    #: The command goes on in the background, so this is not its result.
    running: bool = False
    #: The answer can carry text for the model.
    tell: bool = True

    def run(self, ctx: Context) -> HookAnswer:
        return HookAnswer()
