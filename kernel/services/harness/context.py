"""What goes into a model's context: at the start, with a prompt, and with a shell command."""

from collections.abc import Sequence
from pathlib import Path

from ....ontology.names import Names
from ....ontology.rules.binding import binding_rules, every_rule
from ....ontology.rules.rule import Rule
from ....ontology.user_store import ORIGIN, user_knowledge
from ....operations import Context, LocalPath
from ....protocol.injected import framed
from ....recall.analysis import keywords
from ....recall.answers import Hit, Recalled
from ....recall.budget import fit
from ....recall.code.answers import FileHit
from ....recall.operation import Recall
from ....recall.prompt import as_prompt
from ....recall.question import named_entities
from ....store.records import derive_id
from ...model.subjects import task_rules, work_paths
from ..continuity.boot import Boot
from ..continuity.wording import one_line
from .base import MAX_CHARACTERS, Hook, HookAnswer, HookSettings
from .files import about_files, files_named
from .holders import set_ended, tasks_in_hand
from .shell import programs
from .telling import by_wording, hit_key, is_loaded, more_rules, room, rule_lines, wording_key
from .turns import Turns

#: A long prompt is mostly pasted material, with the question at one end.
_QUERY_END_CHARACTERS = 1_000
#: Words that a rule may well hold without meaning the program.
_PLAIN_PROGRAMS = "cat cd cut date diff echo file find grep head less ls make more sort tail test"


class Start(Hook):
    """The boot brief."""

    op = "hook start"

    source: str = ""
    folder: LocalPath | None = None

    def run(self, ctx: Context) -> HookAnswer:
        budget = HookSettings.of(ctx.project).start_tokens
        booted = Boot(budget=budget, max_chars=MAX_CHARACTERS).run(ctx)
        entries = [entry for section in booted.sections for entry in section.entries]
        brief = one_line(booted.text)
        shown = [rule.text for rule in every_rule(ctx) if one_line(rule.text) in brief]
        shown += (entry.removesuffix(f" ({ORIGIN})") for entry in entries)
        set_ended(ctx, self.session, False)
        with self.told(ctx) as told:
            if self.source != "resume":
                told.keys, told.compacted = set(), self.source == "compact"
            if self.folder and self.source != "compact":
                told.folder = _from_root(ctx, self.folder)
            told.keys |= set(map(wording_key, shown))
        return HookAnswer(context=framed("\n".join([booted.text, *booted.notices])))


class Switch(Hook):
    """A subagent begins or ends, in a harness whose events do not tell it from its parent."""

    op = "hook switch"

    def run(self, ctx: Context) -> HookAnswer:
        with self.told(ctx) as told:
            told.keys, told.mixed = set(), True
        return HookAnswer()


def _from_root(ctx: Context, folder: Path) -> str:
    real, root = folder.resolve(), ctx.project.root
    return real.relative_to(root).as_posix() if real.is_relative_to(root) else "."


class Prompt(Hook):
    """What bears on a prompt and has not been given in this session; often nothing."""

    op = "hook prompt"

    prompt: str

    def run(self, ctx: Context) -> HookAnswer:
        try:
            return HookAnswer(context=self._context(ctx))
        finally:
            # After the recall, whose look at the files it can then reuse.
            if ctx.caller.cwd and not self.subagent:
                ctx.service(Turns).begin(ctx, self.session)

    def _context(self, ctx: Context) -> str | None:
        settings, query = HookSettings.of(ctx.project), self.prompt.strip()
        if len(query) > 2 * _QUERY_END_CHARACTERS:
            query = f"{query[:_QUERY_END_CHARACTERS]} {query[-_QUERY_END_CHARACTERS:]}"
        if not settings.prompt_tokens or not keywords(query):
            return None
        # More than are wanted, since the session's own turns match best and are dropped.
        recalled = Recall(query=query, strict=True, limit=3 * settings.prompt_results).perform(ctx)
        with self.told(ctx) as told:
            # A subagent has not seen its parent's conversation.
            own_too = told.compacted or self.subagent
            others = [hit for hit in recalled.results if own_too or hit.session != self.session]
            results = others[: settings.prompt_results]
            named = any(entity.reason == "named" for entity in recalled.entities)
            # Some rules come with every recall, and alone they are no reason to speak.
            due = results or recalled.files or named or _any_bears(recalled.constraints, query)
            rules = [h for h in recalled.constraints if not is_loaded(ctx, self.harness, told, h)]
            rules, results = (
                [hit for hit in hits if hit_key(hit) not in told.keys]
                for hits in (rules if due else [], results)
            )
            files = [file for file in recalled.files if _file_key(file) not in told.keys]
            new = {"constraints": rules, "results": results, "files": files}
            shown = _fitted(recalled.model_copy(update=new), settings.prompt_tokens)
            told.keys |= set(map(_file_key, shown.files))
            told.keys |= {hit_key(hit) for hit in (*shown.constraints, *shown.results)}
        return framed(as_prompt(shown)) if rules or shown.results or shown.files else None


def _file_key(file: FileHit) -> str:
    return derive_id("file", file.path, *(lesson.id for lesson in file.lessons))


def _any_bears(rules: Sequence[Hit], query: str) -> bool:
    words = set(keywords(query))
    return any(
        rule.applies_to or len(words.intersection(keywords(rule.value or rule.text))) > 1
        for rule in rules
    )


def _fitted(recalled: Recalled, budget: int) -> Recalled:
    """Within the budget, and with its sources and quoting also within the harness's limit."""
    rules, results = recalled.constraints, recalled.results
    while True:
        fitted = fit(rules, results, budget, files=recalled.files)
        left = len(rules) - len(fitted.constraints)
        shown = recalled.model_copy(
            update={
                "constraints": fitted.constraints,
                "results": fitted.results,
                "files": fitted.files,
                "nothing_relevant": False,
                "results_omitted": len(results) - len(fitted.results),
                "notices": [more_rules(left)] if left else [],
            }
        )
        if len(as_prompt(shown)) <= MAX_CHARACTERS or not budget:
            return shown
        budget = fitted.tokens * 3 // 4


class Shell(Hook):
    """The rules that bear on a command, and what is known of the files that it names."""

    op = "hook shell"

    command: str

    def run(self, ctx: Context) -> HookAnswer:
        ctx.service(Turns).await_beginning(ctx, self.session)
        if not room(ctx):
            return HookAnswer()
        bearing = self._bearing(ctx)
        with self.told(ctx) as told:
            # Shown for `git status`, a rule is still shown for `git push --force`.
            due = (
                (derive_id("shell", rule.id, *sorted(shared)), rule)
                for rule, shared in bearing
                if not is_loaded(ctx, self.harness, told, rule)
            )
            lines = rule_lines(ctx, told, due)
        blocks = ["\n".join(["Rules that bear on this command:", *lines])] if lines else []
        blocks += about_files(ctx, self, files_named(ctx, self.command))
        return HookAnswer(context=framed("\n\n".join(blocks)) if blocks else None)

    def _bearing(self, ctx: Context) -> list[tuple[Rule, set[str]]]:
        """The rules that name the program or share two words with the command, and those words."""
        words = set(keywords(self.command[: 2 * _QUERY_END_CHARACTERS]))
        names = set(keywords(" ".join(programs(self.command) - {*_PLAIN_PROGRAMS.split()})))
        # A rule for some paths comes with those files instead.
        rules = [rule for rule in every_rule(ctx) if not (rule.applies_to or rule.on_request)]
        rules += (Rule(claim.id, claim.text, claim=claim) for claim in user_knowledge(ctx).rules)
        matches = ((rule, words.intersection(keywords(_words_of(rule)))) for rule in rules)
        bearing = [(rule, shared) for rule, shared in matches if len(shared) > 1 or shared & names]
        return sorted(bearing, key=lambda match: -len(match[1]))


def _words_of(rule: Rule) -> str:
    return f"{rule.claim.entity} {rule.claim.value}" if rule.claim else rule.text


class Rules(Hook):
    """The rules of the tasks in hand and of what a query names, from a channel that is trusted."""

    op = "hook rules"
    local_only = True

    query: str = ""

    def run(self, ctx: Context) -> HookAnswer:
        with ctx.read() as graph:
            named = named_entities(self.query[:2000], ctx.service(Names).matcher, ctx.scopes)
            rules = binding_rules(ctx, named)
            for task, _ in tasks_in_hand(ctx, graph, self.session):
                rules += task_rules(ctx, graph, task, paths=work_paths(graph, task))
        with self.told(ctx) as told:
            due = [rule for rule in rules if rule.claim or rule.applies_to]
            due = [rule for rule in due if not is_loaded(ctx, self.harness, told, rule)]
            lines = rule_lines(ctx, told, by_wording(due))
        text = "\n".join(["Rules that bind this work:", *lines])
        return HookAnswer(context=framed(text) if lines else None)
