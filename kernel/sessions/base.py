"""What the operations behind all hooks share."""

import time
from collections.abc import Generator
from contextlib import contextmanager
from typing import Annotated

from pydantic import AfterValidator, Field, PrivateAttr

from ...operations import Context, Job, Reply
from ...operations.settings import Settings
from ...protocol.harnesses import HARNESSES
from ...store.records import derive_id
from .state import SessionFiles, SessionState

#: Claude Code and Codex take 10,000 characters from a hook, and our frame needs some of them.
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
    #: Text for the model to read.
    context: str | None = None
    #: Why the action must not go ahead, or the turn must not end.
    refusal: str | None = None


def _known(name: str) -> str:
    if name not in HARNESSES:
        raise ValueError(f"choose one of: {', '.join(HARNESSES)}")
    return name


class Hook(Job[HookAnswer]):
    """The operation behind one event of a harness."""

    internal = repeatable = True

    harness: Annotated[str, AfterValidator(_known)] = "claude-code"
    session: str = ""
    #: A subagent shares its parent's tasks, but has a context of its own.
    subagent: str = ""
    #: When the hook's process gives up waiting, in seconds since 1970.
    deadline: float | None = None

    _newly_seen: set[str] = PrivateAttr(default_factory=set[str])

    def perform(self, ctx: Context) -> HookAnswer:
        ctx.service(SessionFiles).note_hook(self.harness)
        answer = super().perform(ctx)
        context, refusal = (t and _redacted(ctx, t) for t in (answer.context, answer.refusal))
        if context and self.deadline and time.time() > self.deadline:
            # The answer comes too late to reach the model, so the next hook gives it again.
            with self.state(ctx) as state:
                state.seen -= self._newly_seen
        return answer.model_copy(update={"context": context, "refusal": refusal})

    @contextmanager
    def state(self, ctx: Context) -> Generator[SessionState]:
        """The state of this session or subagent. Changes are saved if the session has an id."""
        name = derive_id("session", ctx.scope, ctx.actor, self.session, self.subagent)
        with ctx.service(SessionFiles).edit(SessionState, name, save=bool(self.session)) as state:
            before = set(state.seen)
            yield state
            self._newly_seen.update(state.seen - before)


def _redacted(ctx: Context, text: str) -> str:
    """The store may hold a secret that it did not know at the time, or was told to keep.

    Each line is redacted alone, so that a private passage left open takes no other line with it.
    """
    return "\n".join(ctx.secrets.redact(line)[0] for line in text.split("\n"))
