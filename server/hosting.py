"""A host with every operation of the kernel."""

from ..operations import Host
from ..operations.host import import_all
from ..protocol.project import Project

_ROOT = __name__.partition(".")[0]
_FIRST = [f"{_ROOT}.{name}" for name in ("operations", "ontology", "recall")]
_LATER = [f"{_ROOT}.{name}" for name in ("kernel", "server.operations")]


def open_host(project: Project) -> Host:
    return Host(project, _FIRST, _LATER)


def import_operations() -> None:
    """Fill the registry without opening a store."""
    import_all(_FIRST + _LATER)
