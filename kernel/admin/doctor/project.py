"""Checks of the project's own files."""

import os
import tomllib
from collections.abc import Iterable, Iterator

from ....operations import Context
from ....operations.extensions import SETTINGS
from ....operations.relocation import unmerged_stores
from ....operations.settings import Settings
from ....protocol.errors import KernelError
from ....protocol.operator import token_path
from ....sources.sharing.exchange import Exchange, is_sharing
from ....workspace.text import read_text
from .checks import Finding


def configuration(ctx: Context, strict: bool) -> Iterator[Finding]:
    file = ctx.project.settings_file
    if not file.exists():
        yield Finding("warning", "config_missing", f"{file} is missing.", "Run `kk init`.")
        return
    faults: list[Finding] = []
    sections = SETTINGS.load()
    for kind in sections:
        try:
            kind.of(ctx.project)
        except KernelError as error:
            faults.append(Finding.of(error))
    yield from faults or _unknown_sections(read_text(file), sections)


def _unknown_sections(text: str, sections: Iterable[type[Settings]]) -> list[Finding]:
    known = {kind.section.partition(".")[0] for kind in sections}
    hint = f"Rename or remove it. The sections are: {', '.join(sorted(known - {''}))}."
    return [
        Finding(
            "warning", "config_section_unknown", f"Nothing reads [{name}] in config.toml.", hint
        )
        for name, value in tomllib.loads(text).items()
        if isinstance(value, dict) and name not in known
    ] or [Finding("ok", "config_valid", ".kk/config.toml is valid.")]


def store_stays_out_of_git(ctx: Context, strict: bool) -> Iterator[Finding]:
    if (git := ctx.checkout.git) and git.run("ls-files", "--", ".kk/store"):
        yield Finding(
            "warning",
            "store_in_git",
            "git tracks files of .kk/store, which holds every agent's memory and cannot be merged.",
            "Run `git rm -r --cached .kk/store`. Share knowledge with `kk share`.",
        )


def stores_are_one(ctx: Context, strict: bool) -> Iterator[Finding]:
    for other in unmerged_stores(ctx.project):
        yield Finding(
            "warning",
            "store_unmerged",
            f"A worktree had a store of its own, which is kept in {other.store}.",
            "The operator runs `kk store merge` to bring its knowledge and tasks into this one.",
        )


def operator_token_is_private(ctx: Context, strict: bool) -> Iterator[Finding]:
    token = token_path().resolve()
    if token.is_relative_to(ctx.project.root):
        yield Finding(
            "warning",
            "token_in_project",
            f"The operator's token lies inside the project, where agents work: {token}",
            "Set KK_CONFIG_HOME to a folder outside the project.",
        )
    if token.exists() and (token.stat().st_mode & 0o077 or token.stat().st_uid != os.getuid()):
        yield Finding(
            "error",
            "token_exposed",
            "Other users of this machine can read the operator's token.",
            f"Delete {token}; a new one is made when it is next needed.",
        )


def shared_knowledge(ctx: Context, strict: bool) -> Iterator[Finding]:
    exchange = ctx.service(Exchange)
    exchange.read(ctx)
    for problem in exchange.problems(ctx):
        yield Finding("warning", problem.code, f"{problem.place}: {problem.message}", problem.hint)
    if doubtful := exchange.doubtful(ctx):
        yield Finding(
            "warning",
            "knowledge_from_other_branch",
            "Release 0.2.0 may have copied these changes here from another branch: "
            f"{', '.join(doubtful)}.",
            "Look at each with `git log -p` and `git diff`, and undo those that do not belong. "
            "Then run `kk share --accept`.",
        )
    if is_sharing(ctx) and (unwritten := exchange.unwritten(ctx)):
        yield Finding(
            "warning",
            "knowledge_unwritten",
            f"The store holds changes of its own that these files lack: {', '.join(unwritten)}.",
            "Run `kk share` to write them, or undo them with `kk forget`.",
        )
