import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from knowledge_kernel.migrations.cached import CACHED
from knowledge_kernel.operations.audit import saved_audits
from knowledge_kernel.protocol.errors import KernelError
from knowledge_kernel.store.cypher.guard import check
from knowledge_kernel.store.cypher.running import _ask_worker

REFUSED = [
    "CREATE (:Memory {id: 'x'})",
    "MATCH (m:Memory) SET m.text = 'x'",
    "match (m) detach delete m",
    "MERGE (e:Entity {id: 'x'})",
    "LOAD FROM 'notes.csv' RETURN *",
    "WITH 1 AS a lOaD/**/FROM 'notes.csv' RETURN *",
    "WITH 1e5LOAD FROM 'notes.csv' RETURN *",
    "COPY (RETURN 1) TO 'out.csv'",
    "EXPORT DATABASE 'out'",
    "ATTACH 'other' AS o (dbtype kuzu)",
    "INSTALL httpfs",
    "CALL threads=1",
    "CALL read_csv_serial('notes.csv') RETURN *",
    "CALL `read_csv_serial`('notes.csv') RETURN *",
    "RETURN 1; COMMIT; CREATE (:Memory {id: 'x'})",
    "EXPLAIN CHECKPOINT",
    "// nothing",
]


@pytest.mark.parametrize("query", REFUSED)
def test_what_writes_or_reaches_outside_is_refused(query, refused):
    refused("cypher_refused", check, query)


@given(st.text())
@settings(derandomize=True, deadline=None)
def test_any_text_is_fine_inside_a_string(text):
    literal = text.replace("\0", "").replace("\\", "\\\\").replace("'", "\\'")
    query = f"RETURN '{literal} LOAD FROM; $x'"
    assert (check(query).text, check(query).parameters) == (query, set())


FILLERS = st.lists(
    st.sampled_from([*"'\"`\\/*;. \n\r1e$é", "/*", "*/", "//", "AS", "x"]), max_size=8
)


@given(FILLERS.map("".join), FILLERS.map("".join))
@settings(derandomize=True, deadline=None, max_examples=400)
def test_what_passes_the_guard_passes_unchanged_a_second_time(before, after):
    """So the engine is given no comment, and nothing that was hidden behind one."""
    try:
        text = check(f"RETURN {before} LOAD FROM x {after}").text
    except KernelError as error:
        assert error.code in ("cypher_refused", "invalid_cypher")
    else:
        assert check(text).text.split() == text.split()
        assert "LOAD" not in text or any(text.count(quote) >= 2 for quote in "'\"`")


def test_queries_answer_from_the_latest_commit(kk, refused):
    kk.remember("it's first", at="2024-03-01T10:00+02:00")
    query = (
        "MATCH (m:Memory) WHERE m.text <> $other RETURN m.text AS text, m.at ORDER BY text; // end"
    )
    assert kk.cypher(query, parameters={"other": "x"}) == {
        "columns": ["text", "m.at"],
        "rows": [["it's first", "2024-03-01T08:00:00Z"]],
        "truncated": False,
    }
    kk.ontology.link.create("api", "uses", "db")
    [[start, link, total]] = kk.cypher("MATCH (a)-[l:LINK]->() RETURN a, l, sum(1)").rows
    assert (start["_label"], start["name"], link["type"], total) == ("Entity", "api", "uses", 1)
    assert kk.cypher("MATCH (e:Entity) RETURN e.name", limit=1).truncated
    refused("missing_parameter", kk.cypher, query)
    assert "nope" in refused("invalid_cypher", kk.cypher, "MATCH (m:Memory) RETURN m.nope").message


PAIRS = "UNWIND range(1, 99999) AS a UNWIND range(1, 99999) AS b"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("query", "seconds", "reason"),
    [
        (f"{PAIRS} RETURN sum(a % b)", 3, "more than 3 s"),
        ("RETURN size(range(1, 10000000000))", 120, "memory"),
        (f"{PAIRS} RETURN collect(a * b)", 120, "memory"),
        ("UNWIND range(1, 70) AS n RETURN repeat('x', 1000000)", 120, "64 MiB"),
    ],
)
def test_a_runaway_query_is_stopped_and_the_store_goes_on(kk, refused, query, seconds, reason):
    assert reason in refused("cypher_limit", kk.cypher, query, timeout=seconds).message
    assert kk.cypher("RETURN 1").rows == [[1]]


def test_even_past_the_guard_the_worker_opens_no_file(kk, host, engine, tmp_path):
    (tmp_path / "private.csv").write_text("secret\n")
    with host.offline():
        file = host.project.store / "graph" / f"graph.{engine}"
        for text in (
            f"LOAD FROM '{tmp_path}/private.csv' RETURN *",
            f"COPY (RETURN 1) TO '{tmp_path}/out.csv'",
        ):
            request = {"engine": engine, "file": str(file), "text": text, "parameters": {}}
            assert "error" in _ask_worker({**request, "limit": 5, "seconds": 60}, 60)
    assert not (tmp_path / "out.csv").exists()


def test_every_saved_audit_runs(kk, host):
    kk.ontology.claim.set("api", "deploy/region", "eu")
    kk.ontology.claim.set("api", "deploy/region", "us", reason="moved")
    # Those on code need the tables of Cypher's copy, and are run with the tests of those.
    queries = [audit.query for audit in saved_audits().values()]
    on_the_store = [q for q in queries if not any(f":{table}" in q for table in CACHED)]
    with host.store.read() as graph:
        assert all(isinstance(graph.query(check(query).text), list) for query in on_the_store)
    ran = kk.audit.run("changed-facts")
    assert (ran.rows[0][2:4], ran.query[:5]) == (["eu", "us"], "MATCH")


def test_a_copy_whose_worker_died_while_completing_it_still_answers(kk, host):
    assert kk.cypher("RETURN 1").rows == [[1]]
    [marker] = host.project.store.rglob("complete")
    marker.unlink()
    assert kk.cypher("RETURN 2").rows == [[2]]
