"""An anchor, and the edges that come with it."""

from datetime import datetime

from ...store.records import Edge, Node, derive_id
from ..lessons import Lesson
from ..records import Claim, Memory

Holder = Memory | Claim | Lesson


class Anchor(Node):
    """A file, a folder or a symbol as it was when a memory, claim or lesson was tied to it."""

    scope: str
    holder_id: str
    #: From the checkout's root. A folder's ends in a slash.
    path: str
    symbol: str | None = None
    #: Its author cited it, where otherwise the text named it.
    cited: bool = False
    #: Without one, the anchor holds for as long as the path is there.
    fingerprint: str | None = None
    #: Git's id for the file's content, and the commit that was checked out.
    blob: str | None = None
    head: str | None = None
    at: datetime

    @property
    def target(self) -> str:
        """As ``--cite`` spells it."""
        return f"{self.path}:{self.symbol}" if self.symbol else self.path


class AnchoredTo(Edge, table="ANCHORED_TO"): ...


class Replaces(Edge, table="REPLACES"): ...


def anchor_id(holder: Holder, path: str, symbol: str | None) -> str:
    """The same whether the anchor was taken here or came from another clone."""
    return derive_id("anchor", holder.id, path, symbol or "")
