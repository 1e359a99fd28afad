"""A file's or a symbol's text as a page may show it: redacted, and never from a file of secrets."""

from collections.abc import Sequence

from ...codegraph.code import Code
from ...codegraph.symbols import Symbol
from ...operations import Context, Reply
from ...protocol.errors import KernelError
from ...protocol.text import decode
from ...workspace.secret_files import holds_secrets

_LARGEST_BYTES = 2**20


class Excerpt(Reply):
    #: The number of its first line.
    line: int
    text: str


def excerpt_now(ctx: Context, code: Code, path: str, symbol: str | None) -> Excerpt | None:
    """A file that git ignores is not in the tree, and so is never read."""
    content = ctx.checkout.read(code.tree, [path]).get(path)
    return None if content is None else excerpt_of(ctx, path, content, code.symbols(path), symbol)


def excerpt_of(
    ctx: Context, path: str, content: bytes, symbols: Sequence[Symbol], symbol: str | None
) -> Excerpt | None:
    """``symbols`` are those of this content. Overloads share a name, and are shown together."""
    named = [each for each in symbols if each.name == symbol]
    if holds_secrets(path) or (symbol and not named) or len(content) > _LARGEST_BYTES:
        return None
    if content.startswith(b"%PDF-"):  # One that is not compressed would pass for text.
        return None
    try:
        lines = decode(content).removesuffix("\n").split("\n")
    except KernelError:
        return None
    first = min((each.line for each in named), default=1)
    last = max((each.end_line for each in named), default=len(lines))
    return Excerpt(line=first, text=ctx.secrets.redact("\n".join(lines[first - 1 : last]))[0])
