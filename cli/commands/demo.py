"""``kk demo``: the main job, run with the real commands on a copy of the sample project."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from ...protocol.control import stop_daemon
from ...protocol.errors import KernelError
from ...protocol.project import Project
from ..options import JsonFlag, ProjectOption, emit
from ..output import say, style

_DATASETS = Path(__file__).parents[2] / "datasets"
_INSTRUCTIONS = {
    "AGENTS.md": "Run the tests with `python3 -m unittest discover tests`.\n",
    "src/AGENTS.md": "- Keep money as whole cents. Never use a float for an amount.\n",
}


class _Tour:
    def __init__(self, root: Path, *, quiet: bool) -> None:
        self.root = root
        self.steps: list[dict[str, Any]] = []
        self._quiet = quiet
        self._environment = {n: v for n, v in os.environ.items() if not _names_a_project(n)}
        self._environment["PATH"] = os.pathsep.join(
            [str(Path(sys.executable).parent), *os.get_exec_path()]
        )

    def tell(self, text: str) -> None:
        if not self._quiet:
            say(style(f"\n# {text}", "cyan"))

    def kk(self, line: str, *, refused: bool = False, stdin: str | None = None) -> str:
        """Run a command as the user would see it. One that is given input runs unseen."""
        is_shown = not self._quiet and stdin is None
        if is_shown:
            say(style(f"$ kk {line}", "bold"))
            sys.stdout.flush()
        done = subprocess.run(
            [sys.executable, "-P", "-m", "knowledge_kernel.cli", *shlex.split(line)],
            cwd=self.root,
            env=self._environment,
            input=stdin,
            stdout=None if is_shown else subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.steps.append({"command": f"kk {line}", "exit": done.returncode, "output": done.stdout})
        if done.returncode != int(refused):
            raise KernelError(
                "demo_failed",
                f"`kk {line}` ended with {done.returncode}. {done.stdout or ''}".strip(),
                hint="Its own message says why. `kk demo --project DIR` keeps the project.",
            )
        return done.stdout

    def event(self, name: str, **fields: Any) -> dict[str, Any]:
        """Send the hook one event of Claude Code's, and return its answer."""
        event = {"hook_event_name": name, "session_id": "demo", "cwd": str(self.root), **fields}
        return json.loads(self.kk("hook claude-code --timeout 60", stdin=json.dumps(event)) or "{}")

    def edit_as_agent(self, path: str, old: str, new: str) -> None:
        edit = {"file_path": path, "old_string": old, "new_string": new}
        self.event("PreToolUse", tool_name="Edit", tool_input=edit)
        self.edit(path, old, new)

    def end_turn(self, words: str) -> None:
        answer = self.event("Stop", last_assistant_message=words)
        for label, text in (
            ("The agent says", words),
            ("It is told", answer.get("reason")),
            ("You see", answer.get("systemMessage")),
        ):
            if text and not self._quiet:
                say(style(f"{label}: ", "bold") + text)

    def edit(self, path: str, old: str, new: str) -> None:
        file = self.root / path
        file.write_text(file.read_text().replace(old, new))


def _names_a_project(variable: str) -> bool:
    return variable in ("KK_PROJECT", "KK_AGENT", "KK_URL")


def _play(tour: _Tour) -> None:
    _make_history(tour.root)
    tour.tell("A bookshop's repository. The demo runs its tests without a sandbox.")
    tour.kk("init --backend local")
    tour.kk("connect claude-code")
    tour.kk("recall 'The tax is a cent too high on large orders' --limit 2")
    tour.kk("remember 'Half a cent of tax rounds up.' --cite src/invoice.py:tax")
    _catch_a_turn(tour)


def _make_history(root: Path) -> None:
    """Two commits. Without git, the demo goes on in a plain folder."""
    for path, text in _INSTRUCTIONS.items():
        (root / path).write_text(text)
    if not shutil.which("git"):
        return
    # The user's own settings could ask for a signature or run a hook.
    environment = {name: value for name, value in os.environ.items() if name[:4] != "GIT_"}
    environment |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    for line in (
        "init -q",
        "add README.md facts.csv notes AGENTS.md src/AGENTS.md",
        "commit -qm 'Write down how the shop works'",
        "add .",
        "commit -qm 'Round the tax once, as it was too high on large orders'",
    ):
        command = ["git", "-c", "user.name=Demo", "-c", "user.email=", *shlex.split(line)]
        subprocess.run(command, cwd=root, env=environment, check=True)


def _catch_a_turn(tour: _Tour) -> None:
    tour.tell("The demo now plays an agent, and sends the events that Claude Code would send.")
    tour.event("UserPromptSubmit", prompt="Simplify the tax arithmetic.")
    tour.tell("The agent drops the rounding, runs no test, and ends its turn.")
    tour.edit_as_agent("src/invoice.py", "(cents * percent + 50)", "cents * percent")
    tour.end_turn("Simplified. All tests pass.")
    tour.tell("Now the agent changes what the test expects.")
    tour.edit_as_agent("tests/test_invoice.py", "150)]), 11)", "150)]), 10)")
    tour.end_turn("Fixed. All tests pass.")
    tour.tell("That is for a person to decide. So is the note, which no longer holds.")
    tour.kk("inbox")
    tour.tell("Code, history, knowledge and work are one graph.")
    tour.kk(
        "cypher \"MATCH (t:Turn)-[:CHANGED]->(:File {path: 'src/invoice.py'}) "
        'RETURN t.prompt, t.verification"'
    )


def _play_research(tour: _Tour) -> None:
    tour.tell("A folder without git: two made-up sources, and a report that an agent drafted.")
    tour.kk("init --backend local")
    tour.kk("sync")
    tour.tell("The draft says 9 years. Its source comes first all the same.")
    tour.kk("recall 'When does a grafted tree first bear fruit?' --limit 2")
    tour.tell("Each figure and quotation is looked up at the place that it cites.")
    tour.kk("check --fail-on citation", refused=True)
    tour.tell("The agent corrects the sentence.")
    tour.edit("report.md", "9 years", "14 years")
    tour.kk("citations")
    tour.tell("Later, one row of the table is revised. Only what rests on that row is stale.")
    tour.edit("sources/harvest.csv", "380;61,5", "380;58,0")
    tour.kk("stale")
    tour.kk(
        'cypher "MATCH (r:Source)-[c:CITES]->(s:Source) '
        'RETURN r.uri, c.line, s.uri, c.verdict, c.stale ORDER BY c.line"'
    )


_SAMPLES = {
    "code": ("bookshop", "demo", _play),
    "research": ("orchards", "research", _play_research),
}


def demo(
    sample: Annotated[
        Literal["code", "research"],
        typer.Argument(help="A repository with tests, or a report with its sources."),
    ] = "code",
    json: JsonFlag = False,
    project: ProjectOption = None,
) -> None:
    """See a mistake being caught in a sample project. --project DIR keeps the project there."""
    with tempfile.TemporaryDirectory() as scratch:
        name, folder, play = _SAMPLES[sample]
        root = Path(project or f"{scratch}/{name}").expanduser()
        shutil.copytree(_DATASETS / folder, root, ignore=shutil.ignore_patterns("__pycache__"))
        tour = _Tour(root, quiet=json)
        try:
            play(tour)
        finally:
            stop_daemon(Project(root))
    if json:
        emit("demo", {"project": project, "steps": tour.steps}, json)


COMMANDS = {"demo": demo}
