"""``kk check``: finding the change and its terms in git, and having it judged."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ....ontology.rules.binder import covering
from ....protocol.backends import BackendName
from ....protocol.errors import KernelError
from ....protocol.project import Clone, Project
from ....protocol.wire import Progress
from ....sources.sharing.format import FOLDER, MARKER
from ....workspace.branches import change_for
from ....workspace.change import Change, Replaced, content_of
from ....workspace.checkout import Checkout
from ....workspace.git import Git
from ....workspace.known_secrets import KnownSecrets
from ...execution.backend_factory import make_backend
from ...execution.backends.interface import Backend, Command, Limits, Workspace
from ...execution.runner import KEPT_BYTES, CheckResult, Runner
from ...model.policy.schema import POLICY_FILE, SETTINGS_FILE
from ...model.policy.verdicts import WriteRules
from ..findings import FAULTS, Finding
from ..running import History, SuiteRunner
from ..verifier import Terms, verify
from . import remarks
from .report import Report
from .stated import Reader, Stated, parse_file


class Request(NamedTuple):
    project: str | None
    base: str
    staged: bool
    #: None for the one that the base's settings name.
    backend: BackendName | None
    #: The kinds of remark that are to fail the change.
    fail_on: frozenset[str]
    seconds: float


def check(request: Request, progress: Progress) -> Report:
    project = _project_around(request.project, request.base)
    checkout = Checkout(project.root)
    is_plain = checkout.git is None and request.base == "HEAD" and not request.staged
    if is_plain:
        branch = checkout.tree()
        whole = Change(branch, branch, (), content_of(checkout, branch, {}))
    else:
        branch, whole = change_for(checkout, request.base, staged=request.staged)
    reader = Reader(project, whole)
    base, after = Stated(reader, branch), Stated(reader, whole.after)
    before = base if whole.before.head == branch.head else Stated(reader, whole.before)
    change = whole.without(base.set_up_here)
    rules = covering(base.binding, change.paths) if change.paths else []
    # A check may write files, so all that reads the change comes first.
    found = [
        *_unreadable(change, base, after),
        *remarks.changed_rules(before, after),
        *remarks.made_stale(checkout, change, after),
        *remarks.advisory(change, rules),
    ]
    enforced = [rule for rule in rules if rule.enforced]
    elsewhere = [rule for rule in base.binding if rule.enforced and rule not in enforced]
    terms = Terms.of(WriteRules(base.policy, constraints=enforced, elsewhere=elsewhere))
    if is_plain:
        # Without a base, no failure is an older one, and any citation may be new.
        terms = replace(terms, checks=terms.commands, every_citation=True)
    verdict = verify(change, terms, _runner(request, checkout, whole, base, progress))
    edited = remarks.changed_tests(change, verdict.suite_changes)
    verdict = verdict._replace(findings=[*verdict.findings, *edited, *found])
    failing = FAULTS | request.fail_on
    return Report(
        base=None if is_plain else request.base,
        merge_base=change.before.head,
        folder="".join(f"{part}/" for part in project.subfolder.parts),
        changed=change.paths,
        verdict=verdict,
        failures=[finding for finding in verdict.findings if finding.kind in failing],
        remarks=[finding for finding in verdict.findings if finding.kind not in failing],
        notices=[] if is_plain else list(_notices(request.base, change.paths, base)),
    )


def _project_around(named: str | None, base: str) -> Project:
    """The one named, else the nearest upward that has a ``.kk/`` on the base, else the clone."""
    if given := named or os.environ.get("KK_PROJECT"):
        if not (folder := Path(given).expanduser()).is_dir():
            raise KernelError(
                "no_project", f"There is no folder {folder}.", hint="Check --project."
            )
        return Project(folder).seen_from(Path.cwd())
    here = Path.cwd().resolve()
    if not (clone := Clone.around(here)):
        return Project.around(here) or Project(here)
    top = clone.top
    below = [folder for folder in (here, *here.parents) if top in folder.parents]
    if not below:
        return Project(top)
    # The base decides, or a change could escape its rules by moving or deleting the folder.
    *known, at_top = Git(top).objects(
        *(f"{base}:{f.relative_to(top)}/.kk" for f in below), f"{base}:.kk"
    )
    committed = [folder for folder, id in zip(below, known, strict=True) if id]
    set_up = [folder for folder in below if not at_top and Project(folder).policy_copy.exists()]
    return Project([*committed, *set_up, top][0])


def _runner(
    request: Request, checkout: Checkout, change: Change, base: Stated, progress: Progress
) -> SuiteRunner:
    """The back end is made only once there is something to run."""
    root = checkout.root
    on_disk = checkout.tree() if request.staged else change.after
    unstaged = change.after.changes_since(on_disk)
    (secrets := KnownSecrets(base.reader.project.store)).read_env_files(root)

    def redacted(text: str) -> str:
        return secrets.redact(text)[0]

    @cache
    def backend() -> Backend:
        return make_backend(request.backend or base.settings.backend, root, base.settings.expose)

    def execute(
        lines: Sequence[str], commands: Sequence[Command], replaced: Replaced | None
    ) -> list[CheckResult]:
        if unstaged:
            content = change.read(change.after, unstaged)
            staged = {path: file and (file, content[path]) for path, file in unstaged.items()}
            replaced = {**staged, **(replaced or {})}
        runner = Runner(backend(), redacted, lambda label, done, total: None)
        return runner.run(commands, Workspace(root, replaced=replaced))

    return SuiteRunner(
        execute,
        root,
        Limits(seconds=request.seconds, kept_bytes=KEPT_BYTES),
        History(base.reader.project),
        environment=cache(lambda: backend().environment_key(root)),
        redact=redacted,
        progress=progress,
        unmoved=lambda: checkout.tree().only_adds_to(on_disk),
    )


def _unreadable(change: Change, base: Stated, after: Stated) -> Iterator[Finding]:
    """What the change breaks, and what the base cannot read and the change does not mend."""
    for problem in after.knowledge.problems:
        if problem.file in change.paths:
            yield Finding("unreadable", problem.file, problem.line, problem.message)
    for problem in base.knowledge.problems:
        if problem.file not in change.paths:
            message = f"On the base, so its rules are not known: {problem.message}"
            yield Finding("unreadable", problem.file, problem.line, message)
    for path in sorted({POLICY_FILE, SETTINGS_FILE}.intersection(change.paths)):
        try:
            parse_file(path, change.read(change.after, [path]).get(path, b""))
        except KernelError as error:
            yield Finding("unreadable", path, error.details.get("line"), error.message)


def _notices(ref: str, paths: Sequence[str], base: Stated) -> Iterator[str]:
    if base.tree.get(SETTINGS_FILE) and not base.tree.get(MARKER) and not base.knowledge.files:
        yield (
            f"{ref} has no {FOLDER}, so no rule that was set by hand is known here. "
            "`kk share` writes them there, to be committed."
        )
    mended = (problem for problem in base.knowledge.problems if problem.file in paths)
    for problem in (*mended, *base.instructions.problems):
        yield f"{problem.place} on {ref}: {problem.message}"
