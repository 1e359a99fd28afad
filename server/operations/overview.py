"""The workbench's first screen: the map of the repository, and the steps that set a project up."""

import threading
import time
from collections import defaultdict
from collections.abc import Collection, Mapping
from pathlib import Path
from posixpath import commonpath
from typing import NamedTuple

from ...codegraph.code import Code
from ...kernel.admin.doctor.harnesses import connections
from ...ontology.following import follows
from ...ontology.rules.binding import binding_rules, every_rule
from ...ontology.rules.rule import Rule
from ...operations import Context, Host, Operation, Reply, Service
from ...protocol.harnesses import HARNESSES
from ...recall.code.graph_rows import reach_of_tests
from ...recall.code.index import CodeIndex
from ...workspace.patterns import matches

#: A tile's change is how many of this many latest commits touched it.
_RECENT_COMMITS = 200
_MOST_PARTS, _LEVELS = 60, 2
#: After counting the tests' reach, the daemon rests this many times as long before it counts again.
_REST = 10


class Tile(Reply):
    #: A folder's ends in a slash, and the root's is empty.
    path: str
    #: True for the smallest parts of the folder ``path``, taken together.
    is_rest: bool = False
    files: int
    lines: int
    commits: int
    #: How many of its files have changes that are not committed.
    edited: int
    #: The rules that are for some of its paths or protect them, and how many of those are enforced.
    rules: int
    enforced: int
    #: Its functions outside tests, and those to which calls lead from a test.
    functions: int
    reached: int
    #: The largest first.
    parts: list["Tile"]


class Map(Reply):
    #: Null until `kk sync`, and for a folder with no file.
    root: Tile | None = None
    #: How many of the latest commits were counted.
    commits: int = 0
    #: The rules that bind every path, which no tile counts.
    general_rules: int = 0
    #: False if the tests' reach was counted before the latest edits.
    is_reach_current: bool = True


class _Counted(NamedTuple):
    code: Code
    files: Mapping[str, tuple[int, int]]
    rests_until: float


class Reach(Service):
    """The tests' reach in each checkout. Counting it follows every reference, which is slow."""

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._last: dict[Path, _Counted] = {}
        self._lock = threading.Lock()

    def of(self, ctx: Context, code: Code) -> _Counted:
        with self._lock:
            last = self._last.get(code.checkout.root)
            if last is None or (last.code is not code and last.rests_until < time.monotonic()):
                ctx.service(CodeIndex).wait_for_names()
                began, files = time.monotonic(), reach_of_tests(code)
                seconds = time.monotonic() - began
                rest = _REST * seconds if seconds > 1 else 0
                last = _Counted(code, files, time.monotonic() + rest)
                self._last = {code.checkout.root: last}
            return last


class ShowMap(Operation[Map]):
    """Two levels of a folder's parts. The page asks first without ``reach``, which takes longer."""

    op = "workbench map"
    internal = local_only = True

    folder: str = ""
    reach: bool = False

    def perform(self, ctx: Context) -> Map:
        if not follows(ctx):
            return Map()
        code = ctx.service(CodeIndex).ask(ctx, lambda code: code)
        if not (paths := [path for path in code.entries if path.startswith(self.folder)]):
            return Map()
        rules = binding_rules(ctx, paths=None)
        counted = ctx.service(Reach).of(ctx, code) if self.reach else None
        facts = _Facts(
            code, _commits(code), _narrow(rules, paths), counted.files if counted else {}
        )
        return Map(
            root=facts.tile(paths, _LEVELS),
            commits=min(len(code.history), _RECENT_COMMITS),
            general_rules=sum(not (rule.applies_to or rule.protects) for rule in rules),
            is_reach_current=counted is None or counted.code is code,
        )


class _Facts(NamedTuple):
    """What is known of each file."""

    code: Code
    commits: Mapping[str, set[int]]
    rules: Mapping[str, list[Rule]]
    reach: Mapping[str, tuple[int, int]]

    def tile(self, paths: list[str], levels: int) -> Tile:
        """A folder that holds nothing but one folder or one file is passed over."""
        if len(paths) == 1:
            return self._summed(paths[0], paths, [])
        folder = f"{commonpath(paths)}/".lstrip("/")
        groups = defaultdict[str, list[str]](list)
        for path in paths if levels else ():
            groups[path.removeprefix(folder).partition("/")[0]].append(path)
        ordered = sorted(groups.values(), key=self._lines, reverse=True)
        parts = [self.tile(group, levels - 1) for group in ordered[:_MOST_PARTS]]
        if rest := [path for group in ordered[_MOST_PARTS:] for path in group]:
            parts.append(self._summed(folder, rest, []).model_copy(update={"is_rest": True}))
        return self._summed(folder, paths, parts)

    def _lines(self, paths: Collection[str]) -> int:
        return sum(self.code.entries[path].lines for path in paths)

    def _summed(self, place: str, paths: list[str], parts: list[Tile]) -> Tile:
        rules = {rule.id: rule for path in paths for rule in self.rules.get(path, ())}
        reach = [self.reach[path] for path in paths if path in self.reach]
        return Tile(
            path=place,
            files=len(paths),
            lines=self._lines(paths),
            commits=len({commit for path in paths for commit in self.commits.get(path, ())}),
            edited=sum(path in self.code.tree.edits for path in paths)
            if self.code.tree.head
            else 0,
            rules=len(rules),
            enforced=sum(rule.enforced for rule in rules.values()),
            reached=sum(reached for reached, _ in reach),
            functions=sum(functions for _, functions in reach),
            parts=parts,
        )


def _commits(code: Code) -> dict[str, set[int]]:
    layout, found = code.layout, defaultdict[str, set[int]](set)
    recent = layout.commit < _RECENT_COMMITS
    commits: list[int] = layout.commit[recent].tolist()
    files: list[int] = layout.file[recent].tolist()
    for commit, file in zip(commits, files, strict=True):
        found[layout.paths[file]].add(commit)
    return found


def _narrow(rules: list[Rule], paths: list[str]) -> dict[str, list[Rule]]:
    """For each path, the rules that name it in particular."""
    by_patterns = defaultdict[tuple[str, ...], list[Rule]](list)
    for rule in rules:
        by_patterns[rule.protects or rule.applies_to].append(rule)
    found = defaultdict[str, list[Rule]](list)
    for patterns, some in by_patterns.items():
        for path in paths if patterns else ():
            found[path] += some if matches(patterns, path) else []
    return found


class Step(Reply):
    title: str
    #: It can be run as it stands.
    command: str
    what: str
    done: bool


class Steps(Reply):
    steps: list[Step]


class ListSteps(Operation[Steps]):
    op = "workbench steps"
    internal = local_only = True

    def perform(self, ctx: Context) -> Steps:
        codes = {finding.code for finding in connections(ctx, False)}
        is_used = any(harness.is_used(ctx.project.root) for harness in HARNESSES.values())
        first, *others = HARNESSES
        choice = "" if is_used else f" For another agent, name it instead: {', '.join(others)}."
        steps = [
            Step(
                title="Read this folder",
                command="kk sync",
                what="The kernel reads its rules, documents, code and history, and keeps up.",
                done=follows(ctx),
            ),
            Step(
                title="Connect your coding agent",
                command="kk connect" if is_used else f"kk connect {first}",
                what=f"Each turn that changes files is then tested, and appears here.{choice}",
                done=not codes.isdisjoint(("hook_never_ran", "harness_connected")),
            ),
            Step(
                title="Set a rule",
                command='kk rule add "Run the tests before you call a change done."',
                what="Agents are told a rule when their work concerns it.",
                done=any(rule.claim for rule in every_rule(ctx)),
            ),
        ]
        return Steps(steps=steps)
