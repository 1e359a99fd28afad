"""``kk hook HARNESS``: one event of a harness on standard input, the answer on standard output.

It runs before every prompt and tool call, so it loads little and leaves the rules to the daemon.
It gives up on a slow kernel. Exit status 2 would block the person, so only ``--wait`` gives it,
in the background, to wake the model.
"""

import json
import os
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from ..protocol.channel import Channel
from ..protocol.errors import USAGE_CODE, KernelError
from ..protocol.harnesses import HARNESSES, TIMEOUT_BEHIND, TIMEOUT_WITH_CHECKS, TIMEOUTS, Harness
from ..protocol.project import Project
from ..protocol.transports import open_transport
from .hook_events import Event

_USAGE = f"""\
Usage: kk hook HARNESS [--project DIR] [--agent SCOPE] [--actor NAME] [--timeout SECONDS] [--wait]

Answer the hook event on standard input. `kk connect` sets this up.
With --wait, wait for the tests that go on after a turn, and exit with 2 if the turn broke one.
HARNESS is one of: {", ".join(HARNESSES)}."""

#: Only these go to a team's server. The others concern this machine's files, which it cannot see.
_FOR_A_SERVER = ("hook start", "hook prompt", "hook shell")
_POLL_SECONDS = 1


def main() -> None:
    try:
        if "--help" in sys.argv:
            return print(_USAGE)
        harness, options = _arguments(sys.argv[2:])
        event = Event(harness, _input())
        if "--wait" in sys.argv:
            _wake_for_late_failure(event, options)
        elif answer := _answer(event, options):
            print(json.dumps(answer))
    except KernelError as error:
        if error.code != "no_project":
            _fail(error)
    except Exception as error:
        _fail(KernelError("hook_failed", f"The hook failed: {error}", hint="Run `kk doctor`."))


def _fail(error: KernelError) -> NoReturn:
    print(f"kk hook: error[{error.code}]: {error.message} {error.hint}", file=sys.stderr)
    sys.exit(1)


def _arguments(words: list[str]) -> tuple[Harness, dict[str, str]]:
    words = [part for word in words if word not in ("--json", "--wait") for part in _split(word)]
    name = words.pop(0) if words and words[0] in HARNESSES else "claude-code"
    options = dict(zip(words[::2], words[1::2], strict=False))
    known = options.keys() <= {"--project", "--agent", "--actor", "--timeout"}
    if len(words) % 2 or not known or not options.get("--timeout", "1").isdecimal():
        raise KernelError(
            USAGE_CODE,
            "The hook was given an argument that it does not take.",
            hint="See `kk hook --help`.",
        )
    return HARNESSES[name], options


def _split(word: str) -> list[str]:
    return word.split("=", 1) if word.startswith("--") else [word]


def _input() -> dict[str, Any]:
    try:
        content = b"" if sys.stdin.isatty() else sys.stdin.buffer.read()
        return {**json.loads(content.decode("utf-8-sig", "replace"))}
    except (ValueError, TypeError, RecursionError):
        return {}


def _answer(event: Event, options: dict[str, str]) -> dict[str, Any] | None:
    if refusal := event.refusal:
        return event.answer("", refusal)
    requests, project = list(event.requests()), options.get("--project")
    if not project and os.environ.get("KK_URL"):
        requests = [
            (op, args | {"folder": None} if "folder" in args else args)
            for op, args in requests
            if op in _FOR_A_SERVER
        ]
    elif not project and not os.environ.get("KK_PROJECT"):
        project = _project_around(event.cwd)
    if not (requests and event.moment):
        return None

    def wait(seconds: int) -> None:
        signal.alarm(int(options.get("--timeout", seconds)))

    def wait_for_checks(label: str, done: int, total: int | None) -> None:
        if event.moment == "stop" and not done:
            wait(TIMEOUT_WITH_CHECKS)

    signal.signal(signal.SIGALRM, _give_up)
    wait(TIMEOUTS[event.moment])
    caller: dict[str, Any] = dict(event.caller)
    if project or not os.environ.get("KK_URL"):
        # A team's server has a clock of its own.
        left = signal.getitimer(signal.ITIMER_REAL)[0]
        caller["deadline"] = time.time() + left + TIMEOUT_WITH_CHECKS * (event.moment == "stop")
    project = project and os.path.realpath(project)
    with suppress(OSError):
        # The daemon takes the worktree, and the paths in a command, from the caller's folder.
        os.chdir(event.cwd)
    actor = options.get("--actor") or os.environ.get("KK_ACTOR") or event.harness.name
    kernel = open_transport(project, agent=options.get("--agent"), actor=actor)
    said = {"context": "", "refusal": "", "notice": ""}
    for op, args in requests:
        # The harness cuts what exceeds its limit, which holds for all the replies together.
        room = event.harness.most_text - len(f"{said['context']}\n\n{said['refusal']}".encode())
        reply = kernel.call(op, caller | args | {"room": max(room, 0)}, wait_for_checks)
        said = {part: "\n".join(filter(None, (said[part], reply.get(part)))) for part in said}
    signal.alarm(0)
    return event.answer(**said)


def _wake_for_late_failure(event: Event, options: dict[str, str]) -> None:
    """It starts no daemon, so that `kk daemon stop` ends the waiting too."""
    named = options.get("--project") or os.environ.get("KK_PROJECT")
    if not named and os.environ.get("KK_URL"):
        return
    with suppress(OSError):
        os.chdir(event.cwd)
    project, parent = Project.find(named or _project_around(event.cwd)), os.getppid()
    actor = options.get("--actor") or os.environ.get("KK_ACTOR") or event.harness.name
    kernel = Channel(project, agent=options.get("--agent"), actor=actor, start=False)
    args = {"harness": event.harness.name, "session": event.caller["session"], "since": time.time()}
    reply: dict[str, Any] = {"is_pending": True}
    signal.alarm(TIMEOUT_BEHIND)
    with suppress(KernelError):
        while reply["is_pending"] and os.getppid() == parent:
            time.sleep(_POLL_SECONDS)
            reply = kernel.call("hook wake", args)
    if reply.get("refusal"):
        print(reply["refusal"], file=sys.stderr)
        sys.exit(2)


def _project_around(cwd: str) -> str | None:
    """The checkout that the session is in, unless its shell has left the project it began in."""
    opened, here = (
        Project.around(Path(folder).resolve()) if folder else None
        for folder in (os.environ.get("CLAUDE_PROJECT_DIR"), cwd)
    )
    found = here if here and (not opened or opened.socket == here.socket) else opened
    return found and str(found.root)


def _give_up(*_: object) -> NoReturn:
    print("kk hook: the kernel did not answer in time, so the event went ahead.", file=sys.stderr)
    sys.exit(0)
