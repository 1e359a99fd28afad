"""A model on loopback that plays scripts, in the protocols of Anthropic, OpenAI and Google."""

import json
import threading
import uuid
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_ASKS_FOR_SUMMARY = ("CONTEXT CHECKPOINT COMPACTION", "Respond with TEXT ONLY")


@dataclass
class Call:
    """A step of a script that calls a tool. A step that is a string ends the turn with it."""

    name: str
    arguments: dict | str
    namespace: str | None = None
    #: The size that is reported for the conversation. A large one has the harness compact it.
    tokens: int = 10


class MockModel(ThreadingHTTPServer):
    """A conversation follows the latest script whose prompt it holds.

    ``heard[prompt]`` has the text of each request in that conversation, and ``asides`` has the
    other requests.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.scripts, self.heard, self.asides = {}, {}, []
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def play(self, prompt, steps):
        self.scripts[prompt], self.heard[prompt] = iter(steps), []
        return self.heard[prompt]

    def next_step(self, request):
        text = json.dumps(request, ensure_ascii=False)
        prompt = next((prompt for prompt in reversed(self.scripts) if prompt in text), None)
        # Harnesses also ask for titles and summaries, most often without offering tools.
        has_tools = request.get("tools") or "additional_tools" in text
        if prompt is None or not has_tools or any(words in text for words in _ASKS_FOR_SUMMARY):
            self.asides.append(request)
            return f"Noted: {prompt}"
        self.heard[prompt].append(text)
        return next(self.scripts[prompt], "Nothing more.")


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path = self.path.partition("?")[0]
        speak = next((speak for end, speak in _PROTOCOLS.items() if path.endswith(end)), None)
        if speak is None:
            return self.send_error(404)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in speak(self.server.next_step(request), uuid.uuid4().hex):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
        return None

    def log_message(self, *_): ...


def _anthropic(step, id):
    usage = {"input_tokens": getattr(step, "tokens", 10), "output_tokens": 10}
    message = {"id": f"msg_{id}", "role": "assistant", "model": "mock", "content": []}
    yield {"type": "message_start", "message": {"type": "message", **message, "usage": usage}}
    if isinstance(step, Call):
        block = {"type": "tool_use", "id": f"toolu_{id}", "name": step.name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    reason = "tool_use" if isinstance(step, Call) else "end_turn"
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
    yield {"type": "message_stop"}


def _openai(step, id):
    if not isinstance(step, Call):
        text = {"type": "output_text", "text": step}
        item = {"type": "message", "role": "assistant", "content": [text]}
    elif isinstance(step.arguments, str):
        item = {"type": "custom_tool_call", "name": step.name, "input": step.arguments}
    else:
        item = {"type": "function_call", "name": step.name, "arguments": json.dumps(step.arguments)}
        item |= {"namespace": step.namespace} if step.namespace else {}
    yield {"type": "response.created", "response": {"id": id}}
    yield {"type": "response.output_item.done", "item": {**item, "call_id": f"call_{id}"}}
    tokens = getattr(step, "tokens", 10)
    usage = {"input_tokens": tokens, "output_tokens": 0, "total_tokens": tokens}
    yield {"type": "response.completed", "response": {"id": id, "usage": usage}}


def _google(step, id):
    part = {"text": step}
    if isinstance(step, Call):
        part = {"functionCall": {"name": step.name, "args": step.arguments}}
    yield {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}


_PROTOCOLS = {"/messages": _anthropic, "/responses": _openai, ":streamGenerateContent": _google}
