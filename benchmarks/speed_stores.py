"""The speed benchmark's stores. They are written as journals, which is quicker than importing."""

import shutil
from itertools import pairwise

import numpy as np
from harness import run_kk
from speed_corpus import SLOTS, add_synthetic

from knowledge_kernel.ontology import records
from knowledge_kernel.ontology.names import NameMatcher, name_id, name_key
from knowledge_kernel.recall.index.catalog import Catalog
from knowledge_kernel.recall.index.entries import RECALLABLE, entry_of, follow
from knowledge_kernel.recall.index.text import TextIndex
from knowledge_kernel.recall.index.vectors import VectorFile
from knowledge_kernel.store.changes import ChangeSet
from knowledge_kernel.store.journal import JOURNAL, Journal
from knowledge_kernel.store.records import Node, derive_id, now

_PIECE = 10_000
_SCOPE = "default"


def fill(root, corpus, engine):
    shutil.rmtree(root, ignore_errors=True)
    root.mkdir()
    run_kk(root, "init", "--backend", "local", "--engine", engine)
    run_kk(root, "daemon", "stop")
    store = root / ".kk/store"
    for derived in ("graph", "recall"):
        shutil.rmtree(store / derived, ignore_errors=True)
    corpus.lend_vectors(root)
    journal = Journal(store / JOURNAL)
    for changes in _changes(corpus):
        journal.append(changes)
    journal.close()
    run_kk(root, "status")
    run_kk(root, "daemon", "stop")


def enlarged(corpus, root, real_count):
    """A copy of the store at ten times the size, for timing recall alone.

    Nine more copies of the corpus go straight into recall's indexes, which are all that a recall
    reads. Each text in them is made distinct, and gets a synthetic vector of its own.
    """
    larger = root.with_name(f"{root.name}-tenfold")
    if (larger / "enlarged").exists():
        return larger
    shutil.rmtree(larger, ignore_errors=True)
    folder = shutil.copytree(root, larger) / ".kk/store/recall"
    catalog, position, stamp = Catalog.load(folder / "catalog.npz")
    text = TextIndex.open(folder / "text", stamp, catalog.count)
    vectors = VectorFile.open(folder / "vectors")
    real = vectors.decoded(np.arange(real_count))
    for copy in range(1, 10):
        for changes in _changes(corpus, mark=str(copy)):
            follow(changes, catalog, text)
            nodes = (node for kind in RECALLABLE for node in changes.put(kind))
            add_synthetic(vectors, real, [entry_of(node, catalog).searched for node in nodes])
        text.commit()
    vectors.seal()
    catalog.save(folder / "catalog.npz", position, text.stamp)
    (larger / "enlarged").touch()
    return larger


def share_kept(vectors, queries, one_in):
    """How much of the exact top ten the index returns, among one vector in ``one_in``."""
    slots = np.arange(vectors.count)
    wanted = slots % one_in == 0
    scope = slots[wanted]
    blocks = np.array_split(scope, len(scope) // 50_000 + 1)
    exact = np.concatenate([queries @ vectors.decoded(block).T for block in blocks], axis=1)
    best = scope[np.argpartition(-exact, min(10, len(scope) - 1), axis=1)[:, :10]]
    found = (vectors.nearest(query, slots, wanted, 100)[:10] for query in queries)
    return np.mean([np.isin(*pair).mean() for pair in zip(best, found, strict=True)])


def _changes(corpus, mark=""):
    """The corpus as commits. ``mark`` is added to every name and text."""
    claims, memories = corpus.claims(), corpus.memories()
    entities = {claim["entity"]: _entity(claim["entity"] + mark) for claim in claims[:: len(SLOTS)]}
    names = [
        records.Name(
            id=name_id(_SCOPE, entity.name),
            scope=_SCOPE,
            key=name_key(entity.name),
            text=entity.name,
            entity_id=entity.id,
        )
        for entity in entities.values()
    ]
    links = [_link(*pair) for pair in pairwise(entities.values())]
    has_name = map(records.HasName.between, entities.values(), names)
    yield _change_set([*entities.values(), *names, *has_name, *links])
    matcher = NameMatcher([] if mark else names)
    for start in range(0, corpus.size, _PIECE):
        piece = slice(start, start + _PIECE)
        facts = [row for claim in claims[piece] for row in _claim(entities[claim["entity"]], claim)]
        notes = [_memory(memory, mark) for memory in memories[piece]]
        order = [records.Next.between(a, b) for a, b in pairwise(notes) if a.session == b.session]
        mentions = [
            records.Mentions.between(note, records.Entity.handle_of(found.name.entity_id))
            for note in (() if mark else notes)
            for found in matcher.find(note.text)
        ]
        yield _change_set([*facts, *notes, *order, *mentions])


def _change_set(rows):
    nodes = {row.handle: row.row() for row in rows if isinstance(row, Node)}
    return ChangeSet(nodes, {row.key: row.row() for row in rows if not isinstance(row, Node)})


def _entity(name):
    id = derive_id("ent", _SCOPE, name)
    return records.Entity(id=id, scope=_SCOPE, name=name, created_at=now(), updated_at=now())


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
