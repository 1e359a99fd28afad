"""What a model is shown when a tool reads a file, edits one or runs a command."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from ...ontology.anchors.commands import recalled_holder
from ...ontology.anchors.staleness import Anchors, mark, staleness
from ...ontology.lessons import Lesson
from ...ontology.names import known_names
from ...ontology.records import Claim
from ...ontology.rules.acts import Act
from ...ontology.rules.binding import binding_rules, every_rule
from ...ontology.rules.clauses import is_description, read_rule
from ...ontology.rules.rule import Rule
from ...ontology.user_store import user_knowledge
from ...operations import Context, LocalPath
from ...protocol.project import Clone
from ...recall.code.answers import quoted
from ...recall.question import named_entities
from ...workspace.patterns import matches, spellings
from ...workspace.shell import commands
from ..model.subjects import task_rules, work_paths
from .base import Hook, HookAnswer
from .holders import tasks_in_hand
from .learning.reminders import command_lines, correction_lines, failure_lines
from .selection import MOST_RULES, Selection
from .telling import Line, Topic, tell, text_key

_MOST_FILES = 5
_MOST_WORDS = 200
_MOST_ANCHORED = 3
_LONGEST_QUERY = 2_000


class FileUsed(Hook):
    """Give what a model should know of a file that it reads, or that it has just edited."""

    op = "hook file"
    local_only = True

    path: LocalPath
    #: The model reads it with the harness's own tool. Otherwise it has just edited it.
    read: bool = True
    #: The lines that the edit added, if they are known.
    text: str | None = None

    def run(self, ctx: Context) -> HookAnswer:
        ctx = in_checkout_of(ctx, self.path)
        if not (names := spellings(ctx.project.root, self.path)):
            return HookAnswer()
        if self.read:
            lines = _read_lines(ctx, self, Selection(ctx, self, names[-1:], read=True), names[-1])
        else:
            lines = edit_lines(ctx, self, names[-1], self.text)
        return HookAnswer(context=tell(ctx, self, lines))


class ShellCommand(Hook):
    """Give the rules that a command may break, and what is known of the files that it names."""

    op = "hook shell"

    command: str

    def run(self, ctx: Context) -> HookAnswer:
        paths = _files_named(ctx, self.command)
        selection = Selection(ctx, self, paths)
        rules = binding_rules(ctx, paths=[*paths, *_folders_of(ctx, self.command)])
        rules += (rule for rule in every_rule(ctx) if rule.claim and not rule.applies_to)
        rules = [*{rule.id: rule for rule in rules}.values(), *users_rules(ctx)]
        lines = selection.lines(selection.for_act(rules, act := Act.command(self.command)))
        lines += (*correction_lines(ctx, act), *command_lines(ctx, self.command))
        for path, text in _here_documents(ctx, self.command):
            lines += edit_lines(ctx, self, path, text)
        lines += (line for path in paths for line in _read_lines(ctx, self, selection, path))
        return HookAnswer(context=tell(ctx, self, lines))


class RepeatRules(Hook):
    """Give the rules of a query and of the session's tasks, where MCP replies are not trusted."""

    op = "hook rules"
    local_only = True

    query: str = ""

    def run(self, ctx: Context) -> HookAnswer:
        with ctx.read() as graph:
            named = named_entities(self.query[:_LONGEST_QUERY], known_names(ctx), ctx.scopes)
            rules = binding_rules(ctx, named)
            for task, _ in tasks_in_hand(ctx, graph, self.session):
                rules += task_rules(ctx, graph, task, paths=work_paths(graph, task))
        # The rules of instruction files come with the acts that may break them.
        lines = Selection(ctx, self).lines([rule for rule in rules if rule.claim])
        return HookAnswer(context=tell(ctx, self, lines))


def edit_lines(ctx: Context, hook: Hook, path: str, text: str | None) -> list[Line]:
    """What concerns an edit of this path from the root. ``text`` is what it adds, if known."""
    selection, rules = Selection(ctx, hook, [path]), binding_rules(ctx, paths=[path])
    enforced = [rule for rule in rules if rule.check or _is_enforced_on(rule, path)]
    chosen = selection.for_act([*rules, *users_rules(ctx)], act := Act.edit(path, text or ""))
    for rule in _few_of_its_own(selection, rules):
        # The text has shown that it keeps a rule which quotes the code that it forbids.
        is_kept = text and any(phrase.code for phrase in read_rule(rule.text).that("forbids"))
        if not is_kept and rule not in chosen and len(chosen) < MOST_RULES:
            chosen.append(rule)
    learned = [*correction_lines(ctx, act), *file_lines(ctx, hook, path)]
    return [*selection.lines([*enforced, *chosen]), *learned]


def file_lines(ctx: Context, hook: Hook, path: str) -> list[Line]:
    """The memories, facts and lessons that concern a file."""
    return [*_anchored(ctx, path), *failure_lines(ctx, hook, path)]


def users_rules(ctx: Context) -> list[Rule]:
    """Those of the user's own store, which hold in every project."""
    return [Rule(claim.id, claim.text, claim=claim) for claim in user_knowledge(ctx).rules]


def _read_lines(ctx: Context, hook: Hook, selection: Selection, path: str) -> list[Line]:
    rules = binding_rules(ctx, paths=[path])
    enforced = [rule for rule in rules if _is_enforced_on(rule, path)]
    own = selection.lines([*enforced, *_few_of_its_own(selection, rules)])
    return own + file_lines(ctx, hook, path)


def _is_enforced_on(rule: Rule, path: str) -> bool:
    return rule.enforced and (bool(rule.applies_to) or matches(rule.protects, path))


def _few_of_its_own(selection: Selection, rules: Sequence[Rule]) -> list[Rule]:
    """The advisory rules for a file's part of the project, if they are too few to choose from.

    Those that were set by hand are counted apart, so that no long instruction file hides them.
    """
    own = [rule for rule in rules if rule.applies_to and not rule.enforced]
    by_hand = [rule for rule in own if rule.claim]
    stated = (rule for rule in own if not rule.claim and not is_description(rule))
    few = [*by_hand, *selection.new_among(stated, MOST_RULES + 1)]
    return few if len(few) <= MOST_RULES else by_hand[-MOST_RULES:]


def _folders_of(ctx: Context, command: str) -> list[str]:
    """The folders of the project in which the line's commands run, besides its root."""
    cwd = ctx.caller.cwd
    folders = {cwd / (each.folder or "") for each in commands(command)} if cwd else ()
    named = (spellings(ctx.project.root, folder) for folder in folders)
    return [names[-1] for names in named if names and names[-1] != "."]


def in_checkout_of(ctx: Context, path: Path) -> Context:
    """The context for the worktree that holds the path, if that is another of this project's."""
    own, there = ctx.project.clone, Clone.around(Path(os.path.realpath(path)))
    if own and there and there.common == own.common and there.top != own.top:
        return ctx.acting_as(checkout=there.top / ctx.project.subfolder)
    return ctx


def _files_named(ctx: Context, command: str) -> list[str]:
    """The project's files among a command's words. Some harnesses read files only by the shell."""
    if (cwd := ctx.caller.cwd) is None:
        return []
    named = [
        cwd / (each.folder or "") / word
        for each in commands(command)
        for word in (*each.words[1:], *each.outputs)
    ]
    files = filter(os.path.isfile, dict.fromkeys(named[:_MOST_WORDS]))
    return [names[-1] for file in files if (names := spellings(ctx.project.root, file))][
        :_MOST_FILES
    ]


def _here_documents(ctx: Context, command: str) -> Iterator[tuple[str, str]]:
    """Each file of the project that the line writes as ``cat > FILE <<EOF`` does, with the text."""
    for each in commands(command) if ctx.caller.cwd else ():
        if each.stdin and each.program in ("cat", "tee"):
            for word in (*each.outputs, *(each.words[1:] if each.program == "tee" else ())):
                file = Path(ctx.caller.cwd or "", each.folder or "", word)
                if not word.startswith("-") and (names := spellings(ctx.project.root, file)):
                    yield names[-1], each.stdin


def _anchored(ctx: Context, path: str) -> Iterator[Line]:
    every = (anchor for held in list(ctx.service(Anchors).of.values()) for anchor in held)
    # What its author tied to the file comes before what only names it, and then the newest.
    anchors = sorted((a for a in every if a.path == path), key=lambda a: (a.cited, a.at))
    if not (ids := dict.fromkeys(anchor.holder_id for anchor in reversed(anchors))):
        return
    with ctx.read() as graph:
        found = filter(None, (recalled_holder(ctx, graph, id) for id in ids))
        # A lesson comes with the act that it concerns.
        holders = [holder for holder in found if not isinstance(holder, Lesson)][:_MOST_ANCHORED]
    stale = staleness(ctx, (holder.id for holder in holders))
    for holder in holders:
        key = text_key(holder.text) if isinstance(holder, Claim) else holder.id
        text = f"{quoted(holder.text)} [{holder.id}; of {path}]{mark(stale.get(holder.id))}"
        yield Line(Topic.EVIDENCE, key, text)
