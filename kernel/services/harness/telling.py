"""Giving a model each rule once, and none that its harness has loaded by itself."""

import re
import shlex
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

from ....ontology.anchors.staleness import mark, staleness
from ....ontology.rules.formats import recognise
from ....ontology.rules.rule import Rule
from ....operations import Context
from ....protocol.harnesses import HARNESSES
from ....recall.answers import Hit
from ....recall.budget import estimate_tokens
from ....store.records import derive_id
from ....workspace.ignoring import content_of
from ..continuity.wording import one_line
from .base import MAX_CHARACTERS, HookSettings
from .sessions import Told


def wording_key(text: str) -> str:
    """Rules and claims go by their wording, which is all that the boot brief shows of them."""
    return derive_id("text", one_line(text))


def hit_key(hit: Hit) -> str:
    return wording_key(hit.text) if hit.kind in ("claim", "constraint") else hit.id


def room(ctx: Context) -> int:
    """The tokens for each of the three blocks that a command or a file may bring."""
    return min(HookSettings.of(ctx.project).prompt_tokens, MAX_CHARACTERS // 14)


def is_loaded(
    ctx: Context, harness: str, told: Told, rule: Rule | Hit, *, read: bool = False
) -> bool:
    """Whether the harness has put the rule's file into the context itself.

    With ``read``, the model is reading a file that the rule applies to, with the harness's tool.
    """
    source = rule.source or ""
    found = recognise(source)
    if found is None or not _loads(ctx, harness, told, source, found.folder):
        return False
    if read and HARNESSES[harness].loads_on_read and not told.mixed:
        return True
    for_whole_folder = found.format.globs is None or not rule.applies_to
    return for_whole_folder and PurePosixPath(told.folder).is_relative_to(found.folder)


def _loads(ctx: Context, harness: str, told: Told, source: str, folder: str) -> bool:
    if re.search(f"(?:^|/)(?:{HARNESSES[harness].instructions})$", source):
        return True
    if harness not in ("claude-code", "gemini") or source != f"{folder}AGENTS.md":
        return False
    if harness == "gemini":
        # It loads the files that are named in the settings of the folder where it began.
        settings = ctx.project.root / told.folder / HARNESSES[harness].hooks_file
        return b'"AGENTS.md"' in content_of(settings)
    # Claude Code falls back on AGENTS.md where it has no file of its own.
    places = (ctx.project.root / above for above in (folder, *PurePosixPath(folder).parents))
    names = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
    return not any((place / name).exists() for place in places for name in names)


def new_lines(told: Told, lines: Iterable[tuple[str, str]], tokens: int) -> tuple[list[str], int]:
    """The lines whose keys are new, as far as they fit, and how many more did not.

    Those that fit count as told.
    """
    kept, left = list[str](), 0
    for key, line in lines:
        if key in told.keys:
            continue
        if (cost := estimate_tokens(line)) > tokens:
            left += 1
            continue
        told.keys.add(key)
        kept.append(line)
        tokens -= cost
    return kept, left


def rule_lines(
    ctx: Context, told: Told, rules: Iterable[tuple[str, Rule]], paths: Sequence[str] = ()
) -> list[str]:
    """A line for each rule whose key is new. Those that do not fit are counted, once."""
    due = [(key, rule) for key, rule in rules if key not in told.keys]
    stale = staleness(ctx, (rule.id for _, rule in due))
    worded = ((key, f"- {one_line(rule.cited)}{mark(stale.get(rule.id))}") for key, rule in due)
    lines, left = new_lines(told, worded, room(ctx))
    notice = [(wording_key(text := more_rules(left, paths)), text)] if left else []
    return lines + new_lines(told, notice, MAX_CHARACTERS)[0]


def by_wording(rules: Sequence[Rule]) -> list[tuple[str, Rule]]:
    return [(wording_key(rule.text), rule) for rule in rules]


def more_rules(count: int, paths: Sequence[str] = ()) -> str:
    how = f"Run `{shlex.join(['kk', 'rules', *paths])}`" if paths else "Call recall"
    return f"Binding rules that did not fit: {count}. {how} to see them before you act."
