"""Finding a stored memory that says nearly the same as a new one."""

import math
from collections.abc import Collection

import orjson

from ..operations import Context
from ..operations.extensions import SIMILAR_MEMORY
from ..store.records import now
from .analysis import keywords
from .index.service import Indexes
from .walk import Viewpoint, visible_rows

_COMPARED, _MOST_WORDS = 5, 200
# Two of three keywords, as in "tests run with tox" and "tests run with nox".
_SHARED_WORDS = 0.66


@SIMILAR_MEMORY.add
def similar_memory(
    ctx: Context, text: str, besides: Collection[str | None]
) -> tuple[str, str] | None:
    """The id and text of the memory that shares most of the keywords. It loads no model."""
    words = keywords(text)
    if not 0 < len(words) <= _MOST_WORDS:
        return None
    snapshot = ctx.service(Indexes).snapshot()
    among = visible_rows(snapshot.catalog, snapshot.count, Viewpoint((ctx.scope,), now()))
    # A text with fewer of the words falls short of the share even if it has no others.
    least = math.ceil(len(words) * _SHARED_WORDS / (2 - _SHARED_WORDS))
    rows = snapshot.text.sharing(words, least, among, _COMPARED)
    best, best_share = None, _SHARED_WORDS
    for fields in map(orjson.loads, snapshot.text.payloads(rows).values()):
        if fields["kind"] == "memory" and fields["id"] not in besides:
            theirs = keywords(fields["text"])
            share = 2 * len({*words} & {*theirs}) / (len(words) + len(theirs))
            if share >= best_share:
                best, best_share = (fields["id"], fields["text"]), share
    return best
