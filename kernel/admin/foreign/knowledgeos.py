"""The ``.agent-os/`` of KnowledgeOS: its tasks, decisions and artifacts, and its policy."""

import io
import json
from collections.abc import Generator, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any, cast, get_args

from ruamel.yaml import YAML

from ....ontology.project_name import project_name
from ....operations import Context
from ....protocol.errors import KernelError
from ....protocol.field_names import field_name
from ....protocol.files import write_atomically
from ....protocol.problems import Problem
from ....sources.formats.yamlfile import read_yaml
from ....sources.importing.candidate import Candidate
from ....sources.importing.contents import Contents, FoundClaim, FoundEntity
from ....sources.importing.importer import Importer
from ....sources.importing.registry import Format
from ....sources.importing.values import Fields, members, scalar_text
from ....store.records import derive_id, now
from ....workspace.patterns import spellings
from ...mirror.trees import IRREGULAR, state_of
from ...model.gates import Artifact
from ...model.policy.in_force import policy_in_force
from ...model.policy.parsing import parse_policy
from ...model.policy.schema import POLICY_FILE, ToolKind
from ...model.tasks import Task
from .pages import keys_for
from .tasks import FoundTask, Status, TaskSync

_FOLDER = ".agent-os"
_UNFILLED = "CHANGE_ME"
_STATUSES: dict[str, Status] = {
    "completed": "completed",
    "cancelled": "cancelled",
    "blocked": "blocked",
}
#: Each file, and the key that its content stands under.
_FILES = {
    "project.yaml": "project",
    "tasks.yaml": "tasks",
    "decisions.yaml": "decisions",
    "artifacts.yaml": "artifacts",
    "evals.yaml": "evals",
    "tool-registry.yaml": "tools",
    "read-policy.yaml": "read_policy",
    "write-policy.yaml": "write_policy",
    "workflows/router.yaml": "workflows",
}


class KnowledgeOs(Format):
    name = "knowledgeos"
    folder = True

    def recognises(self, file: Candidate) -> bool:
        folder = _control_folder(file.path)
        return sum((folder / name).is_file() for name in _FILES) >= 1 + (folder.name != _FOLDER)

    def load(self, file: Candidate, importer: Importer) -> None:
        plane = _ControlPlane(_control_folder(file.path), file.uri, importer)
        plane.import_charter()
        plane.import_tasks()
        plane.import_artifacts()
        with plane.reporting("write_policy"):
            if notice := offer_policy(importer.ctx, plane.data):
                importer.tally.notices.append(notice)


def _control_folder(named: Path) -> Path:
    return named / _FOLDER if (named / _FOLDER).is_dir() else named


class _ControlPlane:
    def __init__(self, folder: Path, named: str, importer: Importer) -> None:
        self._importer, self._root = importer, importer.ctx.project.root
        self._files = {
            key: Candidate.at(folder / name, self._root, folder=named)
            for name, key in _FILES.items()
        }
        self._sync = TaskSync(
            importer, f"{KnowledgeOs.name}:{Candidate.at(folder, self._root).uri}"
        )
        self.data: dict[str, Any] = {}
        for key, file in self._files.items():
            if file.path.exists():
                importer.take(file.path)
                with self.reporting(key):
                    self.data[key] = mapping(read_yaml(file.path)).get(key)

    @contextmanager
    def reporting(self, key: str) -> Generator[None]:
        """A refusal inside the block costs that file or record alone."""
        try:
            yield
        except KernelError as error:
            self._importer.tally.problems.append(Problem.of(error, self._files[key].uri))

    def import_charter(self) -> None:
        subject = project_name(self._importer.ctx)
        entity = FoundEntity(name=subject, type="project", declared=False)
        for key, claims in (("project", self._goal), ("decisions", self._decisions)):
            file = self._files[key]
            if key in self.data and not self._importer.is_unchanged(file, KnowledgeOs.name):
                with self.reporting(key):
                    contents = Contents(entities=[entity], claims=list(claims(subject)))
                    self._importer.sync(file, KnowledgeOs.name, contents)

    def _goal(self, subject: str) -> Iterator[FoundClaim]:
        for name in ("name", "goal", "status", "current_phase"):
            value = Fields(mapping(self.data["project"])).text(name)
            if value and _UNFILLED not in value:
                yield FoundClaim(entity=subject, slot=f"charter/{name}", value=value)

    def _decisions(self, subject: str) -> Iterator[FoundClaim]:
        records = [Fields(record) for record in self._records("decisions")]
        texts = [record.required("decision", "title") for record in records]
        for record, text, key in zip(records, texts, keys_for(texts), strict=True):
            if _UNFILLED not in text and record.text("status") not in ("superseded", "rejected"):
                why = record.text("rationale", "reason")
                yield FoundClaim(
                    entity=subject,
                    slot=f"decisions/locked/{record.text('id') or key}",
                    value=f"{text} (Why: {why})" if why else text,
                    kind="constraint",
                )

    def import_tasks(self) -> None:
        found: list[FoundTask] = []
        for record in self._records("tasks"):
            with self.reporting("tasks"):
                found.append(self._task(record))
        self._sync.sync(found)

    def _task(self, record: dict[str, Any]) -> FoundTask:
        fields = Fields(record)
        status, type = field_name(fields.text("status") or ""), fields.text("type") or "general"
        profile = mapping(mapping(self.data.get("workflows")).get(type)).get("eval_profile")
        # Its required checks are names for a reviewer, not commands, so they are criteria here.
        named = mapping(mapping(self.data.get("evals")).get(str(profile))).get("required_checks")
        return FoundTask(
            ref=fields.required("id"),
            title=fields.required("title"),
            file=self._files["tasks"].uri,
            description=fields.text("description"),
            type=type,
            status=_STATUSES.get(status, "backlog"),
            deferred=status == "backlog",
            labels=tuple(f"risk:{risk}" for risk in fields.texts("risk")),
            inputs=self._inside(fields.texts("inputs")),
            outputs=self._inside(fields.texts("outputs")),
            acceptance=tuple(map(_sentence, [*members(record.get("acceptance")), *members(named)])),
            after=fields.texts("depends_on"),
        )

    def import_artifacts(self) -> None:
        """Those whose files are in this project, with the hashes that they have now."""
        found: list[Artifact] = []
        ctx = self._importer.ctx
        for record in map(Fields, self._records("artifacts")):
            with self.reporting("artifacts"):
                found += self._artifacts(record)
        with ctx.write() as draft:
            known = {artifact.path for artifact in draft.find(Artifact)}
            for artifact in found:
                self._importer.tally.count("artifacts", new=artifact.path not in known)
                if artifact.path not in known:
                    task = draft.get(Task, artifact.task_id or "")
                    draft.put(artifact.but(task_id=task and task.id))
                    known.add(artifact.path)

    def _artifacts(self, record: Fields) -> Iterator[Artifact]:
        for path in self._inside((record.required("path"),)):
            if (state := state_of(self._root, path)) and state != IRREGULAR:
                yield Artifact(
                    id=derive_id("art", path, state.sha256),
                    path=path,
                    hash=state.sha256,
                    bytes=(self._root / path).stat().st_size,
                    description=record.text("description", "type"),
                    task_id=self._sync.id_of(record.text("produced_by_task") or ""),
                    actor=self._importer.ctx.actor,
                    at=now(),
                )

    def _records(self, key: str) -> list[dict[str, Any]]:
        records = map(mapping, members(self.data.get(key)))
        return [{field_name(name): value for name, value in one.items()} for one in records]

    def _inside(self, paths: tuple[str, ...]) -> tuple[str, ...]:
        kept: list[str] = []
        for path in paths:
            if names := spellings(self._root, path):
                kept.append(names[0])
            else:
                self._importer.tally.notices.append(f"Left out {path}: it is outside the project.")
        return tuple(kept)


def _sentence(value: Any) -> str:
    """YAML reads a criterion that holds a colon as a mapping."""
    pairs = (f"{key}: {scalar_text(rest)}" for key, rest in mapping(value).items())
    return "; ".join(pairs) or scalar_text(value)


OFFERED_FILE = ".kk/policy.imported.yaml"

_HEADER = f"""\
# The policy in force, with the rules of a KnowledgeOS control plane added. It binds nobody.
# To adopt it, review it, move it over {POLICY_FILE} and run `kk policy apply`.
"""
_KINDS = {"workflow": "script", "memory": "mcp"}
_OFF = ("disabled", "deprecated", "blocked")


def mapping(value: Any) -> dict[str, Any]:
    return cast(dict[str, Any], value) if isinstance(value, dict) else {}


def offer_policy(ctx: Context, data: Mapping[str, Any]) -> str | None:
    """Write the file and say so, unless the policy in force holds all of it already."""
    with ctx.read() as graph:
        binding = policy_in_force(graph)
    stream, writer = io.StringIO(_HEADER), cast(Any, YAML())
    stream.seek(0, io.SEEK_END)
    writer.dump(_merged(json.loads(json.dumps(asdict(binding))), data), stream)
    if parse_policy(stream.getvalue()) == binding:
        return None
    write_atomically(ctx.project.root / OFFERED_FILE, stream.getvalue())
    return (
        f"Its routes, tools and write rules are in {OFFERED_FILE}, not yet in force. The operator "
        f"moves that over {POLICY_FILE} and runs `kk policy apply`. "
        "Until then, tasks of a type without a route wait for triage."
    )


def _merged(policy: dict[str, Any], data: Mapping[str, Any]) -> dict[str, Any]:
    """What the project has already said stays; the import only adds."""
    goal = Fields(mapping(data.get("project"))).text("goal") or ""
    policy["project"]["goal"] = policy["project"]["goal"] or goal
    write, read = (Fields(mapping(data.get(key))) for key in ("write_policy", "read_policy"))
    for section, name, added in (
        ("write", "immutable", write.texts("immutable")),
        ("write", "human_gate", write.texts("forbidden_without_human_gate")),
        ("write", "allowed", write.texts("controlled")),
        ("read", "cold", read.texts("cold_storage") + read.texts("deny_indexing")),
    ):
        policy[section][name] = list(dict.fromkeys([*policy[section][name], *added]))
    for name, profile in mapping(data.get("evals")).items():
        policy["profiles"].setdefault(name, {"human_gate": _is_gated(Fields(mapping(profile)))})
    for name, workflow in mapping(data.get("workflows")).items():
        if name not in policy["routes"]:
            policy["routes"][name] = _route(name, Fields(mapping(workflow)), policy["profiles"])
    tools = {tool["id"]: tool for tool in map(_tool, members(data.get("tools")))}
    policy["tools"] = list((tools | {tool["id"]: tool for tool in policy["tools"]}).values())
    return policy


def _route(name: str, workflow: Fields, profiles: dict[str, Any]) -> dict[str, Any]:
    profile = workflow.text("eval_profile") or name
    # A gate that only the workflow has needs a profile of the route's own to carry it.
    if _is_gated(workflow) and not profiles.get(profile, {}).get("human_gate"):
        profile = f"{name}_reviewed"
    profiles.setdefault(profile, {"human_gate": _is_gated(workflow)})
    outputs = [f"/{path.removeprefix('./')}" for path in workflow.texts("allowed_outputs")]
    return {"outputs": outputs or ["**"], "profile": profile}


def _tool(record: Any) -> dict[str, Any]:
    tool = Fields(mapping(record))
    kind = tool.text("kind") or "script"
    return {
        "id": tool.required("id"),
        "kind": kind if kind in get_args(ToolKind) else _KINDS.get(kind, "script"),
        "status": "disabled" if tool.text("status") in _OFF else "active",
        "task_fit": [] if "*" in tool.texts("task_fit") else list(tool.texts("task_fit")),
        "human_gate": _is_gated(tool),
    }


def _is_gated(record: Fields) -> bool:
    """``human_gate`` is a flag, or the name of the review that is due."""
    return (record.text("human_gate") or "none").lower() not in ("false", "no", "none")
