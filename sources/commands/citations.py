"""``kk citations``, and what citations add to ``kk stale``, ``kk confirm`` and Cypher."""

from collections import Counter
from collections.abc import Callable
from typing import Annotated

from ...ontology.anchors.commands import StaleEntry
from ...ontology.records import FOLLOWED, Source
from ...operations import Arg, Context, Job, Opt, Reply
from ...operations.extensions import CONFIRM_CITATION, STALE_CITATIONS
from ...operations.paths import callers_path
from ...protocol.errors import KernelError
from ...protocol.redaction import redact
from ...store.cypher.extra_rows import Rows
from ...store.draft import Draft
from ...store.view import View
from ...workspace.patterns import spellings
from ..citations.checking import Citation, Verdict
from ..citations.service import Citations, anchor_citations, anchors_of, citations_of

_COLUMNS = ("line", "sentence", "place", "passage", "verdict")


class CitationList(Reply):
    citations: list[Citation]
    #: By verdict, before ``--verdict`` chooses among them.
    counts: dict[str, int]


class ListCitations(Job[CitationList]):
    """Check the citations of Markdown and LaTeX files against the project's sources.

    A citation is supported if its quotations and figures were seen at the cited place, and not
    found if one of them is missing. A paraphrase, a computed figure and a source that the project
    lacks are not checkable. Nothing is fetched.
    """

    op = "citations"
    repeatable = True

    path: Annotated[
        str | None, Arg("Only the citations that this file or folder makes, or that point to it.")
    ] = None
    verdict: Annotated[Verdict | None, Opt("Only those with this verdict.")] = None

    def run(self, ctx: Context) -> CitationList:
        found = citations_of(ctx)
        anchor_citations(ctx)
        if self.path:
            wanted = _prefix(ctx, self.path)
            found = [
                c for c in found if any(f"{p}/".startswith(wanted) for p in (c.path, c.source))
            ]
        return CitationList(
            citations=[each for each in found if self.verdict in (None, each.verdict)],
            counts=Counter(each.verdict for each in found),
        )


def _prefix(ctx: Context, written: str) -> str:
    """The path from the root with a slash after it, or nothing for the root itself."""
    for start in (callers_path(ctx, written), written):
        for path in spellings(ctx.project.root, start) or ():
            if (ctx.project.root / path).exists():
                return "" if path in ("", ".") else f"{path}/"
    raise KernelError("file_not_found", f"{written} does not exist.", hint="Check the path.")


@STALE_CITATIONS.add
def stale_citations(ctx: Context) -> list[StaleEntry]:
    anchor_citations(ctx)
    return _stale(ctx)


def _stale(ctx: Context) -> list[StaleEntry]:
    with ctx.read() as graph:
        anchors = anchors_of(graph)
    reports, entries = ctx.service(Citations).of(ctx), dict[str, StaleEntry]()
    for sentence in reports.sentences():
        for cited in sentence.cited:
            anchor = anchors.get(sentence.id_of(cited))
            if anchor and (reason := reports.why_stale(cited, anchor)):
                now = (each.citation for each in reports.check(sentence))
                said = next((c for c in now if c.id == anchor.id and c.passage), None)
                # Of several rows, the first need not be the one that changed.
                said = (
                    said
                    if said and (len(anchor.basis) == 1 or said.verdict == "not_found")
                    else None
                )
                entries[anchor.id] = StaleEntry(
                    id=anchor.id,
                    kind="citation",
                    text=redact(sentence.statement.text)[0],
                    path=cited.located.name or anchor.source,
                    symbol=None,
                    reason=f"{reason} {said.place} now says: {said.passage}" if said else reason,
                    source=sentence.path,
                    line=sentence.line,
                    version=cited.located.version,
                )
    return list(entries.values())


@CONFIRM_CITATION.add
def confirm_citation(ctx: Context, draft: Draft, id: str) -> str | None:
    reports = ctx.service(Citations).of(ctx)
    for sentence in reports.sentences():
        for cited in (cited for cited in sentence.cited if sentence.id_of(cited) == id):
            for citation, _ in reports.check(sentence):
                if citation.id == id and citation.verdict == "not_found":
                    raise KernelError(
                        "citation_not_found",
                        f"The citation does not hold: {citation.reason}",
                        hint=f"Correct the sentence at {citation.path}:{citation.line}.",
                    )
            return draft.put(reports.anchor(sentence, cited, draft.now)).source
    return None


def citation_rows(ctx: Context) -> Callable[[View], Rows]:
    """Gives Cypher an edge from each report to the source of each of its citations."""
    citations, stale = citations_of(ctx), {entry.id for entry in _stale(ctx)}

    def rows(graph: View) -> Rows:
        active = (s for s in graph.find(Source, status="active") if s.scope in ctx.scopes)
        ids = {s.uri: s.id for s in sorted(active, key=lambda source: source.kind == FOLLOWED)}
        edges = [
            {"_from": ids[each.path], "_to": ids[each.source], "stale": each.id in stale}
            | {name: getattr(each, name) for name in _COLUMNS}
            for each in citations
            if each.path in ids and each.source in ids
        ]
        return Rows("CITES", edges, ("Source", "Source"))

    return rows
