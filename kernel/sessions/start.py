"""The hooks for the start of a session or of a subagent."""

from pathlib import Path

from ...ontology.rules.binding import every_rule
from ...ontology.user_store import ORIGIN
from ...operations import Context, LocalPath
from ...protocol.injected import framed
from ...protocol.text import one_line
from ..tasks.continuity.boot import Boot
from .base import MAX_CHARACTERS, Hook, HookAnswer, HookSettings
from .holders import set_ended
from .selection import text_key


class Start(Hook):
    """Give the model the boot brief."""

    op = "hook start"

    #: Why the harness starts the session, such as ``resume`` or ``compact``.
    source: str = ""
    folder: LocalPath | None = None

    def run(self, ctx: Context) -> HookAnswer:
        budget = HookSettings.of(ctx.project).start_tokens
        booted = Boot(budget=budget, max_chars=MAX_CHARACTERS).run(ctx)
        entries = [entry for section in booted.sections for entry in section.entries]
        brief = one_line(booted.text)
        shown = [rule.text for rule in every_rule(ctx) if one_line(rule.text) in brief]
        shown += (entry.removesuffix(f" ({ORIGIN})") for entry in entries)
        set_ended(ctx, self.session, False)
        with self.state(ctx) as state:
            if self.source != "resume":
                state.seen, state.compacted = set(), self.source == "compact"
            if self.folder and self.source != "compact":
                state.start_folder = _from_root(ctx, self.folder)
            state.seen |= set(map(text_key, shown))
        return HookAnswer(context=framed("\n".join([booted.text, *booted.notices])))


class SwitchAgent(Hook):
    """Forget what was shown, because a subagent begins or ends under its parent's session id."""

    op = "hook switch"

    def run(self, ctx: Context) -> HookAnswer:
        with self.state(ctx) as state:
            state.seen, state.had_subagent = set(), True
        return HookAnswer()


def _from_root(ctx: Context, folder: Path) -> str:
    real, root = folder.resolve(), ctx.project.root
    return real.relative_to(root).as_posix() if real.is_relative_to(root) else "."
