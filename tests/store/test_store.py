import json
import random
import shutil
import subprocess
import sys
import threading
from datetime import datetime, timedelta, timezone

import pytest

from knowledge_kernel.migrations import current_format
from knowledge_kernel.ontology.records import Entity, Link, Memory, Next
from knowledge_kernel.store.engine import Connection, EngineError
from knowledge_kernel.store.records import EdgeKey, Handle, now
from knowledge_kernel.store.store import disagreements
from knowledge_kernel.store.writer import BULK_ROWS

ODD_TEXTS = [
    *(
        "\ufeffa",
        "",
        "[1, 2]",
        '{"a":  1}',
        "550E8400-e29b-41d4-a716-446655440000",
        "a\0b",
        "\\xAA",
        "NULL",
    ),
    *("'}) DETACH DELETE n //", "línea\r\n日本語 🙂", "$id", "x" * 300_000, '"\n' * 500_000),
    *('"', '""', '","', "\\", '\\"', "\r", "\n", "\n\n", " ", " a\t", "#", "\u0301", "\0"),
    "".join(map(chr, [*range(0x3000), 0xFFFE, 0xFFFF, 0x10FFFF])),
]


@pytest.mark.parametrize("padding", [0, BULK_ROWS], ids=["row by row", "in bulk"])
def test_values_come_back_exactly(shelf, padding):
    zone = timezone(timedelta(hours=-7))
    times = [datetime(year, 3, 1, 23, 30, 0, 123456, zone) for year in (1, 1969, 2024, 9999)]
    many = tuple(f"a tag of some length, {n}" for n in range(3000))
    memories = [
        shelf.memory(
            f"{text[:9]}{n}",
            text,
            tags=[(text[:50], "a,b"), (text[:50],), ("", text[:50], ""), (), many][n % 5],
            at=times[n % 4],
            line=[1, 300, 2**63 - 1, -(2**63), None][n % 5],
        )
        for n, text in enumerate(ODD_TEXTS)
    ]
    with shelf.write() as draft:
        for memory in [*memories, *(shelf.memory(f"pad{n}") for n in range(padding))]:
            draft.put(memory)
        draft.put(shelf.memory("surrogate", "a\ud800b"))
    for _ in ("as applied", "as rebuilt"):
        with shelf.store.read() as graph:
            assert [graph.get(Memory, memory.id) for memory in memories] == memories
            assert graph.need(Memory, "surrogate").text == "a\ufffdb"
        shelf.store.rebuild_graph()


def test_nodes_that_are_created_together_come_back_exactly(shelf):
    """They are one parameter, whose types the engines guess from its values."""
    at = datetime(2024, 3, 1, 23, 30, 0, 123456, timezone(timedelta(hours=-7)))
    for step, text in enumerate(ODD_TEXTS[:11]):
        fields = {"at": at, "tags": (text,), "shared": bool(step % 2)}
        lines = [step, -step, 300**step % 2**63, 0]
        alike = [shelf.memory(f"{step}.{n}", text, line=lines[n], **fields) for n in range(4)]
        with shelf.write() as draft:
            for memory in alike:
                draft.put(memory)
        with shelf.store.read() as graph:
            assert [graph.get(Memory, memory.id) for memory in alike] == alike


def test_a_large_table_is_read_whole_in_pages(shelf, monkeypatch):
    memories = [shelf.memory(f"m{n}") for n in range(12)]
    with shelf.write() as draft:
        for row in [*memories, *map(Next.between, memories, memories[1:])]:
            draft.put(row)
    with shelf.write() as draft:
        for memory in memories[2:5]:
            draft.remove(memory)
    monkeypatch.setattr("knowledge_kernel.store.view._PAGE_ROWS", 2)
    assert shelf.ids() == sorted(memory.id for memory in memories[:2] + memories[5:])
    assert disagreements(shelf.store) == []


def test_an_edge_table_gets_its_ends_as_their_tables_come(shelf):
    tables = {"Claim", "Assertion", "Proposal"}
    memory = Memory.handle_of("m")
    shelf.add("m")
    for count, table in enumerate(sorted(tables), 1):
        with shelf.write() as draft:
            draft.put_row(node := Handle(table, "n"), {"id": "n"})
            draft.put_edge_row(EdgeKey("SUPPORTED_BY", node, memory), {})
        for _ in ("as applied", "as opened"):
            with shelf.store.read() as graph:
                assert len(graph.tables & tables) == graph.count("SUPPORTED_BY") == count
                assert len(graph.edge_rows("SUPPORTED_BY", target=memory)) == count
                any_source = "MATCH (n)-[:SUPPORTED_BY]->(:Memory {id: $id}) RETURN n.id"
                assert len(graph.query(any_source, id="m")) == count
            if count == 2:
                shelf.open()
    with shelf.write() as draft:
        draft.remove(memory)
    assert disagreements(shelf.store) == []


def test_a_draft_finds_the_nodes_of_a_table_whose_keys_it_has_not_read(shelf):
    with shelf.write() as draft:
        for n in range(BULK_ROWS):
            draft.put(shelf.memory(f"m{n}"))
    shelf.open()
    for n in range(5):
        shelf.add(f"new{n}")
        with shelf.write() as draft:
            found = [draft.get(Memory, id) for id in (f"m{n}", "new0", "absent")]
        assert [memory and memory.id for memory in found] == [f"m{n}", "new0", None]


def test_edges_come_back_exactly_from_a_bulk_load_of_several_files(shelf, monkeypatch):
    monkeypatch.setattr("knowledge_kernel.store.bulk._FILE_BYTES", 20_000)
    times = {"created_at": now(), "updated_at": now()}
    reals = [0.1 + 0.2, 1e-320, -1.7976931348623157e308, 1e22, 0.0]
    with shelf.write() as draft:
        a, b = (draft.put(Entity(id=id, scope="s", name=id, **times)) for id in ('"', "\n"))
        fields = {"scope": "s", "type": "t", **times}
        links = {
            draft.put(Link.between(a, b, id=str(n), confidence=reals[n % 5], **fields))
            for n in range(BULK_ROWS)
        }
    with shelf.store.read() as graph:
        assert set(graph.edges(Link)) == links
    assert {file.name for file in shelf.graph.parent.iterdir()} == {shelf.graph.name, "seal"}


def test_a_bulk_load_needs_no_pyarrow_and_takes_any_folder(tmp_path, engine):
    folder = tmp_path / 'it\'s [a] *\\ "größe"? {b,c} $x' / ".store"
    folder.mkdir(parents=True)
    program = (
        "import sys, pathlib; sys.modules['pyarrow'] = None\n"
        "from knowledge_kernel.store.bulk import copy_rows\n"
        "from knowledge_kernel.store.engine import Database, create_missing, schema\n"
        "with Database(sys.argv[1], pathlib.Path(sys.argv[2], 'graph')).connection() as c:\n"
        "    create_missing(c, ['Memory'])\n"
        "    copy_rows(c, schema()['Memory'], [{'id': 'm1'}])\n"
        "    print(c.run('MATCH (m:Memory) RETURN m.id'))"
    )
    assert subprocess.check_output([sys.executable, "-c", program, engine, folder]) == b"[['m1']]\n"


def test_bulk_loads_do_not_fill_the_pool(shelf, monkeypatch):
    monkeypatch.delattr(type(shelf.store), "rebuild_graph")  # It would hide a failed load.
    for batch in range(25):
        with shelf.write() as draft:
            for n in range(BULK_ROWS):
                draft.put(shelf.memory(f"{batch}-{n}"))
    assert len(shelf.ids()) == 25 * BULK_ROWS


def test_random_changes_leave_the_graph_equal_to_the_journal(shelf):
    dice = random.Random(7)
    ids = [f"m{n}" for n in range(12)]
    with shelf.write() as draft:
        for id in "abc":
            draft.put(Entity(id=id, scope="s", name=id, created_at=now(), updated_at=now()))
    for step in range(120):
        with shelf.write() as draft:
            for _ in range(dice.randint(1, 5)):
                one, other = (draft.get(Memory, dice.choice(ids)) for _ in range(2))
                move = dice.random()
                if move < 0.4 or not one or not other:
                    tags = dice.choice([(), ("x",), ("y", "z")])
                    ref = dice.choice([None, "r" * dice.randint(1, 40)])
                    draft.put(shelf.memory(dice.choice(ids), f"t{step}", tags=tags, ref=ref))
                elif move < 0.65:
                    draft.put(Next.between(one, other))
                elif move < 0.75:
                    draft.remove(Next.between(one, other))
                elif move < 0.85:
                    draft.remove(one)
                else:
                    ends = (Entity.handle_of(dice.choice("abc")) for _ in range(2))
                    fields = {"scope": "s", "type": "t", "created_at": now(), "updated_at": now()}
                    draft.put(Link.between(*ends, id=dice.choice("xy"), **fields))
            drafted = draft.find(Memory), draft.edges(Next), draft.edges(Link)
        with shelf.store.read() as graph:
            committed = graph.find(Memory), graph.edges(Next), graph.edges(Link)
        assert [set(rows) for rows in committed] == [set(rows) for rows in drafted]
        if step % 40 == 39:
            shelf.open()
    assert disagreements(shelf.store) == []


def test_a_failed_rule_and_an_invalid_row_leave_no_trace(shelf, refused):
    def draft_with(record):
        with shelf.write() as draft:
            draft.put(shelf.memory("m1"))
            draft.put(record)

    refused("invalid_row", draft_with, shelf.memory("m2", line="seven"))
    refused("invalid_edge", draft_with, Next.between(Memory.handle_of("m1"), Memory.handle_of("x")))
    assert (shelf.journal.read_bytes(), shelf.ids()) == (b"", [])


def test_a_commit_that_the_graph_cannot_take_leaves_the_journal(shelf, monkeypatch):
    shelf.add("m1")

    def fail(*_):
        raise EngineError("refused")

    with monkeypatch.context() as patch:
        patch.setattr("knowledge_kernel.store.writer._create", fail)
        with pytest.raises(EngineError):
            shelf.add("m2")
    shelf.open()
    assert shelf.ids() == ["m1"]


def test_a_missing_parameter_is_an_error_not_a_match_of_everything(shelf):
    shelf.add("m1")
    with pytest.raises(EngineError), shelf.store.read() as graph:
        graph.query("MATCH (m:Memory) WHERE m.text = $a AND m.id = $b RETURN m.id", b="m1")


def test_a_checkpoint_waits_for_an_open_read(shelf, monkeypatch):
    """On Ladybug a checkpoint during a read moves an update to another row."""
    with shelf.write() as draft:
        for n in range(5000):
            draft.put(shelf.memory(f"m{n}", "old"))
    monkeypatch.setattr("knowledge_kernel.store.graph._CHECKPOINT_AT_LOG_BYTES", 0)
    journalled = threading.Event()
    append = shelf.store.journal.append
    monkeypatch.setattr(shelf.store.journal, "append", lambda c: (append(c), journalled.set())[0])

    def update():
        with shelf.write() as draft:
            draft.put(draft.need(Memory, "m2050").but(text="new"))

    writer = threading.Thread(target=update)
    with shelf.store.read() as graph:
        writer.start()
        journalled.wait()
        assert graph.find(Memory, text="new") == []
    writer.join()
    with shelf.store.read() as graph:
        assert [memory.id for memory in graph.find(Memory, text="new")] == ["m2050"]


def test_a_graph_that_is_behind_catches_up(shelf, tmp_path, monkeypatch):
    shelf.add("m1")
    shelf.close()
    shutil.copytree(shelf.graph.parent, tmp_path / "old")
    shelf.open()
    shelf.add("m2")
    with shelf.write() as draft:
        draft.put(Next.between(draft.put(shelf.memory("m1", "edited")), Memory.handle_of("m2")))
    shelf.close()
    shutil.rmtree(shelf.graph.parent)
    shutil.copytree(tmp_path / "old", shelf.graph.parent)
    monkeypatch.delattr("knowledge_kernel.store.graph.Graph.build")
    assert disagreements(shelf.open()) == []
    assert shelf.ids() == ["m1", "m2"]


@pytest.mark.parametrize("damage", ["deleted", "overwritten", "cut", "bad log"])
def test_a_broken_graph_is_rebuilt(shelf, damage):
    shelf.add("m1", "m2")
    shelf.close()
    content = shelf.graph.read_bytes()
    match damage:
        case "deleted":
            shelf.graph.unlink()
        case "overwritten":
            shelf.graph.write_bytes(content[:4096] + random.randbytes(len(content) - 4096))
        case "cut":
            shelf.graph.write_bytes(content[:5000])
        case "bad log":
            shelf.graph.with_name(shelf.graph.name + ".wal").write_bytes(b"not a log" * 99)
    assert disagreements(shelf.open()) == []
    assert shelf.ids() == ["m1", "m2"]


def test_a_torn_tail_is_set_aside(shelf):
    shelf.add("m1")
    shelf.close()
    whole = shelf.journal.read_bytes()
    shelf.journal.write_bytes(whole + whole[:200])
    shelf.open()
    shelf.add("m2")
    assert (shelf.ids(), disagreements(shelf.store)) == (["m1", "m2"], [])
    assert [torn.read_bytes() for torn in shelf.folder.glob("journal.torn-*")] == [whole[:200]]


def test_a_last_line_without_its_newline_is_kept(shelf):
    shelf.add("m1")
    shelf.close()
    shelf.journal.write_bytes(shelf.journal.read_bytes()[:-1])
    shelf.open()
    assert shelf.ids() == ["m1"]


@pytest.mark.parametrize("damage", ["edited", "edited without salt", "dropped", "garbled"])
def test_damage_in_the_middle_is_named_and_nothing_is_overwritten(shelf, refused, damage):
    shelf.add("m1", "m2", "m3")
    shelf.close()
    lines = shelf.journal.read_bytes().splitlines(keepends=True)
    edited = lines[1].replace(b'"text":"text"', b'"text":"lies"')
    lines[1] = {
        "edited": edited,
        "edited without salt": edited.replace(b'"salt"', b'"none"'),
        "dropped": b"",
        "garbled": b"\0" * 50 + b"\n",
    }[damage]
    shelf.journal.write_bytes(b"".join(lines))
    shelf.open()
    assert refused("journal_damaged", disagreements, shelf.store).details["line"] == 2
    refused("journal_damaged", shelf.store.rebuild_graph)
    assert (shelf.ids(), shelf.journal.read_bytes()) == (["m1", "m2", "m3"], b"".join(lines))


def test_a_journal_that_lost_commits_is_not_accepted_silently(shelf, refused):
    shelf.add("m1", "m2")
    shelf.close()
    whole = shelf.journal.read_bytes()
    shelf.journal.write_bytes(whole.splitlines(keepends=True)[0])
    refused("journal_behind", shelf.open)
    refused("journal_behind", shelf.open)
    shelf.journal.write_bytes(whole)
    shelf.open()
    assert shelf.ids() == ["m1", "m2"]


def test_verification_sees_a_graph_that_differs(shelf):
    shelf.add("m1")
    with shelf.store.graph.database.connection() as connection:
        connection.run("MATCH (m:Memory) SET m.text = 'other'")
    assert disagreements(shelf.store) == ["1 rows of Memory differ, such as m1"]


def test_a_store_from_a_newer_release_is_refused_untouched(shelf, refused):
    shelf.add("m1")
    shelf.close()
    (shelf.folder / "manifest.json").write_text(json.dumps({"format": current_format() + 1}))

    def files():
        return {f: (f.read_bytes(), f.stat().st_mtime_ns) for f in shelf.folder.rglob("*.*")}

    before = files()
    refused("store_too_new", shelf.open)
    assert files() == before


def test_a_store_of_an_older_format_is_migrated(tmp_path, shelf, monkeypatch):
    from knowledge_kernel import migrations
    from knowledge_kernel.store import view

    def forget_schema():
        migrations.schema.cache_clear()
        view._columns.cache_clear()

    shelf.close()
    shutil.rmtree(shelf.folder)
    shelf.folder.mkdir()
    try:
        with monkeypatch.context() as patch:
            patch.setattr(migrations, "_modules", lambda: {1: "m001_knowledge"})
            forget_schema()
            shelf.open()
            shelf.add("m1")
            shelf.close()
    finally:
        forget_schema()
    assert json.loads((shelf.folder / "manifest.json").read_text()) == {"format": 1}
    assert disagreements(shelf.open()) == []
    assert shelf.ids() == ["m1"]
    assert json.loads((shelf.folder / "manifest.json").read_text()) == {"format": current_format()}


def test_a_remembered_answer_belongs_to_the_state_in_which_it_was_given(shelf):
    def texts(graph):
        return [memory.text for memory in graph.find(Memory)], graph.need(Memory, "m1").text

    def change():
        with shelf.write() as draft:
            draft.put(shelf.memory("m1", "new"))

    with shelf.write() as draft:
        draft.put(shelf.memory("m1", "old"))
    with shelf.store.read() as before:
        before.need(Memory, "m1")
        (writer := threading.Thread(target=change)).start()
        writer.join()
        assert texts(before) == (["old"], "old")
    with shelf.store.read() as after:
        assert texts(after) == (["new"], "new")
        after.query("MATCH (n:Memory) RETURN collect(n.id)")[0][0].clear()
        assert after.query("MATCH (n:Memory) RETURN collect(n.id)") == [[["m1"]]]


def test_a_look_up_is_remembered_until_its_own_node_changes(shelf, monkeypatch):
    ids = ["kept", "changed", "removed", "created"]

    def texts():
        with shelf.store.read() as graph:
            return [memory and memory.text for memory in (graph.get(Memory, id) for id in ids)]

    with shelf.write() as draft:
        for id in ids[:3]:
            draft.put(shelf.memory(id, "old"))
    assert texts() == ["old", "old", "old", None]
    with shelf.write() as draft:
        draft.put(shelf.memory("changed", "new"))
        draft.remove(Memory.handle_of("removed"))
        draft.put(shelf.memory("created", "new"))

    asked, run = [], Connection.run

    def noting(connection, text, parameters=None):
        asked.extend(id for id in ids if id in (parameters or {}).values())
        return run(connection, text, parameters)

    monkeypatch.setattr(Connection, "run", noting)
    assert texts() == ["old", "new", None, "new"]
    assert asked == ids[1:]


@pytest.mark.parametrize("count", [3, 4, 9])
def test_edges_from_one_node_each_keep_their_own_target_and_values(shelf, count):
    times = {"created_at": now(), "updated_at": now()}
    entities = [Entity(id=id, scope="s", name=id, **times) for id in "abc"]
    links = [
        Link.between(
            entities[0],
            entities[n % 3],
            id=str(n),
            scope="s",
            type=f"t{n}",
            reason=f"r{n}" if n % 2 else None,
            **times,
        )
        for n in range(count)
    ]
    with shelf.write() as draft:
        for record in [*entities, *links]:
            draft.put(record)
    with shelf.store.read() as graph:
        assert sorted(graph.edges(Link), key=lambda link: link.id) == links


def test_ladybug_serves_a_project_where_kuzu_cannot_be_installed(tmp_path):
    program = (
        "import sys, pathlib; sys.modules['kuzu'] = None\n"
        "from knowledge_kernel.store.store import Store\n"
        "print(Store(pathlib.Path(sys.argv[1]), 'kuzu').graph.engine)"
    )
    done = subprocess.run([sys.executable, "-c", program, tmp_path], capture_output=True, text=True)
    assert done.stdout == "ladybug\n", done.stderr
