"""``kk init`` and ``kk status``."""

import os
from typing import Any

from pydantic import ConfigDict

from ..migrations import current_format
from ..protocol.errors import KernelError
from ..protocol.operator import operator_token
from ..protocol.version import VERSION
from ..store.engine import EngineName, require_installed
from ..store.journal import JOURNAL
from .base import Job, Reply
from .extensions import SETUP_STEPS
from .host import Context
from .relocation import unmerged_stores
from .settings import BackendName, ProjectSettings


class Initialised(Reply):
    """The steps of set-up add fields of their own, such as ``tests``."""

    model_config = ConfigDict(extra="allow")

    project: str
    created: bool
    engine: str
    backend: str
    notes: list[str]


class Init(Job[Initialised]):
    """Sets up the ``.kk/`` that the command line has just made, or completes an existing one."""

    op = "init"
    internal = local_only = repeatable = True
    needs_store = False

    backend: BackendName | None = None
    engine: EngineName | None = None
    agents_md: bool = False

    def run(self, ctx: Context) -> Initialised:
        created = not ctx.project.settings_file.exists()
        old = ProjectSettings.of(ctx.project)
        engine, backend = self.engine or old.engine, self.backend or old.backend
        require_installed(engine)
        if not created and engine != old.engine:
            raise KernelError(
                "already_initialised",
                f"This project already uses the {old.engine} engine.",
                hint=f"Change it with `kk store convert {engine}`.",
            )
        # Where nothing was chosen, the VM only narrows what commands can reach.
        if not created and backend not in (old.backend, old.backend or "vm"):
            ctx.require_operator("Changing where the project's commands run")
        operator_token()
        cleaned_away = ctx.project.settings_file.parent == ctx.project.home
        # A store that is older than its settings has its name already.
        is_new = created and not (ctx.project.store / JOURNAL).exists()
        name = (ctx.host.project.root.name or "project") if is_new else old.name
        if created or cleaned_away or backend != old.backend:
            with ctx.host.offline():
                ProjectSettings.update(ctx.project, name=name, engine=engine, backend=backend)
        ctx.host.start_services("init")
        said = [result for step in SETUP_STEPS.load() if (result := step(ctx, self))]
        notes = [result for result in said if isinstance(result, str)]
        more = {k: v for result in said if isinstance(result, dict) for k, v in result.items()}
        root = str(ctx.project.root)
        checks = ProjectSettings.of(ctx.project).checks_backend
        return Initialised(
            project=root,
            created=created,
            engine=ctx.store.graph.engine,
            backend=checks,
            notes=notes,
            **more,
        )


class Sharing(Reply):
    #: The journal's name, and this node's, which is empty on the node that the journal came from.
    name: str
    node: str
    database: str


class StatusReply(Reply):
    """Services add fields of their own."""

    model_config = ConfigDict(extra="allow")

    project: str
    version: str
    pid: int
    engine: str
    backend: str
    format: int
    commits: int
    journal_bytes: int
    store: str
    #: Stores that worktrees grew for themselves, which `kk store merge` brings in.
    unmerged_stores: list[str]
    #: Null unless the store has joined a journal in PostgreSQL.
    shared: Sharing | None


class Status(Job[StatusReply]):
    """Show the project, its store and its daemon."""

    op = "status"
    repeatable = True

    def run(self, ctx: Context) -> StatusReply:
        ctx.host.start_services()
        more: dict[str, Any] = {}
        for service in ctx.host.services:
            if service.eager:
                more |= service.status(ctx)
        joined = ctx.node.membership
        shared = joined and Sharing(name=joined.name, node=ctx.node.name, database=joined.database)
        return StatusReply(
            project=str(ctx.project.root),
            version=VERSION,
            pid=os.getpid(),
            engine=ctx.store.graph.engine,
            backend=ProjectSettings.of(ctx.project).checks_backend,
            format=current_format(),
            commits=ctx.store.position.seq,
            journal_bytes=ctx.store.journal.size,
            store=str(ctx.project.store),
            unmerged_stores=[str(other.store) for other in unmerged_stores(ctx.project)],
            shared=shared,
            **more,
        )
