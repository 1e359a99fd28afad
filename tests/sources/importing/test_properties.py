"""The readers and the importer under generated input."""

import csv
import io
import json
from contextlib import suppress
from datetime import UTC, datetime
from itertools import count, pairwise

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from knowledge_kernel.ontology.dates import parse_time
from knowledge_kernel.ontology.records import Memory
from knowledge_kernel.protocol.errors import KernelError
from knowledge_kernel.protocol.text import clean, decode
from knowledge_kernel.sources.formats.markdown import parse_markdown
from knowledge_kernel.sources.formats.passages import WINDOW, estimate_tokens, passages
from knowledge_kernel.sources.formats.prose import parse_prose
from knowledge_kernel.sources.formats.tables import inert_cell, parse_table
from knowledge_kernel.sources.formats.yamlfile import parse_yaml
from knowledge_kernel.workspace.jsonlines import JsonLine, parse_json_lines

pytestmark = pytest.mark.slow

SEEDED = settings(
    derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
MARKS = [
    *("\n", "\n\n", "\n---\n", "\n====\n", "\n# ", "\n- ", "\n  - ", "\n> ", "\n```\n", "\n+++\n"),
    *("| a | b |\n|-|-|\n", "|", "[[", "]]", "<!--", "-->", "::", ": ", "#tag ", "\t", " ", ","),
    *("[", "]", "{", "}", '"', "&a ", "*a", "!!int ", "? ", "type", "tags", "date", "2024", "/"),
]
tangles = st.lists(st.sampled_from(MARKS) | st.text(max_size=4), max_size=30).map("".join)
words = st.text(st.characters(categories=("L", "N", "P", "S", "Zs")), min_size=1, max_size=12)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | tangles,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=3),
    max_leaves=4,
)
KEYS = ["text", "ref", "at", "session", "tags", "type", "name", "entityType", "observations"]
KEYS += ["from", "to", "relationType", "node", "edge", "row", "blob", "base64", "end"]
plausible = st.sampled_from(["entity", "relation", "Memory", "NEXT", "a", "b", {"id": "a"}])
records = st.dictionaries(st.sampled_from(KEYS), plausible | values, max_size=6).map(json.dumps)


@SEEDED
@given(words, st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]), st.booleans())
def test_the_encoding_and_line_ends_never_change_the_text(word, encoding, windows):
    text = f"one\n{word}\n"
    assert decode(text.replace("\n", "\r\n" if windows else "\n").encode(encoding)) == clean(text)


@SEEDED
@given(st.binary(max_size=64))
def test_any_bytes_give_storable_text_or_a_refusal(data):
    with suppress(KernelError):
        text = decode(data)
        assert text.encode().decode() == clean(text)


@SEEDED
@given(tangles)
def test_any_text_gives_a_value_or_a_refusal(text):
    with suppress(KernelError):
        assert parse_time(text).tzinfo is UTC
    with suppress(KernelError):
        json.dumps(parse_yaml(text, name="f"))


@SEEDED
@given(
    st.datetimes(datetime(1975, 1, 1), datetime(2200, 1, 1), timezones=st.just(UTC)),  # noqa: DTZ001
    st.sampled_from(["%Y-%m-%dT%H:%M:%S%z", "%d.%m.%Y %X", "%b %d, %Y %I:%M:%S %p", "%Y/%m/%d %X"]),
)
def test_a_moment_survives_any_clear_spelling(moment, spelling):
    assert parse_time(moment.strftime(spelling)) == moment.replace(microsecond=0)


@SEEDED
@given(st.lists(words, min_size=1, max_size=4), tangles, st.integers(1, 4))
def test_a_bad_line_never_costs_a_good_one(texts, junk, place):
    lines = [json.dumps({"good": text}) for text in texts]
    lines.insert(place, junk)
    items = parse_json_lines("\n".join(lines), name="f", exact=True)
    assert [i.data["good"] for i in items if isinstance(i, JsonLine) and i.data] == texts


@SEEDED
@given(st.lists(tangles.map(clean), min_size=1, max_size=4), st.sampled_from(",;\t|"))
def test_cells_survive_any_separator_and_the_guard_against_formulas(cells, separator):
    cells = [f"{cell}x".strip() for cell in cells]
    saved = io.StringIO()
    writer = csv.writer(saved, delimiter=separator, lineterminator="\n")
    writer.writerows([("key", "value"), *(("k", inert_cell(cell)) for cell in cells)])
    table = parse_table(saved.getvalue(), name="f", is_header=lambda names: "value" in names)
    assert [row.cells["value"] for row in table.rows] == cells


@SEEDED
@given(tangles.map(clean), st.integers(1, 30), st.booleans())
def test_passages_fit_the_window_and_lie_in_order_within_the_file(text, repeats, markdown):
    text *= repeats
    found = list(passages(parse_markdown(text, name="f") if markdown else parse_prose(text)))
    assert all(p.text.strip() and estimate_tokens(p.text) <= WINDOW for p in found)
    assert all(1 <= p.line <= p.end_line <= text.count("\n") + 1 for p in found)
    assert all(a.line <= b.line for a, b in pairwise(found))


def test_any_file_is_imported_or_refused_and_a_second_time_changes_nothing(client, root):
    agents = count()
    header = '{"format": "knowledge-kernel", "version": 1, "schema": 1}\n'
    lines = st.lists(records, max_size=4).map("\n".join)

    @settings(SEEDED, max_examples=300)
    @given(
        st.tuples(st.just("f.md"), tangles | tangles.map("---\ntype: a\n{}\n---\n[[b]]".format))
        | st.tuples(st.just("f.txt"), tangles)
        | st.tuples(st.just("f.csv"), tangles.map("entity,slot,value\na,b,{}".format))
        | st.tuples(st.just("f.csv"), tangles.map("from,type,to\na,b,{}".format))
        | st.tuples(st.just("f.jsonl"), lines | lines.map(header.__add__))
    )
    def check(file):
        kk = client(agent=f"agent{next(agents)}")
        (root / file[0]).write_bytes(file[1].encode(errors="replace"))
        try:
            first = kk.import_(file[0])
        except KernelError as error:
            assert error.code in ("binary_file", "unknown_columns", "invalid_table"), error
            return
        again = kk.import_(file[0])
        assert (again.imported, again.retired) == (0, 0)
        assert (again.skipped, again.problems) == (first.imported + first.skipped, first.problems)

    check()


def test_any_series_of_edits_ends_as_a_first_import_would(client, graph, root):
    agents = count()
    note = st.lists(st.tuples(st.sampled_from("AB"), st.sampled_from("uvw")), max_size=4)

    def state(scope):
        memories = {m.id: m for m in graph.find(Memory, scope=scope, status="active")}
        order = graph.query("MATCH (a:Memory)-[:NEXT]->(b:Memory) RETURN a.id, b.id")
        pairs = [(memories.get(a), memories.get(b)) for a, b in order if {a, b} & memories.keys()]
        places = sorted((m.ref, m.heading, m.text) for m in memories.values())
        return places, sorted((a.ref, b.ref) for a, b in pairs)

    @settings(SEEDED, max_examples=40)
    @given(st.lists(st.dictionaries(st.sampled_from("xy"), note), min_size=2, max_size=4))
    def check(versions):
        edited, fresh = f"agent{next(agents)}", f"agent{next(agents)}"
        for files in versions:
            for old in root.glob("*.md"):
                old.unlink()
            for name, sections in files.items():
                (root / f"{name}.md").write_text("".join(f"## {h}\n{t}\n" for h, t in sections))
            client(agent=edited).import_(".")
        client(agent=fresh).import_(".")
        assert state(edited) == state(fresh)

    check()
