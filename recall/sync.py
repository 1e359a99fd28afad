"""``kk sync``."""

from ..ontology.extraction.withdrawal import keep_up_with_documents
from ..ontology.following import file_rules, start_following
from ..ontology.readers.problems import Problem
from ..ontology.rules.binding import every_rule
from ..ontology.sharing.exchange import Exchange
from ..operations import Context, Job, Reply
from .code.index import CodeIndex


class Synced(Reply):
    #: Totals, not what this call added.
    rules: int
    files: int
    commits: int
    documents: int
    #: The instruction files, and the files that they import.
    rule_files: list[str]
    problems: list[Problem]


class Sync(Job[Synced]):
    """Read the repository's rules, documents, code and history, and follow them from now on.

    Once is enough. Commit .kk/config.toml, and every clone follows too.
    """

    op = "sync"
    local_only = repeatable = interruptible = True

    def run(self, ctx: Context) -> Synced:
        start_following(ctx)
        instructions = file_rules(ctx)
        code = ctx.service(CodeIndex).ask(ctx, lambda code: code)
        documents = keep_up_with_documents(ctx, wait=True)
        shared = ctx.service(Exchange).problems(ctx)
        return Synced(
            rules=len(every_rule(ctx)),
            files=len(code.entries),
            commits=len(code.history),
            documents=len(documents.versions),
            rule_files=sorted(instructions.sources),
            problems=[*instructions.problems, *documents.problems, *shared],
        )
