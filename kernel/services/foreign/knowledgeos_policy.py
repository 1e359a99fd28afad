"""KnowledgeOS's policy files as one policy of ours, offered to the operator and never applied."""

import io
from collections.abc import Mapping
from typing import Any, cast, get_args

from ruamel.yaml import YAML

from ....ontology.importing.values import Fields, members
from ....ontology.readers.yamlfile import parse_yaml_as
from ....operations import Context
from ....protocol.files import write_atomically
from ...model.policy.in_force import POLICY_FILE, policy_in_force
from ...model.policy.schema import Policy, ToolKind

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
    writer.dump(_merged(binding.model_dump(mode="json", exclude_none=True), data), stream)
    if parse_yaml_as(stream.getvalue(), Policy, name=OFFERED_FILE) == binding:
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
