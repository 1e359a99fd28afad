"""The copy of the policy that is in the graph, which alone is in force."""

import hashlib
from datetime import datetime

from ....operations import Context
from ....protocol.project import Project
from ....protocol.text import decode
from ....store.draft import Draft
from ....store.records import Node
from ....store.view import View
from ....workspace import limits
from ....workspace.text import read_text
from .parsing import parse_policy
from .schema import POLICY_FILE, Policy
from .template import default_text

_ID = "policy"


class AppliedPolicy(Node, table="Policy"):
    version: int
    text: str = ""
    hash: str
    actor: str
    applied_at: datetime


def applied_policy(graph: View) -> AppliedPolicy | None:
    return graph.get(AppliedPolicy, _ID)


def policy_in_force(graph: View) -> Policy:
    applied = applied_policy(graph)
    return parse_policy(applied.text if applied else "")


def policy_text(project: Project) -> str:
    """What the file says now, whether or not that is valid or in force."""
    return read_text(project.policy_file, limit=limits.YAML_CHARS)


def put_in_force(ctx: Context, draft: Draft, text: str) -> AppliedPolicy:
    """The caller has made sure that the operator wants this."""
    ctx.node.note_given(parse_policy(text).commands)
    old = applied_policy(draft)
    ctx.project.keep_policy(text)
    if old and old.text == text:
        return old
    applied = AppliedPolicy(
        id=_ID,
        version=old.version + 1 if old else 1,
        text=text,
        hash=hashlib.sha256(text.encode()).hexdigest(),
        actor=ctx.actor,
        applied_at=draft.now,
    )
    return draft.put(applied)


def adopt_policy(ctx: Context, draft: Draft) -> AppliedPolicy:
    """The policy in force. A store that has none, as in a fresh clone, takes the project's."""
    return applied_policy(draft) or put_in_force(ctx, draft, first_text(ctx) or default_text())


def first_text(ctx: Context) -> str | None:
    """The committed policy, so that an edit made before the first call eases nothing."""
    file = ctx.tree.committed.get(POLICY_FILE)
    if content := file and ctx.checkout.blobs({POLICY_FILE: file}).get(POLICY_FILE):
        return decode(content, name=POLICY_FILE)
    return policy_text(ctx.project) if ctx.project.policy_file.exists() else None
