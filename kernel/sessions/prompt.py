"""The hook for a user's prompt."""

from collections.abc import Sequence

from ...operations import Context
from ...protocol.injected import framed
from ...protocol.redaction import without_long_secrets
from ...recall.analysis import keywords
from ...recall.answers import Hit, Recalled, as_prompt
from ...recall.budget import fit
from ...recall.code.answers import FileHit
from ...recall.operation import Recall
from ...store.records import derive_id
from .base import MAX_CHARACTERS, Hook, HookAnswer, HookSettings
from .selection import harness_has_loaded, overflow_notice, text_key
from .state import SessionState
from .turns import Turns

#: A long prompt is mostly pasted material, with the question at one end.
_QUERY_END_CHARACTERS = 1_000


class Prompt(Hook):
    """Give the model what is relevant to a prompt and new to this session, if anything."""

    op = "hook prompt"
    reads_documents = True

    prompt: str

    def run(self, ctx: Context) -> HookAnswer:
        try:
            return HookAnswer(context=self._context(ctx))
        finally:
            # The turn begins after the recall, so that it can reuse the recall's look at the files.
            if ctx.caller.cwd and not self.subagent:
                ctx.service(Turns).begin(ctx, self.session)

    def _context(self, ctx: Context) -> str | None:
        settings, query = HookSettings.of(ctx.project), _query(self.prompt)
        if not settings.prompt_tokens or not keywords(query):
            return None
        # The session's own turns match best and are dropped, so it asks for more than it wants.
        recalled = Recall(query=query, strict=True, limit=3 * settings.prompt_results).perform(ctx)
        with self.state(ctx) as state:
            unseen = self._unseen(ctx, state, recalled, query, settings.prompt_results)
            shown = _fitted(unseen, settings.prompt_tokens)
            state.seen |= set(map(_file_key, shown.files))
            state.seen |= set(map(_hit_key, (*shown.constraints, *shown.results)))
        has_news = unseen.constraints or shown.results or shown.files
        return framed(as_prompt(shown)) if has_news else None

    def _unseen(
        self, ctx: Context, state: SessionState, recalled: Recalled, query: str, limit: int
    ) -> Recalled:
        # A subagent has not seen its parent's conversation, and a compaction has removed it.
        wants_own = state.compacted or self.subagent
        results = [h for h in recalled.results if wants_own or h.session != self.session][:limit]
        named = any(entity.reason == "named" for entity in recalled.entities)
        # Some rules come with every recall, and alone they are no reason to speak.
        matched = results or recalled.files or named or _any_relevant(recalled.constraints, query)
        rules = [
            rule
            for rule in (recalled.constraints if matched else ())
            if not harness_has_loaded(ctx, self.harness, state, rule)
        ]
        return recalled.model_copy(
            update={
                "constraints": [rule for rule in rules if _hit_key(rule) not in state.seen],
                "results": [hit for hit in results if _hit_key(hit) not in state.seen],
                "files": [file for file in recalled.files if _file_key(file) not in state.seen],
            }
        )


def _query(prompt: str) -> str:
    query = without_long_secrets(prompt).strip()
    if len(query) <= 2 * _QUERY_END_CHARACTERS:
        return query
    return f"{query[:_QUERY_END_CHARACTERS]} {query[-_QUERY_END_CHARACTERS:]}"


def _hit_key(hit: Hit) -> str:
    return text_key(hit.text) if hit.kind in ("claim", "constraint") else hit.id


def _file_key(file: FileHit) -> str:
    return derive_id("file", file.path, *(lesson.id for lesson in file.lessons))


def _any_relevant(rules: Sequence[Hit], query: str) -> bool:
    words = set(keywords(query))
    return any(
        rule.applies_to or len(words.intersection(keywords(rule.value or rule.text))) > 1
        for rule in rules
    )


def _fitted(recalled: Recalled, budget: int) -> Recalled:
    """As much as fits the budget and, with its sources and quoting, the harness's limit."""
    rules, results = recalled.constraints, recalled.results
    while True:
        fitted = fit(rules, results, budget, files=recalled.files)
        left_out = len(rules) - len(fitted.constraints)
        shown = recalled.model_copy(
            update={
                "constraints": fitted.constraints,
                "results": fitted.results,
                "files": fitted.files,
                "nothing_relevant": False,
                "results_omitted": len(results) - len(fitted.results),
                "notices": [overflow_notice(left_out)] if left_out else [],
            }
        )
        if len(as_prompt(shown)) <= MAX_CHARACTERS or not budget:
            return shown
        budget = fitted.tokens * 3 // 4
