"""Choosing what to show a model: each thing once, and no rule that its harness loads by itself."""

import re
import shlex
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

from ...ontology.anchors.staleness import mark, staleness
from ...ontology.rules.formats import recognise
from ...ontology.rules.rule import Rule
from ...operations import Context
from ...protocol.harnesses import HARNESSES, Harness
from ...protocol.text import one_line
from ...recall.answers import Hit
from ...recall.budget import estimate_tokens
from ...store.records import derive_id
from ...workspace.ignoring import content_of
from .base import MAX_CHARACTERS, HookSettings
from .state import SessionState


def text_key(text: str) -> str:
    """Rules and claims count as seen by their text, since the boot brief shows no ids."""
    return derive_id("text", one_line(text))


def keyed_by_text(rules: Sequence[Rule]) -> list[tuple[str, Rule]]:
    return [(text_key(rule.text), rule) for rule in rules]


def block_budget(ctx: Context) -> int:
    """The tokens for each of the three blocks of text that a command or a file may bring."""
    return min(HookSettings.of(ctx.project).prompt_tokens, MAX_CHARACTERS // 14)


def take_unseen(
    state: SessionState, lines: Iterable[tuple[str, str]], tokens: int
) -> tuple[list[str], int]:
    """The lines whose keys are new, as far as they fit, and how many more did not fit.

    Those that fit count as seen from now on.
    """
    kept, left_out = list[str](), 0
    for key, line in lines:
        if key in state.seen:
            continue
        if (cost := estimate_tokens(line)) > tokens:
            left_out += 1
            continue
        state.seen.add(key)
        kept.append(line)
        tokens -= cost
    return kept, left_out


def rule_lines(
    ctx: Context, state: SessionState, rules: Iterable[tuple[str, Rule]], paths: Sequence[str] = ()
) -> list[str]:
    """A line for each rule whose key is new. A last line counts those that did not fit, once."""
    unseen = [(key, rule) for key, rule in rules if key not in state.seen]
    stale = staleness(ctx, (rule.id for _, rule in unseen))
    worded = ((key, f"- {one_line(rule.cited)}{mark(stale.get(rule.id))}") for key, rule in unseen)
    lines, left_out = take_unseen(state, worded, block_budget(ctx))
    notice = [(text_key(text := overflow_notice(left_out, paths)), text)] if left_out else []
    return lines + take_unseen(state, notice, MAX_CHARACTERS)[0]


def overflow_notice(count: int, paths: Sequence[str] = ()) -> str:
    how = f"Run `{shlex.join(['kk', 'rules', *paths])}`" if paths else "Call recall"
    return f"Binding rules that did not fit: {count}. {how} to see them before you act."


def harness_has_loaded(
    ctx: Context, name: str, state: SessionState, rule: Rule | Hit, *, read: bool = False
) -> bool:
    """Whether the harness of that name has put the rule's file into the context by itself.

    With ``read``, the model is reading a file that the rule applies to, with the harness's tool.
    """
    harness, source = HARNESSES[name], rule.source or ""
    found = recognise(source)
    if found is None or not _loads(ctx, harness, state, source, found.folder):
        return False
    if read and harness.loads_on_read and not state.had_subagent:
        return True
    for_whole_folder = found.format.globs is None or not rule.applies_to
    return for_whole_folder and PurePosixPath(state.start_folder).is_relative_to(found.folder)


def _loads(ctx: Context, harness: Harness, state: SessionState, source: str, folder: str) -> bool:
    if re.search(f"(?:^|/)(?:{harness.instructions})$", source):
        return True
    if source != f"{folder}AGENTS.md":
        return False
    if harness.loads_agents_md_if_configured:
        settings = ctx.project.root / state.start_folder / harness.hooks_file
        return b'"AGENTS.md"' in content_of(settings)
    own_files = harness.loads_agents_md_without
    places = (ctx.project.root / above for above in (folder, *PurePosixPath(folder).parents))
    return bool(own_files) and not any((p / name).exists() for p in places for name in own_files)
