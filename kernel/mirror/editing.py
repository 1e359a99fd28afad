"""Reading and writing a mirror's files without running a command."""

from pathlib import PurePosixPath
from typing import Annotated

from pydantic import Field

from ...operations import Arg, Context, Job, Reply
from ...operations.fields import MAX_TEXT_CHARACTERS
from ...protocol.errors import KernelError
from ...workspace.diffs import is_binary
from ..execution.governance.rulings import Request, authorize
from . import trees
from .copies import MirrorId, working_copy

MirrorPath = Annotated[str, Arg("The file's path in the mirror.")]


class FileText(Reply):
    path: str
    text: str


class ReadFile(Job[FileText]):
    """Print a text file of a mirror."""

    op = "mirror read"
    local_only = repeatable = verbatim = True

    id: MirrorId
    path: MirrorPath

    def run(self, ctx: Context) -> FileText:
        with working_copy(ctx, self.id, live=False) as copy:
            if trees.state_of(copy.work, self.path) is None:
                raise KernelError(
                    "not_in_mirror",
                    f"The mirror has no file {self.path!r}.",
                    hint=f"A mirror starts empty. Bring it in: kk mirror fetch {self.id} PATH",
                )
            authorize(ctx, copy.mirror.holder, Request("read", f"read {self.path}"))
            content = trees.read_file(copy.work, self.path)
        if is_binary(content):
            raise KernelError(
                "not_text",
                f"{self.path!r} is binary, or too large to be read as text.",
                hint="Look at it with a command: kk mirror exec ID -- head FILE",
            )
        return FileText(path=self.path, text=content.decode(errors="replace"))


class FileWritten(Reply):
    path: str
    sha256: str


class WriteFile(Job[FileWritten]):
    """Create or replace a text file in a mirror."""

    op = "mirror write"
    local_only = repeatable = True

    id: MirrorId
    path: MirrorPath
    text: Annotated[
        str, Field(max_length=MAX_TEXT_CHARACTERS), Arg("Its whole content.", stdin=True)
    ]

    def run(self, ctx: Context) -> FileWritten:
        path = str(PurePosixPath(self.path))
        with working_copy(ctx, self.id) as copy:
            old = trees.state_of(copy.work, path)
            if old == trees.IRREGULAR or copy.path(path).is_dir():
                raise trees.unsafe_file(path)
            authorize(ctx, copy.mirror.holder, Request("propose_patch", f"write {path}"))
            state = copy.write(path, self.text.encode(), old.mode if old else 0o644)
        return FileWritten(path=path, sha256=state.sha256)
