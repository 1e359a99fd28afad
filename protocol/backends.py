"""The places where commands can run."""

from typing import Literal

BackendName = Literal["vm", "sandbox", "local"]
DEFAULT_BACKEND: BackendName = "vm"
