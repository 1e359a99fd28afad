"""The Codex CLI as a model: one ``codex exec`` for each call, under the user's own login."""

import asyncio
import json
import os
import shutil
import signal
import tempfile
from collections.abc import Callable
from contextlib import suppress
from subprocess import PIPE, CompletedProcess

from pydantic import BaseModel, ValidationError

from .interface import Completion, ModelFailure, Request, within

#: The model's name for "whichever Codex uses".
DEFAULT_MODEL = "default"

_QUICK_SECONDS = 15.0
# Codex is an agent with tools of its own, which would act outside the kernel's governance.
_TOOLS = (
    *("shell_tool", "unified_exec", "view_image", "apps", "plugins", "hooks", "multi_agent"),
    *("browser_use", "computer_use", "image_generation", "goals"),
)
_EXEC = (
    *("exec", "--json", "--ephemeral", "--skip-git-repo-check", "--ignore-user-config"),
    *("--sandbox", "read-only", "--config", 'web_search="disabled"'),
    *("--config", "tools.experimental_request_user_input.enabled=false"),
    *(word for tool in _TOOLS for word in ("--config", f"features.{tool}=false")),
)
# Codex's catalog gives each model further tools, which only another catalog turns off.
_NO_TOOLS: dict[str, object] = {
    **dict.fromkeys(("apply_patch_tool_type", "tool_mode", "multi_agent_version")),
    "experimental_supported_tools": [],
    "supports_search_tool": False,
}


class _Item(BaseModel):
    type: str = ""
    text: str = ""
    message: str = ""


class _Usage(BaseModel):
    input_tokens: int | None = None
    output_tokens: int | None = None


class _Event(BaseModel):
    type: str
    message: str = ""
    item: _Item = _Item()
    error: _Item = _Item()
    usage: _Usage = _Usage()


class CodexCommand:
    def models(self) -> list[str]:
        return [DEFAULT_MODEL, *(str(model.get("slug")) for model in _catalog())]

    def status(self, model: str) -> str:
        done = _codex(("login", "status"), "", _QUICK_SECONDS)
        if done.returncode != 0:
            raise ModelFailure("client_unavailable", "Codex is not logged in. Run `codex login`.")
        # Codex prints part of the key after a dash, so that is cut off.
        return _last_line(done.stderr + done.stdout).partition(" - ")[0]

    def complete(self, request: Request) -> Completion:
        # Without a login, Codex would retry until the deadline.
        self.status(request.model)
        arguments = [*_EXEC]
        if request.model != DEFAULT_MODEL:
            arguments.append(f"--model={request.model}")
        if request.effort:
            effort = "low" if request.effort == "none" else request.effort
            arguments += ["--config", f'model_reasoning_effort="{effort}"']
        prompt = "\n\n".join(f"<{m.role}>\n{m.content}\n</{m.role}>" for m in request.messages)
        with tempfile.NamedTemporaryFile("w", prefix="kk-codex-", suffix=".json") as file:
            if catalog := _catalog():
                print(
                    json.dumps({"models": [m | _NO_TOOLS for m in catalog]}), file=file, flush=True
                )
                arguments += ["--config", f"model_catalog_json={json.dumps(file.name)}"]
            done = _codex((*arguments, "-"), prompt, request.seconds, request.cancelled)
        return _completion(done)


def _catalog() -> list[dict[str, object]]:
    done = _codex(("debug", "models", "--bundled"), "", _QUICK_SECONDS)
    with suppress(ValueError, LookupError, TypeError):
        return [{**model} for model in json.loads(done.stdout)["models"]]
    return []


def _completion(done: CompletedProcess[str]) -> Completion:
    text, problem = "", _last_line(done.stderr)
    for line in done.stdout.split("\n"):
        try:
            event = _Event.model_validate_json(line)
        except ValidationError:
            continue
        if event.type == "item.completed" and event.item.type == "agent_message":
            text = event.item.text
        elif event.type in ("error", "turn.failed"):
            problem = event.message or event.error.message
        elif event.type == "turn.completed":
            return Completion(text, event.usage.input_tokens, event.usage.output_tokens)
    limited = any(cue in problem.lower() for cue in ("429", "rate limit", "usage limit"))
    raise ModelFailure(
        "provider_limit" if limited else "model_error",
        f"Codex exited with {done.returncode}: {problem[:300] or 'no reason given'}",
    )


def _codex(
    arguments: tuple[str, ...],
    stdin: str,
    seconds: float,
    cancelled: Callable[[], bool] = lambda: False,
) -> CompletedProcess[str]:
    if (program := shutil.which("codex")) is None:
        raise ModelFailure(
            "client_unavailable",
            "There is no `codex` on the daemon's PATH. Install it, then run `kk daemon stop`.",
        )

    async def converse(folder: str) -> CompletedProcess[str]:
        process = await asyncio.create_subprocess_exec(
            program,
            *arguments,
            cwd=folder,
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE,
            start_new_session=True,
        )
        try:
            out, err = await process.communicate(stdin.encode(errors="replace"))
        except asyncio.CancelledError:
            # The command is a launcher, and the work is done by its child.
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            await process.wait()
            raise
        return CompletedProcess(
            arguments,
            await process.wait(),
            out.decode(errors="replace"),
            err.decode(errors="replace"),
        )

    with tempfile.TemporaryDirectory(prefix="kk-codex-") as empty:
        return within(seconds, converse(empty), cancelled)


def _last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2]
