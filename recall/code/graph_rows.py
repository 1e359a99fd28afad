"""A checkout's code and history as rows for Cypher, joined to rules, memories and tasks."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import UTC, datetime
from itertools import chain
from typing import Any

from ...codegraph.apart import all_references
from ...codegraph.code import Code
from ...codegraph.file_kinds import is_test
from ...codegraph.symbols import Outline, Symbol, language_of
from ...migrations.cached import WROTE
from ...ontology.anchors.staleness import Anchors
from ...ontology.following import follows
from ...ontology.rules.binding import binding_rules
from ...ontology.rules.rule import Rule
from ...ontology.turns import Turn
from ...operations import Context
from ...operations.extensions import CODE_ROWS
from ...protocol.redaction import redact
from ...sources.commands.citations import citation_rows
from ...store.cypher.extra_rows import Extra, Rows
from ...store.records import Handle, derive_id
from ...store.view import View
from .index import CodeIndex
from .lessons import changed_by_tasks
from .turn_rows import WrittenCommits, changed_rows, wrote_rows

_FILES_AT_ONCE = 1000
_SYMBOL_ID = re.compile(r":\d+:")


@CODE_ROWS.add
def code_rows(ctx: Context, tables: Collection[str]) -> Extra | None:
    if not follows(ctx):
        with ctx.read() as graph:
            return Extra("turns", tuple, changed_rows) if graph.count(Turn.table) else None
    index = ctx.service(CodeIndex)
    code = index.ask(ctx, lambda code: code)
    written = ctx.service(WrittenCommits).of(ctx) if WROTE in tables else ()

    def of_checkout() -> Iterator[Rows]:
        yield from chain(_files(code), _symbols(code), _commits(code), _imports(code))
        if "CALLS" in tables:
            index.wait_for_names()
            yield from _references(code)

    citations = citation_rows(ctx)

    def joined(graph: View) -> Iterator[Rows]:
        yield citations(graph)
        yield from chain(_tasks(code, graph), changed_rows(graph, code.entries))
        yield from chain(_binds(ctx, code, graph), _cites(ctx, code, graph))
        if written:
            commits = code.described(range(len(code.history.at))).values()
            yield wrote_rows(written, {commit.id for commit in commits})

    return Extra(
        derive_id("code", code.tree.key, code.tree.head or "", ctx.scope), of_checkout, joined
    )


def _files(code: Code) -> Iterator[Rows]:
    rows = (
        {"id": p, "path": p, "language": language_of(p), "lines": e.lines, "is_test": is_test(p)}
        for p, e in code.entries.items()
    )
    yield Rows("File", rows)


def _symbols(code: Code) -> Iterator[Rows]:
    rows = (
        {**symbol._asdict(), "id": id, "path": path, "signature": _shown(symbol.signature)}
        for id, path, symbol in _defined(code)
    )
    yield Rows("Symbol", rows)
    yield _edges("DEFINES", "File", "Symbol", ((path, id) for id, path, _ in _defined(code)))


def _shown(signature: str) -> str | None:
    """Only a signature with a string in it can hold a secret."""
    return redact(signature)[0] if any(sign in signature for sign in "\"'`") else signature or None


def _commits(code: Code) -> Iterator[Rows]:
    times = [datetime.fromtimestamp(at, UTC) for at in code.history.at.tolist()]
    layout, described = code.layout, code.described(range(len(times)))
    rows = ({**c._asdict(), "subject": c.subject, "at": times[at]} for at, c in described.items())
    yield Rows("Commit", rows)
    changes = set[tuple[int, int]](zip(layout.commit.tolist(), layout.file.tolist(), strict=True))
    pairs = ((described[commit].id, layout.paths[file]) for commit, file in changes)
    yield _edges("CHANGED", "Commit", "File", pairs)


def _references(code: Code) -> Iterator[Rows]:
    """Two symbols have one edge of each kind: a certain one if there is any, at its first line."""
    symbols = defaultdict[tuple[str, str], list[tuple[int, str]]](list)
    for id, path, symbol in _defined(code):
        symbols[path, symbol.name].append((symbol.end_line, id))
    edges = defaultdict[tuple[str, str], dict[tuple[str, str], tuple[int, bool]]](dict)
    for path, holder, line, kind, certain, target_path, target in all_references(code):
        if path in code.entries:
            # Overloads share a name.
            start = next((id for end, id in symbols.get((path, holder), ()) if end >= line), path)
            found = edges[kind.upper(), "File" if start == path else "Symbol"]
            for _, end in symbols.get((target_path, target), ()):
                found.setdefault((start, end), (line, certain))
    for (table, start), found in edges.items():
        rows = ({"_from": a, "_to": b, "line": n, "certain": c} for (a, b), (n, c) in found.items())
        yield Rows(table, rows, (start, "Symbol"))
    yield Rows(
        "REACHES", _reached(pair for found in edges.values() for pair in found), ("File", "Symbol")
    )


def reach_of_tests(code: Code) -> dict[str, tuple[int, int]]:
    """For each source file, how many of its functions the tests reach, and how many it has."""
    edges = (row for rows in _references(code) if rows.table == "REACHES" for row in rows.rows)
    reached, counts = {edge["_to"] for edge in edges}, dict[str, tuple[int, int]]()
    for id, path, symbol in _defined(code):
        is_in_test = is_test(path) or symbol.name.startswith("tests.")
        if symbol.kind in ("function", "method") and not is_in_test:
            some, every = counts.get(path, (0, 0))
            counts[path] = some + (id in reached), every + 1
    return counts


def _reached(edges: Iterable[tuple[str, str]]) -> Iterator[dict[str, Any]]:
    """For each symbol to which references lead from a test, the nearest file of tests."""
    onward = defaultdict[str, list[str]](list)
    for start, end in edges:
        onward[start].append(end)
    # Rust keeps tests in a module beside the code.
    places = ((id, *_SYMBOL_ID.split(id, maxsplit=1), "") for id in sorted(onward))
    frontier = {
        id: path for id, path, name, *_ in places if is_test(path) or name.startswith("tests.")
    }
    seen, steps = set(frontier), 0
    while frontier:
        frontier = {
            e: test for id, test in frontier.items() for e in onward.get(id, ()) if e not in seen
        }
        seen, steps = seen | frontier.keys(), steps + 1
        yield from ({"_from": test, "_to": id, "steps": steps} for id, test in frontier.items())


def _imports(code: Code) -> Iterator[Rows]:
    resolver = code.resolver
    pairs = (
        (path, other)
        for path, outline in _outlines(code)
        for other in resolver.imported_by(path, outline.imports)
        if other in code.entries
    )
    yield _edges("IMPORTS", "File", "File", pairs)


def _tasks(code: Code, graph: View) -> Iterator[Rows]:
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
    judge = service.judge(ctx)
    stale = defaultdict[tuple[str, str], dict[tuple[str, str], bool]](dict)
    for id, anchors in service.of.items():
        table = next((t for t in ("Memory", "Lesson") if graph.row(Handle(t, id))), "Claim")
        for anchor in anchors:
            holds, path = judge.verdict(anchor)
            if path and path in code.entries:
                symbols = _with_ids(path, code.outlines([path])[path]).items()
                cited = [("Symbol", key) for key, s in symbols if s.name == anchor.symbol]
                for end, key in (("File", path), *cited):
                    stale[table, end][id, key] = stale[table, end].get((id, key)) or not holds
    for ends, found in stale.items():
        yield Rows(
            "CITES", [{"_from": a, "_to": b, "stale": s} for (a, b), s in found.items()], ends
        )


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
