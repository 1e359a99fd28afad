import inspect
import pkgutil
import subprocess
import sys
from importlib import import_module

import pytest

from knowledge_kernel.ontology.importing.registry import FORMATS, Format
from knowledge_kernel.operations import Operation, Service
from knowledge_kernel.operations.settings import Settings
from knowledge_kernel.server.hosting import whole_wiring


@pytest.fixture(scope="module")
def classes():
    """Every class that a module of the daemon defines."""
    found = set()
    for name in ("operations", "ontology", "recall", "kernel", "server"):
        package = import_module(f"knowledge_kernel.{name}")
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            members = inspect.getmembers(import_module(module.name), inspect.isclass)
            found |= {kind for _, kind in members if kind.__module__ == module.name}
    return found


def test_every_operation_is_listed_once_under_a_name_of_its_own(classes):
    wiring = whole_wiring()
    declared = {kind for kind in classes if issubclass(kind, Operation) and "op" in vars(kind)}
    assert declared == set(wiring.operations)
    assert len(wiring.by_name) == len(wiring.operations)


def test_every_eager_service_is_listed(classes):
    eager = {kind for kind in classes if issubclass(kind, Service) and kind.eager}
    assert eager == set(whole_wiring().services)


def test_every_section_of_the_settings_is_listed(classes):
    sections = {kind for kind in classes if issubclass(kind, Settings)} - {Settings}
    assert sections == set(whole_wiring().settings)


def test_every_import_format_is_listed(classes, host):
    formats = {k for k in classes if issubclass(k, Format) and not inspect.isabstract(k)}
    assert formats == set(host.extensions(FORMATS))


RECALL = """
import sys
from pathlib import Path
from knowledge_kernel.operations import Caller
from knowledge_kernel.protocol.project import Project
from knowledge_kernel.server.hosting import open_host

root = Path(sys.argv[1])
host = open_host(Project(root))
host.perform("recall", {"query": "anything"}, Caller(cwd=root))
host.close()
print(*(name for name in sys.modules if name.startswith("knowledge_kernel.kernel")))
"""


def test_a_first_recall_does_not_import_the_kernel(tmp_path):
    (tmp_path / ".kk").mkdir()
    ran = subprocess.run([sys.executable, "-c", RECALL, tmp_path], capture_output=True, text=True)
    assert (ran.returncode, ran.stdout.split()) == (0, []), ran.stderr
