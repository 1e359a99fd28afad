"""The speed benchmark's stores. They are written as journals, which is quicker than importing."""

import shutil
from itertools import pairwise

import numpy as np
from harness import run_kk
from speed_corpus import SLOTS

from knowledge_kernel.ontology import records
from knowledge_kernel.ontology.names import NameMatcher, name_id, name_key
from knowledge_kernel.store.changes import ChangeSet
from knowledge_kernel.store.journal import JOURNAL, Journal
from knowledge_kernel.store.records import Node, derive_id, now

_PIECE = 10_000
_SCOPE = "default"


def fill(root, corpus, engine, copies):
    """Write a store of so many copies of the corpus. Its first daemon makes the graph and indexes.

    Each copy after the first has a mark added to its names and texts, and vectors of its own.
    """
    shutil.rmtree(root, ignore_errors=True)
    root.mkdir()
    run_kk(root, "init", "--backend", "local", "--engine", engine)
    run_kk(root, "daemon", "stop")
    store = root / ".kk/store"
    for derived in ("graph", "recall"):
        shutil.rmtree(store / derived, ignore_errors=True)
    marks = ["", *map(str, range(1, copies))]
    corpus.lend_vectors(root, marks)
    journal = Journal(store / JOURNAL)
    for changes in _changes(corpus, marks):
        journal.append(changes)
    journal.close()


def scopes(vectors, count):
    """Masks over the first vectors: some shares drawn at random, and a fifth that is one topic."""
    drawn = np.random.default_rng(0).random(count)
    shares = {"all": 1, "50%": 0.5, "10%": 0.1, "1%": 0.01, "0.1%": 0.001}
    (likeness,) = _cosines(vectors, vectors.decoded(np.arange(1)), count)
    topic = likeness >= np.quantile(likeness, 0.8)
    return {name: drawn < share for name, share in shares.items()} | {"one topic": topic}


def exact_top_ten(vectors, queries, scopes):
    """For each scope, the ten nearest slots to each query."""
    cosines, best = _cosines(vectors, queries, len(scopes["all"])), {}
    for name, wanted in scopes.items():
        slots = np.flatnonzero(wanted)
        best[name] = [slots[np.argpartition(-row[slots], 10)[:10]] for row in cosines]
    return best


def share_kept(best, found):
    return np.mean([np.isin(*pair).mean() for pair in zip(best, found, strict=True)])


def _cosines(vectors, queries, count):
    pieces = np.array_split(np.arange(count), count // 5000 + 1)
    return np.concatenate([queries @ vectors.decoded(piece).T for piece in pieces], axis=1)


def _changes(corpus, marks):
    """The corpus as commits. Every copy of a memory mentions the entities of the first copy."""
    claims, memories = corpus.claims(), corpus.memories()
    known = [claim["entity"] for claim in claims[:: len(SLOTS)]]
    matcher = NameMatcher(_name(_entity(name)) for name in known)
    mentioned = [[found.name.entity_id for found in matcher.find(m["text"])] for m in memories]
    for mark in marks:
        entities = {name: _entity(name + mark) for name in known}
        names = list(map(_name, entities.values()))
        links = [_link(*pair) for pair in pairwise(entities.values())]
        has_name = map(records.HasName.between, entities.values(), names)
        yield _change_set([*entities.values(), *names, *has_name, *links])
        for start in range(0, corpus.size, _PIECE):
            piece = slice(start, start + _PIECE)
            facts = [row for c in claims[piece] for row in _claim(entities[c["entity"]], c)]
            notes = [_memory(memory, mark) for memory in memories[piece]]
            order = [
                records.Next.between(a, b) for a, b in pairwise(notes) if a.session == b.session
            ]
            mentions = [
                records.Mentions.between(note, records.Entity.handle_of(id))
                for note, ids in zip(notes, mentioned[piece], strict=True)
                for id in ids
            ]
            yield _change_set([*facts, *notes, *order, *mentions])


def _change_set(rows):
    nodes = {row.handle: row.row() for row in rows if isinstance(row, Node)}
    return ChangeSet(nodes, {row.key: row.row() for row in rows if not isinstance(row, Node)})


def _entity(name):
    id = derive_id("ent", _SCOPE, name)
    return records.Entity(id=id, scope=_SCOPE, name=name, created_at=now(), updated_at=now())


def _name(entity):
    id, key = name_id(_SCOPE, entity.name), name_key(entity.name)
    return records.Name(id=id, scope=_SCOPE, key=key, text=entity.name, entity_id=entity.id)


def _link(source, target):
    columns = {"scope": _SCOPE, "type": "depends_on", "created_at": now(), "updated_at": now()}
    return records.Link.between(source, target, id=derive_id("lnk", source.id), **columns)


def _memory(given, mark):
    text, session = f"{given['text']} {mark}".strip(), given["session"] + mark
    id = derive_id("mem", text)
    return records.Memory(id=id, scope=_SCOPE, text=text, session=session, recorded_at=now())


def _claim(entity, given):
    name, key = given["slot"].split("/")
    owned = {"scope": _SCOPE, "entity_id": entity.id}
    aspect = records.Aspect(id=derive_id("asp", entity.id, name), name=name, **owned)
    id = derive_id("clm", aspect.id, key)
    claim = records.Claim(
        id=id,
        aspect_id=aspect.id,
        entity=entity.name,
        slot=f"{name}/general/{key}",
        group_name="general",
        key=key,
        value=given["value"],
        kind=given["kind"],
        version=1,
        lineage=id,
        valid_from=now(),
        recorded_at=now(),
        **owned,
    )
    edges = records.HasAspect.between(entity, aspect), records.HasClaim.between(aspect, claim)
    return aspect, claim, *edges
