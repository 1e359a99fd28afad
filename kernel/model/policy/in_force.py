"""The copy of the policy that is in the graph, which alone is in force."""

import hashlib
from datetime import datetime
from functools import lru_cache

from ....ontology.readers import limits
from ....ontology.readers.text import read_text
from ....ontology.readers.yamlfile import parse_yaml_as
from ....operations import Context
from ....protocol.errors import KernelError
from ....protocol.project import Project
from ....store.draft import Draft
from ....store.records import Node
from ....store.view import View
from .guards import POLICY_FILE as POLICY_FILE
from .schema import Policy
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


@lru_cache(maxsize=8)
def parse_policy(text: str) -> Policy:
    try:
        return parse_yaml_as(text, Policy, name=POLICY_FILE)
    except KernelError as error:
        fault = error.message.replace("Value error, ", "")
        raise KernelError(
            "invalid_policy",
            f"{fault} The policy in force is unchanged.",
            hint="Mend that line; `kk policy check` tells when the file is valid.",
            **error.details,
        ) from None


def put_in_force(ctx: Context, draft: Draft, text: str) -> AppliedPolicy:
    """The caller has made sure that the operator wants this."""
    ctx.node.note_given(parse_policy(text).checks)
    old = applied_policy(draft)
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
    """The policy in force. A store that has none, as in a fresh clone, takes the project's file."""
    if applied := applied_policy(draft):
        return applied
    written = ctx.project.policy_file.exists()
    return put_in_force(ctx, draft, policy_text(ctx.project) if written else default_text())
