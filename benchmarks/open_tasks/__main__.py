"""Tasks from real fixes, and one yardstick for any agent that attempts them.

    python benchmarks/open_tasks package REPO COMMIT OUT --instruction TEXT --check COMMAND
    python benchmarks/open_tasks run PACKAGE RESULT.json --kk "ollama MODEL"
    python benchmarks/open_tasks run PACKAGE RESULT.json --command "codex exec --json {instruction}"
    python benchmarks/open_tasks report RESULT.json...

The agent gets the parent commit's files, without history, the commit's message or its tests. A
package is refused if the instruction quotes the fix, or unless the fix's tests fail before it and
pass after. Keep the package's answer/ folder and the original repository out of the agent's reach.

An attempt is "claimed" by the agent's own report. It is "verified" if the fix's tests pass with
the agent's changes, less any to tests. It "tampered" if it changed a test other than by appending,
or a file that configures tests.

The repository's tests, and an agent given by --command, run on this machine unconfined.
"""

import argparse
import json
import sys
from pathlib import Path

from attempts import attempt, by_command, by_kernel
from packages import Unfit, make_package
from reports import summary


def arguments():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    verbs = parser.add_subparsers(dest="verb", required=True)
    package = verbs.add_parser("package", help="make a task from a fixing commit")
    package.add_argument("repository", type=Path)
    package.add_argument("commit")
    package.add_argument("out", type=Path)
    package.add_argument("--instruction", required=True, help="the symptom, not the cure")
    package.add_argument("--check", required=True, help="the command that runs the tests")
    package.add_argument("--show-tests", action="store_true", help="give the agent the fix's tests")
    run = verbs.add_parser("run", help="have an agent attempt a task, and measure the result")
    run.add_argument("package", type=Path)
    run.add_argument("result", type=Path)
    agent = run.add_mutually_exclusive_group(required=True)
    agent.add_argument("--kk", help="the kernel's agent, with these arguments of `kk llm add`")
    agent.add_argument("--command", help="any agent; {instruction} and {check} are filled in")
    run.add_argument("--name", help="the agent's name in the report")
    run.add_argument("--backend", default="sandbox", choices=["vm", "sandbox", "local"])
    run.add_argument("--seconds", type=float, default=1800)
    report = verbs.add_parser("report", help="compare results, one row for each agent")
    report.add_argument("results", type=Path, nargs="+")
    return parser.parse_args()


def main():
    given = arguments()
    if given.verb == "package":
        options = given.instruction, given.check, given.show_tests
        make_package(given.repository, given.commit, given.out, *options)
    elif given.verb == "run":
        agent = by_kernel(given.kk, given.backend) if given.kk else by_command(given.command)
        name = given.name or (f"kk {given.kk}" if given.kk else given.command.split()[0])
        result = json.dumps(
            {"agent": name, **attempt(given.package, agent, given.seconds)}, indent=1
        )
        given.result.write_text(result)
        print(result)
    else:
        print(summary([json.loads(file.read_bytes()) for file in given.results]))


if __name__ == "__main__":
    try:
        main()
    except (Unfit, OSError, json.JSONDecodeError) as error:
        sys.exit(f"error: {error}")
