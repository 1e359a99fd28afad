"""Through the real command and a real daemon, which is killed."""

import pytest
from soak import soak

from knowledge_kernel.protocol.control import stop_daemon
from knowledge_kernel.protocol.project import Project

pytestmark = pytest.mark.slow

NOTE = {"type": "note", "text": "It subtracted."}
# Made twice, this edit would show.
GROW = {"type": "edit", "path": "calc.sh", "old": "add() {", "new": "# Adds.\nadd() {"}


@pytest.mark.parametrize(
    "point",
    [
        "agent.edited",
        "agent.decided:3",
        "agent.checked:2",
        "agent.acted:4",
        "agent.applied",
        "mirror.written",
    ],
)
def test_a_killed_run_resumes_and_repeats_nothing(cli, model, bug, root, tmp_path, point):
    cli.run("llm", "add", "compatible", "scripted", "--url", model.url)
    model.say(bug.read, NOTE, GROW, bug.edit, bug.finish)
    stop_daemon(Project(root))
    doomed = cli.json("status", env={"KK_FAULT": point})["pid"]
    check = f"echo ran >> {tmp_path}/checks; {bug.check}"

    run = cli.json("agent", "run", "Make add add", "--check", check, "--apply", operator=True)

    assert cli.json("status")["pid"] != doomed
    assert run["verified"] and len(model.requests) == 5
    assert bug.file.read_text() == "# Adds.\nadd() {\n  echo $(($1 + $2))\n}\n"
    # At the start, at the finish, and in the project.
    assert (tmp_path / "checks").read_text().count("ran") == 3
    notes = cli.json("cypher", "MATCH (m:Memory {kind: 'observation'}) RETURN count(*)")
    assert notes["rows"] == [[1]] and len(cli.json("task", "list", "--all")["tasks"]) == 1
    assert "Completed and verified" in cli.run("agent", "show", run["id"]).stdout


def test_a_wait_for_approval_outlasts_the_daemon(cli, model, bug, root):
    cli.run("llm", "add", "compatible", "scripted", "--url", model.url)
    model.say(*bug.fix)
    printed = cli.run("agent", "run", "Make add add", "--check", bug.check).stdout
    stop_daemon(Project(root))
    cli.run(*printed.rpartition(" kk ")[2].split(), operator=True)
    assert cli.json("agent", "resume", printed.split()[0])["verified"] and bug.fixed


def test_the_soak_survives_its_faults():
    assert soak(seconds=10, seed=3)
