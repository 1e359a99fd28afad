"""The hooks for a shell command that has run, and for the tools of other MCP servers."""

from ...operations import Context, LocalPath
from .base import Hook, HookAnswer
from .learning.learner import learn_from_command
from .turns import Turns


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
        ctx.service(Turns).note_end(ctx, self, self.command, goes_on=self.running)
        record, result = self.record(ctx), (self.command, self.output, self.exit_code, self.folder)
        record.note_command(*result)
        if not self.running:
            learn_from_command(record, *result)
        return HookAnswer()


class McpToolUsed(Hook):
    """Note when another server's tool runs, since the files that change meanwhile are its work."""

    op = "hook mcp"
    local_only = True

    name: str
    has_ended: bool = False

    def run(self, ctx: Context) -> HookAnswer:
        turns = ctx.service(Turns)
        (turns.note_end if self.has_ended else turns.note_start)(ctx, self, self.name)
        return HookAnswer()
