"""A checkout's code and history as rows for Cypher, joined to rules, memories and tasks."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from ...ontology.anchors.staleness import Anchors
from ...ontology.following import follows
from ...ontology.rules.binding import binding_rules
from ...ontology.rules.rule import Rule
from ...operations import Context
from ...protocol.redaction import redact
from ...store.cypher.extra_rows import Extra, Rows
from ...store.records import Handle, derive_id
from ...store.view import View
from ...workspace.sources import is_test
from ...workspace.symbols import Outline, Symbol, language_of
from .index import CodeIndex
from .lessons import changed_by_tasks
from .snapshot import Code

_FILES_AT_ONCE = 1000


def code_rows(ctx: Context, tables: Collection[str]) -> Extra | None:
    if not follows(ctx):
        return None
    code = ctx.service(CodeIndex).ask(ctx, lambda code: code)

    def rows(graph: View) -> Iterator[Rows]:
        makers = {
            "File": _files(code),
            "Symbol": _symbols(code),
            "Commit": _commits(code),
            "DEFINES": _defines(code),
            "IMPORTS": _imports(code),
            "CHANGED": _changed(code, graph),
            "BINDS": _binds(ctx, code, graph),
            "CITES": _cites(ctx, code, graph),
        }
        return (each for table, made in makers.items() if table in tables for each in made)

    tree = code.tree
    return Extra(derive_id("code", tree.key, tree.head or "", ctx.scope, *sorted(tables)), rows)


def _files(code: Code) -> Iterator[Rows]:
    rows = (
        {"id": p, "path": p, "language": language_of(p), "lines": e.lines, "is_test": is_test(p)}
        for p, e in code.entries.items()
    )
    yield Rows("File", rows)


def _symbols(code: Code) -> Iterator[Rows]:
    rows = ({"id": id, "path": path, **symbol._asdict()} for id, path, symbol in _defined(code))
    yield Rows("Symbol", rows)


def _commits(code: Code) -> Iterator[Rows]:
    times: list[int] = (code.history.at * 1_000_000).tolist()
    described = code.described(range(len(times))).items()
    rows = ({**c._asdict(), "subject": c.subject, "at": times[place]} for place, c in described)
    yield Rows("Commit", rows)


def _defines(code: Code) -> Iterator[Rows]:
    yield _edges("DEFINES", "File", "Symbol", ((path, id) for id, path, _ in _defined(code)))


def _imports(code: Code) -> Iterator[Rows]:
    resolver = code.layout.resolver
    pairs = (
        (path, other)
        for path, outline in _outlines(code)
        for other in resolver.imported_by(path, outline.imports)
    )
    yield _edges("IMPORTS", "File", "File", pairs)


def _changed(code: Code, graph: View) -> Iterator[Rows]:
    layout, described = code.layout, code.described(range(len(code.history)))
    changes = set[tuple[int, int]](zip(layout.commit.tolist(), layout.file.tolist(), strict=True))
    pairs = ((described[commit].id, layout.paths[file]) for commit, file in changes)
    yield _edges("CHANGED", "Commit", "File", pairs)
    tasks = [id for (id,) in graph.query("MATCH (t:Task) RETURN t.id")]
    by_task = changed_by_tasks(graph, code, tasks).items()
    yield _edges("CHANGED", "Task", "File", ((t, path) for t, paths in by_task for path in paths))


def _binds(ctx: Context, code: Code, graph: View) -> Iterator[Rows]:
    rules = {rule.id: rule for rule in binding_rules(ctx, paths=None)}.values()
    stated = [rule for rule in rules if not rule.claim]
    # The journal has only those that a run relied on.
    journalled = {row["id"] for row in graph.rows("FileRule")}
    yield Rows("FileRule", (_rule_row(rule) for rule in stated if rule.id not in journalled))
    samples = {rule.applies_to: rule for rule in rules}
    bound = {scope: list(filter(rule.covers, code.entries)) for scope, rule in samples.items()}
    for table, some in (("FileRule", stated), ("Claim", [rule for rule in rules if rule.claim])):
        pairs = ((rule.id, path) for rule in some for path in bound[rule.applies_to])
        yield _edges("BINDS", table, "File", pairs)


def _cites(ctx: Context, code: Code, graph: View) -> Iterator[Rows]:
    """Each anchor leads to the file in which its target is now, and to its symbol there."""
    service = ctx.service(Anchors)
    judge, pairs = service.judge(ctx), defaultdict[tuple[str, str], set[tuple[str, str]]](set)
    for id, anchors in service.of.items():
        table = "Memory" if graph.row(Handle("Memory", id)) else "Claim"
        for anchor in anchors:
            if (path := judge.verdict(anchor).path) and path in code.entries:
                pairs[table, "File"].add((id, path))
                symbols = _with_ids(path, code.outlines([path])[path]).items()
                pairs[table, "Symbol"] |= {
                    (id, key) for key, s in symbols if s.name == anchor.symbol
                }
    for ends, found in pairs.items():
        yield _edges("CITES", *ends, found)


def _edges(table: str, start: str, end: str, pairs: Iterable[tuple[str, str]]) -> Rows:
    return Rows(table, ({"_from": a, "_to": b} for a, b in pairs), (start, end))


def _rule_row(rule: Rule) -> dict[str, Any]:
    place = {"source": rule.source, "line": rule.line, "applies_to": rule.applies_to or None}
    return {"id": rule.id, "text": redact(rule.text)[0], **place}


def _defined(code: Code) -> Iterator[tuple[str, str, Symbol]]:
    for path, outline in _outlines(code):
        yield from ((id, path, symbol) for id, symbol in _with_ids(path, outline).items())


def _with_ids(path: str, outline: Outline) -> Mapping[str, Symbol]:
    return {f"{path}:{symbol.line}:{symbol.name}": symbol for symbol in outline.symbols}


def _outlines(code: Code) -> Iterator[tuple[str, Outline]]:
    paths = code.layout.paths
    for start in range(0, len(paths), _FILES_AT_ONCE):
        yield from code.outlines(paths[start : start + _FILES_AT_ONCE]).items()
