"""What every provider is asked, and how it answers or fails."""

import asyncio
import time
from collections.abc import Callable, Coroutine, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, TypeVar

T = TypeVar("T")

FailureKind = Literal[
    "timeout",
    "budget_exceeded",
    "client_unavailable",
    "provider_limit",
    "format_error",
    "invalid_kwargs",
    "duplicate_action",
    "model_error",
    "cancelled",
]

_POLL_SECONDS = 0.05


class ModelFailure(Exception):
    """A call that gave nothing usable. ``retry_after`` is the wait that the provider asked for."""

    def __init__(self, kind: FailureKind, detail: str, retry_after: float | None = None) -> None:
        super().__init__(detail)
        self.kind: FailureKind = kind
        self.detail = detail
        self.retry_after = retry_after


@dataclass(frozen=True)
class Message:
    role: Literal["system", "user", "assistant"]
    content: str


@dataclass(frozen=True, kw_only=True)
class Request:
    model: str
    messages: tuple[Message, ...]
    max_tokens: int
    seconds: float
    #: The JSON Schema that the server should hold the answer to.
    schema: Mapping[str, Any] | None = None
    #: None for a model that does not think before it answers.
    effort: Literal["none", "low", "medium", "high"] | None = None
    #: Asked many times a second; the call is dropped once it says yes.
    cancelled: Callable[[], bool] = field(default=lambda: False)


@dataclass(frozen=True)
class Completion:
    text: str
    #: None where the provider does not count.
    input_tokens: int | None = None
    output_tokens: int | None = None
    #: The answer ran into ``max_tokens``.
    cut_off: bool = False


class Provider(Protocol):
    """Each method makes one attempt, and raises ``ModelFailure`` if that fails."""

    def models(self) -> list[str]: ...

    def status(self, model: str) -> str:
        """Why the model looks ready, found without spending a token."""
        ...

    def complete(self, request: Request) -> Completion: ...


def within(
    seconds: float, work: Coroutine[Any, Any, T], cancelled: Callable[[], bool] = lambda: False
) -> T:
    """Run ``work`` under one deadline. A socket's timeout starts anew with every byte."""

    async def race() -> T:
        deadline = time.monotonic() + seconds
        task = asyncio.ensure_future(work)
        while not (await asyncio.wait([task], timeout=_POLL_SECONDS))[0]:
            if cancelled():
                raise ModelFailure("cancelled", "The call was no longer wanted.")
            if time.monotonic() > deadline:
                raise ModelFailure("timeout", f"There was no answer within {seconds:.3g} s.")
        return task.result()

    # Leaving the loop cancels the task, and waits until it has let go of what it holds.
    return asyncio.run(race())


def estimate_tokens(text: str) -> int:
    """On the high side for prose, and about right for code and for scripts other than Latin."""
    return len(text.encode(errors="replace")) // 3 + 1
