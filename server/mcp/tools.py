"""The tools. Each stands for one operation or a few, and takes its types from the catalog.

A model reads these descriptions in every conversation, so each word has a price.
"""

import json
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from ...protocol import catalog
from ...protocol.errors import USAGE_CODE, KernelError
from ...protocol.project import Project

#: For any one reply.
MAX_TOKENS = 6000
_TYPES = {"integer", "number", "boolean"}
#: Gemini CLI adds this to the arguments of every tool, for its own use.
_HARNESS_ARGUMENTS = ("wait_for_previous",)
_CITE = "PATH or PATH:SYMBOL that it rests on."
_READS = {"readOnlyHint": True}
# Without these, `codex exec` cancels the call. What a tool replaces stays in the history, and
# the kernel asks the operator itself before anything reaches the network.
_WRITES = {"destructiveHint": False, "openWorldHint": False}


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    #: The operation for each value of ``action``. A tool with one operation has no such argument.
    actions: Mapping[str, str]
    #: What a model is told of each argument that it may give; empty where the name says it all.
    arguments: Mapping[str, str]
    defaults: Mapping[str, Any] = field(default_factory=dict[str, Any])
    reads: bool = False
    #: Its replies may come with their own wording for a model.
    worded: bool = False
    #: Few projects use it, so it is listed only where ``[mcp] tools`` names it.
    opt_in: bool = False

    def schema(self) -> dict[str, Any]:
        known = {name: p for op in self.actions.values() for name, p in _parameters(op).items()}
        properties = {
            name: _property(known[name]) | ({"description": what} if what else {})
            for name, what in self.arguments.items()
            if name in known
        }
        required = [name for name in properties if known[name].get("required")]
        if "" not in self.actions:
            properties = {"action": {"type": "string", "enum": [*self.actions]}} | properties
            required = ["action"]
        return {"type": "object", "properties": properties, "required": required}

    def request(self, given: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
        """The operation and its arguments, which the daemon validates."""
        args = {name: value for name, value in given.items() if name not in _HARNESS_ARGUMENTS}
        op = self.actions.get("") or self.actions.get(str(args.pop("action", None)))
        if op is None:
            raise KernelError(
                USAGE_CODE,
                f"`action` must be one of: {', '.join(self.actions)}.",
                hint="Nothing was changed.",
            )
        known = _parameters(op)
        needed = [name for name, parameter in known.items() if parameter.get("required")]
        # Models fill the arguments that they have no use for with blanks.
        args = {n: v for n, v in args.items() if n in needed or v not in (None, "", [])}
        taken = [name for name in self.arguments if name in known]
        if strays := [name for name in args if name not in taken and args[name]]:
            raise KernelError(
                USAGE_CODE,
                f"This call takes no `{strays[0]}`.",
                hint=f"It takes: {', '.join(taken) or 'nothing'}. Nothing was changed.",
            )
        args = {**self.defaults, **{n: _as_meant(known[n], args[n]) for n in taken if n in args}}
        if type(args.get("budget")) is int:
            args["budget"] = min(args["budget"], MAX_TOKENS * 2 // 3)
        return op, args


def _parameters(op: str) -> dict[str, catalog.Parameter]:
    command = catalog.find(op)
    assert command, f"{op} is not in the catalog"
    return {parameter["name"]: parameter for parameter in command["parameters"]}


def _as_meant(parameter: catalog.Parameter, value: Any) -> Any:
    """Some bridges send a list as JSON text, and some models send its one member alone."""
    if not (parameter.get("many") and isinstance(value, str)):
        return value
    with suppress(ValueError, RecursionError):
        if value.lstrip().startswith("["):
            return json.loads(value)
    # One string cannot be the words of a command, so it is taken as a line for the shell.
    return ["/bin/sh", "-c", value] if parameter["name"] == "command" else [value]


def _property(parameter: catalog.Parameter) -> dict[str, Any]:
    if parameter["kind"] == "json":
        # Spelled out, because some clients drop a tool that has an argument without a type.
        kinds = ("object", "string", "number", "boolean")
        return {"anyOf": [*({"type": kind} for kind in kinds), {"type": "array", "items": {}}]}
    shape: dict[str, Any] = {"type": parameter["kind"] if parameter["kind"] in _TYPES else "string"}
    if "choices" in parameter:
        shape["enum"] = parameter["choices"]
    return {"type": "array", "items": shape} if parameter.get("many") else shape


def _actions(group: str, verbs: str) -> dict[str, str]:
    return {verb: f"{group} {verb}" for verb in verbs.split()}


TOOLS = (
    Tool(
        "recall",
        "Get the rules that bind a piece of work, its likely files and functions, facts and "
        "quoted evidence. Call it before you assume or change anything.",
        {"": "recall"},
        {
            "query": "A task, an error, an identifier, or a question such as: who calls X?",
            "paths": "Files that you will change, whose rules then come too.",
            "about": "Entities to focus on.",
            "limit": "",
            "budget": "Tokens; default 2000.",
            "as_of": "What held at this date.",
            "deep": "Rerank; slower.",
        },
        defaults={"budget": 2000, "prompt": True},
        reads=True,
        worded=True,
    ),
    Tool(
        "impact",
        "Get the callers of some code, the tests likeliest to break and their command, its rules "
        "and the memories that a change makes stale. Use it instead of searching for a name.",
        {"": "impact"},
        {"targets": "PATH or PATH:SYMBOL; none for the uncommitted change."},
        reads=True,
        worded=True,
    ),
    Tool(
        "why",
        "Learn why code is as it is before you change it: the commits that shaped it, what is "
        "remembered of it, and its owners.",
        {"": "why"},
        {"target": "PATH:LINE or PATH:SYMBOL."},
        reads=True,
        worded=True,
    ),
    Tool(
        "remember",
        "Store something you learned that will matter later: a decision, a cause, a preference. "
        "Never store what recall gave you. For a value that can change, use set_claim.",
        {"": "remember"},
        {
            "text": "One statement that stands on its own.",
            "ref": "Your own id for it.",
            "hints": "Other phrasings to find it by.",
            "cite": _CITE,
            "replaces": "The id of a memory to retire.",
        },
    ),
    Tool(
        "rules",
        "List every rule that binds some files, where recall gave only the nearest.",
        {"": "rules"},
        {"paths": "They need not exist.", "about": "Entities."},
        reads=True,
        worded=True,
    ),
    Tool(
        "stale",
        "list: what the code has overtaken. confirm(id): it still holds. "
        "If it does not, use remember with replaces, or set_claim.",
        {"list": "stale", "confirm": "confirm"},
        {"id": ""},
    ),
    Tool(
        "set_claim",
        "State the current value of a fact or a rule. The old value becomes history, "
        "and work that relied on it is flagged.",
        {"": "ontology claim set"},
        {
            "entity": "Created if missing.",
            "slot": "aspect/key or aspect/group/key, as in deploy/region.",
            "value": "",
            "kind": "A constraint is a binding rule.",
            "evidence": "Ids of memories that support it.",
            "cite": _CITE,
            "reason": "",
            "propose": "File it for review instead.",
        },
    ),
    Tool(
        "boot",
        "Brief yourself at the start: rules, active work, handoffs, recent notes and facts.",
        {"": "boot"},
        {"budget": "Tokens; default 2000."},
        reads=True,
        worded=True,
    ),
    Tool(
        "task_create",
        "Add a task. Give it checks: the kernel runs them itself before it counts as done.",
        {"": "task create"},
        {
            "title": "",
            "description": "",
            "type": "code, docs, research or general.",
            "about": "Entities whose rules bind it.",
            "outputs": "Paths that it must write.",
            "checks": "Shell commands that must pass.",
            "after": "Ids of tasks to finish first.",
        },
    ),
    Tool(
        "task",
        "start(id), or next for the most urgent ready task: take it and get its rules, facts and "
        "past failures. context(id, refresh): get those again. rules(id), list, show(id), "
        "why(id): what keeps it from starting.",
        _actions("task", "next start context rules list show why"),
        {"id": "", "plan": "For start.", "refresh": "After a fact has changed."},
        worded=True,
    ),
    Tool(
        "task_complete",
        "Ask the kernel to run a started task's checks and gates. "
        "If it refuses, do what the refusal says and call again.",
        {"": "task complete"},
        {"id": "", "summary": "What you did."},
    ),
    Tool(
        "checkpoint",
        "Record where a started task stands, for whoever continues it. Do so after each long step.",
        {"": "job checkpoint"},
        {"task": "Its id.", "summary": "", "next_steps": ""},
    ),
    Tool(
        "handoff",
        "create(summary, next_steps, ...): pass on unfinished work when you must stop. "
        "take(id), or with no id the oldest: continue another agent's. list.",
        _actions("handoff", "create take list"),
        {"id": "", "summary": "", "next_steps": "", "task": "", "blocker": "", "files": ""},
        worded=True,
    ),
    Tool(
        "link",
        "Link two entities. Recall follows links, so the rules of a dependency bind too.",
        {"": "ontology link create"},
        {
            "source": "",
            "type": "depends_on, uses, part_of, owned_by...",
            "target": "",
            "reason": "",
        },
        opt_in=True,
    ),
    Tool(
        "explore",
        "Navigate the graph. entities(search): find names. entity(entity): its rules, claims and "
        "links. history(entity): earlier values. why(entity, slot): the evidence. "
        "impact(entity): finished work that rests on changed facts. memories(id): one in full.",
        _actions("knowledge", "entities entity history why impact memories"),
        {"entity": "", "slot": "", "search": "", "id": "", "limit": "", "offset": ""},
        reads=True,
        opt_in=True,
    ),
    Tool(
        "run_state",
        "JSON state that the agents of a run share, in named slices with one owner each. "
        "list(run), get(run, name), set(run, name, value, expect).",
        _actions("state", "list get set"),
        {
            "run": "A run's id or its task's.",
            "name": "",
            "value": "",
            "expect": "The version that you read; 0 for a first value.",
        },
        opt_in=True,
    ),
    Tool(
        "mirror",
        "Work on copies of files in isolation. init(task, checks) gives an id; then "
        "fetch(id, paths), read(id, path), write(id, path, text), exec(id, command), plan(id) for "
        "the diff, apply(id) to change the real files once its checks pass, or discard(id).",
        _actions("mirror", "init fetch read write exec plan apply discard"),
        {
            "id": "",
            "task": "",
            "checks": "Shell commands that must pass.",
            "paths": "",
            "path": "",
            "text": "The whole file.",
            "command": "A program and its arguments.",
        },
        opt_in=True,
    ),
)


def listed_tools(project: Project | None, operations: Collection[str] | None) -> list[Tool]:
    """The tools that the project shows a model, less the actions outside ``operations``.

    None stands for all operations. A tool that is not listed can still be called by its name.
    """
    added = _opted_in(project)
    tools = [tool for tool in TOOLS if not tool.opt_in or tool.name in added]
    if operations is None:
        return tools
    narrowed = (
        replace(tool, actions={name: op for name, op in tool.actions.items() if op in operations})
        for tool in tools
    )
    return [tool for tool in narrowed if tool.actions]


def _opted_in(project: Project | None) -> Collection[str]:
    """A fault in the settings is reported by `kk doctor`, and here only leaves the defaults."""
    with suppress(OSError, KernelError):
        # Loading the settings' models takes longer than the rest of the server's greeting.
        if project and b"mcp" in project.settings_file.read_bytes().replace(b"\0", b""):
            from .settings import McpSettings

            return McpSettings.of(project).tools
    return ()


def listing(tools: Iterable[Tool]) -> dict[str, Any]:
    """The answer to ``tools/list``."""
    described = [
        {
            "name": tool.name,
            "description": tool.description,
            "inputSchema": tool.schema(),
            "annotations": _READS if tool.reads else _WRITES,
        }
        for tool in tools
    ]
    return {"tools": described}


def find_tool(name: str) -> Tool:
    for tool in TOOLS:
        if tool.name == name:
            return tool
    raise KernelError(
        "unknown_tool",
        f"There is no tool named {name[:100]!r}.",
        hint=f"The tools are: {', '.join(tool.name for tool in TOOLS)}.",
    )
