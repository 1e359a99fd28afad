"""What an erasure means for the knowledge files."""

from collections.abc import Sequence

from ...operations import Context
from ..erasure import Erasable
from ..records import Assertion, stated_by
from ..scrubbing import MIN_QUOTED_CHARACTERS
from .exchange import Exchange, is_sharing
from .format import is_knowledge_file
from .keys import key_of
from .reading import read_knowledge
from .writing import texts_of


def unshare(ctx: Context, nodes: Sequence[Erasable]) -> list[str]:
    """Take erased nodes out of their files, and say where their text remains."""
    exchange = ctx.service(Exchange)
    keys, paths = {key_of(n) for n in nodes if not isinstance(n, Assertion)}, exchange.paths()
    own = sorted(paths[key] for key in keys if key in paths)
    exchange.note(keys)
    notices = exchange.write(ctx)
    texts = set(map(stated_by, nodes))
    others = _files_holding(ctx, texts) if is_sharing(ctx := ctx.afresh()) else []
    if own:
        notices.append(f"The text was shared in {', '.join(own)}.")
    if others:
        notices.append(f"The text still stands in {', '.join(others)}; remove it there.")
    if own or others:
        notices.append(
            "If that was ever committed, git's history still holds the text, and so do other "
            "branches and clones. Change a secret; `git filter-repo` rewrites history."
        )
    return notices


def _files_holding(ctx: Context, texts: set[str]) -> list[str]:
    content = ctx.checkout.read(ctx.tree, filter(is_knowledge_file, ctx.tree.files))
    said = {path: [data.decode(errors="replace")] for path, data in content.items()}
    said |= {path: list(texts_of(file)) for path, file in read_knowledge(content).files.items()}
    quotable = [text for text in texts if len(text) >= MIN_QUOTED_CHARACTERS]
    return sorted(
        path
        for path, found in said.items()
        if any(text in each for text in quotable for each in found)
    )
