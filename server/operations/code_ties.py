"""Files and symbols in the constellation. An id is ``code:PATH`` or ``code:PATH:SYMBOL``."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from ...codegraph.code import Code
from ...codegraph.file_kinds import is_test
from ...codegraph.symbols import Symbol
from ...ontology.anchors.staleness import Anchors
from ...ontology.records import Claim, Entity
from ...ontology.scopes import visible
from ...operations import Context
from ...recall.code.lessons import changed_by_tasks
from ...store.view import View

CODE = "code:"
#: The ids of its two ends, with its type between them.
Tie = tuple[str, str, str]

_HALF_LIFE_COMMITS = 200


def code_id(path: str, symbol: str | None = None) -> str:
    return f"{CODE}{path}:{symbol}" if symbol else f"{CODE}{path}"


class CodeTies:
    """Only certain references are drawn. Without ``code``, it knows no file."""

    def __init__(self, code: Code | None) -> None:
        self._code = code

    @cached_property
    def busiest(self) -> list[str]:
        """The source files other than tests, those that changed most of late first."""
        if not (code := self._code):
            return []
        change = code.layout.per_file(code.layout.faded(_HALF_LIFE_COMMITS))
        places: list[int] = np.lexsort((-code.table[2], -change)).tolist()
        paths = (code.layout.paths[place] for place in places)
        return [code_id(path) for path in paths if path in code.sources and not is_test(path)]

    def place(self, id: str) -> tuple[Code, str, Symbol | None] | None:
        """None if the id is not that of a file or a symbol that the checkout has."""
        if not (code := self._code) or not id.startswith(CODE):
            return None
        if (named := id.removeprefix(CODE)) in code.entries:
            return code, named, None
        for at in (at for at, letter in enumerate(named) if letter == ":"):
            path, name = named[:at], named[at + 1 :]
            symbols = code.symbols(path) if path in code.entries else ()
            if symbol := next((each for each in symbols if each.name == name), None):
                return code, path, symbol
        return None

    def described(self, id: str) -> dict[str, Any]:
        place = self.place(id)
        assert place, "only code that exists is drawn"
        code, path, symbol = place
        if symbol is None:
            name, lines = "/".join(path.split("/")[-2:]), code.entries[path].lines
        else:
            name, lines = symbol.name, symbol.end_line - symbol.line + 1
        type = "test" if is_test(path) else "symbol" if symbol else "file"
        shown = {"name": name, "type": type, "lines": lines}
        return shown | {"path": path, "symbol": symbol and symbol.name}

    def order(self, id: str) -> int:
        """Lower comes first: long code before short, and tests last."""
        described = self.described(id)
        return 0 if described["type"] == "test" else -described["lines"]

    def onward(self, id: str) -> Iterator[Tie]:
        """What it defines, imports, calls, uses and extends."""
        if not (place := self.place(id)):
            return
        code, path, symbol = place
        name = symbol.name if symbol else ""
        names = {each.name for each in code.symbols(path)}
        yield from ((id, "defines", code_id(path, n)) for n in names if _owner(n, names) == name)
        if path not in code.sources:
            return
        if not symbol:
            imported = code.resolver.imported_by(path, code.outlines([path])[path].imports)
            yield from ((id, "imports", code_id(p)) for p in imported if p in code.entries)
        for use in code.references.made_by(path, name):
            target = code_id(use.target_path, use.target)
            if use.certain and use.holder == name and target != id and self.place(target):
                yield id, use.kind, target

    def backward(self, id: str) -> Iterator[Tie]:
        """What defines, imports, calls, uses and extends it."""
        if not (place := self.place(id)):
            return
        code, path, symbol = place
        if symbol is None:
            for other, outline in code.outlines(code.own_sources).items():
                if other in code.entries and path in code.resolver.imported_by(
                    other, outline.imports
                ):
                    yield code_id(other), "imports", id
            return
        owner = _owner(symbol.name, {each.name for each in code.symbols(path)})
        yield code_id(path, owner), "defines", id
        for use in code.references.to(path, symbol.name):
            source = code_id(use.path, use.holder)
            if use.certain and source != id and self.place(source):
                yield source, use.kind, id

    def to_knowledge(self, ctx: Context, graph: View, one: Mapping[str, Entity]) -> set[Tie]:
        """From entities to the code that their claims cite, and from tasks to what they changed."""
        if not (code := self._code):
            return set()
        tasks = [id for id, entity in one.items() if entity.type == "task"]
        changed = changed_by_tasks(graph, code, tasks)
        ties = {(id, "changed", code_id(path)) for id, paths in changed.items() for path in paths}
        service = ctx.service(Anchors)
        for id, anchors in list(service.seen_by(ctx).items()):
            claim = visible(ctx, graph, Claim, id)
            if claim and claim.status == "current" and claim.entity_id in one:
                for anchor in anchors:
                    target = code_id(service.judge(ctx).verdict(anchor).path or "", anchor.symbol)
                    if self.place(target):
                        ties.add((one[claim.entity_id].id, "cites", target))
        return ties


def _owner(name: str, names: set[str]) -> str:
    """The symbol around it, if the same file defines that. Otherwise the file owns it."""
    owner = name.rpartition(".")[0]
    return owner if owner in names else ""
