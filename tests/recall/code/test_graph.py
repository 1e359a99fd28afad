import pytest

from knowledge_kernel.store.cypher.extra_rows import tables_read_by


def test_files_symbols_imports_and_commits_can_be_asked(shop, synced):
    shop.git("mv", "shop/money.py", "shop/cents.py")
    shop.commit({"shop/invoice.py": "from .cents import to_cents\n"}, "Name it for its unit")
    query = """MATCH (:File {path: 'shop/invoice.py'})-[:IMPORTS]->(f)-[:DEFINES]->(s),
        (c:Commit)-[:CHANGED]->(f) WHERE c.at > timestamp('2001-01-01')
        RETURN f.path, s.name, s.line, c.subject ORDER BY c.subject"""
    assert synced.cypher(query).rows == [
        ["shop/cents.py", "to_cents", 1, "Name it for its unit"],
        ["shop/cents.py", "to_cents", 1, "Open the shop"],
    ]


def test_a_file_leads_to_its_rules_memories_tasks_and_lessons(shop, synced, refused):
    synced.rule.add("Ask finance first.", applies_to=["shop/money.py"])
    synced.remember("Prices arrive as floats.", cite=["shop/money.py:to_cents"])
    task = synced.task.create("Add a rate", checks=["grep RATE shop/money.py"]).id
    synced.task.start(task)
    refused("completion_refused", synced.task.complete, task, summary="Done")
    shop.write({"shop/money.py": "RATE = 1\n\n\ndef to_cents(price):\n    return price\n"})
    synced.task.complete(task, summary="Named the rate")

    query = """MATCH (f:File {path: 'shop/money.py'}), (stated:FileRule)-[:BINDS]->(f),
        (own:Claim)-[:BINDS]->(f), (m:Memory)-[:CITES]->(s:Symbol)<-[:DEFINES]-(f),
        (t:Task)-[:CHANGED]->(f), (l:Lesson) WHERE l.task_id = t.id
        RETURN stated.text, own.value, m.text, s.line, t.title, l.resolution"""
    rules, memory = ["Money is whole cents.", "Ask finance first."], ["Prices arrive as floats.", 4]
    assert synced.cypher(query).rows == [[*rules, *memory, "Add a rate", "Named the rate"]]
    assert synced.recall("to_cents").files[0].lessons[0].resolution == "Named the rate"


def test_it_follows_an_edit_and_leaves_the_journal_alone(shop, synced, host):
    count = "MATCH (f:File) RETURN count(f)"
    position = host.store.position
    assert synced.cypher(count).rows == [[9]]
    shop.write({"new.py": "A = 1\n"})
    assert synced.cypher(count).rows == [[10]]
    assert host.store.position == position
    assert synced.audit.verify().ok


def test_a_project_that_does_not_follow_has_empty_tables(shop, kk):
    assert kk.cypher("MATCH (:Commit)-[:CHANGED]->(f:File) RETURN count(f)").rows == [[0]]


@pytest.mark.parametrize(
    ("query", "count"),
    [
        ("MATCH (c:Claim)-[:SUPERSEDES]->(old) RETURN count(old)", 0),
        ("MATCH (f:file) RETURN f", 1),
        ("MATCH (a)-[:DEFINES]->(b) RETURN b", 3),
        ("MATCH (n) RETURN n", 8),
        ("MATCH (m:Memory)-[e]->(x) RETURN x", 8),
        ("MATCH (m:Memory)-->(x) RETURN x", 8),
    ],
)
def test_only_the_tables_that_a_query_can_reach_are_filled(query, count):
    assert len(tables_read_by(query)) == count


def test_a_files_last_newline_is_no_line(shop, synced):
    shop.write({"ended.py": "A = 1\nB = 2\n", "open.py": "A = 1\nB = 2"})
    query = "MATCH (f:File) WHERE f.path IN ['ended.py', 'open.py'] RETURN f.lines"
    assert synced.cypher(query).rows == [[2], [2]]
