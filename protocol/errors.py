"""The one error type, and its form on the wire."""

from collections.abc import Mapping
from typing import Any

USAGE_CODE = "invalid_arguments"


class KernelError(Exception):
    """A refusal or failure, with a stable ``code`` and a ``hint`` that says what to do next.

    ``details`` are further JSON fields for programs, such as the gates that refused a task.
    """

    def __init__(self, code: str, message: str, *, hint: str, **details: Any) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.hint = hint
        self.details = details

    def __str__(self) -> str:
        return f"{self.message} [{self.code}] {self.hint}"

    def to_json(self) -> dict[str, Any]:
        return {"code": self.code, "message": self.message, "hint": self.hint, **self.details}

    @classmethod
    def from_json(cls, error: Mapping[str, Any]) -> "KernelError":
        return cls(**error)


def missing_extra(feature: str, extra: str) -> KernelError:
    """The error for a feature whose optional dependencies are not installed."""
    return KernelError(
        "missing_extra",
        f"{feature} needs the '{extra}' extra, which is not installed.",
        hint=f"In a checkout of Knowledge Kernel, run: pip install '.[{extra}]'",
    )
