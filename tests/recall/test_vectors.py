import numpy as np
import pytest

from knowledge_kernel.recall.index import vectors as vector_file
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


@pytest.mark.parametrize("one_in", [1, 2, 100])
def test_the_shortlist_keeps_the_exact_top_ten_in_a_scope_of_any_size(tmp_path, one_in):
    file, vectors = filled(tmp_path, 12_000)
    slots = np.arange(len(vectors))
    wanted = slots % one_in == 0
    kept = []
    for query in vectors[1:40]:
        exact = np.argsort(-np.where(wanted, vectors @ query, -2))[:10]
        found = file.nearest(query, slots, wanted, 10)
        assert wanted[found].all()
        kept.append(np.isin(exact, found).mean())
    assert np.mean(kept) >= 0.95


def test_a_scan_shared_between_cores_finds_the_same(tmp_path, monkeypatch):
    file, vectors = filled(tmp_path, 12_000)
    asked = (vectors[5], np.arange(12_000), np.ones(12_000, np.bool_), 100)
    alone = file.nearest(*asked).tolist()
    monkeypatch.setattr(vector_file, "_SHARED_FROM", 1)
    monkeypatch.setattr(vector_file, "_SCANNED_AT_ONCE", 700)
    assert file.nearest(*asked).tolist() == alone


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
