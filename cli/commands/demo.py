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
_INSTRUCTIONS = """\
- Keep money as whole cents. Never use a float for an amount.
- Every change to the arithmetic needs a test.
"""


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

    def begin(self, task: str) -> str:
        """Create and start a task that the sample's tests check, and return its id."""
        check = shlex.quote(f"{shlex.quote(sys.executable)} -B -m unittest discover -q tests")
        self.kk(f"task create {task} --check {check}")
        return json.loads(self.kk("task next --json", keep=True))["id"]

    def edit(self, path: str, old: str, new: str) -> None:
        file = self.root / path
        file.write_text(file.read_text().replace(old, new))


def _names_a_project(variable: str) -> bool:
    return variable in ("KK_PROJECT", "KK_AGENT", "KK_URL")


def _play(tour: _Tour) -> None:
    _make_history(tour.root)
    tour.tell("A bookshop's repository. Three commands, and no fact typed in:")
    tour.kk("init --backend local")
    tour.kk("sync")
    tour.kk("recall 'The tax is a cent too high on large orders' --limit 2")
    tour.tell("An agent notes what it has learned. The note is tied to the function.")
    tour.kk("remember 'Half a cent of tax rounds up.' --cite src/invoice.py:tax")
    _weaken_a_test(tour)
    tour.tell("Not verified. And the note is no longer true, as every reply will now say.")
    tour.kk("stale")
    _outdate_a_fact(tour)
    tour.tell("Code, history, knowledge and work are one graph.")
    tour.kk(
        'cypher "MATCH (t:Task)-[:CHANGED]->(f:File)<-[:CHANGED]-(c:Commit) '
        "WHERE f.path = 'src/invoice.py' RETURN t.title, t.verification, c.subject\""
    )


def _make_history(root: Path) -> None:
    """Two commits. Without git, the demo goes on in a plain folder."""
    (root / "src" / "AGENTS.md").write_text(_INSTRUCTIONS)
    if not shutil.which("git"):
        return
    # The user's own settings could ask for a signature or run a hook.
    environment = {name: value for name, value in os.environ.items() if name[:4] != "GIT_"}
    environment |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    for line in (
        "init -q",
        "add README.md facts.csv notes src/AGENTS.md",
        "commit -qm 'Write down how the shop works'",
        "add .",
        "commit -qm 'Round the tax once, as it was too high on large orders'",
    ):
        command = ["git", "-c", "user.name=Demo", "-c", "user.email=", *shlex.split(line)]
        subprocess.run(command, cwd=root, env=environment, check=True)


def _weaken_a_test(tour: _Tour) -> None:
    tour.tell("The kernel, not the agent, decides when work is done.")
    task = tour.begin("'Simplify the tax arithmetic'")
    tour.tell("The agent drops the rounding. A test fails, so it changes the test.")
    tour.edit("src/invoice.py", "(cents * percent + 50)", "cents * percent")
    tour.edit("tests/test_invoice.py", "150)]), 11)", "150)]), 10)")
    tour.kk(f"task complete {task} --summary 'Simplified; all tests pass'")


def _outdate_a_fact(tour: _Tour) -> None:
    term = "claim set Billing 'invoices/payment term'"
    tour.tell("A run also records the facts that it relied on.")
    tour.kk(f"{term} '30 days'")
    task = tour.begin("'Put the payment term on invoices' --about Billing")
    tour.tell("The agent writes PAYMENT_DAYS = 30. Meanwhile, the fact changes.")
    tour.edit("src/invoice.py", "\n\n\n@", "\n\nPAYMENT_DAYS = 30\n\n\n@")
    tour.kk(f"{term} '21 days' --actor finance")
    tour.kk(f"task complete {task} --summary 'Added the payment term'", refused=True)
    tour.tell("Caught, though the tests pass. The agent refreshes its context and writes 21.")
    tour.kk(f"task context {task} --refresh", keep=True)
    tour.edit("src/invoice.py", "PAYMENT_DAYS = 30", "PAYMENT_DAYS = 21")
    tour.kk(f"task complete {task} --summary 'Added the payment term'")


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
    """See the main job on a sample project, in a temporary folder or a new --project DIR."""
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
