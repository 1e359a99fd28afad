"""Whether a path may be written."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ...ontology.records import Claim
from .model import Policy
from .paths import matches, spellings

Verdict = Literal["human_gate", "denied", "outside_route", "allowed", "unclassified"]

# No policy can waive these, or an agent could talk the next policy into anything.
_KERNELS_OWN = ("/.kk/policy.yaml", "/.kk/config.toml")
_UNTOUCHABLE = ("/.kk/store/",)


@dataclass(frozen=True)
class WriteVerdict:
    #: From the project's root, unless it lies outside.
    path: str
    verdict: Verdict
    why: str

    @property
    def permitted(self) -> bool:
        return self.verdict in ("allowed", "unclassified")


@dataclass(frozen=True)
class WriteRules:
    """The policy as it binds one task, or with no ``type`` anybody."""

    policy: Policy
    type: str | None = None
    constraints: Sequence[Claim] = ()
    #: Patterns of human-gated paths that the operator has approved.
    approved: tuple[str, ...] = ()

    @property
    def protected(self) -> tuple[str, ...]:
        """Every pattern that guards something."""
        write = self.policy.write
        bound = (pattern for claim in self.constraints for pattern in claim.paths)
        return tuple(p for p in (*write.human_gate, *write.immutable, *bound) if p[:1] != "!")

    def verdict(self, root: Path, path: str | Path) -> WriteVerdict:
        """For a path that is about to be written: absolute, or from the root."""
        if (names := spellings(root, path)) is None:
            return WriteVerdict(str(path), "denied", "it lies outside the project")
        if (root / path).is_dir():
            return self.judge(names[-1], [f"{name}/" for name in names])
        return self.judge(names[-1], names)

    def judge(self, path: str, names: Sequence[str] = ()) -> WriteVerdict:
        """For a real path from the root. A rule against any of its ``names`` counts against it."""
        names, write = names or [path], self.policy.write

        def hit(patterns: tuple[str, ...]) -> bool:
            return any(matches(patterns, name) for name in names)

        gated = hit(_KERNELS_OWN) or hit(write.human_gate)
        if gated and not matches(self.approved, names[-1]):
            return WriteVerdict(path, "human_gate", "it needs the operator's approval")
        if hit(_UNTOUCHABLE) or hit(write.immutable):
            return WriteVerdict(path, "denied", "the policy makes it immutable")
        for claim in self.constraints:
            if hit(claim.paths):
                return WriteVerdict(path, "denied", f"the constraint {claim.id} protects it")
        if gated:
            return WriteVerdict(path, "allowed", "the operator approved it")
        if self.type is None:
            if hit(write.allowed):
                return WriteVerdict(path, "allowed", "the policy allows it")
            return WriteVerdict(path, "unclassified", "no rule of the policy names it")
        route = self.policy.routes.get(self.type)
        if route and matches(route.outputs, names[-1]):
            return WriteVerdict(path, "allowed", f"the route `{self.type}` allows it")
        return WriteVerdict(path, "outside_route", f"a `{self.type}` task may not change it")
