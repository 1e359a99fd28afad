"""What the names of one file stand for, and where it uses names, as far as the file alone tells.

An expression is kept as a *chain*: a root and steps, joined by tabs. With `cart = Cart()`, the
call `cart.total()` is `Cart`, `()`, `total`. Local variables are thus gone from a chain, and what
is left is looked up across files by ``codegraph.lookup``.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple

from .definitions import Definitions
from .languages import MACRO, language_for
from .matching import Match, imports, matches, parts_of
from .parsing import Source

if TYPE_CHECKING:
    from tree_sitter import Node

# The first letter of a root, and what follows it.
#: The scope from which the first step is looked up.
LOOKUP = "n"
#: A class, or another name, of this file.
OWN = "d"
#: A class of this file, for its bases.
SUPER = "s"
#: An import's module, as it is written.
MODULE = "m"
#: The scope whose module is meant, in Rust.
HERE = "h"
#: Nothing follows these. The steps are a full name, or the first of them is a macro, a fixture of
#: pytest, or a word whose role cannot be told.
GLOBAL, ANY_MACRO, FIXTURE, LOOSE = "g", "!", "f", "~"
#: These are whole chains: anything at all, nothing of this project, and a null.
UNKNOWN, OUTSIDE, NOTHING = "?", "x", "0"
#: The steps that are no member's name: a call, a container of it, an item of it, a value of it.
CALL, LIST, ITEM, TYPED = "()", "[]", "*", ":"
#: A class's bases are kept as its member of this name, since in Rust any file may add one.
BASES = "<bases>"
STAR = "*"

Kind = Literal["class", "function", "declared", "module", "alias", "value", "field"]
Use = Literal["calls", "uses", "extends"]


class Names(NamedTuple):
    #: The namespace that the file declares, with dots.
    package: str
    #: By full name and kind: a value's types, a function's results, an alias's target.
    defined: Mapping[str, Mapping[Kind, Sequence[str]]]
    #: By a chain's last step: the kind of use, the symbol that holds it, the chain, its lines.
    used: Mapping[str, Sequence[tuple[Use, str, str, Sequence[int]]]]
    #: For the last step of an alias's target, the other names that it has here.
    renamed: Mapping[str, Sequence[str]]


NO_NAMES = Names("", {}, {}, {})


def names(path: str, data: bytes) -> Names:
    language = language_for(path)
    found = Definitions(Source(language, data, for_references=True)) if language else None
    return _Reader(found, found.root).names() if found and found.root else NO_NAMES


_SCOPES = ("class", "record", "namespace", "function", "method", "getter", "declared", "scope")
_FUNCTIONS = {"function", "method", "getter", "declared"}
_FORMS = {
    *("name", "member", "member.call", "call", "result", "same", "list", "item", "either"),
    *("quoted", "qualified", "load", "here", "loose", "nothing", "outside", "unknown"),
}
_STEPS = {"call": CALL, "result": CALL, "list": LIST, "item": ITEM}
_KINDS: dict[str, Kind] = {
    "class": "class",
    "record": "class",
    "namespace": "module",
    "function": "function",
    "method": "function",
    "declared": "declared",
    "getter": "value",
}
_MOST_STEPS, _DEEPEST, _LAST_PATTERN = 16, 60, 10_000
_BLOCK = re.compile(r"block|body|compound|^(?:then|else|module|program)$")
_UNPACKING = re.compile(r"(?!match)\w+_pattern|(?:pattern|expression|left_assignment)_list")
_QUOTED_TYPE = re.compile(r"([\w.]+)(?:\[.*\])?(?: \| None)?")
_TYPE_ARGUMENTS = re.compile(r"<.*>|\s", re.DOTALL)
_TEST_OR_FIXTURE = re.compile(rb"(?:fixture\b.*\n\s*(?:async )?def \w+|def test\w*)\($")


@dataclass(eq=False, slots=True)
class _Scope:
    kind: str
    start: int
    end: int
    parent: _Scope | None = None
    #: Its full name, if it has one. That of a local class starts with its place in the file.
    name: str = ""
    #: The type to which a Rust `impl` adds.
    owner: Node | None = None
    #: A Python class's body sees its members as variables.
    sees_members: bool = False
    variables: dict[str, list[_Binding]] = field(default_factory=dict[str, "list[_Binding]"])
    returns: list[Node] = field(default_factory=list["Node"])
    returned: list[Node] = field(default_factory=list["Node"])

    @property
    def has_members(self) -> bool:
        return self.kind in ("class", "record", "namespace", "file")


@dataclass(eq=False, slots=True)
class _Binding:
    node: Node
    name: str
    #: Where what is assigned ends. The name has its old meaning up to there.
    end: int
    kind: Kind = "value"
    role: str = "bind"
    source: Node | None = None
    steps: str = ""
    is_typed: bool = False
    opens: _Scope | None = None
    #: Known beforehand, as for an import.
    chain: str | None = None
    #: It holds in all of its scope, and not only from its own place on.
    is_hoisted: bool = False


class _Reader:
    def __init__(self, found: Definitions, root: Node) -> None:
        self._found, self._source, self._language = found, found.source, found.language
        self._text = found.source.text
        self._symbols = {each.named.start_byte: each.symbol for each in found.all}
        self._file = _Scope("file", 0, root.end_byte + 1)
        self._scopes: dict[int, _Scope] = {}
        self._forms: dict[int, tuple[int, str, Node, Mapping[str, Sequence[Node]]]] = {}
        self._bindings: dict[int, _Binding] = {}
        self._local_names: set[str] = set()
        self._skipped: set[int] = set()
        self._chains: dict[int, str] = {}
        self._depth = 0
        self._members: list[tuple[str, _Binding]] = []
        self._imports: list[_Binding] = []
        self._others: list[Match] = []
        for match in matches(self._source, root):
            self._sort(match)
        nested = sorted(self._scopes.values(), key=lambda scope: (scope.start, -scope.end))
        self._starts, self._innermost = _flattened(self._file, nested)

    def names(self) -> Names:
        for each in imports(self._source, self._others):
            self._import(each.module, each.name, each.bound, each.match)
        for node in self._captured("returns"):
            self._around(node.start_byte, _FUNCTIONS).returns.append(node)
        for node in self._captured("returned"):
            self._around(node.start_byte, _FUNCTIONS).returned.append(node)
        self._place_bindings()
        for node in self._captured("global"):
            self._around(node.start_byte, _FUNCTIONS).variables.pop(self._text(node), None)
        defined = self._defined()
        renamed = defaultdict[str, list[str]](list)
        for name, kinds in defined.items():
            for chain in kinds.get("alias", ()):
                last = chain.rpartition("\t")[2] if "\t" in chain else "default"
                if name.rpartition(".")[2] not in (last, STAR, BASES):
                    renamed[last].append(name)
        package = ".".join(parts_of("".join(map(self._text, self._captured("package")[:1]))))
        return Names(package, defined, self._used(), dict(renamed))

    def _captured(self, capture: str) -> list[Node]:
        return [node for match in self._others for node in match.nodes.get(capture, ())]

    def _sort(self, match: Match) -> None:
        """Note what one match says."""
        pattern, nodes, settings = match
        # Half of all matches are a bare name, and any other pattern for that node comes first.
        if len(nodes) == 1 and "name" in nodes:
            node = nodes["name"][0]
            self._forms.setdefault(node.id, (_LAST_PATTERN, "name", node, nodes))
            return
        opened, is_other = None, True
        for capture, captured in nodes.items():
            node = captured[0]
            if capture in _FORMS:
                is_other = False
                if (old := self._forms.get(node.id)) is None or pattern < old[0]:
                    self._forms[node.id] = pattern, capture, node, nodes
            elif capture in _SCOPES:
                opened = self._scopes.setdefault(node.id, _Scope(capture, *node.byte_range))
                opened.kind = min(opened.kind, capture, key=_rank)
                opened.sees_members |= "scope" in settings
            elif capture in ("skip", "field", "alias", "imported"):
                self._skipped.add(node.id)
        if opened and "owner" in nodes:
            opened.owner = nodes["owner"][0]
        for role in ("bind", "local", "attribute"):
            if role in nodes:
                self._bind(nodes[role][0], role, match, opened)
                return
        if is_other:
            self._others.append(match)

    def _bind(self, node: Node, role: str, match: Match, opens: _Scope | None) -> None:
        nodes, is_function = match.nodes, False
        # In C the name lies at the bottom of a declarator.
        while node.type.endswith("declarator") and node.named_child_count:
            is_function |= node.type == "function_declarator"
            node = node.child_by_field_name("declarator") or node.named_children[-1]
        name = match.settings.get("name") or self._text(node)
        if node.named_child_count and not (node.start_byte in self._symbols or _is_word(name)):
            return
        new = _Binding(node, name, node.end_byte, role=role, opens=opens)
        if opens and opens.kind != "scope":
            new.kind, new.is_hoisted = _KINDS[opens.kind], True
        elif source := nodes.get("type") or nodes.get("value") or nodes.get("each"):
            steps = [ITEM] * ("each" in nodes) + (match.settings.get("then") or "").split()
            steps += map(self._text, nodes.get("field", ()))
            new.kind, new.opens = "declared" if is_function else "value", None
            new.kind = "alias" if "alias" in match.settings else new.kind
            new.source, new.steps = source[0], "".join(f"\t{step}" for step in steps)
            new.is_typed = "type" in nodes and source[0].type != "placeholder_type_specifier"
            new.end, new.is_hoisted = max(new.end, source[0].end_byte), "each" in nodes
        elif assigned := _unpacked_from(node):
            # A comprehension uses its names before the place that binds them.
            new.end = assigned.end_byte
            new.is_hoisted = bool(assigned.parent and assigned.parent.type == "for_in_clause")
        if role == "attribute":
            if "of" in nodes and self._text(nodes["of"][0]) not in self._language.selves:
                return
        else:
            self._skipped.add(node.id)
        key = -node.id if role == "attribute" else node.id
        if (old := self._bindings.get(key)) is None or _weight(new) > _weight(old):
            self._bindings[key] = new

    def _import(self, module: str, name: str, bound: str, match: Match) -> None:
        node, style = match.nodes["module"][0], self._language.imports_name
        scope = self._around(node.start_byte, {"namespace"}).name
        kind: Kind = "module" if "file" in match.settings else "alias"
        if kind == "module":
            module = "::".join(["self", *filter(None, scope.split(".")), bound])
        if style == "files" or kind == "module":
            steps = [MODULE + (bound if "root" in match.nodes else module), *filter(None, [name])]
        elif style == "packages":
            steps = [GLOBAL, *parts_of(module)]
        else:
            first, *rest = parts_of(module)
            steps = [*self._path_root(first, node.start_byte), *rest]
        for own in (*match.nodes.get("alias", ()), *match.nodes.get("imported", ())):
            self._bindings.pop(own.id, None)
        if bound:
            binding = _Binding(node, bound, 0, kind, chain="\t".join(steps), is_hoisted=True)
            self._imports.append(binding)

    def _path_root(self, first: str, at: int) -> list[str]:
        scope = self._around(at, {"namespace"}).name
        if first in ("self", "super", "crate"):
            return [HERE + scope, *([] if first == "self" else [first])]
        return [LOOKUP + scope, first]

    def _place_bindings(self) -> None:
        """Give each binding its scope, and each scope its name. Outer ones come first."""
        anonymous = {s for s in self._scopes.values() if s.has_members}
        anonymous -= {binding.opens for binding in self._bindings.values()}
        for scope in sorted(anonymous, key=lambda each: each.start):
            scope.name = f"{scope.start}:"
        bindings = [*self._bindings.values(), *self._imports]
        for binding in sorted(bindings, key=lambda each: each.node.start_byte):
            at, name = binding.node.start_byte, binding.name
            scope = self._scope_at(at)
            if binding.opens and scope is binding.opens:
                scope = scope.parent or scope
            if binding.role == "attribute":
                scope = self._own_class(at) or _Scope("", 0, 0)
            elif name == STAR:
                scope = self._around(at, {"namespace"})
            symbol = self._symbols.get(at) if binding.role == "bind" and not binding.chain else None
            full = symbol.name if symbol else ""
            if not full and scope.has_members and binding.role != "local":
                full = name_in(self._name_of(scope), name)
            if full and binding.kind == "value" and not symbol:
                binding.kind = "field"
            if binding.role != "attribute" and (not full or scope.sees_members):
                scope.variables.setdefault(name, []).append(binding)
                self._local_names.add(name)
            if full or binding.opens:
                full = full or f"{at}:{name}"
                self._members.append((full, binding))
                if binding.opens:
                    binding.opens.name = full

    def _name_of(self, scope: _Scope) -> str:
        """An `impl` has the name of its type, as its methods' symbols have."""
        if scope.owner is not None:
            chain, outer = self._chain(scope.owner), self._around(scope.start - 1, {"namespace"})
            written = self._found.name(scope.owner)
            if chain[0] == OWN or written:
                return chain[1:] if chain[0] == OWN else name_in(outer.name, written)
        return scope.name

    def _defined(self) -> dict[str, dict[Kind, list[str]]]:
        grouped = defaultdict[str, dict[Kind, list[_Binding]]](dict)
        for name, binding in self._members:
            grouped[name].setdefault(binding.kind, []).append(binding)
        defined = defaultdict[str, dict[Kind, list[str]]](dict)
        for name, kinds in grouped.items():
            if "value" in kinds:
                kinds["value"] += kinds.pop("field", [])
            for kind, every in kinds.items():
                best = [each for each in every if each.is_typed] or every
                defined[name][kind] = list(dict.fromkeys(c for b in best for c in self._held(b)))
        for scope in self._scopes.values():
            if scope.name.endswith(":"):
                defined[scope.name]["class"] = []
        for symbol in self._symbols.values():
            if symbol.name not in defined:
                is_function = symbol.kind in ("function", "method")
                defined[symbol.name]["function" if is_function else "value"] = []
        for node in (*self._captured("base"), *self._captured("forwards")):
            owner = self._name_of(self._around(node.start_byte, {"class"}))
            defined[name_in(owner, BASES)].setdefault("alias", []).append(self._chain(node))
        for node in self._captured("shorthand"):
            name = name_in(self._scope_at(node.start_byte).name, self._text(node))
            defined[name].setdefault("alias", []).append(self._chain(node))
        for _, nodes, _ in self._others:
            for node in nodes.get("export", ()):
                name = self._text(nodes["alias"][0]) if "alias" in nodes else "default"
                is_name = not node.named_child_count
                chain = f"{LOOKUP}\t{self._text(node)}" if is_name else self._chain(node)
                defined[name].setdefault("alias", []).append(chain)
        return dict(defined)

    def _held(self, binding: _Binding) -> list[str]:
        """The chains of what a variable holds, or of what a function returns."""
        if (scope := binding.opens) is None:
            return [self._value(binding)]
        if scope.returns:
            return [self._chain(node) + self._typed for node in scope.returns]
        return [self._chain(node) for node in scope.returned]

    @property
    def _typed(self) -> str:
        return f"\t{TYPED}" if self._language.open_types else ""

    def _value(self, binding: _Binding) -> str:
        if binding.chain or binding.opens:
            return binding.chain or OWN + (binding.opens.name if binding.opens else "")
        if binding.source is None:
            return self._fixture(binding) or UNKNOWN
        chain = self._chain(binding.source)
        return _extended(chain, (self._typed if binding.is_typed else "") + binding.steps)

    def _fixture(self, binding: _Binding) -> str | None:
        """A parameter of a pytest test is what the fixture of its name returns."""
        parent = binding.node.parent
        if self._language.family != "python" or parent is None or parent.type != "parameters":
            return None
        before = self._source.data[max(parent.start_byte - 200, 0) : parent.start_byte + 1]
        return f"{FIXTURE}\t{binding.name}\t{CALL}" if _TEST_OR_FIXTURE.search(before) else None

    def _used(self) -> dict[str, list[tuple[Use, str, str, Sequence[int]]]]:
        forms = self._forms.values()
        kinds: dict[int, Use] = {self._head(node): "extends" for node in self._captured("base")}
        kinds |= {self._head(n["of"][0]): "calls" for _, form, _, n in forms if form == "call"}
        everything = _Scope("", 0, self._file.end)
        holders = [
            _Scope("", each.nodes[0].start_byte, each.nodes[-1].end_byte, name=each.symbol.name)
            for each in self._found.all
        ]
        # An import is no use of what it names.
        naming = (*self._captured("import"), *self._captured("package"))
        quiet = [_Scope("quiet", *node.byte_range) for node in naming]
        spans = sorted([*holders, *quiet], key=lambda s: (s.start, -s.end, s.kind))
        starts, holder_at = _flattened(everything, spans)
        lines = defaultdict[tuple[Use, str, str], set[int]](set)
        for _, form, node, nodes in forms:
            if node.id in self._skipped:
                continue
            if form in ("name", "loose", "quoted", "qualified"):
                named = node
            elif form.startswith("member"):
                named = nodes["field"][0]
            else:
                continue
            holder = holder_at[bisect_right(starts, named.start_byte) - 1]
            if holder.kind == "quiet" or not (chain := self._reference(form, node, nodes)):
                continue
            kind = "calls" if form == "member.call" else kinds.get(node.id, "uses")
            lines[kind, holder.name, chain].add(named.end_point[0] + 1)
        used = defaultdict[str, list[tuple[Use, str, str, Sequence[int]]]](list)
        for (kind, holder, chain), at in lines.items():
            last = chain.rpartition("\t")[2] if "\t" in chain else chain[1:].rpartition(".")[2]
            used[last].append((kind, holder, chain, sorted(at)))
        return dict(used)

    def _reference(self, form: str, node: Node, nodes: Mapping[str, Sequence[Node]]) -> str | None:
        """The chain of what is named here, unless that is a local variable or plainly foreign."""
        if form == "name":
            name = self._text(node)
            if name in self._language.selves or name in self._language.supers:
                return None
            if (local := self._variable(name, node.start_byte)) is None:
                return self._lookup(name, node.start_byte)
            scope, bindings = local
            if scope.sees_members:
                return OWN + name_in(scope.name, name)
            return self._value(bindings[-1]) if bindings[-1].kind == "alias" else None
        if form.startswith("member"):
            chain = self._member(nodes)
        elif (
            form == "qualified" and node.parent and self._forms.get(node.parent.id, "  ")[1] == form
        ):
            return None
        else:
            chain = self._chain(node)
        return chain if "\t" in chain else None

    def _head(self, node: Node) -> int:
        """The id of the name that an expression comes to, without its brackets and arguments."""
        while (form := self._forms.get(node.id)) and form[1] == "same":
            node = form[3]["of"][0]
        return node.id

    def _chain(self, node: Node) -> str:
        if (known := self._chains.get(node.id)) is None:
            if self._depth > _DEEPEST:
                return UNKNOWN
            # An expression may depend on itself, in a loop.
            self._chains[node.id] = UNKNOWN
            self._depth += 1
            known = self._chains[node.id] = self._chain_anew(node)
            self._depth -= 1
        return known

    def _chain_anew(self, node: Node) -> str:
        if (scope := self._scopes.get(node.id)) and scope.has_members:
            return OWN + scope.name
        _, form, _, nodes = self._forms.get(node.id) or (
            0,
            "unknown",
            node,
            dict[str, "list[Node]"](),
        )
        at = node.start_byte
        match form:
            case "name":
                return self._meaning(self._text(node), at)
            case "member":
                return self._member(nodes)
            case "member.call":
                return _extended(self._member(nodes), f"\t{CALL}")
            case "same":
                return self._chain(nodes["of"][0])
            case "call" | "result" | "list" | "item":
                return _extended(self._chain(nodes["of"][0]), f"\t{_STEPS[form]}")
            case "either":
                return _agreed([self._chain(nodes["of"][0]), self._chain(nodes["other"][0])])
            case "quoted" if found := _QUOTED_TYPE.fullmatch(self._text(nodes["of"][0])):
                first, *rest = found[1].split(".")
                return "\t".join([self._meaning(first, at), *rest])
            case "qualified":
                return self._qualified(_TYPE_ARGUMENTS.sub("", self._text(node)), at)
            case "load":
                return MODULE + self._text(nodes["of"][0])[1:-1]
            case "here":
                return "\t".join(self._path_root(self._text(node), at))
            case "loose":
                return f"{LOOSE}\t{self._text(node)}"
            case _:
                return {"nothing": NOTHING, "outside": OUTSIDE}.get(form, UNKNOWN)

    def _qualified(self, written: str, at: int) -> str:
        first, *rest = parts_of(written)
        if first == "std":
            return OUTSIDE
        root = f"{GLOBAL}\t{first}" if written[0] in "\\:" else self._meaning(first, at)
        return "\t".join([root, *rest])

    def _member(self, nodes: Mapping[str, Sequence[Node]]) -> str:
        name = self._text(nodes["field"][0])
        if name.endswith(MACRO):
            return self._lookup(name, 0)
        return _extended(self._chain(nodes["of"][0]) if "of" in nodes else UNKNOWN, f"\t{name}")

    def _meaning(self, name: str, at: int) -> str:
        is_super = name in self._language.supers
        if is_super or name in self._language.selves:
            if scope := self._own_class(at):
                own = (SUPER if is_super else OWN) + scope.name
                return own if scope.owner is None else self._chain(scope.owner) + self._typed
            outer = self._outer_symbol(at)
            return "\t".join([LOOKUP, *outer.split(".")]) if outer and not is_super else UNKNOWN
        if (local := self._variable(name, at)) is None:
            return self._lookup(name, at)
        scope, bindings = local
        if scope.sees_members:
            return OWN + name_in(scope.name, name)
        return _agreed([self._value(binding) for binding in bindings])

    def _lookup(self, name: str, at: int) -> str:
        if name.endswith(MACRO):
            return f"{ANY_MACRO}\t{name[:-1]}"
        if not self._language.implicit_self:
            return f"{LOOKUP}{self._around(at, {'namespace'}).name}\t{name}"
        scope = self._around(at, {"class"}).name or self._outer_symbol(at)
        return f"{LOOKUP}{scope}\t{name}"

    def _outer_symbol(self, at: int) -> str:
        """The class of a method that is written outside it, as `Cart::total` is."""
        scope, outermost = self._scope_at(at), ""
        while scope.parent:
            outermost = scope.name if scope.kind in _FUNCTIONS else outermost
            scope = scope.parent
        return outermost.rpartition(".")[0]

    def _variable(self, name: str, at: int) -> tuple[_Scope, list[_Binding]] | None:
        """The bindings of a local name that may hold at this place."""
        scope = self._scope_at(at) if name in self._local_names else None
        is_inner_function = False
        while scope is not None:
            every = scope.variables.get(name)
            if every and not (scope.sees_members and is_inner_function):
                outside = [b for b in every if not b.node.start_byte < at < b.end or b.opens]
                before = [b for b in outside if b.node.start_byte < at]
                if not before:
                    if later := [b for b in outside if b.is_hoisted or is_inner_function]:
                        return scope, later
                elif len(before) == 1 or _in_block(before[-1].node, at):
                    declared = [b for b in before if b.is_typed]
                    is_vague = before[-1].source is None and not before[-1].opens
                    return scope, declared[-1:] if declared and is_vague else before[-1:]
                else:
                    return scope, [b for b in before if b.is_typed][-1:] or before
            is_inner_function |= scope.kind in _FUNCTIONS
            scope = scope.parent
        return None

    def _own_class(self, at: int) -> _Scope | None:
        """What `self` is here. An object literal is that only for its own methods."""
        scope, inner = self._scope_at(at), ""
        while scope.parent:
            if scope.kind == "class" or (scope.kind == "record" and inner in ("method", "getter")):
                return scope
            scope, inner = scope.parent, scope.kind
        return None

    def _scope_at(self, at: int) -> _Scope:
        return self._innermost[max(bisect_right(self._starts, at) - 1, 0)]

    def _around(self, at: int, kinds: set[str]) -> _Scope:
        """The innermost scope of one of these kinds, or else the file."""
        scope = self._scope_at(at)
        while scope.parent and scope.kind not in kinds:
            scope = scope.parent
        return scope


def _flattened(whole: _Scope, nested: Sequence[_Scope]) -> tuple[list[int], list[_Scope]]:
    """The places at which the innermost scope changes, and that scope. It sets their parents."""
    starts, innermost, top = [0], [whole], whole
    for scope in (*nested, _Scope("", whole.end, whole.end)):
        while top.parent and top.end <= scope.start:
            starts.append(top.end)
            innermost.append(top := top.parent)
        scope.parent, top = top, scope
        starts.append(scope.start)
        innermost.append(scope)
    return starts, innermost


def _in_block(binding: Node, at: int) -> bool:
    """Whether the block that holds the binding also holds that place, so that it surely ran."""
    node = binding.parent
    while node and not (_BLOCK.search(node.type) or node.child_by_field_name("body")):
        node = node.parent
    return node is None or at < node.end_byte


def _unpacked_from(name: Node) -> Node | None:
    """The right side of `a, b = pair()`, where the names still have their old meaning."""
    node = name.parent
    while node and _UNPACKING.fullmatch(node.type):
        node = node.parent
    return node and (node.child_by_field_name("value") or node.child_by_field_name("right"))


def _agreed(chains: Sequence[str]) -> str:
    distinct = set(chains) - {NOTHING}
    return UNKNOWN if len(distinct) > 1 else distinct.pop() if distinct else NOTHING


def _extended(chain: str, steps: str) -> str:
    if not steps:
        return chain
    if chain == OUTSIDE and steps[1:2].isidentifier():
        return OUTSIDE
    if chain[0] in (UNKNOWN, OUTSIDE, NOTHING) or chain.count("\t") > _MOST_STEPS:
        last = steps.rpartition("\t")[2]
        return UNKNOWN if last in (CALL, LIST, ITEM, TYPED) else f"{UNKNOWN}\t{last}"
    return chain + steps


def _rank(kind: str) -> int:
    """Of two captures of one node, the more particular one counts."""
    return -1 if kind == "getter" else _SCOPES.index(kind)


def _weight(binding: _Binding) -> tuple[bool, bool, bool, bool]:
    """Of two matches that bind one name, the one that says more counts."""
    is_getter = bool(binding.opens) and binding.kind == "value"
    is_record = bool(binding.opens and binding.opens.kind == "record")
    has_value = binding.source is not None and binding.source.type != "placeholder_type_specifier"
    return (
        is_getter,
        bool(binding.opens) and not is_record,
        binding.is_typed,
        has_value or is_record,
    )


def _is_word(name: str) -> bool:
    return name.removeprefix("$").isalnum() or name.removeprefix("$").isidentifier()


def name_in(scope: str, name: str) -> str:
    return f"{scope}.{name}" if scope else name
