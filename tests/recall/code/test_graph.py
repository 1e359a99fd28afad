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
    ("query", "tables"),
    [
        ("MATCH (c:Claim)-[:SUPERSEDES]->(old) RETURN count(old)", set()),
        ("MATCH (f:file) RETURN f", {"File"}),
        ("MATCH (n) RETURN n", {"File"}),
        ("MATCH (a)-[:DEFINES|calls]->(b) RETURN b", {"File", "CALLS"}),
        ("MATCH (m:Memory)-[e]->(x) RETURN x", {"File", "CALLS"}),
        ("MATCH (m:Memory)-->(x) RETURN x", {"File", "CALLS"}),
    ],
)
def test_code_and_references_are_filled_only_for_a_query_that_can_reach_them(query, tables):
    assert tables_read_by(query) & {"File", "CALLS"} == tables


def test_a_files_last_newline_is_no_line(shop, synced):
    shop.write({"ended.py": "A = 1\nB = 2\n", "open.py": "A = 1\nB = 2"})
    query = "MATCH (f:File) WHERE f.path IN ['ended.py', 'open.py'] RETURN f.lines"
    assert synced.cypher(query).rows == [[2], [2]]


CALLING = {
    "lib/tax.py": "RATE = 1\nclass Base: ...\ndef tax():\n    return RATE\ndef idle():\n    pass\n",
    "bill.py": "from lib.tax import *\nclass Bill(Base):\n    def total(self):\n"
    + "        tax()\n" * 2,
    "tests/test_bill.py": "def test_total(bill):\n    bill.total()\n",
    "run.py": "from bill import Bill\nBill().total()\n",
}


def test_calls_uses_and_bases_are_edges(shop, synced):
    shop.write(CALLING)
    query = """MATCH (a)-[e:CALLS|USES|EXTENDS]->(b:Symbol)
        WHERE b.path IN ['bill.py', 'lib/tax.py']
        RETURN coalesce(a.name, a.path), label(e), b.name, e.line, e.certain"""
    assert sorted(synced.cypher(query).rows) == [
        ["Bill", "EXTENDS", "Base", 2, True],
        ["Bill.total", "CALLS", "tax", 4, True],
        ["run.py", "CALLS", "Bill", 2, True],
        ["run.py", "CALLS", "Bill.total", 2, True],
        ["tax", "USES", "RATE", 4, True],
        ["test_total", "CALLS", "Bill.total", 2, False],
    ]


def test_audits_join_calls_to_history_memories_and_rules(shop, synced):
    shop.commit(CALLING)
    synced.rule.add("Ask finance first.", applies_to=["lib/**"])
    note = synced.remember("It is flat.", cite=["lib/tax.py:tax"]).id
    assert synced.audit.run("stale-callers").rows == []
    shop.commit({"lib/tax.py": CALLING["lib/tax.py"].replace("return RATE", "return -RATE")})
    assert synced.audit.run("stale-callers").rows == [
        [note, "It is flat.", "tax", "bill.py", "Bill.total", 4, True]
    ]
    untested = [row for row in synced.audit.run("untested-hotspots").rows if "lib/" in row[0]]
    assert untested == [["lib/tax.py", "idle", 5, 2, 2]]
    assert ["Ask finance first.", "lib/tax.py", "tax", 1] in synced.audit.run("ruled-callees").rows


def test_one_copy_serves_later_queries_on_code_and_on_claims(shop, synced, host):
    synced.cypher("MATCH ()-[c:CALLS]->() RETURN count(c)")
    copies = set(host.store.snapshots.iterdir())
    for table in ("File", "Claim", "Symbol", "Commit"):
        synced.cypher(f"MATCH (n:{table}) RETURN count(n)")
    assert set(host.store.snapshots.iterdir()) == copies
