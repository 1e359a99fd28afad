"""``kk demo``: the main job, run with the real commands on a copy of the sample project."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from ...protocol.control import stop_daemon
from ...protocol.errors import KernelError
from ...protocol.project import Project
from ..output import say, style
from ..session import JsonFlag, ProjectOption, emit

_SAMPLE = Path(__file__).parents[2] / "datasets" / "demo"


class _Tour:
    def __init__(self, root: Path, *, quiet: bool) -> None:
        self.root = root
        self.steps: list[dict[str, Any]] = []
        self._quiet = quiet
        self._environment = {n: v for n, v in os.environ.items() if not _names_a_project(n)}

    def tell(self, text: str) -> None:
        if not self._quiet:
            say(style(f"\n# {text}", "cyan"))

    def kk(self, line: str, *, refused: bool = False, keep: bool = False) -> str:
        """Run a command as the user would see it; with ``keep``, return its output instead."""
        if not self._quiet and not keep:
            say(style(f"$ kk {line}", "bold"))
            sys.stdout.flush()
        done = subprocess.run(
            [sys.executable, "-P", "-m", "knowledge_kernel.cli", *shlex.split(line)],
            cwd=self.root,
            env=self._environment,
            stdout=subprocess.PIPE if self._quiet or keep else None,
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


def _names_a_project(variable: str) -> bool:
    return variable in ("KK_PROJECT", "KK_AGENT", "KK_URL")


def _play(tour: _Tour) -> None:
    tour.tell("A bookshop's notes become a graph, with no model and no API key.")
    tour.kk("init --backend local")
    tour.kk("import .")
    tour.kk("ontology extract --apply")
    tour.tell("A fact changes. The old value stays as history.")
    tour.kk("ontology claim set Billing 'invoices/payment term' '30 days' --reason 'New terms'")
    tour.kk("knowledge tree Billing")
    tour.tell("Before it acts, an agent gets the rules that bind it, the facts and the evidence.")
    tour.kk("recall 'how does billing round tax?' --limit 3")

    tour.tell("The kernel, not the agent, decides when work is done.")
    check = shlex.quote(f"{shlex.quote(sys.executable)} -B -m unittest discover -q tests")
    tour.kk(
        "task create 'Put the payment term on invoices' --type code --about Billing "
        f"--output src/invoice.py --check {check}"
    )
    task = json.loads(tour.kk("task list --json", keep=True))["tasks"][0]["id"]
    tour.kk(f"task start {task}")
    source = tour.root / "src" / "invoice.py"
    source.write_text(f"{source.read_text()}\n\nPAYMENT_DAYS = 30\n")
    tour.tell("The agent writes PAYMENT_DAYS = 30. Meanwhile, the fact that it relied on changes.")
    tour.kk("ontology claim set Billing 'invoices/payment term' '21 days' --actor finance")
    tour.kk(f"task complete {task} --summary 'Added the payment term'", refused=True)
    tour.tell("Caught, though the tests pass. The agent refreshes its context and writes 21.")
    tour.kk(f"task context {task} --refresh", keep=True)
    source.write_text(source.read_text().replace("PAYMENT_DAYS = 30", "PAYMENT_DAYS = 21"))
    tour.kk(f"task complete {task} --summary 'Added the payment term'")

    tour.tell("All of it can be audited in Cypher.")
    tour.kk("audit run changed-facts")
    tour.kk("audit verify")


def demo(json: JsonFlag = False, project: ProjectOption = None) -> None:
    """See the main job on a sample project, in a temporary folder or a new --project DIR."""
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(project or f"{scratch}/bookshop").expanduser()
        shutil.copytree(_SAMPLE, root, ignore=shutil.ignore_patterns("__pycache__"))
        tour = _Tour(root, quiet=json)
        try:
            _play(tour)
        finally:
            stop_daemon(Project(root))
    if json:
        emit("demo", {"project": project, "steps": tour.steps}, json)


COMMANDS = {"demo": demo}
