"""Which rules a model is told: those that its act may break, and that it does not have already."""

import re
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

from ...ontology.anchors.staleness import mark, staleness
from ...ontology.rules.acts import Act, by_bearing
from ...ontology.rules.binding import file_rules
from ...ontology.rules.clauses import prose_of, restates
from ...ontology.rules.formats import Found, recognise
from ...ontology.rules.rule import Origin, Rule
from ...operations import Context
from ...protocol.harnesses import HARNESSES
from ...protocol.text import clipped
from ...workspace.ignoring import read_or_empty
from .base import Hook
from .telling import Line, Topic, text_key

#: The most advisory rules that one act brings.
MOST_RULES = 3
#: A longer advisory rule is given without its examples, and then cut. Its place is always given.
_LONGEST_RULE = 600


class Selection:
    """The choice of rules at one event of a session."""

    def __init__(
        self, ctx: Context, hook: Hook, paths: Sequence[str] = (), *, read: bool = False
    ) -> None:
        """The model is using these files, and with ``read`` by its harness's tool for reading."""
        self._ctx, self._harness = ctx, HARNESSES[hook.harness]
        stated = file_rules(ctx).rules
        with hook.state(ctx) as state:
            state.opened.update(paths)
            self._start = state.start_folder
            origins = {origin for rule in stated for origin in rule.origins}
            found = ((origin, recognise(origin.name)) for origin in filter(self._loads, origins))
            self._loadable = {origin: each for origin, each in found if each}
            if read and self._harness.loads_on_read and not state.had_subagent:
                on_read = (rule for rule in stated if self._comes_with(rule, paths[0]))
                state.loaded |= {rule.id for rule in on_read if rule.applies_to}
            # These are the rules that the harness has put into the model's context by itself.
            self._loaded = [r for r in stated if r.id in state.loaded or self._comes_at_start(r)]
            self._seen = set(state.seen)
        self._loaded_ids = {rule.id for rule in self._loaded}

    def for_act(self, rules: Iterable[Rule], act: Act) -> list[Rule]:
        """The few advisory rules that the act is likeliest to break, and all such enforced ones.

        Those that were told before keep their places, so that the next best are never dripped.
        """
        unloaded = (rule for rule in rules if rule.id not in self._loaded_ids)
        sure = [rule for _, rule in by_bearing(unloaded, act)]
        advisory = self.new_among((rule for rule in sure if not rule.enforced), MOST_RULES)
        return [*(rule for rule in sure if rule.enforced), *advisory]

    def new_among(self, rules: Iterable[Rule], most: int) -> list[Rule]:
        """The first that say more than those before them and those that the harness has loaded."""
        kept: list[Rule] = []
        for rule in (rule for rule in rules if rule.id not in self._loaded_ids):
            if len(kept) == most:
                break
            others = [] if rule.claim else [*kept, *self._loaded, *self._told_elsewhere(rule)]
            if not any(other.source != rule.source and restates(rule, other) for other in others):
                kept.append(rule)
        return kept

    def lines(self, rules: Sequence[Rule]) -> list[Line]:
        unseen = [rule for rule in rules if text_key(rule.text) not in self._seen]
        stale = staleness(self._ctx, (rule.id for rule in unseen))
        return [
            Line(
                Topic.ENFORCED if rule.enforced else Topic.RULES,
                text_key(rule.text),
                _worded(rule) + mark(stale.get(rule.id)),
            )
            for rule in unseen
        ]

    def _told_elsewhere(self, rule: Rule) -> list[Rule]:
        if text_key(rule.text) in self._seen:
            return []
        return [
            other for other in file_rules(self._ctx).rules if text_key(other.text) in self._seen
        ]

    def _comes_at_start(self, rule: Rule) -> bool:
        return not rule.on_request and any(
            (file.format.globs is None or not rule.applies_to)
            and f"{self._start}/".startswith(file.folder)
            for file in self._files_of(rule)
        )

    def _comes_with(self, rule: Rule, path: str) -> bool:
        is_below = any(path.startswith(file.folder) for file in self._files_of(rule))
        return is_below and rule.covers(path)

    def _files_of(self, rule: Rule) -> list[Found]:
        return [self._loadable[origin] for origin in rule.origins if origin in self._loadable]

    def _loads(self, origin: Origin) -> bool:
        """Whether the harness reads this file at all, where it works in the file's folder."""
        harness, root = self._harness, self._ctx.project.root
        if origin.imported and not harness.follows_imports:
            return False
        if re.search(f"(?:^|/)(?:{harness.instructions})$", origin.name):
            return True
        file = PurePosixPath(origin.name)
        if file.name != "AGENTS.md":
            return False
        if harness.loads_agents_md_if_configured:
            return b'"AGENTS.md"' in read_or_empty(root / self._start / harness.hooks_file)
        own = harness.loads_agents_md_without
        return bool(own) and not any(
            (root / p / name).exists() for p in file.parents for name in own
        )


def _worded(rule: Rule) -> str:
    if rule.enforced:
        return rule.cited
    text = rule.text if len(rule.text) <= _LONGEST_RULE else prose_of(rule.text)
    return f"{clipped(text, _LONGEST_RULE)} [{rule.place if rule.source else rule.id}]"
