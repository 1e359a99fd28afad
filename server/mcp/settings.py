"""The ``[mcp]`` section of the project's configuration."""

from typing import Annotated, Literal

from pydantic import Field

from ...operations.settings import Settings


class McpSettings(Settings):
    section = "mcp"

    tools: Annotated[
        list[Literal["link", "explore", "run_state", "mirror"]],
        Field(description="Tools to list as well: `link`, `explore`, `run_state`, `mirror`."),
    ] = []
