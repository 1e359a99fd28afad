from datetime import UTC, datetime
from itertools import pairwise

import pytest

from knowledge_kernel.ontology.records import Memory
from knowledge_kernel.sources.importing import importer


def turns(*texts, session="s"):
    return [{"text": text, "session": session} for text in texts]


def test_memories_keep_their_fields_and_their_order_within_a_session(kk, graph, save):
    first = {"Text": "a", "ref": 7, "speaker": "ops", "session": "s", "at": "01/02/2024"}
    other = {"text": "x", "session": "t", "at": "31/03/2024"}
    reply = kk.import_(save("m.jsonl", first, other, *turns("yes", "b", "yes")))
    assert (reply.imported, reply.skipped, reply.problems) == (5, 0, [])
    [memory] = graph.find(Memory, text="a")
    assert (memory.ref, memory.speaker, memory.line) == ("7", "ops", 1)
    assert memory.at == datetime(2024, 2, 1, tzinfo=UTC)
    kk.remember("later", session="s")
    assert graph.order() == [("a", "yes"), ("b", "yes"), ("yes", "b"), ("yes", "later")]


def test_what_is_there_is_skipped_and_leaves_no_commit(kk, host, save):
    lines = [{"text": "a", "ref": "1"}, {"text": "b"}]
    kk.remember("b")
    assert kk.import_(save("m.jsonl", *lines)).imported == 1
    position = host.store.position
    again = kk.import_("m.jsonl")
    assert (again.imported, again.skipped, host.store.position) == (0, 2, position)
    assert kk.import_(save("copy.jsonl", *lines)).skipped == 2


def test_an_edit_changes_only_what_changed(kk, graph, save):
    kk.import_(save("m.jsonl", *turns("a", "b", "c")))
    reply = kk.import_(save("m.jsonl", *turns("new", "a", "c")))
    assert (reply.imported, reply.skipped, reply.retired) == (1, 2, 1)
    assert graph.order() == [("a", "c"), ("new", "a")]
    assert kk.import_(save("m.jsonl", *turns("b")), keep_missing=True).retired == 0
    assert graph.texts() == ["a", "b", "c", "new"]


@pytest.mark.slow
def test_a_memory_stays_until_the_last_file_that_holds_it_lets_go(kk, graph, save):
    kk.import_(save("one.jsonl", {"text": "a"}))
    kk.import_(save("two.jsonl", {"text": "a"}))
    kk.import_(save("one.jsonl", ""))
    assert graph.texts() == ["a"]
    kk.import_(save("two.jsonl", ""))
    assert graph.texts() == []


def test_bad_lines_are_named_each_time_and_cost_nothing_else(kk, graph, save):
    kk.import_(save("m.jsonl", {"text": "a"}, {"text": "was whole"}))
    bad = ['{"text": "was wh', {"ref": "x"}, {"text": "c", "at": "01/02/2024"}, {"text": ["d"]}]
    save("m.jsonl", {"text": "a"}, *bad, {"text": "e" * 1_000_001}, {"text": "f"})
    for _ in range(2):
        problems = kk.import_("m.jsonl").problems
        assert [(p.file, p.line, p.code) for p in problems] == [
            ("m.jsonl", 2, "invalid_json"),
            ("m.jsonl", 3, "missing_field"),
            ("m.jsonl", 4, "ambiguous_date"),
            ("m.jsonl", 5, "invalid_field"),
            ("m.jsonl", 6, "text_too_long"),
        ]
    assert graph.texts() == ["a", "f", "was whole"]


def test_secrets_are_redacted_unless_the_user_insists(kk, host, graph, save):
    key = "AKIA" + "A1" * 8
    reply = kk.import_(save("note.md", f"# Key {key}", "", f"The key is {key}."))
    assert "Redacted" in reply.notices[0]
    assert key.encode() not in (host.project.store / "journal.jsonl").read_bytes()
    kk.import_("note.md", keep_secrets=True)
    assert graph.texts() == [f"The key is {key}."]


def test_each_agent_imports_into_its_own_scope(kk, client, graph, save):
    kk.import_(save("m.jsonl", {"text": "a"}))
    client(agent="b").import_(save("m.jsonl", {"text": "b"}))
    assert {(m.scope, m.text) for m in graph.find(Memory, status="active")} == {
        ("default", "a"),
        ("b", "b"),
    }


@pytest.mark.slow
def test_an_import_that_was_cut_short_is_finished_by_the_next(kk, host, graph, save, monkeypatch):
    monkeypatch.setattr(importer, "BATCH_RECORDS", 2)
    texts = [str(n) for n in range(7)]
    save("m.jsonl", *turns(*texts))
    append, start = host.store.journal.append, host.store.position.seq

    def fail_the_third(changes):
        if host.store.position.seq == start + 2:
            raise KeyboardInterrupt
        return append(changes)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(host.store.journal, "append", fail_the_third)
        kk.import_("m.jsonl")
    reply = kk.import_("m.jsonl")
    assert (reply.imported, reply.skipped) == (3, 4)
    assert graph.order() == list(pairwise(texts))


def test_a_path_that_cannot_be_imported_is_an_error(kk, root, save, refused):
    (root / "photo.bin").write_bytes(bytes(range(256)) * 4)
    refused("file_not_found", kk.import_, "nowhere")
    refused("binary_file", kk.import_, "photo.bin")
    refused("unknown_format", kk.import_, save("page.xml", "<p>a</p>"))
    refused("unknown_format", kk.import_, "page.xml", format="docx")
    refused("unknown_columns", kk.import_, save("t.csv", "a,b", "1,2"), format="table")
    refused("path_excluded", kk.import_, ".kk/store/journal.jsonl")
