"""``kk rules``."""

from collections.abc import Iterable
from typing import Annotated

from ...operations import Arg, Context, Operation, Opt, Reply
from ...operations.paths import project_path
from ..anchors.staleness import Marked, staleness
from ..entities import resolve_all
from ..fields import Label
from ..following import follows
from ..rules.binding import binding_rules, every_rule, file_rules
from ..rules.formats import is_instruction_file
from ..rules.rule import Rule


class RuleInfo(Reply):
    id: str
    text: str
    #: The file that states it; null for a rule that was set by hand.
    source: str | None
    line: int | None
    #: The kernel holds work to it. Otherwise it is advisory.
    enforced: bool
    #: The paths whose work it binds; empty for any.
    applies_to: list[str]
    protects: list[str]
    check: str | None
    #: The dependency through which it binds.
    via: str | None
    #: Its file is only for when somebody calls it up, so it binds nothing.
    on_request: bool

    @classmethod
    def of(cls, rule: Rule) -> "RuleInfo":
        return cls.model_validate(rule, from_attributes=True)


class RuleList(Marked):
    rules: list[RuleInfo]
    notices: list[str]

    @classmethod
    def of(cls, ctx: Context, rules: Iterable[Rule]) -> "RuleList":
        notices = [f"{p.place}: {p.message}" for p in file_rules(ctx).problems]
        if not follows(ctx) and any(map(is_instruction_file, ctx.tree.files)):
            notices.append("The repository's instruction files are not read. Run `kk sync` once.")
        listed = [RuleInfo.of(rule) for rule in rules]
        return cls(rules=listed, stale=staleness(ctx, (r.id for r in listed)), notices=notices)


class ListRules(Operation[RuleList]):
    """List the rules that bind work on some paths or entities, or with neither every rule."""

    op = "rules"

    paths: Annotated[list[str], Arg("Files or folders, which need not exist.")] = []
    about: Annotated[list[Label], Opt("An entity that the work is about.")] = []

    def perform(self, ctx: Context) -> RuleList:
        if not self.paths and not self.about:
            return RuleList.of(ctx, every_rule(ctx))
        with ctx.read() as graph:
            entities = [e for name in self.about for e in resolve_all(ctx, graph, name)]
        paths = [project_path(ctx, path) for path in self.paths]
        return RuleList.of(ctx, binding_rules(ctx, entities, paths))
