"""Finished work that rests on a fact which has changed since."""

from collections import defaultdict
from typing import Annotated

from ....ontology.entities import resolve_all
from ....ontology.fields import Label
from ....ontology.records import Claim
from ....ontology.scopes import visible
from ....ontology.slots import Slot
from ....operations import Arg, Context, Read, Reply
from ....store.view import View
from ...model.gates import Artifact, DerivedFrom, Produced
from ...model.runs import ReliedOn, Run
from ...model.tasks import Task
from .staleness import Difference, change_of


class Affected(Reply):
    id: str
    title: str
    status: str
    differences: list[Difference]
    #: Current files that the task produced, and those made from them.
    artifacts: list[str]


class Impacted(Reply):
    #: Completed tasks that need another look.
    tasks: list[Affected]
    #: Tasks that will be refused until their context is refreshed.
    in_progress: list[Affected]
    artifacts: list[Artifact]


class Impact(Read[Impacted]):
    """List the finished tasks and artifacts that rest on a fact which has changed since."""

    op = "knowledge impact"

    entity: Annotated[Label | None, Arg("Only facts of this entity, or this claim's id.")] = None
    slot: Annotated[Label | None, Arg("Only this ASPECT/GROUP/KEY.")] = None

    def read(self, ctx: Context, graph: View) -> Impacted:
        by_run = defaultdict[str, list[Difference]](list)
        for claim in self._changed_claims(ctx, graph):
            if difference := change_of(graph, claim, ctx.scopes):
                for edge in graph.edges(ReliedOn, target=claim):
                    by_run[edge.source.id].append(difference)
        affected: list[Affected] = []
        artifacts: dict[str, Artifact] = {}
        for run in sorted((graph.need(Run, id) for id in by_run), key=lambda r: r.started_at):
            task = graph.need(Task, run.task_id)
            if task.run_id == run.id and task.status in ("completed", "in_progress"):
                resting = _resting_on(graph, run)
                artifacts |= {artifact.id: artifact for artifact in resting}
                affected.append(
                    Affected(
                        id=task.id,
                        title=task.title,
                        status=task.status,
                        differences=by_run[run.id],
                        artifacts=sorted(artifact.path for artifact in resting),
                    )
                )
        return Impacted(
            tasks=[task for task in affected if task.status == "completed"],
            in_progress=[task for task in affected if task.status != "completed"],
            artifacts=sorted(artifacts.values(), key=lambda artifact: artifact.path),
        )

    def _changed_claims(self, ctx: Context, graph: View) -> list[Claim]:
        match = "MATCH (:Run)-[:RELIED_ON]->(n:Claim) WITH DISTINCT n"
        relied = (claim for claim in graph.select(Claim, match) if claim.scope in ctx.scopes)
        claims = [claim for claim in relied if claim.status != "current"]
        if self.entity and (named := visible(ctx, graph, Claim, self.entity)):
            return [claim for claim in claims if claim.lineage == named.lineage]
        if self.entity:
            ids = {entity.id for entity in resolve_all(ctx, graph, self.entity)}
            claims = [claim for claim in claims if claim.entity_id in ids]
        slot = self.slot and Slot.parse(self.slot)
        return [claim for claim in claims if not slot or slot.same_as(Slot.parse(claim.slot))]


def _resting_on(graph: View, run: Run) -> list[Artifact]:
    found = graph.targets(run, Produced, Artifact)
    for artifact in found:
        found += [a for a in graph.sources(artifact, DerivedFrom, Artifact) if a not in found]
    return [artifact for artifact in found if artifact.status == "current"]
