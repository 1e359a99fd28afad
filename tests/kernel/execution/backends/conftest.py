import os
import shutil

import pytest

from knowledge_kernel.kernel.execution.backends import view
from knowledge_kernel.kernel.execution.backends.local import LocalBackend
from knowledge_kernel.kernel.execution.backends.sandbox import SandboxBackend


@pytest.fixture
def sandbox():
    if shutil.which("bwrap") is None and os.environ.get("CI") != "true":
        pytest.skip("needs bubblewrap: apt-get install bubblewrap")
    return SandboxBackend()


@pytest.fixture(params=["local", "sandbox"])
def backend(request):
    return LocalBackend() if request.param == "local" else request.getfixturevalue("sandbox")


@pytest.fixture(params=["overlay", "overlay by bubblewrap", "copy"])
def each_view(request, monkeypatch):
    """Each kind of view, as on systems that allow only that kind."""
    if request.param == "overlay by bubblewrap":
        monkeypatch.setattr(view, "_MOUNT", ("/bin/sh", "-c", "exit 1"))
    elif request.param == "copy":
        monkeypatch.setattr(view, "_can_be_overlaid", lambda *_: False)
