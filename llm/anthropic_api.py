"""Anthropic's Messages API."""

from importlib import import_module
from typing import Any

from pydantic import BaseModel, Field

from .endpoints import Endpoint
from .interface import Completion, Request
from .sdk import LIST_SECONDS, Sdk

_MOST_MODELS = 1000


class _Block(BaseModel):
    type: str
    text: str = ""


class _Usage(BaseModel):
    input_tokens: int | None = Field(default=None, ge=0, lt=2**31)
    output_tokens: int | None = Field(default=None, ge=0, lt=2**31)


class _Message(BaseModel):
    content: list[_Block]
    stop_reason: str | None = None
    usage: _Usage = _Usage()


class _Model(BaseModel):
    id: str


class _Listing(BaseModel):
    data: list[_Model]


class MessagesServer:
    def __init__(self, endpoint: Endpoint) -> None:
        self._url, self._sdk = endpoint.url, Sdk(endpoint)

    def models(self) -> list[str]:
        listing = self._sdk.send(
            _Listing, lambda c: c.models.with_raw_response.list(limit=_MOST_MODELS), LIST_SECONDS
        )
        return sorted(model.id for model in listing.data)

    def status(self, model: str) -> str:
        # Asked for by name, since the list leaves out aliases.
        found = self._sdk.send(
            _Model, lambda c: c.models.with_raw_response.retrieve(model), LIST_SECONDS
        )
        return f"{self._url} serves it as {found.id}."

    def complete(self, request: Request) -> Completion:
        message = self._sdk.send(
            _Message,
            lambda client: client.messages.with_raw_response.create(**_body(request)),
            request.seconds,
            request.cancelled,
        )
        return Completion(
            "".join(block.text for block in message.content if block.type == "text"),
            message.usage.input_tokens,
            message.usage.output_tokens,
            cut_off=message.stop_reason in ("max_tokens", "model_context_window_exceeded"),
        )


def _body(request: Request) -> dict[str, Any]:
    turns = [{"role": m.role, "content": m.content} for m in request.messages if m.role != "system"]
    body = {"model": request.model, "max_tokens": request.max_tokens, "messages": turns}
    system = "\n\n".join(m.content for m in request.messages if m.role == "system")
    output: dict[str, Any] = {}
    if request.effort:
        output["effort"] = "low" if request.effort == "none" else request.effort
    if request.schema:
        # The service takes only a part of JSON Schema; the SDK moves the rest into descriptions.
        schema = import_module("anthropic").transform_schema(dict(request.schema))
        output["format"] = {"type": "json_schema", "schema": schema}
    optional = {"system": system, "output_config": output}
    return body | {name: value for name, value in optional.items() if value}
