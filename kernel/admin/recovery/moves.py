"""Moving a plan's files. Each move is one rename, so a crash leaves every file whole."""

import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from ....ontology.records import Source
from ....ontology.rules.book import rulebook
from ....operations import Context
from ....protocol.errors import KernelError
from ....protocol.files import sync_folder, write_atomically
from ....protocol.project import Project
from ....sources.commands.importing import Import
from ....store.view import View
from ....workspace.folders import inside
from ...mirror.trees import state_of
from ...model.gates import Artifact
from ...model.policy.in_force import policy_in_force
from ...model.policy.verdicts import WriteRules
from .plans import Move, SavedPlan, cannot_undo, stale

#: From one path in the project to another.
Route = tuple[str, str]

_CHECKOUT = "checkout"


def is_free(root: Path, path: str) -> bool:
    """Whether a file can be put at ``path`` without replacing anything or following a link."""
    parents = (root / parent for parent in PurePosixPath(path).parents[:-1])
    in_the_way = (p.is_symlink() or (os.path.lexists(p) and not p.is_dir()) for p in parents)
    return not any(in_the_way) and not os.path.lexists(root / path)


def routes_out(root: Path, moves: Sequence[Move], *, resuming: bool) -> list[Route]:
    """The moves that are still to make. Refuses unless each file is as the plan found it."""
    due: list[Route] = []
    changed: list[str] = []
    for move in moves:
        if resuming and is_free(root, move.source) and _hash(root, move.target):
            continue
        if _hash(root, move.source) != move.sha256:
            changed.append(f"{move.source} was edited or removed")
        elif not is_free(root, move.target):
            changed.append(f"{move.target} is taken")
        due.append((move.source, move.target))
    if changed:
        raise stale(_listed(changed))
    return due


def routes_back(root: Path, moves: Sequence[Move]) -> list[Route]:
    """A file goes back with any edits made since. One that was deleted stays so."""
    due = [(move.target, move.source) for move in moves if _hash(root, move.target)]
    if taken := [home for _, home in due if not is_free(root, home)]:
        raise cannot_undo(
            f"something else now stands at {_listed(taken)}",
            "Move or delete that, then undo again.",
        )
    return due


def move_files(root: Path, routes: Sequence[Route]) -> None:
    """Make the folders that are needed, and remove those that the moves leave empty."""
    for source, target in routes:
        path = inside(root, target)
        path.parent.mkdir(parents=True, exist_ok=True)
        inside(root, source).rename(path)
        sys.audit("kk.fault", "recovery.moved")
    for folder in _folders(source for source, _ in routes):
        with suppress(OSError):
            (root / folder).rmdir()
    for folder in [".", *_folders(path for route in routes for path in route)]:
        if (root / folder).is_dir():
            sync_folder(root / folder)


def _folders(paths: Iterable[str]) -> list[str]:
    """Every folder above these paths, the deepest first."""
    above = {str(parent) for path in paths for parent in PurePosixPath(path).parents[:-1]}
    return sorted(above, reverse=True)


def _hash(root: Path, path: str) -> str | None:
    with suppress(KernelError):
        if state := state_of(root, path):
            return state.sha256
    return None


def _listed(items: Sequence[str]) -> str:
    return "; ".join(items[:5]) + (f"; and {len(items) - 5} more" if len(items) > 5 else "")


def guarded_paths(ctx: Context, graph: View, routes: Sequence[Route]) -> list[str]:
    """Those that the policy, or any scope's constraint, keeps an agent from writing."""
    book = rulebook(ctx)
    constraints = [book.rule(claim) for claim in book.constraints(None) if claim.paths]
    rules = WriteRules(policy_in_force(graph), constraints=constraints)
    return [path for route in routes for path in route if not rules.judge(path).permitted]


def relocate(ctx: Context, filed: SavedPlan, routes: Sequence[Route], *, back: bool) -> None:
    """Make the moves that are due. The graph follows all of the plan's, in case one was cut off."""
    _keep_to_one_checkout(ctx.project, filed)
    with ctx.read() as graph:
        guarded = guarded_paths(ctx, graph, routes)
    if guarded:
        ctx.require_operator(f"Moving files to or from a guarded path, such as {guarded[0]},")
    write_atomically(filed.folder / _CHECKOUT, ctx.project.checkout_name)
    filed.mark("undoing" if back else "applying")
    move_files(ctx.project.root, routes)
    out = {move.source: move.target for move in filed.plan.moves}
    _follow(ctx, {target: source for source, target in out.items()} if back else out)


def _keep_to_one_checkout(project: Project, filed: SavedPlan) -> None:
    """All worktrees see a plan, but its files have moved in only one of them."""
    file = filed.folder / _CHECKOUT
    began = project.checkout(file.read_text()) if file.exists() else None
    if began and began.root != project.root:
        raise KernelError(
            "invalid_state",
            f"The plan {filed.id} moved files in another checkout, {began.root}. Nothing was done.",
            hint="Run the command there.",
        )


def _follow(ctx: Context, moved: dict[str, str]) -> None:
    with ctx.write() as draft:
        for artifact in draft.find(Artifact, status="current"):
            if artifact.path in moved:
                draft.put(artifact.but(path=moved[artifact.path]))
        sources = draft.find(Source)
    origins = {target: source for source, target in moved.items()}
    # A source at a target was retired when its file went into cold storage, and now returns.
    imported = {(source.scope, origins.get(source.uri, source.uri)) for source in sources}
    for scope, old in sorted(pair for pair in imported if pair[1] in moved):
        # The new place first, so that a claim is never without a file that states it.
        for path in (moved[old], old):
            with suppress(KernelError):
                Import(path=ctx.project.root / path).run(ctx.acting_as(agent=scope))
