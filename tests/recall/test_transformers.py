"""The sentence-transformers back end, and its agreement with the default one."""

from importlib.util import find_spec

import numpy as np
import pytest

from knowledge_kernel.recall.models.embedders import DEFAULT_MODEL, load_embedder
from knowledge_kernel.recall.models.loading import RecallSettings
from knowledge_kernel.recall.models.rerankers import load_reranker

TEXTS = ["Deploys go out on Tuesdays.", "psycopg.OperationalError: no slots", "long words " * 400]

installed = find_spec("sentence_transformers") is not None
needs_extra = pytest.mark.skipif(not installed, reason="needs the 'transformers' extra")


@pytest.mark.slow
@needs_extra
def test_the_two_embedders_agree():
    both = (load_embedder(b, DEFAULT_MODEL).embed(TEXTS) for b in ("onnx", "sentence-transformers"))
    for ours, theirs in zip(*both, strict=True):
        assert ours.vector @ theirs.vector > 0.97
        assert ours.terms == theirs.terms
        assert np.bitwise_count(ours.word_signs ^ theirs.word_signs).mean() < 64 * 0.1


@pytest.mark.slow
@needs_extra
def test_the_two_rerankers_agree():
    ours, theirs = (
        load_reranker(backend, RecallSettings().reranker).score("when do we deploy?", TEXTS)
        for backend in ("onnx", "sentence-transformers")
    )
    assert ours == pytest.approx(theirs, abs=0.05)


@pytest.mark.slow
@needs_extra
def test_the_back_end_changes_without_embedding_again_and_the_model_with(kk, host):
    kk.remember(TEXTS[0])
    assert kk.recall("when are releases shipped?").results
    RecallSettings.update(host.project, embedder="sentence-transformers")
    same = kk.recall("when are releases shipped?")
    assert (same.results[0].text, same.notices) == (TEXTS[0], [])
    RecallSettings.update(host.project, model="sentence-transformers/all-MiniLM-L12-v2")
    other = kk.recall("when are releases shipped?")
    assert other.results[0].text == TEXTS[0]
    assert "all-MiniLM-L12-v2" in other.notices[0]


@pytest.mark.skipif(installed, reason="not applicable: the 'transformers' extra is installed")
def test_the_missing_extra_is_named(kk, host):
    RecallSettings.update(host.project, embedder="sentence-transformers")
    assert "[transformers]" in kk.recall("anything").notices[0]
