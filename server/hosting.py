"""A host with every operation of the kernel: the one place where the packages are put together."""

from functools import cache

from ..ontology.wiring import WIRING as ONTOLOGY
from ..operations import Host, Wiring
from ..operations.wiring import WIRING as STORE
from ..protocol.project import Project
from ..recall.wiring import WIRING as RECALL

_KNOWLEDGE = STORE + ONTOLOGY + RECALL


def open_host(project: Project) -> Host:
    return Host(project, _KNOWLEDGE, whole_wiring)


@cache
def whole_wiring() -> Wiring:
    """The kernel is imported here, and not above, so that a first recall need not wait for it."""
    from ..kernel.autonomy.wiring import WIRING as AUTONOMY
    from ..kernel.execution.wiring import WIRING as EXECUTION
    from ..kernel.lifecycle.wiring import WIRING as LIFECYCLE
    from ..kernel.services.wiring import WIRING as SERVICES
    from .operations.wiring import WIRING as SERVER

    return _KNOWLEDGE + EXECUTION + LIFECYCLE + SERVICES + AUTONOMY + SERVER
