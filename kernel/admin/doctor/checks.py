"""What a check of the doctor's is, and what it finds. ``report.py`` lists them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

from ....operations import Context
from ....protocol.errors import KernelError

#: ``not_set_up`` is a part that is absent; ``not_proven``, one that has not been seen to work.
Status = Literal["ok", "warning", "not_set_up", "not_proven", "error"]


@dataclass(frozen=True)
class Finding:
    """``code`` is stable, for programs. Every finding but an ``ok`` one has a ``hint``."""

    status: Status
    code: str
    message: str
    hint: str | None = None
    #: Filled in from the check that made it.
    area: str = ""

    @classmethod
    def of(cls, error: KernelError, status: Status = "error") -> "Finding":
        return cls(status, error.code, error.message, error.hint)


#: Given the context and whether ``--strict`` was asked for. It changes nothing.
Examine = Callable[[Context, bool], Iterable[Finding]]


@dataclass(frozen=True)
class Check:
    """A ``KernelError`` from ``examine`` becomes a finding."""

    area: str
    examine: Examine
    #: It is left out when the store cannot be opened.
    needs_store: bool = True
