import json
import os
import time
from email.utils import formatdate

import psutil
import pytest
from pydantic import BaseModel
from scripted_model import Raw, ScriptedServer

from knowledge_kernel.kernel.autonomy.models.records import provider_for
from knowledge_kernel.llm.answers import parse_answer, wire_schema
from knowledge_kernel.llm.endpoints import Endpoint
from knowledge_kernel.llm.interface import Completion, Message, ModelFailure, Request


class Answer(BaseModel):
    word: str


def request(**fields):
    usual = {"model": "m", "messages": (Message("user", "Hello"),), "max_tokens": 9, "seconds": 60}
    return Request(**usual | fields)


def failure_of(function, *args):
    with pytest.raises(ModelFailure) as caught:
        function(*args)
    return caught.value


@pytest.mark.parametrize(
    ("text", "word"),
    [
        ('Sure {of it}!\n```json\n{"word": "a}"}\n```', "a}"),
        ('<think>{"word": "no"}</think>{"word": "yes"}', "yes"),
        ('Let me see. <think>{"word": "no"}</think>\n{"word": "yes"}', "yes"),
        ('Perhaps {"word": "no"}?\n</think>\n{"word": "yes"}', "yes"),
        ('<think>a</think><think>{"word": "no"}</think>{"word": "yes"}', "yes"),
        ('{"word": "<think>a</think>"}', "<think>a</think>"),
        ('{"word": "two\nlines"}', "two\nlines"),
        ('{"word": "half \\ud800"}', "half \ufffd"),
    ],
)
def test_the_object_is_found_in_what_a_model_wrote(text, word):
    assert parse_answer(Answer, Completion(text)).word == word


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("", "format_error"),
        ('<think>Perhaps {"word": "no"}, or', "format_error"),
        ('{"outer": {"word": "inner"}', "format_error"),
        ('{"a":' * 100_000, "format_error"),
        ('{"word": 1}', "invalid_kwargs"),
    ],
    ids=["empty", "only a thought", "cut", "deep", "wrong"],
)
def test_a_bad_answer_has_its_kind(text, kind):
    assert failure_of(parse_answer, Answer, Completion(text)).kind == kind


@pytest.mark.parametrize(
    ("url", "remote"),
    [
        ("http://localhost:1", False),
        ("http://[::1]:1/v1/", False),
        ("http://127.0.0.1.example.org", True),
        ("http://192.168.0.2", True),
    ],
)
def test_only_loopback_is_local(url, remote):
    assert Endpoint.of("compatible", url, None, None).is_remote() == remote


@pytest.mark.parametrize(
    "url", [None, "localhost:1", "http://a:b@c", "http://a?key=1", "http://a:b"]
)
def test_a_bad_url_is_refused(url, refused):
    refused("invalid_endpoint", Endpoint.of, "compatible", url, None, None)


def test_openai_gets_the_fields_that_its_thinking_models_take():
    sent = []
    with ScriptedServer(lambda body: sent.append(body) or "Hi") as server:
        provider_for(Endpoint("openai", server.url)).complete(request(effort="none"))
    assert sent[0].keys() == {"model", "messages", "max_completion_tokens", "reasoning_effort"}


@pytest.mark.parametrize("body", ["", "null", '{"choices": []}', '{"choices": [{"message": 1}]}'])
def test_a_reply_of_another_shape_is_a_failure(body):
    with ScriptedServer(lambda _: Raw(200, body)) as server:
        provider = provider_for(Endpoint("compatible", server.url))
        assert failure_of(provider.complete, request()).kind == "model_error"


def answered(provider, response, **fields):
    """The completion or the failure, and the server with the body that it was ``sent``."""
    with ScriptedServer(lambda body: setattr(server, "sent", body) or response) as server:
        try:
            return provider_for(Endpoint(provider, server.url)).complete(request(**fields)), server
        except ModelFailure as failure:
            return failure, server


def test_anthropic_gets_its_own_shape_of_request():
    content = [{"type": "thinking", "thinking": "Hm"}, {"type": "text", "text": "Hi"}]
    usage = {"input_tokens": 7, "output_tokens": 2}
    reply = Raw(200, json.dumps({"content": content, "stop_reason": "max_tokens", "usage": usage}))
    messages = (Message("system", "Be brief."), Message("user", "Hello"))
    completion, server = answered("anthropic", reply, messages=messages, schema=wire_schema(Answer))
    assert completion == Completion("Hi", 7, 2, cut_off=True)
    assert server.sent["system"] == "Be brief."
    assert server.sent["messages"] == [{"role": "user", "content": "Hello"}]
    assert server.sent["output_config"]["format"]["schema"]["additionalProperties"] is False
    assert {"anthropic-version", "x-api-key"} <= server.headers.keys()


@pytest.mark.parametrize("provider", ["compatible", "anthropic"])
def test_somebody_elses_server_gets_nothing_from_the_environment(provider, monkeypatch):
    for name in ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_API_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(name, "private")
    for name in ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"):
        monkeypatch.setenv(name, "X-Team: private\nAuthorization: private")
    headers = answered(provider, Raw(500))[1].headers
    assert headers and "private" not in json.dumps(headers)


@pytest.mark.parametrize(
    ("header", "value", "seconds"),
    [
        ("retry-after", "1.5", 1.5),
        ("retry-after-ms", "250", 0.25),
        ("retry-after", formatdate(0, usegmt=True), 0),
        ("retry-after", "nan", None),
    ],
)
def test_a_wait_is_honoured_however_it_is_spelled(header, value, seconds):
    failure = answered("compatible", Raw(529, headers={header: value}))[0]
    assert (failure.kind, failure.retry_after) == ("provider_limit", seconds)


def test_a_wait_until_a_date_is_the_time_left():
    date = formatdate(time.time() + 3600, usegmt=True)
    assert (
        3000 < answered("anthropic", Raw(429, headers={"retry-after": date}))[0].retry_after < 3601
    )


def test_an_error_inside_a_200_and_content_in_parts_are_read():
    error = Raw(200, json.dumps({"error": {"code": 429, "message": "Slow down"}}))
    failure = answered("compatible", error)[0]
    assert failure.kind == "provider_limit" and "Slow down" in failure.detail
    parts = [{"type": "thinking", "thinking": []}, {"type": "text", "text": "Hi"}]
    reply = Raw(200, json.dumps({"choices": [{"message": {"content": parts}}]}))
    assert answered("compatible", reply)[0].text == "Hi"


@pytest.fixture
def codex(tmp_path, monkeypatch):
    """Puts a stand-in first on the PATH, which runs the given shell lines for ``exec``."""
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")

    def install(lines, login="echo 'Logged in using an API key - sk-ab***cd' >&2; exit 0"):
        others = f'[ "$1" = debug ] && exit; [ "$1" = login ] && {{ {login}; }}'
        (tmp_path / "codex").write_text(f"#!/bin/sh\n{others}\n{lines}\n")
        (tmp_path / "codex").chmod(0o755)
        return provider_for(Endpoint("codex"))

    return install


def events(*events):
    return "\n".join(f"echo '{json.dumps(event)}'" for event in events)


def test_codex_answers_through_its_events_with_its_shell_off(codex, tmp_path):
    said = events(
        {"type": "item.completed", "item": {"type": "reasoning", "text": "Hm"}},
        {"type": "item.completed", "item": {"type": "agent_message", "text": "Hi"}},
        {"type": "turn.completed", "usage": {"input_tokens": 7, "output_tokens": 2}},
    )
    provider = codex(f'{{ echo "$@"; cat; }} > {tmp_path}/given; echo noise\n{said}')
    assert provider.status("m") == "Logged in using an API key"
    assert provider.complete(request()) == Completion("Hi", 7, 2)
    given = (tmp_path / "given").read_text()
    assert "features.shell_tool=false" in given and "read-only" in given and "Hello" in given


def test_codex_without_a_login_or_over_its_limit(codex):
    assert "codex login" in failure_of(codex("", login="exit 1").complete, request()).detail
    limited = codex(events({"type": "turn.failed", "error": {"message": "Hit the usage limit"}}))
    assert failure_of(limited.complete, request()).kind == "provider_limit"


def test_a_dropped_codex_leaves_no_process(codex, tmp_path):
    pid = tmp_path / "pid"
    provider = codex(f"sleep 600 & echo $! > {pid}.new; mv {pid}.new {pid}; wait")
    assert failure_of(provider.complete, request(cancelled=pid.exists)).kind == "cancelled"
    child = int(pid.read_text())
    assert not psutil.pid_exists(child) or psutil.Process(child).status() == psutil.STATUS_ZOMBIE
