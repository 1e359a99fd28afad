"""The hooks for the start of a session or of a subagent."""

from pathlib import Path

from ...ontology.user_store import ORIGIN
from ...operations import Context, LocalPath
from ...protocol.injected import framed
from ...recall.budget import estimate_tokens
from ..tasks.continuity.boot import brief
from .base import MAX_CHARACTERS, Hook, HookAnswer, HookSettings
from .holders import set_ended
from .telling import text_key


class Start(Hook):
    """Give the model the boot brief, if there is anything in it that the model lacks.

    The rules of instruction files are no part of it. The harness loads its own, and the others
    come with the acts that may break them.
    """

    op = "hook start"

    #: Why the harness starts the session, such as ``resume`` or ``compact``.
    source: str = ""
    folder: LocalPath | None = None

    def run(self, ctx: Context) -> HookAnswer:
        set_ended(ctx, self.session, False)
        with self.state(ctx) as state:
            if self.source != "resume":
                state.forget()
                state.compacted = self.source == "compact"
            if self.folder and self.source != "compact":
                state.start_folder = _from_root(ctx, self.folder)
            seen, spent = set(state.seen), state.tokens_told
        settings = HookSettings.of(ctx.project)
        most = min(self.room, MAX_CHARACTERS) // 4, settings.session_tokens - spent
        left_out = ["instructions", "sessions"]
        # A resumed session knows where it left off, and a subagent is told by its parent.
        left_out += ["left_off"] if self.subagent or self.source == "resume" else []
        booted = brief(
            ctx,
            min(settings.start_tokens, *most),
            lambda section, entry: section not in left_out and _key(entry) not in seen,
        )
        entries = [entry for section in booted.sections for entry in section.entries]
        if not (entries or booted.notices or (booted.text and not seen)):
            return HookAnswer()
        text = framed("\n".join([booted.text, *booted.notices]))
        with self.state(ctx) as state:
            state.seen |= set(map(_key, entries))
            state.tokens_told += estimate_tokens(text)
        return HookAnswer(context=text)


class SwitchAgent(Hook):
    """Forget what was shown, because a subagent begins or ends under its parent's session id."""

    op = "hook switch"

    def run(self, ctx: Context) -> HookAnswer:
        with self.state(ctx) as state:
            state.forget()
            state.had_subagent = True
        return HookAnswer()


def _key(entry: str) -> str:
    return text_key(entry.removesuffix(f" ({ORIGIN})"))


def _from_root(ctx: Context, folder: Path) -> str:
    real, root = folder.resolve(), ctx.project.root
    return real.relative_to(root).as_posix() if real.is_relative_to(root) else "."
