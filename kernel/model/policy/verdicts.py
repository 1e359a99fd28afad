"""Whether a path may be written."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from textwrap import shorten
from typing import Literal

from ....ontology.rules.rule import Rule
from ....protocol.errors import KernelError
from ....workspace.patterns import matches, spellings
from .schema import POLICY_FILE, SETTINGS_FILE, Policy

Verdict = Literal["human_gate", "denied", "outside_route", "allowed", "unclassified"]
_QUOTED_CHARACTERS = 200

# No policy can waive these, or an agent could rewrite the policy that comes next.
KERNELS_OWN = (f"/{POLICY_FILE}", f"/{SETTINGS_FILE}")
UNTOUCHABLE = ("/.kk/store/", "/.git/kk/")


@dataclass(frozen=True)
class WriteVerdict:
    #: From the project's root, unless it lies outside.
    path: str
    verdict: Verdict
    why: str
    #: The id of the rule that protects it, whose words ``why`` quotes.
    rule: str | None = None

    @property
    def unquoted(self) -> str:
        """``why`` for a record that every scope reads, and so without the rule's words."""
        return f"the constraint {self.rule} protects it" if self.rule else self.why

    @property
    def permitted(self) -> bool:
        return self.verdict in ("allowed", "unclassified")


def write_denied(refused: Sequence[WriteVerdict], hint: str) -> KernelError:
    return KernelError(
        "write_denied",
        " ".join(f"Do not write {verdict.path}: {verdict.why}." for verdict in refused),
        hint=hint,
        verdicts=[asdict(verdict) for verdict in refused],
    )


@dataclass(frozen=True)
class WriteRules:
    """The policy as it binds one task, or with no ``type`` anybody."""

    policy: Policy
    type: str | None = None
    #: The enforced rules that bind the work.
    constraints: Sequence[Rule] = ()
    #: Patterns of human-gated paths that the operator has approved.
    approved: tuple[str, ...] = ()
    #: Enforced rules for other paths, which bind as soon as one of those is to be written.
    elsewhere: Sequence[Rule] = ()

    @property
    def every_rule(self) -> list[Rule]:
        return [*self.constraints, *self.elsewhere]

    @property
    def checks(self) -> list[str]:
        """The commands that the binding rules demand."""
        return [rule.check for rule in self.constraints if rule.check]

    @property
    def protected(self) -> tuple[str, ...]:
        """Every pattern that guards something."""
        write = self.policy.write
        bound = (pattern for rule in self.every_rule for pattern in rule.protects)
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

        gated = hit(KERNELS_OWN) or hit(write.human_gate)
        if gated and not matches(self.approved, names[-1]):
            return WriteVerdict(path, "human_gate", "it needs the operator's approval")
        if hit(UNTOUCHABLE) or hit(write.immutable):
            return WriteVerdict(path, "denied", "the policy makes it immutable")
        met = (rule for rule in self.elsewhere if hit(rule.applies_to))
        for rule in (*self.constraints, *met):
            if hit(rule.protects):
                said = shorten(rule.text, _QUOTED_CHARACTERS, placeholder="…").rstrip(".")
                why = f"the constraint {rule.id} protects it: {said}"
                return WriteVerdict(path, "denied", why, rule.id)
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
