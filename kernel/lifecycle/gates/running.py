"""Running a case's checks within the limits of its profile."""

from ....protocol.errors import KernelError
from ...execution.backend_choice import project_backend
from ...execution.backends.interface import Limits, Workspace
from ...execution.checks import run_checks
from ...execution.governance.holders import Holder
from ...execution.runner import KEPT_BYTES, CheckResult
from .case import Case


def run_case_checks(case: Case, workspace: Workspace) -> list[CheckResult]:
    backend = project_backend(case.ctx)
    if backend.name != case.run.backend:
        raise KernelError(
            "backend_changed",
            f"The run began on the {case.run.backend} back end, and .kk/config.toml now says "
            f"{backend.name}.",
            hint=f"Undo that edit, or ask the operator to run `kk init --backend {backend.name}`.",
        )
    seconds = case.rules.policy.profile_for(case.task.type).timeout_seconds
    limits = Limits(seconds=seconds, kept_bytes=KEPT_BYTES)
    return run_checks(case.ctx, Holder(case.task.id, case.run.id), case.checks, workspace, limits)
