"""One request through OpenAI's or Anthropic's SDK, which are built alike and fail alike."""

import json
import math
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from importlib import import_module
from importlib.util import find_spec
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from ..protocol.errors import missing_extra
from .endpoints import Endpoint
from .interface import FailureKind, ModelFailure, within

B = TypeVar("B", bound=BaseModel)

LIST_SECONDS = 10.0
_CONNECT_SECONDS = 3.0
_BY_STATUS: dict[int, FailureKind] = {
    **dict.fromkeys((301, 302, 303, 307, 308, 401, 403, 404, 405, 502, 503), "client_unavailable"),
    **dict.fromkeys((408, 504), "timeout"),
    **dict.fromkeys((402, 429, 529), "provider_limit"),
}
_PLAIN_HEADERS = ("host", "accept", "content-type", "content-length", "user-agent")
_NEEDED_HEADERS = (*_PLAIN_HEADERS, "anthropic-version", "x-stainless-raw-response")


class Sdk:
    """The SDKs take a server's word for the shape of its replies, so ``send`` checks it."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint, self._is_anthropic = endpoint, endpoint.provider == "anthropic"
        self._name = "anthropic" if self._is_anthropic else "openai"
        if find_spec(self._name) is None:
            raise missing_extra("Calling a language model", "llm")

    def send(
        self,
        shape: type[B],
        call: Callable[[Any], Awaitable[Any]],
        seconds: float,
        cancelled: Callable[[], bool] = lambda: False,
    ) -> B:
        """``call`` is given the SDK's asynchronous client, and returns a raw response."""
        sdk: Any = import_module(self._name)
        url, key = self._endpoint.url, self._endpoint.key()
        client = self._client(sdk, key)

        async def exchange() -> Any:
            async with client:
                return (await call(client)).http_response

        try:
            response = within(seconds, exchange(), cancelled)
            body = json.loads(response.text)
            # Gateways that have begun to answer report a later failure inside a 200.
            if hasattr(body, "get") and body.get("error"):
                raise _refusal(response, key)
            return shape.model_validate(body)
        except sdk.APIStatusError as error:
            raise _refusal(error.response, key) from None
        except sdk.APIConnectionError:
            raise ModelFailure("client_unavailable", f"Nothing answers at {url}.") from None
        except (ValidationError, ValueError, RecursionError):
            maker = "Anthropic" if self._is_anthropic else "OpenAI"
            raise ModelFailure(
                "model_error", f"What {url} answered is not a reply of {maker}'s protocol."
            ) from None

    def _client(self, sdk: Any, key: str | None) -> Any:
        # Given no key, the SDK would hand the one in its environment to whichever server this is.
        key = key or "none"
        proof = {"x-api-key": key} if self._is_anthropic else {"authorization": f"Bearer {key}"}

        async def keep_needed_headers(request: Any) -> None:
            """The SDK adds headers from environment variables, which are for its maker alone."""
            for name in set(request.headers).difference(_NEEDED_HEADERS):
                del request.headers[name]
            request.headers.update(proof)

        # A redirect, or a proxy for a local server, would send the text where nobody chose to.
        transport = sdk.DefaultAsyncHttpxClient(
            follow_redirects=False,
            trust_env=not self._endpoint.on_loopback,
            event_hooks={"request": [] if self._endpoint.is_makers_own else [keep_needed_headers]},
        )
        url = self._endpoint.url or ""
        return (sdk.AsyncAnthropic if self._is_anthropic else sdk.AsyncOpenAI)(
            # Anthropic's SDK adds the version itself.
            base_url=url.removesuffix("/v1") if self._is_anthropic else url,
            api_key=key,
            max_retries=0,
            timeout=sdk.Timeout(None, connect=_CONNECT_SECONDS),
            http_client=transport,
        )


def _refusal(response: Any, key: str | None) -> ModelFailure:
    said, status = response.text, response.status_code
    with suppress(ValueError, LookupError, TypeError):
        error = json.loads(said)["error"]
        said = str(error["message"] if hasattr(error, "get") else error)
        status = int(error["code"]) if status == 200 else status
    said = " ".join((said.replace(key, "[key]") if key else said).split())[:300]
    answer = "with an error" if status == 200 else f"HTTP {status}"
    return ModelFailure(
        _BY_STATUS.get(status, "model_error"),
        f"The server answered {answer}: {said or 'no reason given'}",
        _asked_wait(response.headers),
    )


def _asked_wait(headers: Mapping[str, str]) -> float | None:
    readings: tuple[Callable[[], float], ...] = (
        lambda: float(headers["retry-after-ms"]) / 1000,
        lambda: float(headers["retry-after"]),
        lambda: parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time(),
    )
    for reading in readings:
        with suppress(KeyError, ValueError, OverflowError):
            if math.isfinite(seconds := reading()):
                return max(seconds, 0)
    return None
