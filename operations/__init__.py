"""How an operation is declared, validated and run."""

from .base import Arguments, Job, Lifecycle, Operation, Read, Reply, Write
from .caller import Caller
from .fields import Arg, LocalPath, Opt, Text
from .host import SHARED, Context, Host, Service

__all__ = [
    "SHARED",
    "Arg",
    "Arguments",
    "Caller",
    "Context",
    "Host",
    "Job",
    "Lifecycle",
    "LocalPath",
    "Operation",
    "Opt",
    "Read",
    "Reply",
    "Service",
    "Text",
    "Write",
]
