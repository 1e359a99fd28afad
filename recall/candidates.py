"""Gathers candidates from every channel, and what each channel says of them."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
import orjson

from .analysis import analyse, keywords
from .index.columns import Mask, Rows, Scores, distinct, places_of
from .index.entries import Cue, Kind, names_in
from .index.service import Snapshot
from .index.text import Among
from .models.embedders import Embedding
from .question import Period, Question
from .ranking import Pool, scaled
from .walk import Walk, hub_dampening

_CHANNEL_DEPTH = 100
_SEEDS = 50
_MAX_TERMS, _MAX_WORDS = 32, 16
# A name in more memories than this is a hub, and joins nothing.
_MAX_NAME_FREQUENCY = 12
_DAY, _YEAR = 86_400.0, 365.25 * 86_400
# People tell of an event in the days after it.
_TOLD_WITHIN = 7 * _DAY
_NO_ROWS: Rows = np.empty(0, np.intp)


@dataclass(frozen=True, slots=True)
class Candidates:
    rows: Rows
    pool: Pool
    #: On scales that mean the same for every query: the cosine, and the share of keywords matched.
    cosine: Scores
    coverage: Scores
    #: Whether the query could be compared with the row by meaning.
    compared: Mask
    #: The rows that each channel put forward.
    channels: dict[str, Collection[int]]
    #: For a row reached through a name in another: that name.
    joined_by: dict[int, str]


@dataclass(frozen=True, slots=True)
class KeywordMatches:
    """What the keyword index finds. It needs no vector, so the query is embedded meanwhile."""

    #: BM25 scores, and the score of an average text that has every term once.
    scores: dict[int, float]
    ideal: float
    #: The share of the query that a row has word for word.
    literal: dict[int, float]
    #: Notes and facts about a person, which count as that person's words do.
    naming_a_speaker: list[int]


def match_keywords(
    snapshot: Snapshot, among: Among, question: Question, limit: int, without: Collection[str]
) -> KeywordMatches:
    text, catalog, depth = snapshot.text, snapshot.catalog, _depth(limit)
    named: list[int] = []
    if question.speaker_terms:
        unspoken = Among(among.visible & (catalog.speaker[: snapshot.count] < 0), among.scopes)
        if unspoken.visible.any():
            named = [*text.matching(question.speaker_terms, unspoken, depth, catalog.mean_length)]
    if "keywords" in without:
        return KeywordMatches({}, 1.0, {}, named)
    known = sorted(filter(text.frequency, question.terms), key=text.frequency)[:_MAX_TERMS]
    scores = text.matching(known, among, depth, catalog.mean_length)
    ideal = sum(sorted(map(text.rarity, question.terms))[-_MAX_TERMS:]) or 1.0
    literal: dict[int, float] = {}
    whole = max(sum(question.phrases.values()), 1.0)
    for phrase, share in () if "literal" in without else question.phrases.items():
        for row in text.containing(phrase, among, depth // 4):
            literal[row] = literal.get(row, 0.0) + share / whole
    return KeywordMatches(scores, ideal, literal, named)


@dataclass(frozen=True)
class Gatherer:
    snapshot: Snapshot
    scopes: tuple[str, ...]
    #: Without the constraints that bind, which are listed apart.
    among: Among
    question: Question
    embedding: Embedding | None
    worded: KeywordMatches
    walked: Walk
    limit: int
    without: Collection[str]

    def gather(self) -> Candidates:
        depth = _depth(self.limit)
        in_period = self._in_period()
        by_keyword, literal = self.worded.scores, self.worded.literal
        by_meaning, floor = self._by_meaning(depth, in_period)
        graph = {row: reach.strength for row, reach in self.walked.reached.items()}
        named = self.worded.naming_a_speaker
        dated = self._dated(in_period, depth // 2)

        found = distinct(np.array([*by_keyword, *literal, *by_meaning, *graph, *dated], np.intp))
        match = scaled(_of(by_keyword, found), 0) + scaled(self._cosines(found), floor)
        match += _of(literal, found) + _of(graph, found)
        promise = match + 0.6 * self._speaker(found, named) + self._date(found)
        seeds = found[np.argsort(-promise, kind="stable")[: max(_SEEDS, 2 * self.limit)]]
        linked, joined_by = self._sharing_a_name(seeds[:2])
        neighbours = self._neighbours(seeds)
        rows = distinct(np.concatenate([seeds, neighbours, np.array(list(linked), np.intp)]))

        catalog = self.snapshot.catalog
        bm25, cosine = _of(by_keyword, rows), self._cosines(rows)
        coverage = (bm25 / self.worded.ideal).clip(max=1)
        matches, word_weights = self._word_matches(rows, coverage, in_period)
        before, after = catalog.before[rows], catalog.after[rows]
        pool = Pool(
            keywords=scaled(bm25, 0),
            literal=_of(literal, rows),
            meaning=scaled(cosine, floor),
            matches=matches,
            word_weights=word_weights,
            speaker=self._speaker(rows, named),
            date=self._date(rows),
            graph=_of(graph, rows),
            names=_of(linked, rows),
            outdated=self._outdated(rows) | (catalog.cues[rows] & int(Cue.REPLACED) > 0),
            before=_places(rows, before),
            after=_places(rows, after),
            thread=np.where((before < 0) & (after < 0), -1, catalog.thread[rows]),
            opens_thread=self._opens_thread(rows),
            is_turn=(catalog.speaker[rows] >= 0) & (catalog.kind[rows] == Kind.MEMORY),
            length=catalog.length[rows],
            start=catalog.start[rows],
            is_claim=catalog.kind[rows] >= Kind.CLAIM,
            cues=catalog.cues[rows],
            asks_for_time=self.question.asks_for_time,
            asks_for_several=self.question.asks_for_several,
            asks_for_latest=self.question.asks_for_latest,
        )
        channels: dict[str, Collection[int]] = {
            "keywords": by_keyword.keys() | literal.keys(),
            "embeddings": set(by_meaning),
            "graph": graph,
            "date": set(dated),
            "names": linked,
        }
        compared = (self.snapshot.slots[rows] >= 0) & (self.embedding is not None)
        return Candidates(rows, pool, cosine, coverage, compared, channels, joined_by)

    def _by_meaning(self, depth: int, in_period: Mask | None) -> tuple[list[int], float]:
        """The nearest rows, and the cosine at which a row counts for nothing."""
        index, slots = self.snapshot.nearest, self.snapshot.slots
        if not (index and self.embedding):
            return [], 0.0
        nearest = index.search(self.embedding.vector, slots, self.among.visible, depth)
        floor = float(self._cosines(nearest[-1:])[0]) if len(nearest) == depth else 0.0
        if in_period is not None and "date" not in self.without:
            then = index.search(self.embedding.vector, slots, in_period, depth // 4)
            nearest = np.concatenate([nearest, then])
        return nearest.tolist(), floor

    def _cosines(self, rows: Rows) -> Scores:
        cosines, slots = np.zeros(len(rows), np.float32), self.snapshot.slots[rows]
        if self.snapshot.vectors and self.embedding:
            embedded = slots >= 0
            cosines[embedded] = self.snapshot.vectors.cosines(
                self.embedding.vector, slots[embedded]
            )
        return cosines

    def _word_matches(
        self, rows: Rows, coverage: Scores, in_period: Mask | None
    ) -> tuple[Scores, Scores]:
        vectors, embedding, period = self.snapshot.vectors, self.embedding, self.question.period
        terms = embedding.terms if embedding else []
        # A date that matches by time need not also be spelled out in the text.
        spent = analyse(period.words).running if period and in_period is not None else []
        rarity = np.array([self.snapshot.text.rarity(term) * (term not in spent) for term in terms])
        if not (vectors and embedding and rarity.any()) or "words" in self.without:
            return 0.8 * coverage[None], np.ones(1)
        chosen = np.argsort(-rarity, kind="stable")[:_MAX_WORDS]
        weights, slots = rarity[chosen] / rarity[chosen].sum(), self.snapshot.slots[rows]
        matches = np.zeros((len(chosen), len(rows)), np.float32)
        embedded = slots >= 0
        matches[:, embedded] = vectors.word_matches(embedding.word_signs[chosen], slots[embedded])
        # A row that the walk reached is about the entity, whether or not it has the name in it.
        naming: dict[str, Rows] = {}
        for place, row in enumerate(rows.tolist() if self.walked.reached else ()):
            if reach := self.walked.reached.get(row):
                if (words := reach.focus.words) not in naming:
                    naming[words] = np.flatnonzero(
                        np.isin(np.array(terms)[chosen], keywords(words))
                    )
                at = naming[words], place
                matches[at] = np.maximum(matches[at], 0.8 * min(reach.strength / 0.6, 1))
        # Keywords also see past the model's window, and into scripts that it does not know.
        matches += (0.6 * coverage - weights @ matches).clip(0)
        return matches, weights

    def _speaker(self, rows: Rows, named: list[int]) -> Scores:
        if not self.question.speakers or "speaker" in self.without:
            return np.zeros(len(rows), np.float32)
        spoken = _of(self.question.speakers, self.snapshot.catalog.speaker[rows])
        return np.maximum(spoken, np.isin(rows, named))

    def _in_period(self) -> Mask | None:
        """The rows from the query's period or just after it; None if there are none."""
        if not (period := self.question.period):
            return None
        late = _lateness(self.snapshot.catalog.start[: self.snapshot.count], period)
        within = self.among.visible & (late >= 0) & (late <= _TOLD_WITHIN)
        return within if within.any() else None

    def _dated(self, in_period: Mask | None, depth: int) -> list[int]:
        if in_period is None or "date" in self.without:
            return []
        return np.flatnonzero(in_period)[-depth:].tolist()

    def _date(self, rows: Rows) -> Scores:
        if not (period := self.question.period) or "date" in self.without:
            return np.zeros(len(rows), np.float32)
        late = _lateness(self.snapshot.catalog.start[rows], period)
        return np.where(late > 0, 0.55 * np.exp(-late.clip(0) / _TOLD_WITHIN), late == 0)

    def _neighbours(self, seeds: Rows) -> Rows:
        """Two turns either way, or one passage either way from the very best."""
        if "context" in self.without:
            return _NO_ROWS
        catalog, found = self.snapshot.catalog, [_NO_ROWS]
        is_turn = catalog.speaker[seeds] >= 0
        for step in (catalog.before, catalog.after):
            near = self._shown(step[seeds[is_turn]])
            found += [near, self._shown(step[near]), self._shown(step[seeds[~is_turn][:10]])]
        return np.concatenate(found)

    def _opens_thread(self, rows: Rows) -> Scores:
        """1 for a thread's first row, falling to 0 at its ninth."""
        before, opens = self.snapshot.catalog.before, np.zeros(len(rows), np.float32)
        at = rows
        for _ in range(8):
            at = np.where(at >= 0, before[at], -1)
            opens += at < 0
        return opens / 8

    def _sharing_a_name(self, seeds: Rows) -> tuple[dict[int, float], dict[int, str]]:
        """The rows that share a rare name with the best ones, and that name."""
        if "names" in self.without:
            return {}, {}
        catalog, text = self.snapshot.catalog, self.snapshot.text
        groups: dict[str, list[int]] = {}
        for payload in text.payloads(seeds.tolist()).values():
            for name in names_in(orjson.loads(payload)["text"][:2000])[:6]:
                terms = analyse(name)
                for term in (terms.identifiers or terms.running)[:1]:
                    is_rare = 1 < text.frequency(term) <= _MAX_NAME_FREQUENCY
                    if is_rare and term not in self.question.terms:
                        groups[name] = text.containing([term], self.among, _MAX_NAME_FREQUENCY)
        mentioned: Rows = catalog.mentions.with_end(0, seeds.tolist())[1]
        entities: list[int] = distinct(mentioned)[:8].tolist()
        mentions = catalog.mentions.with_end(1, entities)
        for label in entities:
            rows = mentions[0, mentions[1] == label]
            entity = catalog.known_entity(catalog.labels[label])
            if entity and len(rows) <= _MAX_NAME_FREQUENCY and entity.scope in self.scopes:
                groups[entity.name] = self._shown(rows).tolist()
        scores: dict[int, float] = {}
        joined_by: dict[int, str] = {}
        for name, group in sorted(groups.items(), key=lambda group: -len(group[1])):
            if len(group) > 1:
                scores |= dict.fromkeys(group, hub_dampening(3 * len(group) - 6))
                joined_by |= dict.fromkeys(group, name)
        return scores, joined_by

    def _outdated(self, rows: Rows) -> Mask:
        """Evidence for claims that no longer hold, and for none that does."""
        claims, evidence = self.snapshot.catalog.support.with_end(1, rows.tolist())
        if not len(claims):
            return np.zeros(len(rows), np.bool_)
        scopes = self.snapshot.catalog.scope_labels(self.scopes)
        known = np.zeros(len(claims), np.bool_)
        known[places_of(self.snapshot.catalog.scope[claims], scopes)] = True
        holding = np.isin(claims, [*self._shown(claims), *self.walked.constraints])
        return np.isin(rows, np.setdiff1d(evidence[known], evidence[holding]))

    def _shown(self, rows: Rows) -> Rows:
        rows = rows[(rows >= 0) & (rows < self.snapshot.count)]
        return rows[self.among.visible[rows]]


def _depth(limit: int) -> int:
    """How many rows a channel puts forward."""
    return max(_CHANNEL_DEPTH, 2 * limit)


def _lateness(times: Scores, period: Period) -> Scores:
    """Seconds after the period's end; 0 within it, and negative before it."""
    since = np.nan_to_num(times, posinf=0) - period.start.timestamp()
    if period.yearly:
        since = (since + _DAY) % _YEAR - _DAY
    length = (period.end - period.start).total_seconds()
    return np.where(since < 0, -math.inf, (since - length).clip(0))


def _of(values: Mapping[int, float], keys: Rows) -> Scores:
    if not values:
        return np.zeros(len(keys), np.float32)
    return np.array([values.get(key, 0.0) for key in keys.tolist()], np.float32)


def _places(rows: Rows, wanted: Rows) -> Rows:
    """Where each wanted row is in the sorted ``rows``, or -1."""
    places = np.searchsorted(rows, wanted).clip(max=len(rows) - 1)
    return np.where(rows[places] == wanted, places, -1)
