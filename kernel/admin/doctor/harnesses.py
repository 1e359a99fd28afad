"""Checks of the coding agents that the project uses."""

from collections.abc import Iterator

from ....operations import Context
from ....protocol.harnesses import HARNESSES, Harness
from ....protocol.text import decode
from ...sessions.state import SessionFiles
from .checks import Finding


def connections(ctx: Context, strict: bool) -> Iterator[Finding]:
    root = ctx.project.root
    yield from (_finding(ctx, harness) for harness in HARNESSES.values() if harness.is_used(root))
    if unused := [harness.title for harness in HARNESSES.values() if not harness.is_used(root)]:
        yield Finding("ok", "harness_unused", f"Not used or connected here: {', '.join(unused)}.")


def _finding(ctx: Context, harness: Harness) -> Finding:
    file, title = ctx.project.root / harness.hooks_file, harness.title
    if not (file.is_file() and f"hook {harness.name}" in decode(file.read_bytes(), name=file.name)):
        message = f"The project uses {title}, but {harness.hooks_file} has no hook of ours."
        return Finding(
            "not_set_up", "harness_not_connected", message, f"Run `kk connect {harness.name}`."
        )
    if (ran := ctx.service(SessionFiles).last_hook(harness.name)) is None:
        message = f"{title} is connected, but its hook has not run on this machine."
        hint = f"{harness.first_step} If `kk` has moved, run `kk connect {harness.name}` again."
        return Finding("not_proven", "hook_never_ran", message, hint)
    message = f"{title} is connected, and its hook last ran at {ran:%Y-%m-%d %H:%M} UTC."
    return Finding("ok", "harness_connected", message)
