"""``kk share``."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Annotated

from ...ontology.project_name import project_name
from ...operations import Context, Job, Opt, Reply
from ...operations.extensions import SETUP_STEPS
from ...operations.settings import ProjectSettings
from ...operations.setup import Init
from ...protocol.errors import KernelError
from ...protocol.files import write_atomically
from ...protocol.problems import Problem
from ...store.draft import Draft
from ...workspace.folders import inside
from ..sharing.exchange import Exchange, is_sharing
from ..sharing.format import (
    FOLDER,
    MARKER,
    SCOPES,
    KnowledgeFile,
    SharedEntity,
    SharedLink,
    SharedSlot,
)
from ..sharing.incoming import WAITS
from ..sharing.upgrade import dismiss_doubts
from ..sharing.writing import MARKER_TEXT


class Shared(Reply):
    folder: str
    #: The files that this call wrote and removed.
    written: list[str]
    removed: list[str]
    #: How many facts, rules, links, entities and memories the written files hold.
    counts: dict[str, int]
    #: The files that the operator has just accepted.
    accepted: list[str]
    #: The files that add a command or loosen an enforced rule, and are not in force.
    waiting: list[Problem]
    problems: list[Problem]
    notices: list[str]


class Share(Job[Shared]):
    """Write the project's knowledge to .kk/knowledge/, to be committed, and keep it there.

    These are the claims, rules and links of the scopes default and shared, and the memories that
    were marked with `kk remember --share`. From now on every change is written there, and what
    comes by a pull or an edit by hand is read. Run it again to write whatever the store knows
    and this checkout lacks.
    """

    op = "share"
    local_only = repeatable = True

    accept: Annotated[
        bool, Opt("Put in force the files that add a command or loosen an enforced rule.")
    ] = False

    def run(self, ctx: Context) -> Shared:
        exchange = ctx.service(Exchange)
        waiting = [p for p in exchange.problems(ctx) if p.code == WAITS] if self.accept else []
        if waiting:
            acts = (
                f"{p.file} ({p.message.removesuffix(' waits for the operator.')})" for p in waiting
            )
            ctx.require_operator(f"Accepting {', '.join(acts)}")
        accepted = {problem.file for problem in waiting}
        exchange.read(ctx, accepted)
        if self.accept:
            dismiss_doubts(ctx)
        if is_first := not is_sharing(ctx):
            _prepare(ctx)
        exchange.share_all(ctx)
        if is_first:
            write_atomically(inside(ctx.project.root, MARKER), MARKER_TEXT)
        written = exchange.write_files(ctx)
        problems = exchange.problems(ctx)
        return Shared(
            folder=FOLDER,
            written=sorted(written.files),
            removed=sorted(written.removed),
            counts=Counter(_nouns(written.files.values())),
            accepted=sorted(accepted - {problem.file for problem in problems}),
            waiting=[problem for problem in problems if problem.code == WAITS],
            problems=[problem for problem in problems if problem.code != WAITS],
            notices=list(dict.fromkeys(written.notices)),
        )


@SETUP_STEPS.add
def read_at_init(ctx: Context, _: Init) -> str | None:
    ctx.service(Exchange).read(ctx)
    return f"The team's knowledge is read from {FOLDER}" if is_sharing(ctx) else None


def require_shareable(ctx: Context, draft: Draft) -> None:
    """For a memory that is to be shared."""
    if ctx.scope not in SCOPES:
        raise KernelError(
            "scope_not_shared",
            f"The scope `{ctx.scope}` stays on this machine.",
            hint="Pass --agent shared or --agent default, or leave out --share.",
        )
    if not is_sharing(ctx):
        draft.notices.append(f"It goes to {FOLDER} once `kk share` has been run.")


def _prepare(ctx: Context) -> None:
    if (git := ctx.checkout.git) and (cause := git.line("check-ignore", "--", MARKER)):
        raise KernelError(
            "knowledge_ignored",
            f"Git ignores {cause}, so nobody else would get it.",
            hint=f"`git check-ignore -v {MARKER}` names the line to remove. "
            "The store needs no line in .gitignore.",
        )
    # A clone in a folder of another name must know whose rules these are.
    if not ProjectSettings.of(ctx.project).name:
        ProjectSettings.update(ctx.project, name=project_name(ctx))


def _nouns(files: Iterable[KnowledgeFile]) -> Iterator[str]:
    for content in (file.content for file in files):
        if isinstance(content, SharedSlot):
            yield from ("rules" if c.kind == "constraint" else "facts" for c in content.claims)
        elif isinstance(content, SharedLink):
            yield "links"
        else:
            yield "entities" if isinstance(content, SharedEntity) else "memories"
