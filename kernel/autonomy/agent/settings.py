"""The budgets of an agent's run."""

from typing import Annotated

from pydantic import Field

from ....operations.settings import Settings


class AgentSettings(Settings):
    section = "agent"

    max_ticks: Annotated[int, Field(ge=1, description="The actions that a model may choose.")] = 30
    max_seconds: Annotated[float, Field(gt=0, description="A run's time at work.")] = 1800
    max_tokens: Annotated[int, Field(ge=1, description="A run's tokens, in and out.")] = 500_000
    max_memory_mb: Annotated[
        int, Field(ge=1, description="The memory that a run's checks may hold at once.")
    ] = 4096
    backoff_seconds: Annotated[
        float, Field(ge=0, le=600, description="The wait after a failed call. It doubles.")
    ] = 2
