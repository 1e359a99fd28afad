"""Running commands in a mirror, on the project's back end."""

import shlex
import stat
from collections.abc import Sequence
from typing import Annotated

from ...operations import Arg, Context, Job, Opt, Reply
from ...protocol.errors import KernelError
from ...store.records import new_id
from ...workspace.folders import unlock, walk
from ..execution.backend_choice import mirror_backend
from ..execution.backends.interface import Command, Limits, Outcome, Workspace
from ..execution.backends.output import Redactor
from ..execution.governance.rulings import Request, authorize
from ..execution.governance.secrets import Held, Vault, recordable
from ..execution.vm.records import MACHINE_ID, Machine
from . import trees
from .copies import MirrorId, WorkingCopy, working_copy
from .records import Execution, Mirror, RanOn, UsedSecret

_RECORDED_CHARACTERS = 2000
# Within what one frame to the guest, and one argument on Linux, can carry.
_LONGEST_ARGUMENT = 100_000


class Executed(Reply):
    id: str
    exit_code: int
    stdout: str
    stderr: str
    truncated: bool
    seconds: float
    backend: str
    #: The files that it added, changed or deleted.
    changed: list[str]


class Exec(Job[Executed]):
    """Run a command in a mirror. Put -- before the command.

    With --json, the command's failure is in exit_code, and kk itself succeeds.
    """

    op = "mirror exec"
    local_only = True

    id: MirrorId
    command: Annotated[list[str], Arg("The program and its arguments.", min_length=1)]
    timeout: Annotated[float, Opt("Kill it after this many seconds.", gt=0, le=86_400)] = 600
    memory_mb: Annotated[
        int | None, Opt("Kill it above this much memory. The VM has its own limit.", gt=0)
    ] = None
    secrets: Annotated[list[str], Opt("A leased secret that it may see.", flag="--secret")] = []

    def run(self, ctx: Context) -> Executed:
        if not self.command[0] or any(
            "\0" in a or len(a) > _LONGEST_ARGUMENT for a in self.command
        ):
            raise KernelError(
                "invalid_command",
                "The command has no program, or an argument is too long or holds a NUL.",
                hint="Put long text into a file with `kk mirror write`.",
            )
        vault = ctx.service(Vault)
        line = recordable(ctx, shlex.join(self.command))
        with working_copy(ctx, self.id) as copy:
            holder = copy.mirror.holder
            leases = vault.need(self.secrets, holder.task_id)
            lent = {held.lease.name: held.value for held in leases}
            authorize(
                ctx,
                holder,
                Request("execute", f"run {line}"),
                *(Request("credential", f"give {name} to {line}", name) for name in lent),
                seconds=self.timeout,
            )
            backend, before = mirror_backend(ctx), copy.scan()
            limits = Limits(self.timeout, memory_bytes=self.memory_mb and self.memory_mb << 20)
            command = Command(tuple(self.command), limits, lent)
            outcome = backend.run(command, Workspace(copy.work, keep_changes=True))
            copy.work.mkdir(exist_ok=True)
            unlock(copy.work)
            if lent:
                _scrub(copy, Redactor(lent))
            after = copy.scan()
            hashes = trees.tree_hash(before), trees.tree_hash(after)
            execution = record(ctx, copy.mirror, line, backend.name, outcome, hashes, leases=leases)
        if refusal := outcome.refusal():
            raise refusal
        changed = (change.path for change in trees.changes_between(before, after))
        return Executed(
            id=execution.id,
            exit_code=outcome.exit_code,
            stdout=vault.redact(outcome.stdout),
            stderr=vault.redact(outcome.stderr),
            truncated=outcome.truncated,
            seconds=round(outcome.seconds, 3),
            backend=backend.name,
            changed=list(filter(trees.is_printable, changed)),
        )


def _scrub(copy: WorkingCopy, redactor: Redactor) -> None:
    """A secret that the command wrote to a file would outlive its lease, and enter a plan."""
    for path, status in walk(copy.work):
        if stat.S_ISREG(status.st_mode) and status.st_size <= trees.LARGEST_FILE:
            content = trees.read_file(copy.work, path)
            if redactor.finds(content) and trees.state_of(copy.work, path) != copy.base.get(path):
                (copy.work / path).unlink()
                (copy.work / path).write_bytes(redactor.redact(content))
                (copy.work / path).chmod(status.st_mode & 0o777)


def record(
    ctx: Context,
    mirror: Mirror,
    line: str,
    backend: str,
    outcome: Outcome,
    hashes: tuple[str, str],
    *,
    is_check: bool = False,
    leases: Sequence[Held] = (),
) -> Execution:
    """``hashes`` are those of the mirror before and after the command."""
    output = recordable(ctx, outcome.stdout + outcome.stderr)[-_RECORDED_CHARACTERS:]
    with ctx.write("mirror check" if is_check else "mirror exec") as draft:
        execution = draft.put(
            Execution(
                id=new_id("exec"),
                mirror_id=mirror.id,
                command=line,
                is_check=is_check,
                backend=backend,
                exit_code=outcome.exit_code,
                stopped=outcome.stopped,
                output=output.replace("\0", "\ufffd") or None,
                seconds=outcome.seconds,
                tree_before=hashes[0],
                tree=hashes[1],
                actor=ctx.actor,
                at=draft.now,
            )
        )
        mirror.holder.tie(draft, execution)
        if backend == "vm":
            draft.put(RanOn.between(execution, Machine.handle_of(ctx.node.qualify(MACHINE_ID))))
        for held in leases:
            draft.put(UsedSecret.between(execution, held.lease))
    return execution
