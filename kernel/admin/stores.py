"""``kk store join``, ``leave``, ``allow`` and ``merge``: a store among other stores."""

import tempfile
from collections import Counter
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import Annotated

from pydantic import SecretStr

from ...llm.endpoints import Endpoint
from ...migrations import schema
from ...migrations.steps import COMMAND
from ...ontology.project_name import project_name
from ...operations import Arg, Context, Job, Opt, Reply, Text
from ...operations.relocation import unmerged_stores
from ...operations.settings import ProjectSettings
from ...protocol.channel import Channel
from ...protocol.control import stop_daemon
from ...protocol.errors import KernelError
from ...protocol.operator import operator_token
from ...protocol.problems import Problem
from ...protocol.project import Project
from ...sources.commands.importing import Import
from ...store.journal import Commit, fold
from ...store.node import require_driver
from ...store.records import Audit
from ...store.view import View
from ..model.policy.in_force import policy_in_force
from .recovery.resets import BOOKKEEPING

# The commits that take in documents and knowledge files, which any node can read again.
_READINGS = ("sync", "share")


class Joined(Reply):
    name: str
    #: True if this store's journal became the shared one; false if it joined one that was there.
    moved: bool
    commits: int
    notices: list[str]


class Join(Job[Joined]):
    """Move this store's journal to PostgreSQL, or join the journal of that name there.

    On a node that has joined, it changes the URL or the password.
    """

    op = "store join"
    operator_only = local_only = repeatable = True
    needs_store = False

    url: Annotated[SecretStr, Arg("The database, as libpq names it: postgresql://USER@HOST/DB.")]
    name: Annotated[str, Opt("The project's name in the database.", pattern=r"^\w[\w.-]{0,62}$")]

    def run(self, ctx: Context) -> Joined:
        require_driver()
        from ...store.shared.membership import join

        project, own = ProjectSettings.of(ctx.project).name or "", set[str]()
        if not (joined := ctx.node.membership):
            ctx.host.start_services()
            with ctx.read() as graph:
                project, own = project_name(ctx), _commands(graph)
        url = self.url.get_secret_value()
        with ctx.host.offline():
            outcome = join(ctx.project.store, url, self.name, project, _knowledge)
        ctx.node.allow(own if outcome.moved else ())
        notices = [f"What the store held is kept in {outcome.kept}."] if outcome.kept else []
        if not joined and outcome.project != project:
            ProjectSettings.update(ctx.project, name=outcome.project)
            notices.append(f"The project is now named {outcome.project}, as on the other nodes.")
        ctx.host.start_services()
        ctx.store.refresh()
        ctx.store.settle(ctx.progress)
        commits = ctx.store.position.seq
        return Joined(name=self.name, moved=outcome.moved, commits=commits, notices=notices)


class Left(Reply):
    name: str
    commits: int


class Leave(Job[Left]):
    """Make this node an embedded store again, with the whole journal. The other nodes go on."""

    op = "store leave"
    operator_only = local_only = True
    needs_store = False

    force: Annotated[bool, Opt("Keep this node's copy as it is, without the database.")] = False

    def run(self, ctx: Context) -> Left:
        if (membership := ctx.node.membership) is None:
            raise KernelError(
                "not_joined",
                "This store shares its journal with no other.",
                hint="`kk store join URL --name NAME` makes it a node.",
            )
        if not self.force:
            ctx.store.refresh()
        with ctx.host.offline():
            if not self.force:
                from ...store.shared.membership import leave

                leave(ctx.project.store, membership)
            ctx.node.leave()
        ctx.host.start_services()
        return Left(name=membership.name, commits=ctx.store.position.seq)


class Allowed(Reply):
    allowed: list[str]
    all: bool


class Allow(Job[Allowed]):
    """Let this node run checks that were given on another node."""

    op = "store allow"
    operator_only = local_only = repeatable = True
    needs_store = False

    commands: Annotated[list[Text], Arg("Each a whole command line, as the refusal has it.")] = []
    all: Annotated[bool, Opt("Any command, from anyone who can write to the journal.")] = False
    only: Annotated[bool, Opt("First withdraw all that was allowed or given before.")] = False

    def run(self, ctx: Context) -> Allowed:
        if self.only:
            ctx.node.forget_allowed()
        if self.all:
            ctx.node.allow_every_command()
        ctx.node.allow(self.commands)
        return Allowed(allowed=self.commands, all=ctx.node.allows_every_command)


def _commands(graph: View) -> set[str]:
    """The checks and the models' endpoints in an embedded store, all of which it would use."""
    found = policy_in_force(graph).commands
    for name, table in schema().items():
        for column in (c for c, text in table.texts.items() if text.stand_in == COMMAND.stand_in):
            for value in filter(None, (row.get(column) for row in graph.rows(name))):
                found.update([value] if isinstance(value, str) else value)
    for model in graph.rows("Model"):
        found.add(str(Endpoint(model["provider"], *map(model.get, ("url", "key_env", "key_file")))))
    return found


def _knowledge(commits: Iterable[Commit]) -> str:
    """What they hold beyond bookkeeping, and beyond what was read from the checkout."""
    own = filter(_is_own, commits)
    counts = Counter(node.table for node in fold(own).nodes if node.table not in BOOKKEEPING)
    return ", ".join(f"{table}: {count}" for table, count in counts.most_common(5))


def _is_own(commit: Commit) -> bool:
    audits = commit.changes.put(Audit)  # A part of a snapshot may have none, or many.
    return len(audits) != 1 or audits[0].name not in _READINGS


class Merged(Reply):
    imported: int
    problems: list[Problem]
    #: Where each of the old stores lies now. Erasure does not reach them: delete them when sure.
    kept: list[str]


class MergeStores(Job[Merged]):
    """Bring in the stores that other worktrees of this clone had of their own."""

    op = "store merge"
    operator_only = local_only = repeatable = True

    def run(self, ctx: Context) -> Merged:
        imported, problems, kept = 0, list[Problem](), list[str]()
        for other in unmerged_stores(ctx.project):
            with tempfile.TemporaryDirectory() as folder:
                export = Path(folder, "export.jsonl")
                _export(other, export)
                args = {"path": str(export), "everything": True, "keep_secrets": True}
                done = Import.parse(args, ctx).perform(ctx)
            imported += done.imported
            problems += done.problems
            merged = other.root.parent.with_name("merged-stores")
            merged.mkdir(exist_ok=True)
            kept.append(str(other.root.rename(merged / other.root.name)))
        return Merged(imported=imported, problems=problems, kept=kept)


def _export(project: Project, file: Path) -> None:
    """Through a daemon of its own, which also brings the store to the current format."""
    try:
        with closing(Channel(project, operator_token=operator_token())) as channel:
            channel.call("export", {"path": str(file), "all_scopes": True, "keep_secrets": True})
    finally:
        stop_daemon(project)
