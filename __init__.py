"""Knowledge Kernel: one local graph for what agents know and what they are doing."""

from importlib import import_module
from typing import TYPE_CHECKING

# Every `kk` command imports this package, so nothing loads until it is asked for.
if TYPE_CHECKING:
    from .protocol.client import AsyncClient, Client, connect, connect_async
    from .protocol.errors import KernelError

    __version__: str

__all__ = ["AsyncClient", "Client", "KernelError", "connect", "connect_async"]

if not TYPE_CHECKING:

    def __getattr__(name):
        if name == "__version__":
            return import_module(".protocol.version", __name__).VERSION
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        home = "errors" if name == "KernelError" else "client"
        return getattr(import_module(f".protocol.{home}", __name__), name)
