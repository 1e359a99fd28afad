"""``kk sync``."""

from ...ontology.following import start_following
from ...ontology.rules.binding import every_rule, file_rules
from ...operations import Context, Job, Reply
from ...protocol.problems import Problem
from ...recall.code.index import CodeIndex
from ...sources.follower import catch_up
from ...sources.sharing.exchange import Exchange


class LeftOut(Reply):
    #: A folder's ends in a slash.
    path: str
    reason: str


class Synced(Reply):
    #: Totals, not what this call added.
    rules: int
    files: int
    commits: int
    documents: int
    #: The instruction files, and the files that they import.
    rule_files: list[str]
    #: What is not in the index of code.
    left_out: list[LeftOut]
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
        documents = catch_up(ctx, wait=True)
        shared = ctx.service(Exchange).problems(ctx)
        return Synced(
            rules=len(every_rule(ctx)),
            files=len(code.entries),
            commits=len(code.history),
            documents=len(documents.versions),
            rule_files=sorted(instructions.sources),
            left_out=[LeftOut(path=p, reason=why.value) for p, why in code.left_out().items()],
            problems=[*instructions.problems, *documents.problems, *shared],
        )
