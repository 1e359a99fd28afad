"""What the operations behind all hooks share."""

from contextlib import AbstractContextManager
from typing import Annotated

from pydantic import AfterValidator, Field

from ....operations import Context, Job, Reply
from ....operations.settings import Settings
from ....protocol.harnesses import HARNESSES
from .sessions import Sessions, Told

#: Claude Code and Codex take 10,000, and the frame needs some.
MAX_CHARACTERS = 9_500


class HookSettings(Settings):
    section = "hooks"

    start_tokens: Annotated[int, Field(ge=150, description="The brief at a session's start.")] = (
        2000
    )
    prompt_tokens: Annotated[
        int,
        Field(ge=0, description="What a prompt, a command or a file may bring; 0 brings nothing."),
    ] = 600
    prompt_results: Annotated[int, Field(ge=1, description="The most results for a prompt.")] = 5
    hold_edits: Annotated[
        bool, Field(description="Refuse an edit once if the model has not seen the file's rules.")
    ] = False
    turn_back: Annotated[
        bool, Field(description="Send the model back to work when a turn ends on failing gates.")
    ] = True
    capture: Annotated[bool, Field(description="Store transcripts as evidence.")] = True


class HookAnswer(Reply):
    #: For the model to read.
    context: str | None = None
    #: Why the action must not go ahead, or the turn must not end.
    refusal: str | None = None


def _known(name: str) -> str:
    if name not in HARNESSES:
        raise ValueError(f"choose one of: {', '.join(HARNESSES)}")
    return name


class Hook(Job[HookAnswer]):
    internal = repeatable = True

    harness: Annotated[str, AfterValidator(_known)] = "claude-code"
    session: str = ""
    #: A subagent shares its parent's tasks, but has a context of its own.
    subagent: str = ""

    def perform(self, ctx: Context) -> HookAnswer:
        ctx.service(Sessions).note_hook(self.harness)
        return super().perform(ctx)

    def told(self, ctx: Context) -> AbstractContextManager[Told]:
        return ctx.service(Sessions).told(ctx, self.session, self.subagent)
