"""The citations that a change writes, or whose sources it alters."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from ...protocol.project import Project
from ...protocol.text import clipped
from ...sources.citations.checking import Citation, Sentence, check, sentences
from ...sources.citations.library import Library, Readings, is_own_report
from ...workspace.change import Change
from ...workspace.patterns import matches
from ...workspace.reports import is_report, is_source_material
from ...workspace.tree import Tree
from ..model.policy.schema import Policy
from .findings import Finding
from .running import SuiteRunner

_LONGEST_SENTENCE = 200
#: A turn is judged more than once, and its sources need not be parsed each time.
_READINGS = Readings()


def check_citations(
    change: Change, policy: Policy, runner: SuiteRunner, *, every: bool
) -> tuple[list[Citation], list[Finding]]:
    """Their verdicts, and a finding for each that is not found.

    With ``every``, those of all reports are checked, as if the change had written them.
    """
    project, changed = Project(runner.root), set(change.paths)
    _READINGS.keep_only([change.before, change.after])

    def library(tree: Tree) -> Library:
        is_cold = partial(matches, policy.read.cold)
        return Library(project, tree, partial(change.read, tree), _READINGS, is_cold)

    before, after = library(change.before), library(change.after)
    citations, findings = list[Citation](), list[Finding]()
    for sentence in sentences(after, after.reports if every else _concerned(change, after)):
        if every or changed & {sentence.path, *(each.located.name for each in sentence.cited)}:
            checked = check(sentence, after.source)
            found = [_redacted(each.citation, runner.redact) for each in checked]
            citations += found
            if missing := [each for each in found if each.verdict == "not_found"]:
                findings += _findings(missing, sentence, None if every else before)
    return citations, findings


def _redacted(citation: Citation, redact: Callable[[str], str]) -> Citation:
    """Without the secrets that only the project knows, such as the values of its ``.env``."""
    texts = {name: getattr(citation, name) for name in ("sentence", "target", "reason", "passage")}
    return replace(citation, **{name: redact(text) for name, text in texts.items() if text})


def _concerned(change: Change, after: Library) -> list[str]:
    """The reports that were changed, and those that may cite a file that was.

    A report that does not name the file can cite it only by a key.
    """
    edited = [path for path in change.paths if is_own_report(path)]
    citable = (path for path in change.paths if is_report(path) or is_source_material(path))
    altered = [path for path in citable if change.before.get(path)]
    others = change.read(change.after, set(after.reports) - {*edited}) if altered else {}
    signs = [b"[@", b"cite", *(Path(path).name.partition(" ")[0].encode() for path in altered)]
    return sorted([*edited, *(p for p, text in others.items() if any(s in text for s in signs))])


def _findings(
    missing: list[Citation], sentence: Sentence, before: Library | None
) -> Iterator[Finding]:
    """What the change neither wrote nor broke was failing before it."""
    earlier: dict[str, str] = {}
    is_lost = False
    if before:
        was_there = before.tree.get(sentence.path) is not None
        is_lost = was_there and not before.statements([sentence.path])
        same = [s for s in sentences(before, [sentence.path]) if s.statement == sentence.statement]
        earlier = {c.id: c.verdict for old in same[:1] for c, _ in check(old, before.source)}
    for citation in missing:
        yield Finding(
            "failing-before" if earlier.get(citation.id) == "not_found" else "citation",
            citation.path,
            citation.line,
            f"{citation.reason} The sentence is: {clipped(citation.sentence, _LONGEST_SENTENCE)}",
            output=citation.passage and f"{citation.place}: {citation.passage}",
            indirect=is_lost or citation.id in earlier,
        )
