"""A fresh clone is under its policy from the first call on.

Every request passes through here, so the policy's parser is imported only when it is needed.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ....operations import Context, Service
from ....operations.extensions import MIDDLEWARE
from ....protocol.errors import KernelError
from ....store.node import unless_cut_off
from ....store.records import Handle


class _Adoption(Service):
    done = False


@MIDDLEWARE.add
def adopt_first(ctx: Context, perform: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    adoption = ctx.service(_Adoption)
    if not adoption.done and ctx.project.policy_file.exists():
        # A broken file must not stop every command. `kk doctor` names it, and so does a task.
        with suppress(KernelError, OSError), unless_cut_off():
            with ctx.read() as graph:
                applied = graph.row(Handle("Policy", "policy"))
            if applied:
                ctx.project.keep_policy(applied["text"] or "")
            else:
                from .in_force import adopt_policy

                with ctx.acting_as(actor="kernel").write("policy adopt") as draft:
                    adopt_policy(ctx, draft)
            adoption.done = True
    return perform()
