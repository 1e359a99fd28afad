"""What goes into a model's context: at the start, with a prompt, and with a shell command."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from ...ontology.records import Claim
from ...ontology.scopes import in_scopes
from ...ontology.user_store import ORIGIN, user_knowledge
from ...operations import Context, Job, Reply
from ...operations.settings import Settings
from ...protocol.injected import framed
from ...recall.analysis import keywords
from ...recall.answers import Hit, Recalled
from ...recall.budget import estimate_tokens, fit
from ...recall.operation import Recall
from ...recall.prompt import as_prompt
from ...store.records import derive_id
from ..continuity.boot import Boot
from ..continuity.wording import one_line
from .sessions import Sessions
from .shell import programs

#: Claude Code takes 10,000, and the frame needs some.
_MAX_CHARACTERS = 9_500
#: A long prompt is mostly pasted material, with the question at one end.
_QUERY_END_CHARACTERS = 1_000
#: Words that a rule may well hold without meaning the program.
_PLAIN_PROGRAMS = "cat cd cut date diff echo file find grep head less ls make more sort tail test"


class HookSettings(Settings):
    section = "hooks"

    start_tokens: Annotated[int, Field(ge=150, description="The brief at a session's start.")] = (
        2000
    )
    prompt_tokens: Annotated[
        int, Field(ge=0, description="What a prompt or a command may bring; 0 brings nothing.")
    ] = 600
    prompt_results: Annotated[int, Field(ge=1, description="The most results for a prompt.")] = 5
    capture: Annotated[bool, Field(description="Store transcripts as evidence.")] = True


class HookAnswer(Reply):
    #: For the model to read.
    context: str | None = None
    #: Why the action must not go ahead.
    refusal: str | None = None


class Hook(Job[HookAnswer]):
    internal = repeatable = True

    session: str = ""


class Start(Hook):
    """The boot brief."""

    op = "hook start"

    source: str = ""

    def run(self, ctx: Context) -> HookAnswer:
        budget = HookSettings.of(ctx.project).start_tokens
        booted = Boot(budget=budget, max_chars=_MAX_CHARACTERS).run(ctx)
        entries = (entry for section in booted.sections for entry in section.entries)
        with ctx.service(Sessions).told(ctx, self.session) as told:
            if self.source != "resume":
                told.keys, told.compacted = set(), self.source == "compact"
            told.keys |= {_wording(entry.removesuffix(f" ({ORIGIN})")) for entry in entries}
        return HookAnswer(context=framed("\n".join([booted.text, *booted.notices])))


class Prompt(Hook):
    """What bears on a prompt and has not been given in this session; often nothing."""

    op = "hook prompt"

    prompt: str

    def run(self, ctx: Context) -> HookAnswer:
        settings, query = HookSettings.of(ctx.project), self.prompt.strip()
        if len(query) > 2 * _QUERY_END_CHARACTERS:
            query = f"{query[:_QUERY_END_CHARACTERS]} {query[-_QUERY_END_CHARACTERS:]}"
        if not settings.prompt_tokens or not keywords(query):
            return HookAnswer()
        # More than are wanted, since the session's own turns match best and are dropped.
        recalled = Recall(query=query, strict=True, limit=3 * settings.prompt_results).perform(ctx)
        with ctx.service(Sessions).told(ctx, self.session) as told:
            others = [h for h in recalled.results if told.compacted or h.session != self.session]
            results = others[: settings.prompt_results]
            named = any(entity.reason == "named" for entity in recalled.entities)
            # Some rules come with every recall, and alone they are no reason to speak.
            due = results or named or _any_bears(recalled.constraints, query)
            rules = recalled.constraints if due else []
            rules, results = (
                [h for h in hits if _key(h) not in told.keys] for hits in (rules, results)
            )
            shown = _fitted(recalled, rules, results, settings.prompt_tokens)
            told.keys |= {_key(hit) for hit in (*shown.constraints, *shown.results)}
        speaks = rules or shown.results
        return HookAnswer(context=framed(as_prompt(shown)) if speaks else None)


def _any_bears(rules: Sequence[Hit], query: str) -> bool:
    words = set(keywords(query))
    return any(len(words.intersection(keywords(rule.value or ""))) > 1 for rule in rules)


def _fitted(recalled: Recalled, rules: list[Hit], results: list[Hit], budget: int) -> Recalled:
    """Within the budget, and with its sources and quoting also within the harness's limit."""
    while True:
        fitted = fit(rules, results, budget)
        left = len(rules) - len(fitted.constraints)
        shown = recalled.model_copy(
            update={
                "constraints": fitted.constraints,
                "results": fitted.results,
                "nothing_relevant": False,
                "results_omitted": len(results) - len(fitted.results),
                "notices": [_more_rules(left)] if left else [],
            }
        )
        if len(as_prompt(shown)) <= _MAX_CHARACTERS or not budget:
            return shown
        budget = fitted.tokens * 3 // 4


def _more_rules(count: int) -> str:
    return f"Binding rules that did not fit: {count}. Call recall to see them before you act."


class Shell(Hook):
    """The rules that name a command's program, or share two words with the command."""

    op = "hook shell"

    command: str

    def run(self, ctx: Context) -> HookAnswer:
        room = min(HookSettings.of(ctx.project).prompt_tokens, _MAX_CHARACTERS // 5)
        if not room:
            return HookAnswer()
        words = set(keywords(self.command[: 2 * _QUERY_END_CHARACTERS]))
        names = set(keywords(" ".join(programs(self.command) - {*_PLAIN_PROGRAMS.split()})))
        with ctx.read() as graph:
            rules = in_scopes(ctx, graph, Claim, kind="constraint", status="current")
        rules += user_knowledge(ctx).rules
        matches = (
            (rule, words.intersection(keywords(f"{rule.entity} {rule.value}"))) for rule in rules
        )
        bearing = [(rule, shared) for rule, shared in matches if len(shared) > 1 or shared & names]
        lines, left = list[str](), 0
        with ctx.service(Sessions).told(ctx, self.session) as told:
            for rule, shared in sorted(bearing, key=lambda match: -len(match[1])):
                # Shown for `git status`, a rule is still shown for `git push --force`.
                if (key := derive_id("shell", rule.id, *sorted(shared))) in told.keys:
                    continue
                line = f"- {one_line(rule.text)} [{rule.id}]"
                if (cost := estimate_tokens(line)) > room:
                    left += 1
                    continue
                told.keys.add(key)
                lines.append(line)
                room -= cost
        lines += [_more_rules(left)] if left else []
        text = "\n".join(["Rules that bear on this command:", *lines])
        return HookAnswer(context=framed(text) if lines else None)


def _key(hit: Hit) -> str:
    """A claim goes by its wording, which is all that the boot brief shows of it."""
    return _wording(one_line(hit.text)) if hit.slot else hit.id


def _wording(text: str) -> str:
    return derive_id("text", text)
