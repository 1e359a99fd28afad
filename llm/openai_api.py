"""OpenAI's chat completions protocol, which Ollama and most other servers speak too."""

from typing import Any

from pydantic import BaseModel, Field

from .endpoints import Endpoint
from .interface import Completion, ModelFailure, Request
from .sdk import LIST_SECONDS, Sdk

_TEMPERATURE = 0.2


class _Part(BaseModel):
    type: str = "text"
    text: str = ""


class _Said(BaseModel):
    content: str | list[_Part] | None = None
    refusal: str | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "".join(part.text for part in self.content if part.type == "text")
        return self.content or self.refusal or ""


class _Choice(BaseModel):
    message: _Said
    finish_reason: str | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = Field(None, ge=0, lt=2**31)
    completion_tokens: int | None = Field(None, ge=0, lt=2**31)


class _Chat(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


class _Listed(BaseModel):
    id: str


class _Listing(BaseModel):
    #: Null from an Ollama that has no models yet.
    data: list[_Listed] | None


class ChatServer:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint, self._sdk = endpoint, Sdk(endpoint)

    def models(self) -> list[str]:
        listing = self._sdk.send(
            _Listing, lambda c: c.models.with_raw_response.list(), LIST_SECONDS
        )
        return sorted(model.id for model in listing.data or ())

    def status(self, model: str) -> str:
        served = self.models()
        if model in served or f"{model}:latest" in served:
            return f"{self._endpoint.url} serves it."
        if self._endpoint.provider == "compatible":
            return (
                f"{self._endpoint.url} answers, but does not list it; some servers take any name."
            )
        raise ModelFailure("client_unavailable", f"{self._endpoint.url} does not serve {model}.")

    def complete(self, request: Request) -> Completion:
        chat = self._sdk.send(
            _Chat,
            lambda client: client.chat.completions.with_raw_response.create(**self._body(request)),
            request.seconds,
            request.cancelled,
        )
        choice, usage = chat.choices[0], chat.usage or _Usage.model_validate({})
        return Completion(
            choice.message.text,
            usage.prompt_tokens,
            usage.completion_tokens,
            cut_off=choice.finish_reason == "length",
        )

    def _body(self, request: Request) -> dict[str, Any]:
        body: dict[str, Any] = {
            "model": request.model,
            "messages": [{"role": m.role, "content": m.content} for m in request.messages],
        }
        if self._endpoint.provider == "openai":
            # Its thinking models refuse both the older name of the limit and a temperature.
            body["max_completion_tokens"] = request.max_tokens
        else:
            body |= {"max_tokens": request.max_tokens, "temperature": _TEMPERATURE}
        if request.effort:
            # Only some of OpenAI's thinking models can be told not to think at all.
            least = "low" if self._endpoint.provider == "openai" else "none"
            body["reasoning_effort"] = least if request.effort == "none" else request.effort
        if request.schema:
            shape = {"name": "answer", "schema": request.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": shape}
        return body
