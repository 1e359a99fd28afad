"""Running ``kk check`` in this process, once its command line is read."""

import gc
from importlib import import_module

from ..protocol.backends import BackendName
from ..protocol.errors import KernelError
from .progress import shown_progress

DEFAULT_BASE, DEFAULT_SECONDS = "HEAD", 600


def run_check(
    base: str = DEFAULT_BASE,
    staged: bool = False,
    backend: BackendName | None = None,
    fail_on: frozenset[str] = frozenset(),
    format: str = "text",
    timeout: float = DEFAULT_SECONDS,
    json: bool = False,
    project: str | None = None,
) -> None:
    # The process is short, and searching it for cycles would take a tenth of its time.
    gc.disable()
    from ..kernel.verify.check import command

    request = command.Request(project, base, staged, backend, fail_on, timeout)
    with shown_progress() as progress:
        report = command.check(request, progress or (lambda label, done, total: None))
    gc.freeze()
    if not (json and report.failures):
        import_module(f".reports.{'json' if json else format}", __package__).write(report)
    if report.failures:
        raise KernelError(
            "check_failed",
            report.summary,
            hint="Undo or mend what is listed. If a rule is wrong, change it on the base first.",
            **report.to_json(),
        )
