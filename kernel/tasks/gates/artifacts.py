"""The registry of artifacts: each version of a file that matters, and where it came from."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from ....ontology.fields import Limit
from ....operations import Arg, Context, Job, Opt, Read, Reply, Text
from ....operations.paths import project_path
from ....operations.secrets import screened
from ....protocol.errors import KernelError
from ....store.draft import Draft
from ....store.records import derive_id
from ....store.view import View
from ....workspace.hashes import file_sha256
from ....workspace.patterns import spellings
from ...model.gates import Artifact, DerivedFrom, Produced
from ...model.runs import Run

Condition = Literal["intact", "modified", "missing"]


@dataclass(frozen=True)
class FileVersion:
    path: str
    hash: str
    bytes: int


def file_versions(root: Path, paths: Iterable[str]) -> list[FileVersion]:
    """For those of the paths that are readable files of the project."""
    found: list[FileVersion] = []
    for path in paths:
        with suppress(OSError):
            if (file := root / path).is_file() and spellings(root, path):
                found.append(FileVersion(path, file_sha256(file), file.stat().st_size))
    return found


def register(
    ctx: Context, draft: Draft, files: Iterable[FileVersion], run: Run | None = None
) -> list[Artifact]:
    """Make these the current versions. Without a run, a version that is known keeps its origin."""
    files = list(files)
    current = {a.path: a for a in draft.find(Artifact, status="current")} if files else {}
    made: list[Artifact] = []
    for file in files:
        old = current.get(file.path)
        if old and old.hash == file.hash and run is None:
            made.append(old)
            continue
        if old:
            draft.put(old.but(status="superseded"))
        artifact = Artifact(
            id=derive_id("art", file.path, file.hash, old.id if old else ""),
            path=file.path,
            hash=file.hash,
            bytes=file.bytes,
            task_id=run and run.task_id,
            run_id=run and run.id,
            actor=ctx.actor,
            at=draft.now,
        )
        made.append(draft.put(artifact))
        if run:
            draft.put(Produced.between(run, artifact))
    return made


def derive(draft: Draft, made: Iterable[Artifact], sources: list[Artifact]) -> None:
    for artifact in made:
        for source in sources:
            if source.id != artifact.id:
                draft.put(DerivedFrom.between(artifact, source))


def condition(root: Path, artifact: Artifact) -> Condition:
    found = file_versions(root, [artifact.path])
    return "missing" if not found else "intact" if found[0].hash == artifact.hash else "modified"


class Artifacts(Reply):
    artifacts: list[Artifact]


class ListArtifacts(Read[Artifacts]):
    """List the current version of each registered file, the newest first."""

    op = "artifact list"

    task: Annotated[str | None, Opt("Only what this task produced.")] = None
    limit: Limit = 100

    def read(self, ctx: Context, graph: View) -> Artifacts:
        wanted = {"task_id": self.task} if self.task else {"status": "current"}
        found = sorted(graph.find(Artifact, **wanted), key=lambda a: (-a.at.timestamp(), a.path))
        return Artifacts(artifacts=found[: self.limit])


class Provenance(Reply):
    artifact: Artifact
    condition: Condition
    derived_from: list[Artifact]
    earlier: list[Artifact]


class ShowArtifact(Job[Provenance]):
    """Show where a file came from, and whether it is still as it was registered."""

    op = "artifact show"
    local_only = repeatable = True

    path: Annotated[str, Arg("The file, or an artifact's id.")]

    def run(self, ctx: Context) -> Provenance:
        with ctx.read() as graph:
            named = graph.get(Artifact, self.path)
            path = named.path if named else project_path(ctx, self.path)
            known = sorted(graph.find(Artifact, path=path), key=lambda a: a.at, reverse=True)
            if not known:
                raise KernelError(
                    "not_found",
                    f"{path} is not a registered artifact.",
                    hint="A task's outputs are registered when it completes; `kk artifact add` "
                    "registers any file.",
                )
            artifact = named or known[0]
            sources = graph.targets(artifact, DerivedFrom, Artifact)
        return Provenance(
            artifact=artifact,
            condition=condition(ctx.project.root, artifact),
            derived_from=sources,
            earlier=[old for old in known if old.at < artifact.at],
        )


class Registered(Reply):
    id: str
    path: str
    hash: str


class AddArtifact(Job[Registered]):
    """Register a file as it is now."""

    op = "artifact add"
    local_only = repeatable = True

    path: Annotated[str, Arg("The file.")]
    sources: Annotated[list[str], Opt("A file that it was made from.", flag="--from")] = []
    description: Annotated[Text | None, Opt("What it is, or where it came from.")] = None

    def run(self, ctx: Context) -> Registered:
        paths = list(dict.fromkeys(project_path(ctx, p) for p in [self.path, *self.sources]))
        files = file_versions(ctx.project.root, paths)
        if missing := sorted({*paths} - {file.path for file in files}):
            raise KernelError(
                "not_a_file",
                f"{missing[0]} is not a file that can be read.",
                hint="Name a file of the project, not a folder.",
            )
        with ctx.write() as draft:
            artifact, *sources = register(ctx, draft, files)
            derive(draft, [artifact], sources)
            if self.description:
                draft.put(artifact.but(description=screened(draft, self.description)))
        return Registered(id=artifact.id, path=artifact.path, hash=artifact.hash)


class Intact(Reply):
    intact: int


class VerifyArtifacts(Job[Intact]):
    """Check that every registered file still has its hash."""

    op = "artifact verify"
    local_only = repeatable = True

    def run(self, ctx: Context) -> Intact:
        with ctx.read() as graph:
            current = graph.find(Artifact, status="current")
        require_intact(ctx.project.root, current)
        return Intact(intact=len(current))


def require_intact(root: Path, artifacts: Iterable[Artifact]) -> None:
    states = {artifact.path: condition(root, artifact) for artifact in artifacts}
    if drifted := {path: state for path, state in sorted(states.items()) if state != "intact"}:
        listed = ", ".join(f"{path} ({state})" for path, state in list(drifted.items())[:10])
        raise KernelError(
            "artifact_changed",
            f"These files are not as they were registered: {listed}.",
            hint="Restore them, or register what is there now with `kk artifact add PATH`.",
            artifacts=drifted,
        )
