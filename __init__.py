"""Knowledge Kernel: one local graph for what agents know and what they are doing."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .protocol.client import Client, connect
    from .protocol.errors import KernelError

__all__ = ["Client", "KernelError", "connect"]

# Every `kk` command imports this package, so nothing loads until it is asked for.
_HOMES = {"Client": "client", "connect": "client", "KernelError": "errors"}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module(".protocol.version", __name__).VERSION
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".protocol.{_HOMES[name]}", __name__), name)
