"""``kk rules`` and ``kk rule``."""

from collections.abc import Iterable
from typing import Annotated

from ...operations import Arg, Context, Operation, Opt, Reply, Text
from ...operations.fields import needs_local_files
from ...operations.paths import Pattern, project_path
from ...operations.secrets import screened
from ...protocol.errors import KernelError
from ...store.draft import Draft
from ...store.records import derive_id
from ..anchors.staleness import Marked, staleness
from ..claims import Statement, archive_claim, set_claim
from ..edits.base import Edit
from ..edits.claims import CitingEdit
from ..entities import ensure_entity, resolve_all
from ..fields import Label
from ..following import file_rules, follows
from ..project_name import project_name
from ..records import ADDED_RULES, Claim
from ..scopes import writable
from ..slots import Slot
from .binding import binding_rules, every_rule
from .formats import is_instruction_file, without_braces
from .rule import Rule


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


class AddRule(CitingEdit):
    """Set a rule for the project. With --protect or --check, the kernel enforces it.

    To change a rule's paths or its check, add it again in the same words.
    """

    op = "rule add"

    text: Annotated[Text, Arg("The rule; - reads standard input.", stdin=True)]
    applies_to: Annotated[
        list[Pattern], Opt("Bind only work on the paths of this pattern.", flag="--for")
    ] = []
    protect: Annotated[list[Pattern], Opt("A pattern of paths that may not be changed.")] = []
    check: Annotated[str | None, Opt("A command that the work must pass.")] = None

    def edit(self, ctx: Context, draft: Draft) -> Claim:
        if self.check and ctx.caller.cwd is None:
            raise needs_local_files("A check, which runs a command,")
        said = Statement(
            screened(draft, self.text.strip()),
            kind="constraint",
            paths=without_braces(self.protect),
            check=self.check or "",
            applies_to=without_braces(self.applies_to),
        )
        project = ensure_entity(ctx, draft, project_name(ctx), "project")
        return set_claim(ctx, draft, project, added_rule_slot(said.value), said)


def added_rule_slot(text: str) -> Slot:
    return Slot.parse(ADDED_RULES + derive_id("rule", " ".join(text.split())))


class RemoveRule(Edit):
    """End a rule that was set by hand. Lifting an enforced one is for the operator."""

    op = "rule remove"

    id: Annotated[str, Arg("The rule's id, as `kk rules` prints it.")]

    def edit(self, ctx: Context, draft: Draft) -> Claim:
        if stated := next((rule for rule in file_rules(ctx).rules if rule.id == self.id), None):
            raise KernelError(
                "rule_in_file",
                f"The rule {self.id} holds for as long as {stated.source} states it.",
                hint=f"Edit {stated.place}.",
            )
        if (claim := writable(ctx, draft, Claim, self.id)).kind != "constraint":
            raise KernelError(
                "not_a_constraint",
                f"{claim.id} is a fact, and no rule.",
                hint=f"End it with `kk ontology claim archive {claim.id}`.",
            )
        return archive_claim(ctx, draft, claim)
