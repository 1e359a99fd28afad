"""How each real harness is started, and how its model asks for a tool."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from .mock_model import Call

KEY = "made-up-key"


class Driver:
    """Starts a harness with a home of its own, and with nothing of the user's environment."""

    name: str
    #: Below ``node_modules``.
    program: str
    connect_options = ()
    resuming = ("--continue",)

    def __init__(self, modules, home, model):
        self.executable, self.home, self.model = next(modules.glob(self.program)), home, model
        kernel = {name: value for name, value in os.environ.items() if name.startswith("KK_")}
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        (scratch := home.with_name("scratch")).mkdir()
        self.env = {"HOME": str(home), "TMPDIR": str(scratch), "PATH": path, **kernel}

    def run(self, folder, prompt, *steps, resume=False):
        """Play one turn, and give the text of each request that the model got in it.

        With ``resume`` it is a further turn of the latest session.
        """
        heard = self.model.play(prompt, steps)
        self.turn(folder, prompt, self.resuming if resume else ())
        return heard

    def start(self, folder, *arguments, **env):
        done = subprocess.run(
            [self.executable, *arguments],
            cwd=folder,
            env=self.env | {"PWD": str(folder)} | env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
        )
        print(done.stdout, done.stderr)
        assert done.returncode == 0

    @contextmanager
    def running(self, folder, *arguments):
        """The harness as a process that stays, with a pipe to and from it."""
        env = self.env | {"PWD": str(folder)} | self.configure()
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(
            [self.executable, *arguments], cwd=folder, env=env, **pipes
        ) as process:
            try:
                yield process
            finally:
                process.terminate()

    def put(self, name, text):
        (file := self.home / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)


class ClaudeCode(Driver):
    name, program = "claude-code", "@anthropic-ai/claude-code-*/claude"

    permissions = (
        *("--permission-mode", "acceptEdits"),
        "--allowedTools=Bash,Read,Edit,Write,Agent,mcp__knowledge-kernel",
    )

    def configure(self):
        self.put(".claude/settings.json", '{"enableAllProjectMcpServers": true}')
        return {
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }

    def turn(self, folder, prompt, options):
        self.start(folder, "--print", prompt, *options, *self.permissions, **self.configure())

    @contextmanager
    def idle_after(self, folder, prompt):
        """Begin a turn, in a session that stays open."""
        streams = ("--input-format=stream-json", "--output-format=stream-json", "--verbose")
        with self.running(folder, "--print", *streams, *self.permissions) as process:
            message = {"type": "user", "message": {"role": "user", "content": prompt}}
            print(json.dumps(message), file=process.stdin, flush=True)
            next(line for line in process.stdout if json.loads(line)["type"] == "result")
            yield

    def read(self, path):
        return Call("Read", {"file_path": str(path)})

    def write(self, path, text):
        return Call("Write", {"file_path": str(path), "content": text})

    def shell(self, command):
        return Call("Bash", {"command": command})

    def kernel(self, tool, **arguments):
        return Call(f"mcp__knowledge-kernel__{tool}", arguments)

    def delegate(self, prompt, **more):
        order = {"description": "Help", "prompt": prompt, "run_in_background": False}
        return [Call("Agent", order | more)]


class Codex(Driver):
    """Its current models call every tool from a piece of JavaScript."""

    name, program = "codex", ".bin/codex"
    resuming = ("resume", "--last")

    def turn(self, folder, prompt, options):
        provider = f'name = "mock"\nbase_url = "{self.model.url}/v1"\nenv_key = "MOCK_KEY"'
        self.put(
            ".codex/config.toml", f'model_provider = "mock"\n[model_providers.mock]\n{provider}'
        )
        self.start(
            folder,
            # Nobody is there to say that the project and its hooks are trusted.
            *("exec", "--trust", "--dangerously-bypass-hook-trust", "--sandbox", "workspace-write"),
            # On a busy machine it would begin before the server has started.
            *("--config", "mcp_optional_startup_grace_ms=60000", *options, prompt),
            MOCK_KEY=KEY,
        )

    def read(self, path):
        return self.shell(f"cat {path}")

    def write(self, path, text):
        lines = "".join(f"+{line}\n" for line in text.splitlines())
        return self._call(
            "apply_patch", f"*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch"
        )

    def shell(self, command):
        return self._call("exec_command", {"cmd": command, "login": False})

    def kernel(self, tool, **arguments):
        return self._call(f"mcp__knowledge_kernel__{tool}", arguments)

    def delegate(self, prompt):
        order = {"task_name": "helper", "message": prompt, "fork_turns": "none"}
        wait = Call("wait_agent", {"timeout_ms": 120_000}, "collaboration")
        return [Call("spawn_agent", order, "collaboration"), wait]

    def _call(self, tool, given):
        return Call("exec", f"text(await tools.{tool}({json.dumps(given)}))")


class Gemini(Driver):
    name, program = "gemini", ".bin/gemini"
    connect_options = ("--user",)
    resuming = ("--resume", "latest")

    def turn(self, folder, prompt, options):
        file = self.home / ".gemini/settings.json"
        settings = json.loads(file.read_text()) | {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
        }
        file.write_text(json.dumps(settings))
        self.start(
            folder,
            *("--prompt", prompt, "--yolo", "--model", "gemini-2.5-pro", *options),
            GOOGLE_GEMINI_BASE_URL=self.model.url,
            GEMINI_API_KEY=KEY,
            GEMINI_CLI_TRUST_WORKSPACE="true",
            GEMINI_CLI_NO_RELAUNCH="true",
        )

    def read(self, path):
        return Call("read_file", {"file_path": str(path)})

    def write(self, path, text):
        return Call("write_file", {"file_path": str(path), "content": text})

    def shell(self, command):
        return Call("run_shell_command", {"command": command})

    def kernel(self, tool, **arguments):
        return Call(f"mcp_knowledge-kernel_{tool}", arguments | {"wait_for_previous": True})

    def delegate(self, prompt):
        return [Call("invoke_agent", {"agent_name": "generalist", "prompt": prompt})]


class OpenCode(Driver):
    name, program = "opencode", "opencode-*[0-9]/bin/opencode"

    def configure(self):
        provider = {"options": {"baseURL": f"{self.model.url}/v1", "apiKey": KEY}}
        settings = {"provider": {"anthropic": provider}, "model": "anthropic/claude-sonnet-4-5"}
        self.put(".config/opencode/opencode.json", json.dumps(settings))
        return {
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
            "npm_config_offline": "true",
        }

    def turn(self, folder, prompt, options):
        self.start(folder, "run", "--auto", *options, *prompt.split(), **self.configure())

    @contextmanager
    def idle_after(self, folder, prompt):
        with self.running(folder, "serve") as server:
            address = next(line for line in server.stdout if "http://" in line).split()[-1]
            self.turn(folder, prompt, ("--attach", address, "--dir", str(folder)))
            yield

    def read(self, path):
        return Call("read", {"filePath": str(path)})

    def write(self, path, text):
        return Call("write", {"filePath": str(path), "content": text})

    def shell(self, command):
        return Call("bash", {"command": command, "description": "Run it"})

    def kernel(self, tool, **arguments):
        return Call(f"knowledge-kernel_{tool}", arguments)

    def delegate(self, prompt):
        return [Call("task", {"description": "Help", "prompt": prompt, "subagent_type": "general"})]


DRIVERS = {driver.name: driver for driver in (ClaudeCode, Codex, Gemini, OpenCode)}
