"""The indexes survive restarts and damage, forget what is erased, and follow the model."""

import json
import os
import shutil
import sys
import threading

import pytest

from knowledge_kernel.recall.index import nearest
from knowledge_kernel.recall.index.clusters import Clusters
from knowledge_kernel.recall.index.service import Indexes
from knowledge_kernel.recall.index.text import Document, TextIndex
from knowledge_kernel.recall.models.embedders import OnnxEmbedder
from knowledge_kernel.recall.models.files import model_file
from knowledge_kernel.recall.models.loading import RecallSettings

NOTE, PARAPHRASE = "Deploys go out on Tuesdays.", "when are releases shipped?"


def found(kk, query=PARAPHRASE, **options):
    return [hit.text for hit in kk.recall(query, **options).results]


@pytest.fixture
def folder(host):
    return host.project.store / "recall"


@pytest.fixture
def embedded(monkeypatch):
    """The stored texts that the model is given."""
    texts, embed = [], OnnxEmbedder.embed
    monkeypatch.setattr(OnnxEmbedder, "embed", lambda e, t: texts.extend(t) or embed(e, t))
    return texts


def test_neither_a_restart_nor_a_rebuild_embeds_again(kk, host, embedded):
    kk.remember(NOTE)
    kk.ontology.claim.set("shop", "rules/tax", "Round once", kind="constraint")
    before = kk.recall("deploys of the shop")
    with host.offline():
        pass
    assert kk.recall("deploys of the shop").constraints == before.constraints
    kk.store.rebuild()
    assert found(kk)[0] == NOTE
    assert embedded.count(NOTE) == 1


def test_a_backlog_is_embedded_at_low_priority_and_holds_up_no_later_write(
    kk, host, root, monkeypatch
):
    began, may_go_on, priorities = threading.Event(), threading.Event(), []
    embed = OnnxEmbedder.embed

    def held_in_the_background(embedder, texts):
        if threading.current_thread().name.startswith("embed-background"):
            priorities.append(os.nice(0))
            began.set()
            may_go_on.wait(60)
        return embed(embedder, texts)

    monkeypatch.setattr(OnnxEmbedder, "embed", held_in_the_background)
    lines = (json.dumps({"text": f"Invoice {number} was paid."}) for number in range(100))
    (root / "many.jsonl").write_text("\n".join(lines))
    with monkeypatch.context() as patch:
        patch.setattr(Indexes, "settle", lambda *_: None)
        kk.call("import", path=str(root / "many.jsonl"))
    try:
        assert began.wait(60)
        kk.remember(NOTE)
        assert found(kk) == [NOTE]
        assert kk.status().embeddings.waiting == 100
        host.store.settle(lambda *_: None)
        assert kk.status().embeddings.waiting == 0
    finally:
        may_go_on.set()
    assert sys.platform == "darwin" or priorities == [min(os.nice(0) + 10, 19)] * len(priorities)


def flip_a_byte(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 3] ^= 0xFF
    path.write_bytes(content)


@pytest.mark.parametrize(
    ("files", "damage"),
    [
        ("catalog.npz", flip_a_byte),
        ("catalog.npz", lambda path: path.write_bytes(b"")),
        ("text/*.store", flip_a_byte),
        ("text/meta.json", flip_a_byte),
        ("text", shutil.rmtree),
        ("vectors/codes", flip_a_byte),
        ("vectors/seal.json", lambda path: path.write_text("[]")),
    ],
)
def test_damage_loses_nothing(kk, host, folder, files, damage):
    kk.remember(NOTE)
    assert found(kk) == [NOTE]
    with host.offline():
        damage(next(folder.glob(files)))
    assert found(kk) == found(kk, "tuesday", without=["embeddings"]) == [NOTE]
    kk.audit.verify()


def test_a_catalog_that_is_behind_the_text_index_catches_up(kk, host, folder):
    gone = kk.remember("Deploys used to go out on Mondays.")
    with host.offline():
        old = (folder / "catalog.npz").read_bytes()
    kk.remember(NOTE)
    kk.forget(gone.id)
    with host.offline():
        (folder / "catalog.npz").write_bytes(old)
    for _ in ("before the next commit", "after it"):
        assert found(kk, "deploys") == [NOTE]
        host.store.settle(lambda *_: None)


def test_verify_notices_an_entry_that_is_missing(kk, host):
    id = kk.remember(NOTE).id
    indexes = host.service(Indexes)
    catalog = indexes.snapshot().catalog
    catalog.audience[catalog.ids.find(id)] = -1
    with host.store.read() as graph:
        (fault,) = indexes.verify(graph)
    assert id in fault


def test_erasure_leaves_no_word_and_no_vector(kk, operator, host, folder, embedded):
    secret = kk.remember("The passphrase is qzxwvjkq.", speaker="Zyxwvu", session="s")
    kk.remember(NOTE)
    host.store.settle(lambda *_: None)
    vector = (folder / "vectors" / "codes").read_bytes()[:384]

    def traces():
        content = b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
        return [trace for trace in (b"qzxwvjkq", b"Zyxwvu", vector) if trace in content]

    with host.offline():
        assert len(traces()) == 3
    operator.forget(secret.id, erase=True)
    assert traces() == []
    assert found(kk, "qzxwvjkq") == []
    assert (found(kk), embedded.count(NOTE)) == ([NOTE], 1)


def test_clusters_outlast_a_restart_but_not_damage_or_an_erasure(
    kk, operator, host, root, folder, monkeypatch
):
    monkeypatch.setattr(nearest, "_WHOLE_UP_TO", 10)
    secret, saved = kk.remember("The passphrase is qzxwvjkq."), folder / "vectors" / "clusters.npz"
    notes = [NOTE, *(f"Invoice {number} was paid." for number in range(16))]
    (root / "notes.jsonl").write_text("\n".join(json.dumps({"text": note}) for note in notes))
    kk.call("import", path=str(root / "notes.jsonl"))

    def clustered():
        assert found(kk)[0] == NOTE
        return len(Clusters.load(host.service(Indexes).snapshot().vectors).assigned)

    monkeypatch.setattr(Indexes, "_cluster", lambda _: None)
    with host.offline():
        whole = saved.read_bytes()
    assert clustered() == 18
    with host.offline():
        flip_a_byte(saved)
    assert clustered() == 0
    with host.offline():
        saved.write_bytes(whole)
    operator.forget(secret.id, erase=True)
    assert (clustered(), saved.exists()) == (0, False)


def test_without_a_model_keywords_and_the_graph_work_and_the_reply_says_so(kk, host, root):
    (root / "empty").mkdir()
    RecallSettings.update(host.project, model="empty", reranker="empty")
    kk.remember(NOTE)
    kk.ontology.claim.set("shop", "rules/tax", "Round once", kind="constraint")
    reply = kk.recall("deploy the shop", deep=True)
    assert ([hit.text for hit in reply.results], len(reply.constraints)) == ([NOTE], 1)
    assert "Only keywords and the graph" in reply.notices[0]
    assert "not reranked" in reply.notices[1]
    RecallSettings.update(host.project, model=None)
    assert (found(kk)[0], kk.recall("deploy").notices) == (NOTE, [])


def test_a_change_of_model_is_named_and_embeds_again(kk, host, root, embedded):
    kk.remember(NOTE)
    assert found(kk) == [NOTE]
    (root / "mine" / "onnx").mkdir(parents=True)
    for name in ("tokenizer.json", "onnx/model_quantized.onnx"):
        (root / "mine" / name).symlink_to(model_file("Xenova/all-MiniLM-L6-v2", name))
    RecallSettings.update(host.project, model="mine")
    reply = kk.recall(PARAPHRASE)
    assert "all-MiniLM-L6-v2 to mine" in reply.notices[0]
    assert (reply.results[0].text, embedded.count(NOTE)) == (NOTE, 2)
    assert kk.status().embeddings.model == "mine"


def test_a_new_text_index_starts_where_the_old_one_put_its_lock_back(tmp_path, monkeypatch):
    folder, remove = tmp_path / "text", shutil.rmtree

    def remove_and_lose_the_race(path, **options):
        remove(path, **options)
        path.mkdir(exist_ok=True)
        (path / ".tantivy-meta.lock").touch()

    old = TextIndex.create(folder)
    old.put({0: Document(0, ["deploy"], b"")})
    old.commit()
    assert old.stamp > 0
    monkeypatch.setattr(shutil, "rmtree", remove_and_lose_the_race)
    assert TextIndex.create(folder).stamp == 0
