"""A decision that holds only for what the person who made it was shown."""

from typing import Annotated

from ..protocol.errors import KernelError
from .fields import Opt

Seen = Annotated[
    str | None, Opt("The `version` that you were shown. Refused if it has changed since.")
]


def require_seen(seen: str | None, version: str | None, state: str) -> None:
    """``state`` is a sentence that says how the thing stands now."""
    if seen is not None and seen != version:
        raise KernelError(
            "changed_meanwhile",
            f"It has changed since you were shown it. {state}",
            hint="Nothing was decided. Look at it again.",
        )
