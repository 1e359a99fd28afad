"""The rules under which a run's context was packed, and what the files have made of them since.

Git can give a file's rules again, but not what they were when a run was told them. So those go
in the journal: each rule once, and each set of rules once, however many runs share them.
"""

from collections.abc import Iterable, Sequence

from ....ontology.rules.binding import for_paths
from ....ontology.rules.changes import RuleChange, paired
from ....ontology.rules.rule import Rule
from ....operations import Context
from ....protocol.redaction import redact
from ....store.draft import Draft
from ....store.records import derive_id
from ....store.view import View
from ...model.runs import FileRule, HeldTo, PackedUnder, ReliedOn, RuleSet, Run
from ...model.tasks import Task


def packed_ids(graph: View, run: Run) -> tuple[str, ...]:
    """The rules that bound the run when it was packed, or would have for other paths."""
    return next((known.rule_ids for known in graph.targets(run, PackedUnder, RuleSet)), ())


def journal_rules(draft: Draft, run: Run, rules: Sequence[Rule], shown: Sequence[Rule]) -> None:
    """Record ``rules``, which are those for any path, and that the pack shows some of them."""
    for edge in draft.edges(PackedUnder, run):
        draft.remove(edge)
    if not (ids := _ids(rules)):
        return
    if (known := draft.get(RuleSet, derive_id("rules", *ids))) is None:
        stated = [rule for rule in rules if not rule.claim]
        draft.preload(FileRule.table, [rule.id for rule in stated])
        for rule in stated:
            draft.put(_journalled(rule))
        known = draft.put(RuleSet(id=derive_id("rules", *ids), rule_ids=ids))
    draft.put(PackedUnder.between(run, known))
    for rank, rule in enumerate(shown):
        draft.put(ReliedOn.between(run, FileRule.handle_of(rule.id), rank=rank))


def rule_changes(
    ctx: Context, graph: View, run: Run, task: Task, rules: Sequence[Rule], paths: Sequence[str]
) -> list[RuleChange]:
    """How the files' rules for these paths differ from those that the run was packed under.

    A rule that only moved has not changed, nor has one in a file that the task is to write.
    """
    if (ids := packed_ids(graph, run)) == _ids(rules):
        return []
    packed = graph.select(FileRule, "MATCH (n:FileRule) WHERE n.id IN $ids", ids=ids) if ids else []
    packed.sort(key=lambda rule: (rule.source, rule.line))
    before = _by_words(for_paths(ctx, [rule.as_rule() for rule in packed], paths))
    now = _by_words(for_paths(ctx, [rule for rule in rules if not rule.claim], paths))
    gone = [r for words, r in before.items() if words not in now and r.source not in task.outputs]
    come = [r for words, r in now.items() if words not in before and r.source not in task.outputs]
    return paired(gone, come)


def hold_to_old_rules(
    draft: Draft, run: Run, changes: Iterable[RuleChange], changed: Sequence[str]
) -> None:
    """Keep in the pack what the run's own edits took out of a file: it cannot free itself."""
    for old, new in changes:
        if old and old.source in changed:
            draft.put(HeldTo.between(run, FileRule.handle_of(old.id), reworded=new is not None))


def held_rules(graph: View, run: Run, rules: Sequence[Rule]) -> list[tuple[Rule, bool]]:
    """Those that are still missing from ``rules``, each with whether it was only reworded."""
    reworded = {edge.target.id: edge.reworded for edge in graph.edges(HeldTo, run)}
    held = graph.targets(run, HeldTo, FileRule) if reworded else []
    standing = _by_words(rules) if held else {}
    return [(rule.as_rule(), reworded[rule.id]) for rule in held if rule.text not in standing]


def _ids(rules: Iterable[Rule]) -> tuple[str, ...]:
    """A constraint for any path is left out: the run has an edge to each of those."""
    return tuple(sorted(rule.id for rule in rules if rule.applies_to or not rule.claim))


def _journalled(rule: Rule) -> FileRule:
    return FileRule(
        id=rule.id,
        text=redact(rule.text)[0],
        source=rule.source or "",
        line=rule.line or 1,
        applies_to=rule.applies_to,
    )


def _by_words(rules: Iterable[Rule]) -> dict[str, Rule]:
    """By their words as the journal has them."""
    return {redact(rule.text)[0]: rule for rule in rules}
