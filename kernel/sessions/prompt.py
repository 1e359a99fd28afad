"""The hook for a user's prompt."""

import re
from collections.abc import Iterator

from ...ontology.rules.acts import Act
from ...ontology.rules.binding import binding_rules
from ...operations import Context
from ...protocol.harnesses import HARNESSES
from ...protocol.redaction import without_long_secrets
from ...protocol.text import passage_place
from ...recall.analysis import keywords
from ...recall.answers import Hit, caution
from ...recall.budget import excerpt
from ...recall.code.answers import FileHit, quoted
from ...recall.english import SMALL_TALK, STEERING
from ...recall.rules import paths_named
from ...recall.search import Request, recall
from ...store.records import derive_id
from .base import Hook, HookAnswer, HookSettings
from .learning.learner import learn_from_prompt
from .learning.reminders import correction_lines
from .likely_files import likely_files
from .selection import Selection
from .telling import Line, Topic, tell, text_key
from .tools import users_rules
from .turns import Turns

#: A longer piece of evidence is cut down to the part that matches.
_EVIDENCE_TOKENS = 100
#: How many passages a question may bring and what share of its words each must have, and the same
#: for any other prompt.
_FOR_A_QUESTION, _FOR_A_TASK = (2, 0.6), (1, 0.8)
_ASKS_HOW = re.compile(r"(?i)^\W*(?:how|what|which|where|why|when|who)\b")
#: A long prompt is mostly pasted material, with the question at one end.
_QUERY_END_CHARACTERS = 1_000


class Prompt(Hook):
    """Give the model what is relevant to a prompt and new to this session, if anything."""

    op = "hook prompt"
    reads_documents = True

    prompt: str

    def run(self, ctx: Context) -> HookAnswer:
        try:
            # A subagent's prompt was written by its parent.
            if not self.subagent:
                learn_from_prompt(self.record(ctx), self.prompt)
            return HookAnswer(context=tell(ctx, self, self._lines(ctx)))
        finally:
            # The turn begins after the recall, so that it can reuse the recall's look at the files.
            if ctx.caller.cwd and not self.subagent:
                ctx.service(Turns).begin(ctx, self, self.prompt)

    def _lines(self, ctx: Context) -> Iterator[Line]:
        if not HARNESSES[self.harness].takes_context_at_prompt:
            return
        query, selection = _query(self.prompt), Selection(ctx, self)
        yield from correction_lines(ctx, Act.prompt(query), besides=self.record(ctx).id)
        if only_steers(query):
            rules = [*binding_rules(ctx), *users_rules(ctx)]
            yield from selection.lines(selection.for_act(rules, Act.prompt(query)))
            return
        most = HookSettings.of(ctx.project).prompt_results
        # The session's own turns match best and are dropped, so it asks for more than it wants.
        recalled = recall(ctx, Request(query, limit=3 * most, strict=True))
        yield from (Line(Topic.LEARNED, text_key(it), it) for it in recalled.answer)
        with self.state(ctx) as state:
            files = likely_files(recalled.files, query, state)
            state.has_begun = True
            # A subagent has not seen its parent's conversation, and a compaction has removed it.
            own_session = None if state.compacted or self.subagent else self.session
        yield from (Line(Topic.FILES, derive_id("file", f.path), _located(f)) for f in files)
        named = [entity for entity in recalled.entities if entity.reason == "named"]
        paths = [*paths_named(ctx, query), *(file.path for file in files)]
        rules, general = binding_rules(ctx, named, paths), binding_rules(ctx)
        # The advisory rules that were set by hand for the whole project came with the brief.
        own = [r for r in rules if (r.claim and r not in general) or (r.enforced and paths)]
        matching = selection.for_act([*rules, *users_rules(ctx)], Act.prompt(query))
        yield from selection.lines([*own, *matching])
        results = [hit for hit in recalled.results if not own_session or hit.session != own_session]
        yield from (_known(hit, query) for hit in _worth_telling(results, query)[:most])


def only_steers(prompt: str) -> bool:
    """Whether it tells the agent to go on, to stop or to commit, and names no subject."""
    terms, asks = set(keywords(prompt)), _ASKS_HOW.search(prompt)
    return terms <= set(keywords(SMALL_TALK if asks else f"{SMALL_TALK} {STEERING}"))


def _query(prompt: str) -> str:
    query = without_long_secrets(prompt).strip()
    if len(query) <= 2 * _QUERY_END_CHARACTERS:
        return query
    return f"{query[:_QUERY_END_CHARACTERS]} {query[-_QUERY_END_CHARACTERS:]}"


def _worth_telling(results: list[Hit], query: str) -> list[Hit]:
    """All that somebody chose to record, and the best passages of documents and earlier sessions.

    A passage must have most of the prompt's words, since nearly any prompt is like some passage.
    """
    asked = set(keywords(query))
    most, share = _FOR_A_QUESTION if "?" in query or _ASKS_HOW.search(query) else _FOR_A_TASK
    passages = [hit for hit in results if hit.kind == "memory" and hit.source]
    close = [p for p in passages if len(asked & {*keywords(p.text)}) >= share * len(asked)]
    # A draft often has the prompt's very words, and must not be told without its source.
    sources = (
        next((p for p in passages if p.source in (d.rests_on or ())), None) for d in close[:most]
    )
    told = [*close[:most], *sources]
    return [hit for hit in results if hit in told or hit not in passages]


def _located(file: FileHit) -> str:
    symbols = ", ".join(f"{symbol.name}:{symbol.line}" for symbol in file.symbols[:2])
    return f"{file.path}: {symbols}" if symbols else file.path


def _known(hit: Hit, query: str) -> Line:
    is_fact = hit.kind in ("claim", "constraint")
    source = None if not hit.source or hit.source.startswith(("/", "~")) else hit.source
    place = passage_place(source, hit.line, hit.ref)
    notes = (
        hit.id,
        hit.origin,
        place,
        # A Word file or a web page has no place but its headings.
        place == source and source and hit.heading,
        caution(hit),
        hit.speaker,
        hit.verdict,
        hit.at and not is_fact and f"{hit.at:%Y-%m-%d}",
        hit.outdated and "what it says has since been replaced",
        hit.stale and hit.stale.label,
    )
    cited = "; ".join(note for note in notes if isinstance(note, str) and note)
    if is_fact:
        return Line(Topic.FACTS, text_key(hit.text), f"{hit.text} [{cited}]")
    text = excerpt(hit.text, keywords(query), _EVIDENCE_TOKENS) or hit.text
    return Line(Topic.EVIDENCE, hit.id, f"{quoted(text, 4 * _EVIDENCE_TOKENS)} [{cited}]")
