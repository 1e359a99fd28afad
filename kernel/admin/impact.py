"""``kk impact``: what a symbol, a file or the uncommitted change reaches."""

from collections import Counter
from collections.abc import Callable
from typing import Annotated

from ...codegraph.code import Code
from ...ontology.anchors.judging import Judge
from ...ontology.anchors.records import Anchor
from ...ontology.anchors.staleness import Anchors
from ...ontology.fields import Label
from ...ontology.navigation.rules import RuleInfo
from ...ontology.rules.binding import binding_rules
from ...operations import Arg, Context, Operation, Reply
from ...protocol.errors import KernelError
from ...protocol.text import one_line
from ...recall.code.answers import Definition
from ...recall.code.index import CodeIndex
from ...recall.code.reach import Caller, Subject, TestHit, section
from ...recall.code.targets import AnchoredHit, Target, anchored, read_target
from ...workspace.tree import Tree
from ..model.policy.in_force import policy_in_force
from ..verify.runners import commands_for
from ..verify.running import History

_TESTS_TO_RUN = 5
_TOLD_CALLERS, _TOLD_OTHERS = 30, 8
_NO_CHANGE = "Nothing has changed since the last commit."
_NO_CODE = "The index of code has no file there."


class ImpactReply(Reply):
    symbols: list[Definition]
    #: The direct ones, with an entry for each line that has a use.
    callers: list[Caller]
    #: The likeliest to break first.
    tests: list[TestHit]
    #: What to type at the checkout's root to run the first few of them.
    commands: list[str]
    rules: list[RuleInfo]
    #: Those that a change to the named code would make stale, or that the change has made stale.
    memories: list[AnchoredHit]
    notices: list[str]
    #: The first of each, as text for a model.
    text: str = ""


class Impact(Operation[ImpactReply]):
    """List what a change reaches: callers, the tests likeliest to break, rules and memories.

    With no argument it looks at the uncommitted change.
    """

    op = "impact"
    local_only = True

    targets: Annotated[list[Label], Arg("PATH, PATH:SYMBOL or PATH:LINE.")] = []

    def perform(self, ctx: Context) -> ImpactReply:
        targets = [read_target(ctx, written) for written in self.targets]
        base = None if targets else _base(ctx.tree)
        failures = Counter(filter(None, History(ctx.project).tests("broken").values()))
        with ctx.read() as graph:
            test_commands = policy_in_force(graph).tests

        def trace(code: Code) -> tuple[Subject, list[TestHit]]:
            subject = Subject.changed(code, base) if base else Subject.named(code, targets)
            return subject, subject.tests(failures) if subject.paths else []

        subject, tests = ctx.service(CodeIndex).ask(ctx, trace)
        rules = binding_rules(ctx, paths=subject.paths) if subject.paths else []
        is_wanted = _made_stale(ctx, base, subject) if base else _covering(targets)
        reply = ImpactReply(
            symbols=[Definition.of(place) for place in subject.symbols],
            callers=subject.callers(),
            tests=tests,
            commands=commands_for(test_commands, [test.path for test in tests[:_TESTS_TO_RUN]]),
            rules=[RuleInfo.of(rule) for rule in sorted(rules, key=lambda r: not r.enforced)],
            memories=anchored(ctx, is_wanted),
            notices=[] if subject.paths else [_NO_CHANGE if base else _NO_CODE],
        )
        return reply.model_copy(update={"text": _as_text(reply)})


def _base(tree: Tree) -> Tree:
    if tree.head is None:
        raise KernelError(
            "no_commit",
            "This checkout has no commit, so it has no uncommitted change to look at.",
            hint="Name the code instead, as in `kk impact PATH:SYMBOL`.",
        )
    return Tree(tree.head, tree.committed, {})


def _covering(targets: list[Target]) -> Callable[[Anchor, str], bool]:
    """An anchor with no fingerprint holds for as long as its path is there, whatever is edited."""

    def is_wanted(anchor: Anchor, path: str) -> bool:
        return anchor.fingerprint is not None and any(
            (path == t.path or (t.path.endswith("/") and path.startswith(t.path)))
            and t.overlaps(anchor.symbol)
            for t in targets
        )

    return is_wanted


def _made_stale(ctx: Context, base: Tree, subject: Subject) -> Callable[[Anchor, str], bool]:
    now, before = ctx.service(Anchors).judge(ctx), Judge(subject.code, base)
    return lambda anchor, _: not now.verdict(anchor).holds and before.verdict(anchor).holds


def _as_text(reply: ImpactReply) -> str:
    rules = [one_line(r.text) + " [enforced]" * r.enforced for r in reply.rules]
    callers = section("Callers", [caller.worded for caller in reply.callers], _TOLD_CALLERS)
    lines = section("Symbols", [symbol.worded for symbol in reply.symbols], _TOLD_OTHERS)
    lines += callers or ["No caller was found."] * bool(reply.symbols)
    for title, entries in {
        "Tests, the likeliest to break first": [test.worded for test in reply.tests],
        "To run the first of them": reply.commands,
        "Rules": rules,
        "Memories that it makes stale": [memory.worded for memory in reply.memories],
    }.items():
        lines += section(title, entries, _TOLD_OTHERS)
    return "\n".join([*lines, *reply.notices])
