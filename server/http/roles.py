"""What a token's role may ask for.

These are allow-lists: a new operation stays out of reach until somebody has checked that it runs
no command of the caller's choosing, reads no file of the server and shows no other scope.
"""

from typing import Literal

Role = Literal["reader", "writer"]


def _commands(groups: dict[str, str]) -> frozenset[str]:
    return frozenset(
        f"{group} {verb}".strip() for group, verbs in groups.items() for verb in verbs.split()
    )


_READS = _commands(
    {
        "": "recall boot stale sessions",
        "knowledge": "aspects assertions attributes claims conflicts entities entity groups "
        "history hygiene impact memories sources stats tree why",
        "ontology proposal": "list show",
        "task": "list ready receipt show why",
        "run": "list show",
        "state": "get history list",
        "handoff": "list show",
        "job": "list show",
        "message": "list",
        "note": "list",
        "hook": "start prompt shell",
    }
)
_WRITES = _commands(
    {
        "": "remember forget confirm",
        "ontology": "apply consolidate",
        "ontology aspect": "archive create rename",
        "ontology assertion": "add archive",
        "ontology claim": "add archive restore set supersede",
        "ontology entity": "alias archive create merge pin rename restore unmerge unpin",
        "ontology link": "archive create update",
        "ontology proposal": "apply reject",
        # Completing a task runs its checks, but only somebody at the server can have set those.
        "task": "block cancel complete context create defer edit next plan release reopen start",
        "run": "fail heartbeat pause resume retry stop",
        "state": "set",
        "handoff": "cancel create take",
        "job": "checkpoint plan reach",
        "message": "receive send",
        "note": "add",
    }
)

OPERATIONS: dict[Role, frozenset[str]] = {"reader": _READS, "writer": _READS | _WRITES}

#: No token may give these: they hold a command to run on the server, or name a file there.
#: An assertion about a file would tell its holder what the file says.
LOCAL_ARGUMENTS = frozenset({"check", "checks", "expects", "inputs", "outputs"})
