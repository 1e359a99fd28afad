"""What a reviewer should look at in a change, though it may well be right."""

from collections.abc import Iterator, Sequence

from ....ontology.anchors.change import Change
from ....ontology.rules.changes import paired
from ....ontology.rules.rule import Rule
from ....ontology.sharing.format import FOLDER, SharedMemory
from ....workspace.code import Code
from ....workspace.diff import Diff
from ....workspace.patterns import matches
from ....workspace.symbols import language_of
from ...model.judges import Judges, differ_in_dependencies_alone, is_test_file
from ...model.policy.guards import KERNELS_OWN
from .report import Finding
from .terms import Terms


def human_gated(paths: Sequence[str], base: Terms) -> Iterator[Finding]:
    for path in paths:
        if matches(KERNELS_OWN, path) or matches(base.guards.human_gate, path):
            yield Finding("human-gate", path, None, "The policy leaves it to a person.")


def changed_judges(diff: Diff, base: Terms) -> Iterator[Finding]:
    """A new file of tests bends no judge, and nor does a new dependency in a manifest."""
    checks = (rule.check for rule in base.binding if rule.check)
    judges = Judges.of(base.guards.judges, checks, lambda paths: diff.read(diff.base, list(paths)))
    changed = [path for path in diff.paths if path in judges]
    edited = [path for path in changed if diff.before.get(path) and diff.after.get(path)]
    manifests = [path for path in edited if path.endswith((".toml", ".json"))]
    old, new = diff.read(diff.before, manifests), diff.read(diff.after, manifests)
    for path in changed:
        if path in new and differ_in_dependencies_alone(path, old[path], new[path]):
            continue
        fate = "changed" if path in edited else "added" if diff.after.get(path) else "removed"
        if fate != "added" or not is_test_file(path):
            yield Finding("judge", path, None, f"It judges the work, and was {fate}.")


def changed_rules(before: Terms, after: Terms) -> Iterator[Finding]:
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


def made_stale(diff: Diff, after: Terms) -> Iterator[Finding]:
    """By the change's own anchors, so that what it confirms anew is not listed."""
    if not diff.paths:
        return
    old = diff.read(diff.before, list(filter(language_of, diff.paths)))
    code = Code(diff.checkout, {diff.before.files[path].id: text for path, text in old.items()})
    change, knowledge = Change(code, diff.before, diff.after, "this change"), after.knowledge
    memories = knowledge.each(SharedMemory)
    anchored = [
        *((path, claim.line, claim) for path, claim in knowledge.claims()),
        *((path, knowledge.files[path].line, memory) for path, memory in memories),
    ]
    for path, line, said in anchored:
        if stale := next(filter(None, map(change.broke, said.anchors)), None):
            yield Finding("stale", path, line, f"{said.text}\n{stale.reason}")
    for line, stale in change.lines(after.instructions.sources).items():
        yield Finding("stale", line.source, line.number, f"{line.text}\n{stale.reason}")


def advisory(rules: Sequence[Rule]) -> Iterator[Finding]:
    """Those that were set by hand come first, and then those nearest to the changed files."""

    def nearness(rule: Rule) -> tuple[bool, int]:
        depth = max((pattern.count("/") for pattern in rule.applies_to), default=0)
        return (rule.source or "").startswith(FOLDER), depth

    for rule in sorted(rules, key=nearness, reverse=True):
        if not rule.enforced:
            yield Finding.of("advisory", rule, rule.text)


def _by_meaning(terms: Terms) -> dict[object, Rule]:
    return {
        (rule.text, rule.applies_to, rule.protects, rule.check, binds): rule
        for rule, binds in terms.rules.items()
    }
