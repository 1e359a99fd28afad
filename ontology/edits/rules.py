"""``kk rule``."""

from typing import Annotated

from ...operations import Arg, Context, Opt, Text
from ...operations.fields import needs_local_files
from ...operations.paths import project_patterns
from ...operations.secrets import screened
from ...protocol.errors import KernelError
from ...store.draft import Draft
from ..claims import Statement, archive_claim, set_claim
from ..entities import ensure_entity
from ..project_name import project_name
from ..records import Claim
from ..rules.binding import file_rules
from ..scopes import writable
from ..slots import added_rule_slot
from .base import Edit
from .claims import CitingEdit


class AddRule(CitingEdit):
    """Set a rule for the project. With --protect or --check, the kernel enforces it.

    To change a rule's paths or its check, add it again in the same words.
    """

    op = "rule add"

    text: Annotated[Text, Arg("The rule; - reads standard input.", stdin=True)]
    applies_to: Annotated[
        list[str], Opt("Bind only work on the paths of this pattern.", flag="--for")
    ] = []
    protect: Annotated[list[str], Opt("A pattern of paths that may not be changed.")] = []
    check: Annotated[str | None, Opt("A command that the work must pass.")] = None

    def edit(self, ctx: Context, draft: Draft) -> Claim:
        if self.check and ctx.caller.cwd is None:
            raise needs_local_files("A check, which runs a command,")
        said = Statement(
            screened(draft, self.text.strip()),
            kind="constraint",
            paths=project_patterns(ctx, self.protect),
            check=self.check or "",
            applies_to=project_patterns(ctx, self.applies_to),
        )
        project = ensure_entity(ctx, draft, project_name(ctx), "project")
        return set_claim(ctx, draft, project, added_rule_slot(said.value), said)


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
