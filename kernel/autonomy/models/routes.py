"""The kinds of question that the kernel asks a model, and what each may spend."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from .records import Capability, Model

RouteName = Literal[
    "structured_answer",
    "extraction",
    "probe",
    "hypothesis",
    "root_cause",
    "patch_proposal",
    "final_audit",
    "planning",
]

#: Servers need a number, so this stands for thinking without a bound.
_UNBOUNDED = 16_384
#: A local model is loaded by its first call, and may have no accelerator.
_LOCAL_PATIENCE = 4


@dataclass(frozen=True)
class Route:
    name: RouteName
    needs: Capability
    thinking_tokens: int
    answer_tokens: int
    seconds: float

    def answer_room(self, model: Model) -> int:
        """The most tokens that the model may write, leaving half its context for the question."""
        wanted = self.answer_tokens + (self.thinking_tokens if model.thinks else 0)
        return min(wanted, model.context_tokens // 2)

    def deadline(self, model: Model) -> float:
        if model.timeout:
            return model.timeout
        slow = not model.remote or model.provider == "codex"
        return self.seconds * (_LOCAL_PATIENCE if slow else 1)

    @property
    def effort(self) -> Literal["none", "low", "medium", "high"]:
        if self.thinking_tokens <= 256:
            return "low" if self.thinking_tokens else "none"
        return "medium" if self.thinking_tokens <= 1024 else "high"


ROUTES: Mapping[str, Route] = {
    route.name: route
    for route in (
        Route("structured_answer", "json", 0, 512, 8),
        Route("extraction", "json", 0, 1024, 60),
        Route("probe", "json", 256, 256, 20),
        Route("hypothesis", "reasoning", 768, 512, 60),
        Route("root_cause", "code", 1024, 1536, 90),
        Route("patch_proposal", "code", 1024, 1536, 90),
        Route("final_audit", "reasoning", 2048, 1024, 120),
        Route("planning", "reasoning", _UNBOUNDED, 1536, 300),
    )
}


@dataclass(frozen=True)
class Budget:
    """What is left to spend. None is no limit."""

    tokens: int | None = None
    cost: float | None = None
    seconds: float | None = None

    def shortfall(self, model: Model, input_tokens: int, output_tokens: int) -> str | None:
        """Why a call of this size is more than is left."""
        if self.seconds is not None and self.seconds <= 0:
            return "the time is used up"
        if self.tokens is not None and input_tokens + output_tokens > self.tokens:
            needed = input_tokens + output_tokens
            return f"a call takes up to {needed} tokens, and {max(self.tokens, 0)} are left"
        if self.cost is None:
            return None
        if (cost := model.cost(input_tokens, output_tokens)) is None:
            return "cost is limited, and its prices are not known"
        if cost > self.cost:
            return f"a call costs up to {cost:.4g}, and {max(self.cost, 0):.4g} is left"
        return None

    def less(self, tokens: int, cost: float, seconds: float) -> "Budget":
        return Budget(
            None if self.tokens is None else self.tokens - tokens,
            None if self.cost is None else self.cost - cost,
            None if self.seconds is None else self.seconds - seconds,
        )
