"""What ``.kk/policy.yaml`` may say. Whatever it leaves out keeps the default given here."""

from typing import Annotated, Any, Literal, cast, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from ....operations import Text
from ....operations.paths import valid_pattern
from ..capabilities import Capabilities
from .guards import HUMAN_GATE, IMMUTABLE

ToolKind = Literal[
    "branch_builder", "orchestrator", "subagent", "mcp", "skill", "script", "human_gate"
]
Patterns = tuple[Annotated[str, AfterValidator(valid_pattern)], ...]

YEAR_SECONDS = 365 * 86_400
Seconds = Annotated[float, Field(gt=0, le=YEAR_SECONDS)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _blank_is_default(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return {} if data is None else data
        return {k: v for k, v in cast("dict[str, Any]", data).items() if v is not None}


class Charter(Section):
    goal: str = ""
    #: Locked, because only the operator puts a policy in force.
    decisions: tuple[Text, ...] = ()


class Route(Section):
    #: What a task of this type may change.
    outputs: Patterns = ("**",)
    profile: str | None = None
    plan_required: bool = False


class Profile(Section):
    checks: tuple[Text, ...] = ()
    #: Refuse to complete a task that has no check, where it would end as unverified.
    check_required: bool = False
    #: The operator reviews the work before it completes.
    human_gate: bool = False
    timeout_seconds: Seconds = 600


class WritePolicy(Section):
    human_gate: Patterns = HUMAN_GATE
    immutable: Patterns = IMMUTABLE
    #: Fine to write when no task is named.
    allowed: Patterns = ("/src/", "/tests/", "/docs/", "/scripts/", "/outputs/", "*.md")


class ReadPolicy(Section):
    #: Files that every context pack points to.
    context: tuple[str, ...] = ("AGENTS.md", "README.md")
    #: Never imported, so never recalled.
    cold: Patterns = ("/archive/",)


class Tool(Section):
    id: Text
    kind: ToolKind
    description: str = ""
    status: Literal["active", "disabled"] = "active"
    #: The task types that it suits; none means all.
    task_fit: tuple[str, ...] = ()
    human_gate: bool = False


class Supervision(Section):
    lease_seconds: Seconds = 4 * 3600
    retries: Annotated[int, Field(ge=0, le=100)] = 3
    #: The wait after a first failure. It doubles with each one.
    backoff_seconds: Annotated[float, Field(ge=0, le=86_400)] = 30
    retention_days: Annotated[float, Field(ge=0, le=36_500)] = 30


class Messages(Section):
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


class Policy(Section):
    project: Charter = Field(default_factory=Charter)
    routes: dict[str, Route] = Field(default_factory=_usual_routes)
    profiles: Annotated[dict[str, Profile], AfterValidator(_with_usual_profiles)] = Field(
        default={}, validate_default=True
    )
    #: Files that judge work, beside the usual tests, scripts of checks and test configuration.
    judges: Patterns = ()
    write: WritePolicy = Field(default_factory=WritePolicy)
    read: ReadPolicy = Field(default_factory=ReadPolicy)
    tools: tuple[Tool, ...] = ()
    dispatch_order: tuple[ToolKind, ...] = get_args(ToolKind)
    runs: Supervision = Field(default_factory=Supervision)
    messages: Messages = Field(default_factory=Messages)
    capabilities: Capabilities = Field(default_factory=Capabilities)

    @model_validator(mode="after")
    def _names_agree(self) -> "Policy":
        for name, route in self.routes.items():
            if route.profile and route.profile not in self.profiles:
                raise _fault(f"no profile is named {route.profile!r}", "routes", name, "profile")
        for index, tool in enumerate(self.tools):
            if tool.id in (earlier.id for earlier in self.tools[:index]):
                raise _fault(f"two tools have the id {tool.id!r}", "tools", index, "id")
        return self

    @property
    def checks(self) -> set[str]:
        return {check for profile in self.profiles.values() for check in profile.checks}

    def profile_for(self, type: str) -> Profile:
        route = self.routes.get(type)
        return self.profiles[route.profile] if route and route.profile else Profile()

    def tools_for(self, type: str) -> list[Tool]:
        """The active tools that suit a task type, in dispatch order."""
        suited = [t for t in self.tools if t.status == "active" and type in (t.task_fit or [type])]
        return [tool for kind in self.dispatch_order for tool in suited if tool.kind == kind]


def _fault(message: str, *place: str | int) -> ValidationError:
    """An error that knows its field, from which the reader finds the line."""
    return ValidationError.from_exception_data(
        "Policy", [{"type": "value_error", "loc": place, "input": None, "ctx": {"error": message}}]
    )
