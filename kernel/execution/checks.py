"""Running the checks of a task, a mirror or a slice, under its holder's governance."""

import shlex
from collections.abc import Sequence

from ...operations import Context
from ...protocol.errors import KernelError
from .backend_choice import checks_backend, mirror_backend
from .backends.interface import Command, Limits, Workspace
from .governance.holders import Holder, extend_lease
from .governance.rulings import Request, authorize
from .governance.secrets import recordable
from .runner import CheckResult, Runner


def run_checks(
    ctx: Context,
    holder: Holder,
    commands: Sequence[str],
    workspace: Workspace,
    limits: Limits,
    *,
    stdin: str | None = None,
    prepared: Sequence[Command] = (),
) -> list[CheckResult]:
    """Run them on the project's back end, if governance allows it. No view or draft may be open.

    ``prepared`` holds the same lines, made ready to report their tests.
    """
    if not commands:
        return []
    _require_allowed(ctx, commands)
    action = recordable(ctx, f"run the check {' and the check '.join(commands)}")
    authorize(ctx, holder, Request("execute", action), seconds=limits.seconds * len(commands))
    backend = mirror_backend(ctx) if workspace.keep_changes else checks_backend(ctx)
    runner = Runner(backend, lambda text: recordable(ctx, text), ctx.progress)
    try:
        return runner.run(prepared or commands, workspace, limits, stdin)
    except KernelError:
        # The run's lease was extended for checks that will not run now, so take that time back.
        with ctx.write() as draft:
            extend_lease(draft, holder, 0)
        raise


def _require_allowed(ctx: Context, commands: Sequence[str]) -> None:
    """Whoever can write to a shared journal must not thereby run commands on every node."""
    if refused := ctx.node.refused_commands(commands):
        raise KernelError(
            "command_not_allowed",
            f"The check `{refused[0]}` was not given on this node, and its operator has not "
            "allowed it.",
            hint=f"The operator reads it, and runs: kk store allow {shlex.join(refused)}",
            commands=refused,
        )
