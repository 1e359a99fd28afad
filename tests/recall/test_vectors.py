import numpy as np
import pytest

from knowledge_kernel.recall.index import nearest
from knowledge_kernel.recall.index.clusters import Clusters
from knowledge_kernel.recall.index.columns import Numbering, Pairs
from knowledge_kernel.recall.index.nearest import NearestIndex
from knowledge_kernel.recall.index.vectors import Model, VectorFile
from knowledge_kernel.recall.models.embedders import Embedding, sign_bits

WIDTH = 100  # Not a multiple of 64, on purpose.


def unit(vectors):
    return (vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)).astype(np.float32)


def filled(folder, count):
    chance = np.random.default_rng(0)
    vectors = unit(chance.normal(size=(count, 16)) @ chance.normal(size=(16, WIDTH)))
    file = VectorFile.create(folder, Model("test", vectors[0].tolist(), 2))
    words = sign_bits(vectors)
    file.add(range(count), [Embedding(v, [], words[n : n + n % 3]) for n, v in enumerate(vectors)])
    return file, vectors


def exact_top_ten(vectors, query, wanted):
    return np.argsort(-np.where(wanted, vectors @ query, -2))[:10]


@pytest.fixture
def large(tmp_path, monkeypatch):
    """Vectors that count as many, and their slots."""
    monkeypatch.setattr(nearest, "_WHOLE_UP_TO", 3000)
    monkeypatch.setattr(nearest, "_EXACT_UP_TO", 300)
    file, vectors = filled(tmp_path, 24_000)
    return file, vectors, np.arange(len(vectors))


@pytest.mark.parametrize("clustered", [False, True])
@pytest.mark.parametrize("scope", [1, 2, 10, 100, "one topic"])
def test_a_search_keeps_the_exact_top_ten_in_any_scope(large, clustered, scope):
    file, vectors, slots = large
    clusters = Clusters.of(file, file.count) if clustered else Clusters.load(file)
    index, kept = NearestIndex(file, clusters, slots), []
    for query in vectors[1:30]:
        wanted = slots % scope == 0 if isinstance(scope, int) else vectors @ vectors[0] > 0.2
        found = index.search(query, slots, wanted, 10)
        assert wanted[found].all()
        kept.append(np.isin(exact_top_ten(vectors, query, wanted), found).mean())
    assert np.mean(kept) >= 0.97


def test_a_search_of_many_vectors_reads_only_some(large, monkeypatch):
    file, vectors, slots = large
    index, read, scan = (
        NearestIndex(file, Clusters.of(file, file.count), slots),
        [],
        NearestIndex._scan,
    )
    monkeypatch.setattr(NearestIndex, "_scan", lambda *a: read.append(scan(*a)) or read[-1])
    assert index.search(vectors[5], slots, slots >= 0, 1).tolist() == [5]
    assert read[0].size < len(vectors) * 0.6


def test_rows_added_in_any_portions_are_found_once_and_by_their_last_vector(large):
    file, vectors, slots = large
    index = NearestIndex(file, Clusters.of(file, 10_000), slots[:1])
    for rows in np.split(slots[1:], [1, 2, 255, 256, 700, 23_990]):
        index.add(rows, rows)
    slots[7], slots[8] = 9, -1
    index.add(np.array([7]), np.array([9]))
    everything = np.ones(len(slots), np.bool_)
    for row in (0, 1, 256, 257, 12_000, 23_999):
        assert index.search(vectors[row], slots, everything, 1).tolist() == [row]
    assert index.search(vectors[9], slots, everything, 2).tolist() == [7, 9]
    assert 8 not in index.search(vectors[8], slots, everything, 100)
    assert index.search(vectors[23_999], slots[:20_000], everything[:20_000], 100).max() < 20_000


def test_a_scan_shared_between_cores_finds_the_same(large, monkeypatch):
    file, vectors, slots = large
    index, asked = (
        NearestIndex(file, Clusters.load(file), slots),
        (vectors[5], slots, slots >= 0, 100),
    )
    alone = index.search(*asked).tolist()
    monkeypatch.setattr(nearest, "_SHARED_FROM", 1)
    monkeypatch.setattr(nearest, "_SCANNED_AT_ONCE", 7)
    assert index.search(*asked).tolist() == alone


def test_pairs_are_found_by_either_end_as_they_grow_and_go():
    pairs, kept = Pairs(), []
    for size in (10, 30_000, 10, 30_000):
        added = [(len(kept) + number, number % 1000) for number in range(size)]
        pairs.add(added)
        assert pairs.with_end(1, [3, 7]).T.tolist() == [
            [*p] for p in kept + added if p[1] in (3, 7)
        ]
        pairs.remove([added.pop(3)])
        kept += added
        assert pairs.with_end(1, [3, 7]).T.tolist() == [[*p] for p in kept if p[1] in (3, 7)]
        assert pairs.with_end(0, [1]).tolist() == [[1], [1]]


def test_saved_strings_keep_their_numbers_even_with_equal_checksums():
    strings = ["", "plumless", "größe", "buckeroo", "later"]
    numbering = Numbering()
    for string in strings:
        numbering = Numbering(*numbering.packed())
        assert numbering.find(string) is None
        numbering.number(string)
    assert [numbering.find(string) for string in strings] == list(range(5))
    assert [numbering[number] for number in range(len(numbering))] == strings


def test_what_was_not_sealed_is_dropped_and_the_rest_kept(tmp_path):
    file, vectors = filled(tmp_path, 5)
    file.seal()
    file.add([99], [Embedding(vectors[0], [], sign_bits(vectors[:1]))])
    reopened = VectorFile.open(tmp_path)
    assert reopened.slots(np.array([4, 99], np.uint64)).tolist() == [4, -1]


def test_small_and_large_additions_read_the_same_before_and_after_opening(tmp_path):
    _, vectors = filled(tmp_path / "source", 12_000)
    file, _ = filled(tmp_path / "grown", 1)
    words = sign_bits(vectors)
    for keys in (range(1, 3), range(3, 4), range(4, 11_999), range(11_999, 12_000)):
        file.add(keys, [Embedding(vectors[n], [], words[n : n + 1]) for n in keys])
    file.seal()
    slots = np.array([2, 3, 11_998, 11_999])
    for each in (file, VectorFile.open(tmp_path / "grown")):
        assert each.decoded(slots) == pytest.approx(vectors[slots], abs=0.01)
        assert each.word_matches(words[slots], slots).diagonal().tolist() == [1] * 4


def test_keeping_some_keys_keeps_their_vectors_and_words(tmp_path):
    file, vectors = filled(tmp_path, 9)
    file.keeping(np.array([3, 7], np.uint64))
    kept = VectorFile.open(tmp_path)
    slots = kept.slots(np.array([3, 7], np.uint64))
    assert kept.count == 2
    assert kept.cosines(vectors[7], slots) == pytest.approx(vectors[[3, 7]] @ vectors[7], abs=0.01)
    assert kept.word_matches(sign_bits(vectors[7:8]), slots).tolist() == [[0, 1]]


def test_another_model_under_the_same_name_does_not_match():
    model = Model("mine", [1.0, 0.0], 1)
    assert model.matches(Model("mine", [0.99, 0.14], 1))
    assert not model.matches(Model("mine", [0.0, 1.0], 1))
    assert not model.matches(Model("mine", [1.0, 0.0, 0.0], 1))
