"""A store ten times the size, for timing recall alone.

The nine extra copies of the corpus go straight into recall's indexes, which are all that a recall
reads; the graph stays as it was. Each copy of a text gets a synthetic vector of its own.
"""

import shutil

import numpy as np
from speed_corpus import add_synthetic

from knowledge_kernel.ontology.records import Claim, Memory, Next
from knowledge_kernel.recall.catalog import Catalog
from knowledge_kernel.recall.following import entry_of, follow
from knowledge_kernel.recall.text_index import TextIndex
from knowledge_kernel.recall.vector_file import VectorFile
from knowledge_kernel.store.changes import ChangeSet
from knowledge_kernel.store.records import now

_PIECE = 20_000


def enlarged(corpus, root, real_count):
    larger = root.with_name(f"{root.name}-tenfold")
    if (larger / "enlarged").exists():
        return larger
    shutil.rmtree(larger, ignore_errors=True)
    folder = shutil.copytree(root, larger) / ".kk/store/recall"
    catalog, position, stamp = Catalog.load(folder / "catalog.npz")
    text = TextIndex.open(folder / "text", stamp, catalog.count)
    vectors = VectorFile.open(folder / "vectors")
    real = vectors.decoded(np.arange(real_count))
    memories, claims = corpus.memories(), corpus.claims()
    for copy in range(1, 10):
        for start in range(0, corpus.size, _PIECE):
            places = range(start, min(start + _PIECE, corpus.size))
            notes = [_memory(memories[place], copy, place) for place in places]
            nodes = [*notes, *(_claim(claims[place], copy, place) for place in places)]
            edges = map(Next.between, notes, notes[1:])
            changes = ChangeSet({n.handle: n.row() for n in nodes}, {e.key: {} for e in edges})
            follow(changes, catalog, text)
            text.commit()
            add_synthetic(vectors, real, [entry_of(node, catalog).searched for node in nodes])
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


def _memory(given, copy, place):
    return Memory(
        id=f"mem_{copy}_{place}",
        scope="default",
        text=f"{given['text']} ({copy})",
        session=f"{given['session']} {copy}",
        recorded_at=now(),
    )


def _claim(given, copy, place):
    entity = f"{given['entity']}{copy}"
    aspect, key = given["slot"].split("/")
    return Claim(
        id=f"clm_{copy}_{place}",
        scope="default",
        entity_id=f"ent_{entity}",
        aspect_id=f"asp_{entity}_{aspect}",
        entity=entity,
        slot=f"{aspect}/general/{key}",
        group_name="general",
        key=key,
        value=given["value"],
        version=1,
        lineage=f"clm_{copy}_{place}",
        valid_from=now(),
        recorded_at=now(),
    )
