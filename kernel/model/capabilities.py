"""The ``capabilities`` part of the policy: what a project lets its agents do."""

from dataclasses import dataclass
from typing import Literal, get_args

Layer = Literal["read", "propose_patch", "execute", "network", "credential", "sync_back"]
Rule = Literal["allow", "ask", "deny"]

LAYERS: tuple[Layer, ...] = get_args(Layer)
_LOOSEST_FIRST: tuple[Rule, ...] = get_args(Rule)

DEFAULT_YAML = """\
# Each layer is allow, ask (the operator approves it for one run) or deny.
capabilities:
  read: allow
  propose_patch: allow
  execute: allow
  network: ask
  credential: ask
  sync_back: allow
  # A name covers its subdomains; an address range is written 10.0.0.0/8.
  allowed_hosts: []
  blocked_hosts: []
"""


@dataclass(frozen=True)
class Capabilities:
    read: Rule = "allow"
    propose_patch: Rule = "allow"
    execute: Rule = "allow"
    network: Rule = "ask"
    credential: Rule = "ask"
    sync_back: Rule = "allow"
    #: When not empty, nothing else may be fetched from.
    allowed_hosts: tuple[str, ...] = ()
    blocked_hosts: tuple[str, ...] = ()
    #: A mirror that declares no check cannot offer its last command as one.
    declared_checks_only: bool = False

    def rule(self, layer: Layer) -> Rule:
        return getattr(self, layer)


def strictest(*rules: Rule) -> Rule:
    return max(rules, key=_LOOSEST_FIRST.index)
