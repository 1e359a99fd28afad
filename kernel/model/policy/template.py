"""The policy file that ``kk init`` writes: the defaults, each with a comment."""

import json
from collections.abc import Sequence

from ..capabilities import DEFAULT_YAML as CAPABILITIES
from .schema import Policy, Profile


def default_text(tests: Sequence[str] = ()) -> str:
    policy = Policy()
    routes = "".join(
        f"  {name}:\n    outputs: {_list(route.outputs)}\n"
        + (f"    profile: {route.profile}\n" if route.profile else "")
        for name, route in policy.routes.items()
    )
    profiles = "".join(f"  {name}:\n    checks: []\n" for name in policy.profiles)
    commands = "".join(f"\n  - {json.dumps(test, ensure_ascii=False)}" for test in tests)
    return f"""\
# An edit takes effect when the operator runs `kk policy apply`.
# Paths are patterns as in .gitignore, in any letter case.

# The commands that run this project's tests. Every change is judged by them.
tests:{commands or " []"}

# Every context pack opens with these.
project:
  goal: ""
  decisions: []

# What each type of task may change. A type that is not here waits for a person's triage.
# A route may also say `plan_required: true`.
routes:
{routes}
# What a route's tasks must pass beside their own checks, such as checks: ["pytest -q"].
# With `check_required: true`, a task that would end as unverified is refused.
# With `human_gate: true`, the operator reviews the work before it completes.
# `timeout_seconds` limits each check and test command, and is {Profile.timeout_seconds} by default.
profiles:
{profiles}
# Work is verified only if it passes the tests as they stood when it began. Test files, their data
# and settings, and the scripts that commands name are known. Name any others, such as "/answers/".
# A pattern that starts with ! takes a usual one away.
judges: []

write:
  # Only with the operator's approval. That always holds for this file too.
  human_gate: {_list(policy.write.human_gate)}
  immutable: {_list(policy.write.immutable)}
  # Outside a task, a path in none of these three lists is unclassified.
  allowed: {_list(policy.write.allowed)}

read:
  # Every context pack points to these files.
  context: {_list(policy.read.context)}
  # Cold storage is never imported.
  cold: {_list(policy.read.cold)}

# Offered to each task that they suit, such as
# - {{id: reviewer, kind: subagent, task_fit: [code], description: Reads the diff.}}
tools: []
# A kind of tool that is left out here is not offered.
dispatch_order: {_list(policy.dispatch_order)}

runs:
  lease_seconds: {policy.runs.lease_seconds:g}
  retries: {policy.runs.retries}
  backoff_seconds: {policy.runs.backoff_seconds:g}
  # How long finished work stays in recall.
  retention_days: {policy.runs.retention_days:g}

messages:
  # When true, a message whose type has no contract is dropped.
  strict: false

{CAPABILITIES}"""


def _list(values: Sequence[str]) -> str:
    return json.dumps(list(values))
