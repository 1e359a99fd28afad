import subprocess
import sys

import pytest

from knowledge_kernel.operations import registry
from knowledge_kernel.operations.extensions import FORMATS, SETTINGS

#: In a project that does not follow its repository.
UNUSED_BY_RECALL = [
    "kernel.tasks",
    "kernel.model.policy.parsing",
    "ontology.rules.wording",
    "recall.code.ranking",
    "sources.documents",
    "sources.formats.markdown",
]
REQUEST = """
import json, sys
from pathlib import Path
from knowledge_kernel.operations import Caller, Host
from knowledge_kernel.protocol.project import Project

root = Path(sys.argv[1])
host = Host(Project(root))
host.perform(sys.argv[2], json.loads(sys.argv[3]), Caller(cwd=root))
host.close()
print(*(name for name in sys.modules if name.startswith("knowledge_kernel.")))
"""


def test_an_operation_is_found_by_its_name():
    assert all(kind.op == name for name, kind in registry.operations().items())
    assert registry.operation("no such thing") is None


def test_an_extension_is_found_by_its_base_class():
    assert {"", "recall", "daemon"} <= {kind.section for kind in SETTINGS.load()}
    assert {"markdown", "beads"} <= {kind.name for kind in FORMATS.load()}


@pytest.mark.parametrize(
    ("op", "args", "unused"),
    [
        ("recall", '{"query": "anything"}', UNUSED_BY_RECALL),
        ("handoff list", "{}", ["kernel.autonomy"]),
    ],
)
def test_a_first_request_imports_only_what_it_uses(root, without_embeddings, op, args, unused):
    command = [sys.executable, "-c", REQUEST, without_embeddings(root), op, args]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert "knowledge_kernel.store" in loaded
    assert [name for name in unused if f"knowledge_kernel.{name}" in loaded] == []


def test_the_daemon_loads_numpy_for_one_core_and_hands_that_on_to_no_command():
    code = (
        "import os, sys, psutil; from knowledge_kernel.server import daemon\n"
        "os.environ.pop('OPENBLAS_NUM_THREADS', None)\n"
        "daemon._import_numpy_for_one_core()\n"
        "print('numpy' in sys.modules, psutil.Process().num_threads(), *os.environ)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout.startswith("True 1 ")
    assert "OPENBLAS_NUM_THREADS" not in done.stdout.split()
