"""Running the checks of a change's rules, on the files that it would commit."""

from collections.abc import Generator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ....protocol.backends import BackendName
from ....protocol.project import Project
from ....protocol.redaction import redact
from ....protocol.wire import Progress
from ....workspace.diff import Diff
from ...execution.backends.interface import Backend, Limits, Workspace
from ...execution.runner import KEPT_BYTES, CheckResult, Runner
from .settings import Settings


def run_on_change(
    diff: Diff,
    commands: Sequence[str],
    settings: Settings,
    seconds: float,
    progress: Progress,
) -> list[CheckResult]:
    backend = _backend(settings.backend, diff.checkout.root, settings.expose)
    runner = Runner(backend, lambda text: redact(text)[0], progress)
    with _workspace(diff) as workspace:
        return runner.run(commands, workspace, Limits(seconds=seconds, kept_bytes=KEPT_BYTES))


def _backend(name: BackendName, root: Path, expose: Sequence[str]) -> Backend:
    """Only the chosen one is imported, since the VM's takes longer than all else together."""
    match name:
        case "local":
            from ...execution.backends.local import LocalBackend

            return LocalBackend()
        case "sandbox":
            from ...execution.backends.sandbox import SandboxBackend

            return SandboxBackend([root / Path(folder).expanduser() for folder in expose])
        case "vm":
            from ...execution.vm.one_off import OneOffMachine
            from ...execution.vm.records import VmSettings

            return OneOffMachine(VmSettings.of(Project(root)))


@contextmanager
def _workspace(diff: Diff) -> Generator[Workspace]:
    """The checkout, or a copy if what is staged is not what lies there."""
    checkout = diff.checkout
    on_disk = checkout.tree() if diff.staged else diff.after
    if not (unstaged := diff.after.changes_since(on_disk)):
        yield Workspace(checkout.root)
        return
    from ....workspace.scratch import scratch_copy

    content = diff.read(diff.after, unstaged)
    replaced = {path: file and (file, content[path]) for path, file in unstaged.items()}
    with scratch_copy(checkout, on_disk, replaced) as scratch:
        yield Workspace(scratch.root, stands_for=checkout.root, borrowed=scratch.borrowed)
