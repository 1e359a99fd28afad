"""What ``.kk/policy.yaml`` may say. Whatever it leaves out keeps the default given here.

These are plain dataclasses because ``kk check`` reads the policy too, and cannot wait for Pydantic
to load. ``parsing.py`` fills them, and calls the function in each ``Annotated`` to check a value.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated, Literal, get_args

from ....workspace.patterns import valid_pattern
from ..capabilities import Capabilities

POLICY_FILE, SETTINGS_FILE = ".kk/policy.yaml", ".kk/config.toml"
YEAR_SECONDS = 365 * 86_400


def _between(least: float, most: float) -> Callable[[float], float]:
    def check(number: float) -> float:
        if not least <= number <= most:
            raise ValueError(f"it must be between {least:g} and {most:,.0f}")
        return number

    return check


def _filled(text: str) -> str:
    if not text.strip():
        raise ValueError("it must not be empty")
    return text


ToolKind = Literal[
    "branch_builder", "orchestrator", "subagent", "mcp", "skill", "script", "human_gate"
]
Patterns = tuple[Annotated[str, valid_pattern], ...]
Seconds = Annotated[float, _between(1e-9, YEAR_SECONDS)]
Text = Annotated[str, _filled]


@dataclass(frozen=True)
class Charter:
    goal: str = ""
    #: Agents cannot change these, because only the operator puts a policy in force.
    decisions: tuple[Text, ...] = ()


@dataclass(frozen=True)
class Route:
    #: What a task of this type may change.
    outputs: Patterns = ("**",)
    profile: str | None = None
    plan_required: bool = False


@dataclass(frozen=True)
class Profile:
    checks: tuple[Text, ...] = ()
    #: Refuse to complete a task that would otherwise end as unverified.
    check_required: bool = False
    #: The operator reviews the work before it completes.
    human_gate: bool = False
    timeout_seconds: Seconds = 600


@dataclass(frozen=True)
class WritePolicy:
    human_gate: Patterns = (
        *(".env", ".env.*", "!.env.example", "!.env.sample", "!.env.template"),
        *("/secrets/", "/reports/final/"),
    )
    immutable: Patterns = ("/data/raw/", "/materials/raw/")
    #: What may be written when no task is named.
    allowed: Patterns = ("/src/", "/tests/", "/docs/", "/scripts/", "/outputs/", "*.md")


@dataclass(frozen=True)
class ReadPolicy:
    #: Files that every context pack points to.
    context: tuple[str, ...] = ("AGENTS.md", "README.md")
    #: Files that are never imported, and so never recalled.
    cold: Patterns = ("/archive/",)


@dataclass(frozen=True)
class Tool:
    id: Text
    kind: ToolKind
    description: str = ""
    status: Literal["active", "disabled"] = "active"
    #: The task types that it suits. An empty list means all of them.
    task_fit: tuple[str, ...] = ()
    human_gate: bool = False


@dataclass(frozen=True)
class Supervision:
    lease_seconds: Seconds = 4 * 3600
    retries: Annotated[int, _between(0, 100)] = 3
    #: The wait after a first failure. It doubles with each one.
    backoff_seconds: Annotated[float, _between(0, 86_400)] = 30
    retention_days: Annotated[float, _between(0, 36_500)] = 30


@dataclass(frozen=True)
class Messages:
    #: Drop a message whose type has no contract.
    strict: bool = False


_PROSE = ("*.md", "*.mdx", "*.rst", "*.adoc", "*.txt", "docs/", "doc/")
_FINDINGS = (
    *("notes/", "knowledge/", "materials/", "research/", "reports/"),
    *("notebooks/", "scripts/", "data/", "outputs/", "*.csv", "*.ipynb", "*.bib"),
)


def _usual_routes() -> dict[str, Route]:
    return {
        "general": Route(),
        "code": Route(profile="code"),
        "docs": Route(outputs=(*_PROSE, "README*", "CHANGELOG*", "mkdocs.yml"), profile="docs"),
        "research": Route(outputs=(*_PROSE, *_FINDINGS), profile="research"),
    }


def _with_usual_profiles(given: dict[str, Profile]) -> dict[str, Profile]:
    """The usual routes name these, so giving one profile must not take the others away."""
    return {name: Profile() for name in ("code", "docs", "research")} | given


@dataclass(frozen=True)
class Policy:
    project: Charter = field(default_factory=Charter)
    #: The commands that run the project's tests. They judge every change.
    tests: tuple[Text, ...] = ()
    routes: dict[str, Route] = field(default_factory=_usual_routes)
    profiles: Annotated[dict[str, Profile], _with_usual_profiles] = field(
        default_factory=lambda: _with_usual_profiles({})
    )
    #: Further files that count as part of the tests, beside those with the usual names.
    judges: Patterns = ()
    write: WritePolicy = field(default_factory=WritePolicy)
    read: ReadPolicy = field(default_factory=ReadPolicy)
    tools: tuple[Tool, ...] = ()
    dispatch_order: tuple[ToolKind, ...] = get_args(ToolKind)
    runs: Supervision = field(default_factory=Supervision)
    messages: Messages = field(default_factory=Messages)
    capabilities: Capabilities = field(default_factory=Capabilities)

    @property
    def commands(self) -> set[str]:
        """Every command that the policy names."""
        return {*self.tests, *(c for profile in self.profiles.values() for c in profile.checks)}

    def profile_for(self, type: str) -> Profile:
        route = self.routes.get(type)
        return self.profiles[route.profile] if route and route.profile else Profile()

    def tools_for(self, type: str) -> list[Tool]:
        """The active tools that suit a task type, in dispatch order."""
        suited = [t for t in self.tools if t.status == "active" and type in (t.task_fit or [type])]
        return [tool for kind in self.dispatch_order for tool in suited if tool.kind == kind]
