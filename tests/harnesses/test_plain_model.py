"""Codex as the built-in agent's model, where it must not act by itself."""

import json
import os
import shlex

import pytest

from knowledge_kernel.kernel.autonomy.models.records import provider_for
from knowledge_kernel.llm.endpoints import Endpoint
from knowledge_kernel.llm.interface import Message, Request

from .drivers import KEY


@pytest.mark.parametrize("agent", ["codex"], indirect=True)
def test_it_is_offered_no_tool(agent, model, tmp_path, monkeypatch):
    agent.put(".codex/auth.json", json.dumps({"OPENAI_API_KEY": KEY}))
    variables = [f"{name}={value}" for name, value in agent.env.items()]
    provider = f'model_providers.mock={{name="mock", base_url="{model.url}/v1"}}'
    start = shlex.join(["env", "-i", *variables, str(agent.executable)])
    to_mock = shlex.join(["--config", 'model_provider="mock"', "--config", provider])
    (tmp_path / "codex").write_text(f'#!/bin/sh\nexec {start} "$@" {to_mock}\n')
    (tmp_path / "codex").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    messages = (Message("user", "Hello"),)
    request = Request(model="default", messages=messages, max_tokens=100, seconds=120)
    assert provider_for(Endpoint("codex")).complete(request).text.startswith("Noted")
    [sent] = model.asides
    assert not [tool for part in (sent, *sent["input"]) for tool in part.get("tools", ())]
