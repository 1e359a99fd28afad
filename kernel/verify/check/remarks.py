"""What a reviewer should look at in a change, though it may well be right."""

from collections.abc import Iterator, Sequence

from ....codegraph.code import Code
from ....codegraph.symbols import language_of
from ....ontology.anchors.overtaken import Overtaken
from ....ontology.rules.changes import paired
from ....ontology.rules.rule import Rule
from ....sources.sharing.format import FOLDER, SharedMemory
from ....workspace.change import Change
from ....workspace.checkout import Checkout
from ....workspace.diffs import is_binary
from ..findings import Finding
from ..suite import is_test_file
from .stated import Stated

#: Of a larger change, only so many files are matched against the advisory rules.
_MOST_MATCHED_FILES = 50


def changed_tests(change: Change, paths: Sequence[str]) -> Iterator[Finding]:
    """A new file of tests is left out, since it takes nothing away from the old ones."""
    for path in paths:
        if (verb := change.verb(path)) != "added" or not is_test_file(path):
            yield Finding("judge", path, None, f"It is part of the tests, and was {verb}.")


def changed_rules(before: Stated, after: Stated) -> Iterator[Finding]:
    """A rule that only moved to another line or file has not changed."""
    old, new = _by_meaning(before), _by_meaning(after)
    gone = [rule for meaning, rule in old.items() if meaning not in new]
    come = [rule for meaning, rule in new.items() if meaning not in old]
    for was, now in paired(gone, come):
        if was and now:
            yield Finding.of("rule", now, f"Was: {was.cited}\nNow: {now.cited}")
        elif was:
            yield Finding.of("rule", was, f"Removed: {was.cited}")
        elif now:
            yield Finding.of("rule", now, f"Added: {now.cited}")


def made_stale(checkout: Checkout, change: Change, after: Stated) -> Iterator[Finding]:
    """By the change's own anchors, so that what it confirms anew is not listed."""
    if not change.paths:
        return
    old = change.read(change.before, list(filter(language_of, change.paths)))
    blobs = {change.before.files[path].id: text for path, text in old.items()}
    code = Code(checkout, blobs, tree=change.after)
    overtaken, knowledge = (
        Overtaken(code, change.before, change.after, "this change"),
        after.knowledge,
    )
    memories = knowledge.each(SharedMemory)
    anchored = [
        *((path, claim.line, claim) for path, claim in knowledge.claims()),
        *((path, knowledge.files[path].line, memory) for path, memory in memories),
    ]
    for path, line, said in anchored:
        if stale := next(filter(None, map(overtaken.broke, said.anchors)), None):
            yield Finding("stale", path, line, f"{said.text}\n{stale.reason}")
    for line, stale in overtaken.lines(after.instructions.sources).items():
        yield Finding("stale", line.source, line.number, f"{line.text}\n{stale.reason}")


def advisory(change: Change, rules: Sequence[Rule]) -> Iterator[Finding]:
    """Those that the change may break come first, as the hooks would choose them.

    Then come those that were set by hand, and then those nearest to the changed files.
    """
    if not (rules := [rule for rule in rules if not rule.enforced]):
        return
    from ....ontology.rules.acts import Act, by_bearing
    from ....ontology.rules.clauses import is_description

    def nearness(rule: Rule) -> tuple[bool, int]:
        depth = max((pattern.count("/") for pattern in rule.applies_to), default=0)
        return (rule.source or "").startswith(FOLDER), depth

    stated = (rule for rule in rules if not is_description(rule))
    rest = sorted(stated, key=nearness, reverse=True)
    edits = (Act.edit(path, text) for path, text in _added(change))
    scored = ((score, rule, edit) for edit in edits for score, rule in by_bearing(rest, edit))
    at_risk: dict[Rule, str] = {}
    for _, rule, edit in sorted(scored, key=lambda each: -each[0]):
        at_risk.setdefault(rule, f"The change to {edit.path} may break it.")
    for rule in dict.fromkeys([*at_risk, *rest]):
        yield Finding.of("advisory", rule, rule.text)._replace(output=at_risk.get(rule))


def _added(change: Change) -> Iterator[tuple[str, str]]:
    """The lines that the change adds to each file, source files first."""
    paths = list(filter(change.after.get, change.paths))
    paths = sorted(paths, key=lambda path: not language_of(path))[:_MOST_MATCHED_FILES]
    before, after = change.read(change.before, paths), change.read(change.after, paths)
    for path, content in after.items():
        old = set(before.get(path, b"").splitlines())
        added = (line for line in content.splitlines() if line not in old)
        yield path, "" if is_binary(content) else b"\n".join(added).decode(errors="replace")


def _by_meaning(terms: Stated) -> dict[object, Rule]:
    return {
        (rule.text, rule.applies_to, rule.protects, rule.check, binds): rule
        for rule, binds in terms.rules.items()
    }
