"""A server on loopback that speaks OpenAI's protocol and says what a script tells it to."""

import json
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from knowledge_kernel.llm.interface import estimate_tokens


@dataclass(frozen=True)
class Raw:
    """An HTTP response, just as given."""

    status: int
    body: str = ""
    headers: Mapping[str, str] = field(default_factory=dict[str, str])


@dataclass(frozen=True)
class Silence:
    """No answer. The connection is closed at once, or else held until the client gives up."""

    hang_up: bool = False


#: Text is what the model says, and a mapping is said as JSON.
Line = str | Mapping[str, Any] | Raw | Silence
Script = Callable[[dict[str, Any]], Line]

#: A script answers the second, which is Anthropic's, with a ``Raw``.
_CHAT_PATHS = ("/v1/chat/completions", "/v1/messages")


class ScriptedServer(ThreadingHTTPServer):
    """Serves while it is entered. ``script`` is given the body of each request for a chat."""

    def __init__(self, script: Script, models: Sequence[str] = ("scripted",)) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = script
        self.models = models
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        #: Those of the latest request, by their names in lower case.
        self.headers: dict[str, str] = {}

    @property
    def authorization(self) -> str | None:
        return self.headers.get("authorization")

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    @property
    def _stage(self) -> ScriptedServer:
        assert isinstance(self.server, ScriptedServer)
        self.server.headers = {name.lower(): value for name, value in self.headers.items()}
        return self.server

    def do_GET(self) -> None:
        listed = [{"id": name, "object": "model"} for name in self._stage.models]
        found = Raw(200, json.dumps({"object": "list", "data": listed}))
        self._send(found if self.path == "/v1/models" else Raw(404))

    def do_POST(self) -> None:
        body = self.rfile.read(length := int(self.headers["Content-Length"]))
        if len(body) < length:
            return
        request = json.loads(body)
        line = self._stage.script(request) if self.path in _CHAT_PATHS else Raw(404)
        if isinstance(line, Raw):
            self._send(line)
        elif not isinstance(line, Silence):
            self._send(_chat(request, line if isinstance(line, str) else json.dumps(line)))
        elif not line.hang_up:
            with suppress(OSError):
                self.rfile.read(1)

    def _send(self, response: Raw) -> None:
        body = response.body.encode()
        usual = {"Content-Type": "application/json", "Content-Length": str(len(body))}
        with suppress(OSError):
            self.send_response(response.status)
            for name, value in {**usual, **response.headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None: ...


def _chat(request: Mapping[str, Any], text: str) -> Raw:
    asked = sum(estimate_tokens(message["content"]) for message in request["messages"])
    said = {"role": "assistant", "content": text}
    reply = {
        "object": "chat.completion",
        "model": request["model"],
        "choices": [{"index": 0, "message": said, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": asked, "completion_tokens": estimate_tokens(text)},
    }
    return Raw(200, json.dumps(reply))
