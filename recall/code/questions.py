"""Questions with an exact answer: who calls a symbol, what it calls or breaks, and why it is so.

Each is recognised by its wording, and only if it names code that the checkout has. Any other query
is ranked.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress

from ...codegraph.code import Code, Place
from ...codegraph.file_kinds import is_test
from ...operations import Context
from ...protocol.errors import KernelError
from .answers import Definition, FileHit, FoundFiles, SymbolHit
from .clues import files_ending_in
from .reach import Caller, Subject, TestHit, section
from .targets import Target, read_target
from .why import provenance, worded_history

_LONGEST_QUESTION, _MOST_NAMESAKES = 300, 20
_NOUN = r"(?:function|method|class|symbol|type|struct|constant|file|module)"
_CODE = (
    rf"(?:the )?(?:{_NOUN} )?(?P<code>[\w$@./:#\[\]-]+?[!?]??)(?: {_NOUN})?"
    r"(?: (?:in|of|from) (?P<file>\S+\.\w+))?"
)
_THINGS = r"(?:who|what|(?:which|what) (?:code|\w+s))(?: else)?"
_CHANGE = r"(?:chang|modif|edit|remov|delet|renam|refactor|touch|updat|rewrit|break)\w*"
_TESTS = r"(?:which|what) tests?(?: files?)?"
_BREAKS = r".{0,12}?(?:break|affect|fail|happen)\w*"
_SO = r"(?:so|there|here|added|changed|(?:\w+ )?(?:(?:like|as|the way) .*|th(?:is|at) way))"
_LIST = r"(?:(?:find|list|show|show me|what are|who are|where are) )?(?:all )?(?:the )?"
_WORDINGS = {
    "tests": (
        rf"{_TESTS} (?:cover|test|exercise|call|reach|use|hit|run)s? {_CODE}",
        rf"{_LIST}tests (?:for|of|covering|that (?:cover|exercise|call|reach)) {_CODE}",
        rf"(?:(?:where|how) )?is {_CODE} (?:tested|covered)(?: by (?:any |a )?tests?)?",
        rf"{_TESTS} .{{0,30}}?(?:if|when|after) (?:\w+ )?{_CHANGE} {_CODE}",
        rf"{_TESTS} .{{0,30}}?(?:if|when|after) {_CODE} (?:is |were |was )?{_CHANGE}",
    ),
    "impact": (
        rf"{_THINGS} {_BREAKS} (?:if|when|by) (?:\w+ )?{_CHANGE} {_CODE}",
        rf"{_THINGS} {_BREAKS} (?:if|when) {_CODE} (?:\w+ )?{_CHANGE}",
        rf"(?:what is |what's )?(?:the )?impact of (?:{_CHANGE} )?{_CODE}",
    ),
    "callers": (
        rf"{_THINGS} (?:is calling|(?:call|use|invoke|reference|extend)s?|depends? on) {_CODE}",
        rf"{_LIST}(?:callers|call sites|calls|usages|uses|users|references) (?:of|to|for) {_CODE}",
        rf"where (?:is|are) {_CODE} (?:being )?(?:called|used|invoked|referenced)(?: from)?",
    ),
    "callees": (rf"{_THINGS} does {_CODE} call", rf"{_LIST}callees of {_CODE}"),
    "why": (
        rf"why (?:is|was) {_CODE} {_SO}",
        rf"who (?:wrote|owns|changed|added|maintains) {_CODE}",
        rf"{_LIST}history of {_CODE}",
        r"why\b.*?(?<!\S)(?P<code>\S+\.\w+:[\w.-]*\w)(?P<file>)(?!\w).*",
    ),
}
_FORMS = [
    (kind, re.compile(rf"(?:please )?{wording}(?: directly| anywhere)?[?.! ]*", re.IGNORECASE))
    for kind, wordings in _WORDINGS.items()
    for wording in wordings
]


def exact_answer(ctx: Context, code: Code, query: str, limit: int) -> FoundFiles | None:
    """None unless the query is such a question. Call it with no view or draft open."""
    if len(query) > _LONGEST_QUESTION:
        return None
    plain = " ".join(re.sub(r"""[`"“”]|\(\)|(?<!\w)'|'(?!\w)""", "", query).split())
    for kind, form in _FORMS:
        if (asked := form.fullmatch(plain)) and (
            targets := _targets(ctx, code, asked["code"], asked["file"])
        ):
            found = _ANSWERS[kind](ctx, code, targets, limit)
            cut = {"files": found.files[:limit], "symbols": found.symbols[:limit]}
            names = [t.symbol.name.rpartition(".")[2] if t.symbol else t.path for t in targets]
            return found.model_copy(update={**cut, "asked_about": names})
    return None


def _targets(ctx: Context, code: Code, written: str, file: str | None) -> list[Target]:
    """A path may be given by its end alone, and a bare name stands for each symbol that has it."""
    path, _, rest = (f"{file}:{written}" if file else written).partition(":")
    if "." in path and (files := files_ending_in(code.layout, path)):
        paths = [path] if path in code.entries else [code.layout.paths[each] for each in files]
        targets: list[Target] = []
        for each in paths[:_MOST_NAMESAKES]:
            with suppress(KernelError):
                targets.append(
                    read_target(ctx, f"{ctx.project.root / each}{':' * bool(rest)}{rest}")
                )
        return targets
    places = [] if file else code.find(written.replace("#", "."))
    places = [place for place in places if not is_test(place.path)] or places
    distinct = {(path, symbol.name): Target.of(Place(path, symbol)) for path, symbol in places}
    return list(distinct.values())[:_MOST_NAMESAKES]


def _callers(ctx: Context, code: Code, targets: Sequence[Target], limit: int) -> FoundFiles:
    lines, callers = list[str](), list[Caller]()
    for target in targets:
        found = Subject.named(code, [target]).callers()
        title, worded = f"Callers of {_label(target)}", [caller.worded for caller in found]
        lines += section(title, worded, 3 * limit) or [f"{title}: none was found."]
        callers += found
    callers.sort(key=lambda caller: not caller.certain)
    return _found(code, lines, callers, [])


def _tests(ctx: Context, code: Code, targets: Sequence[Target], limit: int) -> FoundFiles:
    """Where any test reaches the code through calls, those that are only near it are left out."""
    tests = Subject.named(code, targets).tests()
    label = ", ".join(map(_label, targets))
    if reaching := [test for test in tests if test.reaches]:
        lines = section(f"Tests that reach {label}", [test.worded for test in reaching], limit)
    else:
        lines = [f"No test was found to reach {label} through calls."]
        lines += section("Tests that are near it", [test.worded for test in tests], limit)
    return _found(code, lines, [], reaching or tests)


def _impact(ctx: Context, code: Code, targets: Sequence[Target], limit: int) -> FoundFiles:
    subject = Subject.named(code, targets)
    callers, tests = subject.callers(), subject.tests()
    title = f"Callers of {', '.join(map(_label, targets))}"
    lines = section(title, [each.worded for each in callers], 2 * limit)
    lines = lines or [f"{title}: none was found."]
    lines += section("Tests, the likeliest to break first", [t.worded for t in tests], limit)
    return _found(code, lines, callers, tests)


def _callees(ctx: Context, code: Code, targets: Sequence[Target], limit: int) -> FoundFiles:
    lines, places = list[str](), list[Place]()
    for target in targets:
        uses = code.references.made_by(target.path, target.symbol and target.symbol.name)
        called = [
            (use.target_path, use.target) for use in uses if use.certain and use.kind == "calls"
        ]
        found = _places(code, called)
        title, worded = f"Called by {_label(target)}", [Definition.of(p).worded for p in found]
        lines += section(title, worded, 3 * limit) or [f"{title}: no certain call was found."]
        places += found
    return _listed(lines, places, {place.path: ["is called"] for place in places})


def _why(ctx: Context, code: Code, targets: Sequence[Target], limit: int) -> FoundFiles:
    lines = [line for each in targets[:3] for line in worded_history(provenance(ctx, each))]
    places = [Place(target.path, target.symbol) for target in targets if target.symbol]
    return _listed(lines, places, {target.path: ["named in the query"] for target in targets})


_ANSWERS: dict[str, Callable[[Context, Code, Sequence[Target], int], FoundFiles]] = {
    "callers": _callers,
    "tests": _tests,
    "impact": _impact,
    "callees": _callees,
    "why": _why,
}


def _label(target: Target) -> str:
    return Definition.of(Place(target.path, target.symbol)).worded if target.symbol else target.path


def _found(
    code: Code, lines: list[str], callers: Sequence[Caller], tests: Sequence[TestHit]
) -> FoundFiles:
    reasons = defaultdict[str, list[str]](list)
    for caller in callers:
        reasons[caller.path].append(f"{caller.verb} {caller.symbol}")
    for test in tests:
        reasons[test.path] += test.why
    named = [(caller.path, caller.name) for caller in callers]
    named += [(test.path, name) for test in tests for name in test.names]
    return _listed(lines, _places(code, named), reasons)


def _places(code: Code, names: Sequence[tuple[str, str]]) -> list[Place]:
    outlines = code.outlines({path for path, _ in names})
    known = {
        (path, s.name): Place(path, s) for path, each in outlines.items() for s in each.symbols
    }
    return [known[name] for name in dict.fromkeys(names) if name in known]


def _listed(lines: list[str], places: Sequence[Place], reasons: dict[str, list[str]]) -> FoundFiles:
    symbols = defaultdict[str, list[SymbolHit]](list)
    for path, symbol in places:
        symbols[path].append(SymbolHit(name=symbol.name, line=symbol.line))
    files = [
        FileHit(
            path=path,
            score=round(1 / len(reasons), 4),
            symbols=symbols[path],
            why=list(dict.fromkeys(why)),
            commit=None,
        )
        for path, why in reasons.items()
    ]
    return FoundFiles(files=files, symbols=list(map(Definition.of, places)), answer=lines)
