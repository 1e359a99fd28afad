"""The citations of each checkout, and their anchors.

Verdicts are worked out from the files and never stored. Only what a sentence rested on when it was
first seen is journalled, since a folder without git cannot give an old source again.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import datetime
from functools import cache, partial
from pathlib import Path

from ...ontology.records import Memory
from ...operations import SHARED, Context, Host, Service
from ...protocol.errors import KernelError
from ...protocol.redaction import redact
from ...store.records import Node
from ...store.view import View
from ...workspace.tree import Tree
from ..documents.passages import source_id
from ..formats.converted import joined
from ..importing.registry import exclusions
from .checking import Checked, Citation, Cited, Sentence, check, sentences
from .excerpts import Source
from .fetched import FetchedPages
from .library import Library, Located, Readings, is_own_report

_log = logging.getLogger(__name__)

_PASSAGES = (
    "MATCH (n:Memory)-[:FROM_SOURCE]->(s:Source {id: $id}) WHERE n.status IN ['active', 'retired']"
)


class CitationAnchor(Node):
    """It has its citation's id. ``basis`` holds the fingerprints of the cited excerpts."""

    report: str
    source: str
    #: The source's version when the anchor was taken.
    version: str
    basis: tuple[str, ...] = ()
    at: datetime


class Reports:
    """One state of a checkout's reports. Nothing is read before it is asked for."""

    def __init__(self, library: Library, checked: dict[Sentence, list[Checked]]) -> None:
        self.library, self.checked = library, checked
        self._sentences: dict[str, list[Sentence]] = {}

    def sentences(self, paths: Iterable[str] | None = None) -> list[Sentence]:
        paths = self.library.reports if paths is None else list(paths)
        unread: dict[str, list[Sentence]] = {p: [] for p in paths if p not in self._sentences}
        for sentence in sentences(self.library, unread):
            unread[sentence.path].append(sentence)
        self._sentences |= unread
        return [sentence for path in paths for sentence in self._sentences[path]]

    def check(self, sentence: Sentence) -> list[Checked]:
        """A sentence holds the versions of its sources, so its verdicts last as long as it does."""
        if sentence not in self.checked:
            self.checked[sentence] = check(sentence, self.library.source)
        return self.checked[sentence]

    def anchor(self, sentence: Sentence, cited: Cited, at: datetime) -> CitationAnchor:
        """An anchor to what the citation rests on now."""
        id = sentence.id_of(cited)
        return CitationAnchor(
            id=id,
            report=sentence.path,
            source=redact(cited.located.name or "")[0],
            version=cited.located.version,
            basis=_basis(self.check(sentence), id),
            at=at,
        )

    def why_stale(self, cited: Cited, anchor: CitationAnchor) -> str | None:
        if not anchor.basis or anchor.version == cited.located.version:
            return None
        if not cited.located.name:
            is_gone = not self.library.tree.get(anchor.source)
            return f"{anchor.source}, which it cites, is gone." if is_gone else None
        try:
            now = self.library.source(cited.located).fingerprints
        except KernelError:
            return None  # `kk sync` says why the source cannot be read.
        has_changed = not now.issuperset(anchor.basis)
        return f"What it cites in {cited.located.name} has changed." if has_changed else None


class Citations(Service):
    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._readings = Readings()
        self._latest: dict[Path, tuple[int, Reports]] = {}
        self._lock = threading.Lock()
        self._worker = ThreadPoolExecutor(1, "citations")

    def of(self, ctx: Context) -> Reports:
        root, tree, fetches = ctx.project.root, ctx.tree, ctx.service(FetchedPages).changes
        with self._lock:
            then, last = self._latest.get(root, (0, None))
            if last and then == fetches and last.library.tree is tree and last.library.is_current:
                return last
            self._readings.keep_only([tree, *(r.library.tree for _, r in self._latest.values())])
            read = partial(ctx.checkout.read, tree)
            library = Library(ctx.project, tree, read, self._readings, _closed_paths(ctx))
            self._latest = {at: each for at, each in self._latest.items() if at.is_dir()}
            self._latest[root] = fetches, Reports(library, _still_said(last, tree))
            return self._latest[root][1]

    def anchor_edited(self, ctx: Context) -> None:
        """Anchor the reports that no commit has. It may read large sources, so nobody waits."""
        if reports := list(filter(is_own_report, ctx.tree.edits)):
            self._worker.submit(_anchor_quietly, ctx, reports)

    def close(self) -> None:
        self._worker.shutdown(cancel_futures=True)


def _still_said(last: Reports | None, tree: Tree) -> dict[Sentence, list[Checked]]:
    """The verdicts in the reports that have not been edited."""
    if last is None:
        return {}
    edited = tree.changes_since(last.library.tree)
    return {s: found for s, found in list(last.checked.items()) if s.path not in edited}


def _closed_paths(ctx: Context) -> Callable[[str], bool]:
    root, rules = ctx.project.root, cache(partial(exclusions, ctx))

    @cache
    def is_closed(path: str) -> bool:
        return any(rule.reason(root / path) for rule in rules())

    return is_closed


def citations_of(ctx: Context, paths: Iterable[str] | None = None) -> list[Citation]:
    """The verdicts in these reports of the caller's checkout, or in all. No view may be open."""
    reports = ctx.service(Citations).of(ctx)
    found = _with_progress(ctx, reports.sentences(paths))
    return [checked.citation for sentence in found for checked in reports.check(sentence)]


def anchor_citations(ctx: Context, paths: Iterable[str] | None = None) -> None:
    """Anchor the citations that have no anchor yet. No view or draft may be open."""
    reports = ctx.service(Citations).of(ctx)
    if not (found := reports.sentences(paths)):
        return
    with ctx.read() as graph:
        known = anchors_of(graph)
    new: list[CitationAnchor] = []
    for sentence in _with_progress(ctx, found):
        for cited in (cited for cited in sentence.cited if cited.located.name):
            old = known.get(sentence.id_of(cited))
            if not old or (not old.basis and old.version != cited.located.version):
                new.append(_first_anchor(ctx, reports, sentence, cited))
    if new:
        with replace(ctx, name="sync").acting_as(agent=SHARED).write() as draft:
            draft.preload(CitationAnchor.table, [anchor.id for anchor in new])
            for anchor in new:
                if not ((old := draft.get(CitationAnchor, anchor.id)) and old.basis):
                    draft.put(anchor)


def anchors_of(graph: View) -> dict[str, CitationAnchor]:
    return {anchor.id: anchor for anchor in graph.find(CitationAnchor)}


def _first_anchor(
    ctx: Context, reports: Reports, sentence: Sentence, cited: Cited
) -> CitationAnchor:
    """The source may have changed before the sentence was seen. The store's passages show that."""
    anchor = reports.anchor(sentence, cited, ctx.store.now())
    verdicts = {each.citation.id: each.citation.verdict for each in reports.check(sentence)}
    if verdicts[anchor.id] != "not_found":
        return anchor
    earlier = check(sentence, partial(_as_stored, ctx))
    supported = [each for each in earlier if each.citation.verdict == "supported"]
    basis = _basis(supported, anchor.id)
    return anchor.but(basis=basis, version="") if basis else anchor


def _as_stored(ctx: Context, located: Located) -> Source:
    """All the passages that a document has had."""
    name = located.name or ""
    with ctx.read() as graph:
        passages = graph.select(Memory, _PASSAGES, id=source_id(name))
    parts = (((each.ref or "").removeprefix(name), each.text) for each in passages)
    return Source.of(joined(parts, name), name)


def _basis(checked: Iterable[Checked], id: str) -> tuple[str, ...]:
    return next((each.basis for each in checked if each.citation.id == id), ())


def _anchor_quietly(ctx: Context, reports: Sequence[str]) -> None:
    try:
        anchor_citations(ctx, reports)
    except Exception as error:
        _log.warning("Anchoring citations failed.", exc_info=not isinstance(error, KernelError))


def _with_progress(ctx: Context, found: Sequence[Sentence]) -> Iterator[Sentence]:
    started = time.monotonic()
    for done, sentence in enumerate(found):
        if time.monotonic() - started > 1:
            ctx.progress("Checking citations", done, len(found))
        yield sentence
