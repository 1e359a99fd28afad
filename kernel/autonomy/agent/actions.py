"""The actions that a model may choose. None of them names a command to run."""

import json
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal, cast

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from ...model.agent_runs import Tick
from ..models.calls import safe

# Made safe as they are read, so that what is stored is exactly what is carried out.
_Path = Annotated[str, AfterValidator(lambda text: str(PurePosixPath(safe(text).strip()[:1000])))]
_Words = Annotated[str, Field(min_length=1), AfterValidator(lambda text: safe(text)[:2000])]
_Code = Annotated[str, AfterValidator(lambda text: safe(text)[:10_000])]


class _Action(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    def arguments(self) -> str:
        """As they are stored and compared."""
        given = self.model_dump(exclude={"type"}, exclude_defaults=True)
        return json.dumps(given, ensure_ascii=False)


class List(_Action):
    type: Literal["list"]
    path: _Path = "."


class Search(_Action):
    type: Literal["search"]
    text: _Words


class Read(_Action):
    type: Literal["read"]
    path: _Path
    line: Annotated[int, Field(lt=2**31)] = 1


class Edit(_Action):
    type: Literal["edit"]
    path: _Path
    old: _Code
    new: _Code


class Delete(_Action):
    type: Literal["delete"]
    path: _Path


class Rename(_Action):
    type: Literal["rename"]
    path: _Path
    to: _Path


class Test(_Action):
    type: Literal["test"]


class Note(_Action):
    type: Literal["note"]
    text: _Words


class Finish(_Action):
    type: Literal["finish"]
    summary: _Words
    #: False to give up.
    solved: bool = True


Action = List | Search | Read | Edit | Delete | Rename | Test | Note | Finish
#: The actions that change files.
CHANGES = ("edit", "delete", "rename")


class Decision(BaseModel):
    model_config = ConfigDict(defer_build=True, json_schema_extra={"required": ["why", "action"]})

    why: str = ""
    action: Annotated[Action, Field(discriminator="type")]

    @model_validator(mode="before")
    @classmethod
    def _unwrapped(cls, data: Any) -> Any:
        """Models that no schema holds to it often flatten the object."""
        if not isinstance(data, dict):
            return data
        given = cast(dict[str, Any], data)
        kind = given.get("action", given.get("type"))
        flat = {"why": given.get("why", ""), "action": {**given, "type": kind}}
        return flat if isinstance(kind, str) else given


def action_of(tick: Tick) -> Action:
    action = {"type": tick.action, **json.loads(tick.arguments)}
    return Decision.model_validate({"action": action}).action


def subject_of(tick: Tick) -> str:
    """What the action was about, in a line."""
    given = json.loads(tick.arguments)
    return " ".join((given.get("path") or given.get("text") or given.get("summary", "")).split())
