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
  # Fetching and reading the project's files.
  read: allow
  # Writing a mirror's file, and making a plan.
  propose_patch: allow
  # Running commands and checks.
  execute: allow
  # Fetching a URL or a repository.
  network: ask
  # Using a leased secret, or fetching a file such as .env.
  credential: ask
  # Applying a plan, and rolling it back.
  sync_back: allow
  # A name covers its subdomains, and an address range is written 10.0.0.0/8.
  # If allowed_hosts is not empty, nothing else may be fetched from.
  allowed_hosts: []
  blocked_hosts: []
  # When true, a mirror that declares no check cannot offer its last command as one.
  declared_checks_only: false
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
