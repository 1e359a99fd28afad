"""Of the passages of followed documents, a caller sees those that its own checkout holds."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..ontology.following import follows
from ..ontology.records import Source
from ..operations import SHARED, Context, Host, Service
from ..store.records import derive_id
from .answers import Hit
from .index.catalog import Catalog
from .index.columns import Rows
from .index.entries import thread_of

# The readers of documents are slow to import, and a project that has none needs none of them.
if TYPE_CHECKING:
    from ..sources.documents.passages import Place
    from ..sources.documents.service import Followed


@dataclass(frozen=True)
class DocumentView:
    #: The passages of other branches, and imported copies of what is followed.
    hidden: Rows
    places: Mapping[str, "Place"]
    notices: list[str]

    def placed(self, hit: Hit) -> Hit:
        """The hit at the lines where this checkout has it."""
        place = self.places.get(hit.id)
        return hit.model_copy(update=place._asdict()) if place else hit


class DocumentViews(Service):
    """The last view of each checkout, which holds until a document or the catalog changes."""

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._last: dict[tuple[Path, str], tuple[Followed, Catalog, int, DocumentView]] = {}

    def of(self, ctx: Context, catalog: Catalog, count: int) -> DocumentView:
        if not (catalog.sources or follows(ctx)):
            return DocumentView(np.empty(0, np.intp), {}, [])
        from ..sources.documents.service import followed_documents

        followed, key = followed_documents(ctx), (ctx.project.root, ctx.scope)
        last = self._last.get(key)
        if last and last[0] is followed and last[1] is catalog and last[2] <= count:
            # Memories of no file, as most new ones are, change nothing.
            threads = catalog.thread[last[2] : count]
            if (threads == -1).all():
                return last[3]
        view = _view(ctx, followed, catalog, count)
        self._last[key] = followed, catalog, count, view
        return view


def _view(ctx: Context, followed: "Followed", catalog: Catalog, count: int) -> DocumentView:
    from ..sources.documents.passages import source_id

    sources = dict(catalog.sources)
    ever = {path for id, path in sources.items() if id == source_id(path)}
    threads = [thread_of(SHARED, source_id(path), None) for path in ever]
    if followed.versions or followed.instructions or ever:
        with ctx.read() as graph:
            tables = {source.uri for source in graph.find(Source, kind="table")}
        gone = (path for path in ever if not ctx.tree.get(path))
        # An imported table may hold memories with refs of their own, which its rows do not replace.
        read = (p for p, v in followed.versions.items() if v.replaces_copy and p not in tables)
        replaced = {*read, *followed.instructions, *gone}
        copies = ((scope, derive_id("src", scope, p)) for scope in ctx.scopes for p in replaced)
        threads += [thread_of(scope, id, None) for scope, id in copies if id in sources]
    labels = [label for thread in threads if (label := catalog.labels.find(thread)) is not None]
    places = {place.id: place for version in followed.versions.values() for place in version.places}
    own = [row for id in places if (row := catalog.ids.find(id)) is not None]
    hidden = np.setdiff1d(np.flatnonzero(np.isin(catalog.thread[:count], labels)), own)
    return DocumentView(hidden, places, _notices(followed))


def _notices(followed: "Followed") -> list[str]:
    if followed.trouble:
        return [
            f"Documents that changed could not be read, and were not searched. {followed.trouble}"
        ]
    if unread := followed.unread:
        return [
            f"This reply is incomplete: {unread} document{'s' * (unread > 1)} still to be read."
        ]
    return []
