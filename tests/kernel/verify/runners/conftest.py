"""Every runner is the real one, started through a real back end."""

import shutil
from pathlib import Path

import pytest

from knowledge_kernel.kernel.execution.backends.interface import Limits, Workspace
from knowledge_kernel.kernel.execution.backends.local import LocalBackend
from knowledge_kernel.kernel.verify.runners import instrument, read_results


class Suite:
    """A folder of files, and what the last command that ran in it gave."""

    def __init__(self, root):
        self.root = root

    def write(self, files):
        for path, text in files.items():
            (file := self.root / path).parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)
            file.chmod(0o755 if text.startswith("#!/") else 0o644)
        return self

    def run(self, line, only=()):
        """Each test's status by its id, or None if no runner reported."""
        command = instrument(line, Limits(seconds=300), [self.tests[one] for one in only])
        self.outcome = LocalBackend().run(command, Workspace(self.root))
        print(self.outcome.stdout, self.outcome.stderr)
        if (report := read_results(self.outcome, self.root)) is None:
            return None
        self.finished = report.finished
        self.tests = {result.id: result for result in report.results}
        assert len(self.tests) == len(report.results)
        return {result.id: result.status for result in report.results}


@pytest.fixture
def suite(root):
    return Suite(root)


@pytest.fixture
def needs():
    """Skips the test if a program or a path is missing."""

    def require(*tools):
        for tool in tools:
            if not (shutil.which(tool) or Path(tool).is_dir()):
                pytest.skip(f"{tool} is not installed.")

    return require
