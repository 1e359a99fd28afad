"""The modes. They limit the kernel's own agent and idle work, never a person or another agent."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from .capabilities import LAYERS, Layer, Rule

ModeName = Literal[
    "DEGRADED_RECOVERY",
    "WAITING_HUMAN",
    "ACTING",
    "CREATING",
    "ROUTINE_RUN",
    "DEEP_THINK",
    "DREAM",
    "IDLE",
    "SLEEP",
]


@dataclass(frozen=True)
class Mode:
    name: ModeName
    #: In one tick, repairs included.
    model_calls: int
    layers: frozenset[Layer]

    def rule(self, layer: Layer) -> Rule:
        """The loosest that the policy's rule can be in this mode."""
        if layer not in self.layers:
            return "deny"
        return "ask" if layer == "sync_back" else "allow"


_READ = frozenset[Layer]({"read"})
_PATCH = frozenset[Layer]({"read", "propose_patch"})
_EXECUTE = frozenset[Layer]({"read", "propose_patch", "execute"})

#: The most pressing first: of several that apply, the project is in the first.
MODES: Mapping[str, Mode] = {
    mode.name: mode
    for mode in (
        Mode("DEGRADED_RECOVERY", 0, _READ),
        Mode("WAITING_HUMAN", 0, _READ),
        Mode("ACTING", 1, frozenset(LAYERS)),
        Mode("CREATING", 2, _PATCH),
        Mode("ROUTINE_RUN", 3, _EXECUTE),
        Mode("DEEP_THINK", 2, _READ),
        Mode("DREAM", 1, _READ),
        Mode("IDLE", 1, _READ),
        Mode("SLEEP", 0, frozenset()),
    )
}
