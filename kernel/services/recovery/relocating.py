"""Moving files with the kernel's knowledge: the policy is asked first, and the graph follows."""

from collections.abc import Sequence
from contextlib import suppress

from ....ontology.importing.operation import Import
from ....ontology.records import Source
from ....ontology.rules.book import Rules
from ....operations import Context
from ....protocol.errors import KernelError
from ....store.view import View
from ...model.gates import Artifact
from ...model.policy.in_force import policy_in_force
from ...model.policy.verdicts import WriteRules
from .moving import Route, move_files
from .plans import Filed


def guarded_paths(ctx: Context, graph: View, routes: Sequence[Route]) -> list[str]:
    """Those that the policy, or any scope's constraint, keeps an agent from writing."""
    book = ctx.service(Rules).book
    constraints = [book.rule(claim) for claim in book.constraints(None) if claim.paths]
    rules = WriteRules(policy_in_force(graph), constraints=constraints)
    return [path for route in routes for path in route if not rules.judge(path).permitted]


def relocate(ctx: Context, filed: Filed, routes: Sequence[Route], *, back: bool) -> None:
    """Make the moves that are due. The graph follows all of the plan's, in case one was cut off."""
    with ctx.read() as graph:
        guarded = guarded_paths(ctx, graph, routes)
    if guarded:
        ctx.require_operator(f"Moving files to or from a guarded path, such as {guarded[0]},")
    filed.mark("undoing" if back else "applying")
    move_files(ctx.project.root, routes)
    out = {move.source: move.target for move in filed.plan.moves}
    _follow(ctx, {target: source for source, target in out.items()} if back else out)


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
