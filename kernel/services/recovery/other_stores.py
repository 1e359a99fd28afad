"""``kk store merge``: bringing in the stores that worktrees grew before they shared one."""

import tempfile
from contextlib import closing
from pathlib import Path

from ....ontology.importing.operation import Import
from ....ontology.readers.problems import Problem
from ....operations import Context, Job, Reply
from ....operations.relocation import unmerged_stores
from ....protocol.channel import Channel
from ....protocol.control import stop_daemon
from ....protocol.operator import operator_token
from ....protocol.project import Project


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
            channel.call("export", {"path": str(file), "all_scopes": True})
    finally:
        stop_daemon(project)
