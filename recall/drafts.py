"""Sources before drafts: what cites a document never outranks that document."""

import re
from typing import TYPE_CHECKING

import numpy as np

from ..ontology.anchors.staleness import Anchors
from ..operations import SHARED, Context
from ..store.records import derive_id
from ..workspace.reports import is_report
from .answers import Hit
from .index.columns import Rows
from .index.entries import thread_of
from .results import Ranked

# The readers of documents and citations are slow to import, and most results cite nothing.
if TYPE_CHECKING:
    from ..sources.citations.checking import Sentence

_AHEAD = 0.01
_CITING = re.compile(r"\]\(|\[@|://|#(?:page|row|slide|sheet)=|\w\.\w{3,4},? \(?p")


def with_sources(ctx: Context, hits: list[Hit]) -> list[Hit]:
    cited = ((hit, _rests_on(ctx, hit)) for hit in hits)
    return [hit.model_copy(update={"rests_on": names}) if names else hit for hit, names in cited]


def _rests_on(ctx: Context, hit: Hit) -> list[str]:
    """The documents that a passage of a report, an agent's answer or a note cites."""
    if hit.kind != "memory" or hit.untrusted:
        return []
    anchors = ctx.service(Anchors).of.get(hit.id, ())
    if cited := [anchor.path for anchor in anchors if anchor.cited]:
        from ..sources.formats.readers import reader_of

        cited = list(filter(reader_of, cited))
    cited += (each.located.name or "" for s in _sentences(ctx, hit) for each in s.cited)
    return [name for name in dict.fromkeys(cited) if name and name != hit.source]


def _sentences(ctx: Context, hit: Hit) -> list["Sentence"]:
    """A passage that cites nothing itself, such as a summary, rests on what its report cites."""
    report = hit.source if hit.source and is_report(hit.source) else None
    if not (
        report or ((hit.speaker == "assistant" or not hit.source) and _CITING.search(hit.text))
    ):
        return []
    from ..sources.citations.checking import sentences_in
    from ..sources.citations.service import Citations

    if report:
        every = ctx.service(Citations).of(ctx).sentences([report])
        own = [s for s in every if (hit.line or 0) <= s.line <= (hit.end_line or 0)]
        return own or [s for s in every if any(c.is_formal(s.statement) for c in s.cited)]
    return sentences_in(ctx.service(Citations).of(ctx).library, hit.text)


def sources_first(
    ctx: Context, ranked: Ranked, relevant: Rows, order: Rows, hits: list[Hit]
) -> Rows:
    """Raise above each draft the best passage among the sources that it rests on.

    The best passage of each of its other sources is raised too, if it is among the ``hits``.
    """
    catalog, rows = ranked.snapshot.catalog, ranked.candidates.rows
    # The source may have fallen out of the order for being far worse than the draft.
    among = np.concatenate([order, relevant[~np.isin(relevant, order)]])
    threads, scores = catalog.thread[rows[among]], ranked.scores
    raised = np.zeros(len(rows), np.float32)
    for hit in (hit for hit in hits if hit.rests_on):
        draft = np.flatnonzero(rows == catalog.ids.find(hit.id))
        labels = [
            [catalog.labels.find(t) for t in _threads(ctx, name)] for name in hit.rests_on or ()
        ]
        ranks = [
            np.flatnonzero(np.isin(threads, [n for n in some if n is not None])) for some in labels
        ]
        best = sorted(int(some[0]) for some in ranks if len(some))
        for place in among[best[:1] + [rank for rank in best if rank < len(hits)]]:
            lead = (scores + raised)[draft].max() - scores[place] + _AHEAD
            raised[place] = max(raised[place], lead)
    ranked.parts["cited"] = raised
    order = among[(np.arange(len(among)) < len(order)) | (raised[among] > 0)]
    return order[np.argsort(-ranked.scores[order], kind="stable")]


def _threads(ctx: Context, name: str) -> list[str]:
    """The threads of a document's passages, whether it is followed, imported or fetched."""
    from ..sources.documents.passages import source_id

    imported = (thread_of(scope, derive_id("src", scope, name), None) for scope in ctx.scopes)
    return [thread_of(SHARED, source_id(name), None), *imported]
