"""Judging a change by the terms of its base."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ....ontology.rules.reach import covering
from ....ontology.rules.rule import Rule
from ....ontology.sharing.format import FOLDER, MARKER
from ....protocol.backends import BackendName
from ....protocol.errors import KernelError
from ....protocol.text import decode
from ....protocol.wire import Progress
from ....workspace.diff import Diff
from ....workspace.patterns import matches
from ...model.policy.guards import POLICY_FILE, SETTINGS_FILE, UNTOUCHABLE
from . import remarks
from .locating import project_around
from .report import FAULTS, CheckRun, Finding, Report
from .settings import Settings
from .terms import Reader, Terms


class Request(NamedTuple):
    project: str | None
    base: str
    staged: bool
    #: None for the one that the base's settings name.
    backend: BackendName | None
    #: The kinds of remark that are to fail the change.
    fail_on: frozenset[str]
    seconds: float


def judge(request: Request, progress: Progress) -> Report:
    project = project_around(request.project, request.base)
    diff = Diff.against(project.root, request.base, staged=request.staged)
    reader = Reader(diff)
    base, after = Terms(reader, diff.base), Terms(reader, diff.after)
    before = base if diff.before.head == diff.base.head else Terms(reader, diff.before)
    rules = covering(base.binding, diff.paths) if diff.paths else []
    # A check may write files, so all that reads the change comes first.
    findings = [
        *_protected(diff.paths, base, rules),
        *_unreadable(diff, base, after),
        *remarks.human_gated(diff.paths, base),
        *remarks.changed_judges(diff, base),
        *remarks.changed_rules(before, after),
        *remarks.made_stale(diff, after),
        *remarks.advisory(rules),
    ]
    checks, failed = _run_checks(request, diff, base, rules, progress)
    findings += failed
    failing = FAULTS | request.fail_on
    return Report(
        base=request.base,
        merge_base=diff.before.head,
        folder="".join(f"{part}/" for part in project.subfolder.parts),
        changed=diff.paths,
        checks=checks,
        failures=[finding for finding in findings if finding.kind in failing],
        remarks=[finding for finding in findings if finding.kind not in failing],
        notices=list(_notices(request.base, diff.paths, base)),
    )


def _protected(paths: Sequence[str], base: Terms, rules: Sequence[Rule]) -> Iterator[Finding]:
    protecting = [rule for rule in rules if rule.protects]
    for path in paths:
        if matches(UNTOUCHABLE, path) or matches(base.guards.immutable, path):
            yield Finding("protected", path, None, "The policy makes it immutable.")
        for rule in protecting:
            if matches(rule.protects, path):
                yield Finding("protected", path, None, f"A rule protects it: {rule.cited}", rule)


def _unreadable(diff: Diff, base: Terms, after: Terms) -> Iterator[Finding]:
    """What the change breaks, and what the base cannot read and the change does not mend."""
    for problem in after.knowledge.problems:
        if problem.file in diff.paths:
            yield Finding("unreadable", problem.file, problem.line, problem.message)
    for problem in base.knowledge.problems:
        if problem.file not in diff.paths:
            message = f"On the base, so its rules are not known: {problem.message}"
            yield Finding("unreadable", problem.file, problem.line, message)
    for path in sorted({POLICY_FILE, SETTINGS_FILE}.intersection(diff.paths)):
        try:
            _validate(path, diff.read(diff.after, [path]).get(path, b""))
        except KernelError as error:
            yield Finding("unreadable", path, error.details.get("line"), error.message)


def _validate(path: str, content: bytes) -> None:
    if path == SETTINGS_FILE:
        Settings.parse(content)
    elif content:
        # The whole schema is slow to load, and worth it only when the policy changes.
        from ....ontology.readers.yamlfile import parse_yaml_as
        from ...model.policy.schema import Policy

        parse_yaml_as(decode(content, name=path), Policy, name=path)


def _run_checks(
    request: Request, diff: Diff, base: Terms, rules: Sequence[Rule], progress: Progress
) -> tuple[list[CheckRun], list[Finding]]:
    """A command that several rules name runs once."""
    if not (commands := list(dict.fromkeys(rule.check for rule in rules if rule.check))):
        return [], []
    from .running import run_on_change

    settings = base.settings._replace(backend=request.backend or base.settings.backend)
    runs, findings = list[CheckRun](), list[Finding]()
    for result in run_on_change(diff, commands, settings, request.seconds, progress):
        command, outcome = result.command, result.outcome
        seconds = round(outcome.seconds, 3)
        runs.append(CheckRun(command, result.passed, outcome.exit_code, seconds, result.backend))
        failure = f"Its check failed: {command}\n{result.ending}"
        findings += [
            Finding.of("check", rule, f"{rule.text}\n{failure}", result.output)
            for rule in rules
            if rule.check == command and not result.passed
        ]
    return runs, findings


def _notices(ref: str, paths: Sequence[str], base: Terms) -> Iterator[str]:
    if not base.tree.get(MARKER) and not base.knowledge.files:
        yield (
            f"{ref} has no {FOLDER}, so no rule that was set by hand is known here. "
            "`kk share` writes them there, to be committed."
        )
    mended = (problem for problem in base.knowledge.problems if problem.file in paths)
    for problem in (*mended, *base.instructions.problems):
        yield f"{problem.place} on {ref}: {problem.message}"
