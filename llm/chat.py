"""OpenAI's chat completions protocol, which Ollama and most other servers speak too."""

import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import BaseModel, Field, ValidationError

from ..protocol.errors import missing_extra
from .endpoints import Endpoint
from .interface import Completion, FailureKind, ModelFailure, Request, within

if TYPE_CHECKING:
    from openai import APIStatusError, AsyncOpenAI

B = TypeVar("B", bound=BaseModel)

_CONNECT_SECONDS = 3.0
_LIST_SECONDS = 10.0
_TEMPERATURE = 0.2
_BY_STATUS: dict[int, FailureKind] = {
    **dict.fromkeys((301, 302, 303, 307, 308, 401, 403, 404, 405, 502, 503), "client_unavailable"),
    **dict.fromkeys((408, 504), "timeout"),
    **dict.fromkeys((402, 429), "provider_limit"),
}


# The library takes a server's word for the shape of its replies, so they are checked here.
class _Said(BaseModel):
    content: str | None = None
    refusal: str | None = None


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
        if find_spec("openai") is None:
            raise missing_extra("Calling a language model", "llm")
        self._endpoint = endpoint

    def models(self) -> list[str]:
        listing = self._send(_Listing, lambda c: c.models.with_raw_response.list(), _LIST_SECONDS)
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
        def post(client: "AsyncOpenAI") -> Awaitable[Any]:
            create: Any = client.chat.completions.with_raw_response.create
            return create(**self._body(request))

        chat = self._send(_Chat, post, request.seconds, request.cancelled)
        choice, usage = chat.choices[0], chat.usage or _Usage.model_validate({})
        return Completion(
            choice.message.content or choice.message.refusal or "",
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

    def _send(
        self,
        shape: type[B],
        call: "Callable[[AsyncOpenAI], Awaitable[Any]]",
        seconds: float,
        cancelled: Callable[[], bool] = lambda: False,
    ) -> B:
        import openai

        url, key = self._endpoint.url, self._endpoint.key()
        # A redirect, or a proxy for a local server, would send the text where nobody chose to.
        transport = openai.DefaultAsyncHttpxClient(
            follow_redirects=False, trust_env=not self._endpoint.on_loopback
        )
        client = openai.AsyncOpenAI(
            base_url=url,
            # Left empty, the library would hand OPENAI_API_KEY to whichever server this is.
            api_key=key or "none",
            max_retries=0,
            timeout=openai.Timeout(None, connect=_CONNECT_SECONDS),
            http_client=transport,
        )

        async def exchange() -> str:
            async with client:
                return (await call(client)).http_response.text

        try:
            return shape.model_validate(json.loads(within(seconds, exchange(), cancelled)))
        except openai.APIStatusError as error:
            raise _refusal(error, key) from None
        except openai.APIConnectionError:
            raise ModelFailure("client_unavailable", f"Nothing answers at {url}.") from None
        except (ValidationError, ValueError, RecursionError):
            raise ModelFailure(
                "model_error", f"What {url} answered is not a reply of OpenAI's protocol."
            ) from None


def _refusal(error: "APIStatusError", key: str | None) -> ModelFailure:
    said = error.response.text
    with suppress(ValueError, LookupError, TypeError):
        said = str(json.loads(said)["error"]["message"])
    said = " ".join((said.replace(key, "[key]") if key else said).split())[:300]
    wait = error.response.headers.get("retry-after", "")
    return ModelFailure(
        _BY_STATUS.get(error.status_code, "model_error"),
        f"The server answered HTTP {error.status_code}: {said or 'no reason given'}",
        float(wait) if wait.isascii() and wait.isdigit() else None,
    )
