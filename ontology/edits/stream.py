"""``kk ontology apply``: many edits as one commit."""

from collections import Counter
from typing import Annotated, Any, Literal, Self

from pydantic import model_validator

from ...operations import Arg, Context, LocalPath, Opt, Reply, Write
from ...protocol.errors import KernelError
from ...protocol.problems import Problem
from ...protocol.text import clean
from ...store.draft import Draft
from ...workspace.jsonlines import parse_json_lines, read_json_lines
from ..diffs import RowChange, diff
from .base import DryRun, Edit, file_proposal, parse_edit, trying

MAX_SHOWN_CHANGES = 1000


class Applied(Reply):
    status: Literal["applied", "unchanged", "dry_run", "proposed"]
    #: For each edit in turn, what it was about, or its proposal.
    ids: list[str]
    #: How many changes there are of each kind, such as "create Claim".
    counts: dict[str, int]
    #: The first thousand.
    changes: list[RowChange]
    notices: list[str]


class Apply(Write[Applied]):
    """Apply a JSON Lines stream of edits, all or nothing.

    Each line names an edit and its arguments: {"op": "claim set", "entity": "api", "slot":
    "deploy/region", "value": "eu-west-1"}. Later lines see what earlier ones did.
    """

    op = "ontology apply"

    file: Annotated[
        LocalPath | None, Arg("The stream's file; - reads standard input.", stdin="lines")
    ] = None
    lines: Annotated[str | None, Opt("The stream itself, instead of a file.")] = None
    edits: Annotated[list[dict[str, Any]] | None, Opt("The edits as a JSON array instead.")] = None
    reason: Annotated[str | None, Opt("Why, for the audit.", max_length=10_000)] = None
    dry_run: DryRun = False
    propose: Annotated[bool, Opt("File each edit as a proposal instead.")] = False

    @model_validator(mode="after")
    def _one_stream(self) -> Self:
        if [self.file, self.lines, self.edits].count(None) != 2:
            raise ValueError("give one of a file, --lines or --edits")
        return self

    def write(self, ctx: Context, draft: Draft) -> Applied:
        ids: list[str] = []
        changes: list[RowChange] = []
        payloads = self._payloads()
        for done, (line, payload) in enumerate(payloads):
            try:
                edit = self._parse(ctx, payload)
                if self.propose:
                    proposal, proposed = file_proposal(ctx, draft, edit, again=True)
                    changes += proposed
                    ids.append(proposal.id)
                else:
                    ids.append(edit.draft_into(trying(ctx) if self.dry_run else ctx, draft).id)
            except KernelError as error:
                raise _at_line(line, error) from None
            if done % 500 == 499:
                ctx.progress("Applying", done + 1, len(payloads))
        draft.reason = self.reason
        changes = changes or diff(draft)
        status = "proposed" if self.propose else "applied" if draft.changes else "unchanged"
        if self.dry_run:
            draft.discard()
        return Applied(
            status="dry_run" if self.dry_run else status,
            ids=ids,
            counts=Counter(f"{change.action} {change.table}" for change in changes),
            changes=changes[:MAX_SHOWN_CHANGES],
            notices=draft.notices,
        )

    def _payloads(self) -> list[tuple[int, dict[str, Any]]]:
        if self.edits is not None:
            return list(enumerate(self.edits, 1))
        read = (
            read_json_lines(self.file)
            if self.file
            else parse_json_lines(clean(self.lines or ""), name="")
        )
        payloads: list[tuple[int, dict[str, Any]]] = []
        for record in read:
            if isinstance(record, Problem):
                unreadable = KernelError(record.code, record.message, hint=record.hint)
                raise _at_line(record.line or 1, unreadable)
            payloads.append((record.line, record.fields))
        return payloads

    def _parse(self, ctx: Context, payload: dict[str, Any]) -> Edit:
        arguments = {"reason": self.reason} | {n: v for n, v in payload.items() if n != "op"}
        edit = parse_edit(ctx, payload.get("op"), arguments)
        if edit.dry_run or edit.propose:
            raise KernelError(
                "invalid_stream",
                "`dry_run` and `propose` hold for a whole stream, not for one line.",
                hint="Pass --dry-run or --propose to the command.",
            )
        return edit


def _at_line(line: int, error: KernelError) -> KernelError:
    # The command was used rightly, whatever is wrong in the stream.
    code = "invalid_stream" if error.code == "invalid_arguments" else error.code
    message = f"Line {line}: {error.message} No line was applied."
    return KernelError(code, message, hint=error.hint, **{**error.details, "line": line})
