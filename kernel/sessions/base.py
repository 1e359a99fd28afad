"""What the operations behind all hooks share."""

import time
from collections.abc import Generator
from contextlib import contextmanager
from typing import Annotated

from pydantic import AfterValidator, Field, PrivateAttr

from ...operations import Context, Job, Reply
from ...operations.settings import Settings
from ...protocol.harnesses import HARNESSES
from ...recall.budget import estimate_tokens
from ...store.records import derive_id
from .record import Recorder
from .state import SessionFiles, SessionState

#: Claude Code and Codex take 10,000 characters from a hook, and our frame needs some of them.
MAX_CHARACTERS = 9_500


class HookSettings(Settings):
    section = "hooks"

    session_tokens: Annotated[
        int,
        Field(
            ge=0,
            description="The most tokens that a session is told in all, until it is compacted. "
            "Enforced rules, refusals and verdicts are given even beyond it.",
        ),
    ] = 2000
    start_tokens: Annotated[
        int, Field(ge=150, description="The most tokens of the brief at a session's start.")
    ] = 800
    prompt_tokens: Annotated[
        int,
        Field(
            ge=0,
            description="The most tokens that one prompt, command or file may bring. "
            "With 0 they bring only enforced rules.",
        ),
    ] = 600
    prompt_results: Annotated[
        int, Field(ge=1, description="The most facts and memories that one prompt may bring.")
    ] = 5
    hold_edits: Annotated[
        bool,
        Field(description="Refuse an edit once if it may break a rule that is new to the model."),
    ] = False
    judge: Annotated[
        bool,
        Field(
            description="Judge what a turn changed when it ends. With false, no hook runs a test "
            "or a check, and turns are recorded as unverified."
        ),
    ] = True
    judge_seconds: Annotated[
        float,
        Field(
            ge=0,
            le=100,
            description="How long the end of a turn waits for the tests, at most 100 seconds. "
            "The rest go on in the background.",
        ),
    ] = 60
    turn_back: Annotated[
        bool,
        Field(
            description="Send the model back to work, at most twice in a turn, when it ends on a "
            "broken or silenced test, a failed check or a protected path."
        ),
    ] = True
    capture: Annotated[
        bool,
        Field(
            description="Store transcripts, and each turn's prompt, answer and commands. "
            "Its diff and its verdict are kept either way."
        ),
    ] = True


class HookAnswer(Reply):
    #: Text for the model to read.
    context: str | None = None
    #: Why the action must not go ahead, or the turn must not end.
    refusal: str | None = None
    #: One line for the user, which the model does not see.
    notice: str | None = None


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
    #: How many characters of this answer the harness will still pass on to the model.
    room: int = MAX_CHARACTERS

    _newly_seen: set[str] = PrivateAttr(default_factory=set[str])

    def perform(self, ctx: Context) -> HookAnswer:
        began = time.monotonic()
        ctx.service(SessionFiles).note_hook(self.harness)
        answer = super().perform(ctx)
        texts = (answer.context, answer.refusal, answer.notice)
        context, refusal, notice = (text and _redacted(ctx, text) for text in texts)
        told = "\n\n".join(filter(None, (refusal, context)))
        is_late = bool(self.deadline and time.time() > self.deadline)
        if context and is_late:
            # The answer comes too late to reach the model, so the next hook gives it again.
            with self.state(ctx) as state:
                state.seen -= self._newly_seen
                state.tokens_told = max(state.tokens_told - estimate_tokens(context), 0)
        self.record(ctx).note_hook("" if is_late else told, time.monotonic() - began)
        return HookAnswer(context=context, refusal=refusal, notice=notice)

    def record(self, ctx: Context) -> Recorder:
        capture = HookSettings.of(ctx.project).capture
        return Recorder(ctx, self.harness, self.session or self.harness, capture)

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
