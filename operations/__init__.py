"""How an operation is declared, validated and run."""

from .base import Arguments, Job, Operation, Read, Reply, Write
from .context import SHARED, Caller, Context
from .extending import ExtensionPoint, Wiring
from .fields import Arg, LocalPath, Opt, Text
from .host import Host, Service
from .lifecycle import Lifecycle

__all__ = [
    "SHARED",
    "Arg",
    "Arguments",
    "Caller",
    "Context",
    "ExtensionPoint",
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
    "Wiring",
    "Write",
]
