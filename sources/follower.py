"""The one follower of a checkout. Around each request it brings the store up to the files.

It drives the stages in their order: the shared knowledge, then the documents, then the rules that
were extracted from documents and the anchors of citations.
Instruction files and code need no driving, since their readers
are functions of the checkout's tree and store nothing in the journal.
"""

from collections.abc import Callable, Generator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..ontology.following import follows
from ..operations import Context, Host, Service
from ..operations.extensions import MIDDLEWARE
from ..protocol.errors import KernelError
from ..workspace.reports import is_report
from .sharing.exchange import Exchange
from .sharing.format import FOLDER

if TYPE_CHECKING:
    from .documents.service import Followed

_MOST_NOTICES = 3


@MIDDLEWARE.add
def follow_checkout(ctx: Context, perform: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """Read the files before a request and write them after it. Trouble with them only warns."""
    notices, operation = list[str](), ctx.host.operation(ctx.name)
    with ctx.service(Exchange).serving(ctx):
        with _warning(notices, f"{FOLDER} could not be read"):
            if operation.reads_knowledge:
                ctx.service(Exchange).read(ctx)
        if operation.reads_documents:
            with _warning(notices, "The store could not catch up with the documents"):
                if follows(ctx):
                    catch_up(ctx)
        try:
            reply = perform()
        finally:
            # A request may have closed the store, and with it the service.
            with _warning(notices, f"{FOLDER} could not be written, which `kk share` does later"):
                if ctx.host.is_open:
                    notices += ctx.service(Exchange).write_files(ctx).notices
        if isinstance(reply.get("notices"), list):
            if ctx.host.is_open and ctx.name != "share":
                notices += _problems(ctx)
            reply["notices"] += dict.fromkeys(notices)
    return reply


def _problems(ctx: Context) -> list[str]:
    problems = ctx.service(Exchange).problems(ctx)
    notices = [f"{p.place}: {p.message} {p.hint}" for p in problems[:_MOST_NOTICES]]
    if more := problems[_MOST_NOTICES:]:
        notices.append(f"{len(more)} more files of {FOLDER} were not taken; see `kk share`.")
    return notices


def catch_up(ctx: Context, *, wait: bool = False) -> "Followed":
    """Read the documents that changed, and withdraw the rules that they no longer state.

    No view or draft may be open. Without ``wait``, a long reading goes on in the background.
    """
    # Every request passes through this module, and these are slow to import.
    from .documents.service import follow_documents
    from .extraction.withdrawal import review_rules

    followed, reviewed = follow_documents(ctx, wait=wait), ctx.service(_Reviewed).documents
    key = (ctx.project.root, ctx.scope)
    if follows(ctx) and not followed.unread and reviewed.get(key) is not followed:
        review_rules(ctx)
        reviewed[key] = followed
        if not wait and any(map(is_report, ctx.tree.edits)):
            from .citations.service import Citations

            ctx.service(Citations).anchor_edited(ctx)
    if wait:
        from .citations.service import anchor_citations

        anchor_citations(ctx)
    return followed


class _Reviewed(Service):
    """The documents against which each checkout and scope last had its rules reviewed."""

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self.documents: dict[tuple[Path, str], Followed] = {}


@contextmanager
def _warning(notices: list[str], what: str) -> Generator[None]:
    try:
        yield
    except KernelError as error:
        notices.append(f"{what}. {error.message} {error.hint}")
    except OSError as error:
        notices.append(f"{what}: {error}.")
