"""The places where commands can run."""

from typing import Literal

BackendName = Literal["vm", "sandbox", "local"]
#: Where checks run in a project that has chosen no back end.
DEFAULT_BACKEND: BackendName = "sandbox"
#: Where the commands of mirrors and of the built-in agent run in such a project.
DEFAULT_MIRROR_BACKEND: BackendName = "vm"
