"""Asking one model for an answer of a given shape. Every attempt becomes a ``ModelCall``."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from pydantic import BaseModel

from ....llm.answers import parse_answer, storable, wire_schema
from ....llm.interface import Completion, Message, ModelFailure, Request, estimate_tokens
from ....operations import Context
from ....protocol.errors import KernelError
from ....protocol.redaction import redact
from ....store.records import Handle, new_id
from .records import Called, Model, ModelCall
from .routing import Budget, Route

A = TypeVar("A", bound=BaseModel)

#: The failures that a model may correct once it is told of them.
REPAIRABLE = frozenset({"format_error", "invalid_kwargs", "duplicate_action"})

_EXCERPT_CHARACTERS = 400
_LONGEST_WAIT = 60.0


@dataclass
class ModelClient:
    """Calls one model, and never falls back to another."""

    ctx: Context
    model: Model
    purpose: str
    run_id: str | None = None
    #: Falls with every call.
    budget: Budget = field(default_factory=Budget)
    cancelled: Callable[[], bool] = lambda: False
    calls: list[ModelCall] = field(default_factory=list[ModelCall])

    def ask(
        self,
        shape: type[A],
        route: Route,
        messages: Sequence[Message],
        *,
        attempts: int = 3,
        accept: Callable[[A], None] = lambda _: None,
    ) -> A:
        """A valid answer that ``accept`` does not raise on, or else the last ``ModelFailure``.

        A bad answer is sent back with its fault and a rate limit is waited out, within
        ``attempts`` calls in all. Any other failure ends it at once. Hold no view or draft.
        """
        failure = ModelFailure("budget_exceeded", "the mode allows no call to a model")
        repair: tuple[Message, ...] = ()
        for attempt in range(1, attempts + 1):
            if failure.kind == "provider_limit":
                self.wait(2.0**attempt if failure.retry_after is None else failure.retry_after)
            outcome, excerpt = self._attempt(shape, route, (*messages, *repair), attempt, accept)
            if not isinstance(outcome, ModelFailure):
                return outcome
            failure = outcome
            if failure.kind in REPAIRABLE:
                complaint = f"That was refused. {failure.detail}\nAnswer with one JSON object."
                repair = (Message("assistant", excerpt or "…"), Message("user", complaint))
            elif failure.kind != "provider_limit" or (failure.retry_after or 0) > _LONGEST_WAIT:
                break
        raise failure

    def wait(self, seconds: float) -> None:
        """Back off, unless cancelled."""
        until = time.monotonic() + seconds
        while (left := until - time.monotonic()) > 0:
            if self.cancelled():
                raise ModelFailure("cancelled", "The call was no longer wanted.")
            time.sleep(min(left, 0.05))

    def _attempt(
        self,
        shape: type[A],
        route: Route,
        messages: tuple[Message, ...],
        attempt: int,
        accept: Callable[[A], None],
    ) -> tuple[A | ModelFailure, str]:
        model, provider = self.model, self.model.provider_on(self.ctx.node)
        size = sum(estimate_tokens(message.content) for message in messages)
        if lacking := self.budget.shortfall(model, size, route.answer_room(model)):
            raise ModelFailure("budget_exceeded", lacking)
        # Some servers would drop the start of it, and with it the rules, without a word.
        if attempt == 1 and size + route.answer_room(model) > model.context_tokens:
            too_long = f"a prompt of {size} tokens leaves the model's context no room to answer"
            raise ModelFailure("budget_exceeded", too_long)
        shown = self.ctx.secrets.without_known
        request = Request(
            model=model.model,
            messages=tuple(Message(each.role, shown(each.content)) for each in messages),
            max_tokens=route.answer_room(model),
            seconds=min(route.deadline(model), self.budget.seconds or float("inf")),
            schema=None if model.plain else wire_schema(shape),
            effort=route.effort if model.thinks else None,
            cancelled=self.cancelled,
        )
        call, started = self._open(route, attempt, size), time.monotonic()
        completion: Completion | None = None
        outcome: A | ModelFailure
        try:
            completion = provider.complete(request)
            outcome = parse_answer(shape, completion)
            accept(outcome)
        except ModelFailure as failure:
            outcome = ModelFailure(failure.kind, safe(failure.detail), failure.retry_after)
        call = _counted(call, completion, outcome).but(seconds=round(time.monotonic() - started, 3))
        call = call.but(cost=model.cost(call.input_tokens, call.output_tokens))
        with self.ctx.write("llm call") as draft:
            self.calls.append(draft.put(call))
        tokens = call.input_tokens + call.output_tokens
        self.budget = self.budget.less(tokens, call.cost or 0, call.seconds)
        return outcome, call.excerpt or ""

    def _open(self, route: Route, attempt: int, size: int) -> ModelCall:
        """Recorded before it is sent, so that a kill cannot hide a call."""
        with self.ctx.write("llm call") as draft:
            call = ModelCall(
                id=new_id("call"),
                model=self.model.name,
                route=route.name,
                purpose=self.purpose,
                run_id=self.run_id,
                attempt=attempt,
                input_tokens=size,
                cost=self.model.cost(size, 0),
                at=draft.now,
            )
            draft.put(call)
            if self.run_id:
                draft.put(Called.between(Handle("Run", self.run_id), call))
        return call


def _counted(
    call: ModelCall, completion: Completion | None, outcome: BaseModel | ModelFailure
) -> ModelCall:
    if completion:
        call = call.but(
            input_tokens=completion.input_tokens or call.input_tokens,
            output_tokens=completion.output_tokens or estimate_tokens(completion.text),
            estimated=not (completion.input_tokens and completion.output_tokens),
        )
    if not isinstance(outcome, ModelFailure):
        return call.but(status="ok")
    if outcome.kind in ("client_unavailable", "provider_limit"):
        call = call.but(input_tokens=0, estimated=False)
    excerpt = safe(completion.text)[:_EXCERPT_CHARACTERS] if completion else None
    return call.but(status=outcome.kind, detail=outcome.detail, excerpt=excerpt)


def safe(text: str) -> str:
    """Text from a model or a file, as it may be stored."""
    return redact(storable(text))[0]


def explain(model: Model, failure: ModelFailure) -> KernelError:
    """The failure as a caller of the kernel is told it."""
    details = {"model": model.name, "failure": failure.kind}
    said = f"{model.name}: {failure.detail}"
    match failure.kind:
        case "client_unavailable":
            return KernelError(
                "model_unavailable",
                said,
                hint="Start its server or mend its login; `kk llm status` tests every model.",
                **details,
            )
        case "timeout":
            return KernelError(
                "model_timeout",
                said,
                hint="No other model was tried. Name one with --model, or give this one longer "
                "with `kk llm add ... --timeout SECONDS`.",
                **details,
            )
        case "provider_limit":
            return KernelError(
                "provider_limit",
                said,
                hint="Try again later, or name another model with --model.",
                **details,
            )
        case "budget_exceeded":
            return KernelError("budget_exceeded", f"{said}.", hint="Raise the budget.", **details)
        case _:
            return KernelError(
                "model_failed",
                said,
                hint="`kk llm calls` shows what it answered. If its server refuses schemas, "
                "connect it with --plain; otherwise try a more capable model.",
                **details,
            )
