import csv
import json
import re
from datetime import UTC, datetime
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from knowledge_kernel.migrations import schema
from knowledge_kernel.ontology.records import Claim, Memory
from knowledge_kernel.operations import Caller, Host
from knowledge_kernel.protocol.errors import KernelError
from knowledge_kernel.protocol.project import Project
from knowledge_kernel.sources.export.snapshot import LOCAL_TABLES, Snapshot
from knowledge_kernel.store.records import EdgeKey, Handle

AWKWARD = '=1+1, "e\u0301"\r\n<script>\x01\x7f\u2028 ![x](http://localhost/x) 日本'


class Other:
    """A second, empty project."""

    def __init__(self, root, engine):
        (root / ".kk").mkdir(parents=True)
        self.host = Host(Project(root))
        self.run("init", backend="local", engine=engine)

    def run(self, op, operator=False, **args):
        return self.host.perform(op, args, Caller(cwd=self.host.project.root, operator=operator))

    def take(self, path, **options):
        return self.run("import", path=str(path), **options)

    def current(self):
        with self.host.store.read() as graph:
            return sorted(claim.value for claim in graph.find(Claim, status="current"))


@pytest.fixture
def other(tmp_path, engine):
    other = Other(tmp_path / "other", engine)
    yield other
    other.host.close()


@pytest.fixture
def known(kk, client):
    evidence = kk.remember(AWKWARD, session="s", tags=["a;b", "c"]).id
    kk.remember("Api moved.", session="s")
    kk.ontology.claim.set("Api", "net/port", "80")
    kk.ontology.claim.set("Api", "net/port", "-81", evidence=[evidence])
    kk.ontology.claim.set("../a/<b>", "rules/logs", AWKWARD, kind="constraint")
    kk.ontology.link.create("Api", "depends_on", "../a/<b>")
    client(agent="b").remember("Private to b.")


def snapshot(host):
    with host.store.read() as graph:
        return Snapshot.of(graph, None)


def test_every_column_of_every_table_survives_the_round_trip(host, operator, other):
    blob = host.store.blobs.put(b"\x00\xff" * 2_000_000)
    samples = {
        "STRING": f"{AWKWARD} {blob}",
        "INT64": -(2**62),
        "DOUBLE": 0.1 + 0.2,
        "BOOLEAN": True,
        "TIMESTAMP": datetime(2024, 3, 31, 1, 2, 3, 456789, UTC),
        "STRING[]": ("", AWKWARD),
    }
    tables = [table for table in schema().values() if table.name not in LOCAL_TABLES]
    with host.context("fill").write() as draft:
        for table in sorted(tables, key=lambda table: bool(table.ends)):
            row = {name: samples[type] for name, type in table.columns.items()}
            row |= {"id": "x"} if "id" in row else {}
            if not table.ends:
                draft.put_row(Handle(table.name, "x"), row)
            for ends in table.ends:
                handles = (Handle(end, "x") for end in ends)
                draft.put_edge_row(EdgeKey(table.name, *handles, row.get("id", "")), row)

    path = operator.export("all.jsonl.gz", all_scopes=True).path
    assert other.take(path, operator=True, everything=True)["problems"] == []
    here, there = snapshot(host), snapshot(other.host)
    assert {key.table for key in [*here.nodes, *here.edges]} == {table.name for table in tables}
    assert {node: there.nodes.get(node) for node in here.nodes} == here.nodes
    assert {key: there.edges.get(key) for key in here.edges} == here.edges
    assert other.host.store.blobs.get(blob) == host.store.blobs.get(blob)


@pytest.mark.slow
def test_an_export_holds_one_scope_and_imports_once(known, kk, root, other, refused):
    path = kk.export().path
    assert "Private" not in (root / "kk-export.jsonl").read_text()
    first, again = other.take(path), other.take(path)
    assert (first["problems"], again["imported"]) == ([], 0)
    assert other.current() == ["-81", AWKWARD]
    refused("operator_required", kk.export, all_scopes=True)


@pytest.mark.slow
def test_another_agents_rows_stay_out_unless_the_operator_asks(known, operator, other):
    [problem] = other.take(operator.export(all_scopes=True).path)["problems"]
    assert problem["code"] == "wrong_scope"
    with other.host.store.read() as graph:
        assert {memory.scope for memory in graph.find(Memory)} == {"default"}


@pytest.mark.slow
def test_a_file_cannot_grant_an_approval_or_add_to_live_tasks(kk, root, other):
    kk.task.create("Ship it")
    path = root / kk.export().path
    approval = {"id": "apr_1", "status": "approved", "layer": "network", "subject": "any"}
    approval |= dict.fromkeys(("action", "why", "requested_by"), "x")
    with path.open("a") as file:
        row = approval | {"requested_at": "2024-03-31T00:00:00Z"}
        file.write(json.dumps({"node": "Approval", "row": row}))
    assert "operator_required" in [problem["code"] for problem in other.take(path)["problems"]]
    tables = {node.table for node in snapshot(other.host).nodes}
    assert ("Task" in tables, "Approval" in tables) == (True, False)
    kk.task.create("Another")
    with pytest.raises(KernelError, match="operator_required"):
        other.take(kk.export().path)


@pytest.mark.slow
def test_an_old_export_undoes_nothing(known, kk, operator, host):
    secret = kk.remember("To be erased.").id
    path = kk.export().path
    kk.ontology.claim.set("Api", "net/port", "82")
    kk.ontology.link.archive("Api", "depends_on", "../a/<b>")
    operator.forget(secret, erase=True)
    before = snapshot(host)
    reply = operator.import_(path)
    assert (reply.imported, reply.problems, snapshot(host)) == (0, [], before)


@pytest.mark.slow
def test_a_newer_export_updates_with_the_operators_consent(known, kk, other):
    old = kk.export("old.jsonl").path
    other.take(old)
    kk.ontology.claim.set("Api", "net/port", "82")
    new = kk.export("new.jsonl").path
    with pytest.raises(KernelError, match="operator_required"):
        other.take(new)
    other.take(new, operator=True)
    other.take(old, operator=True)
    assert other.current() == ["82", AWKWARD]


@pytest.mark.slow
def test_a_slot_changed_on_both_sides_keeps_this_stores_value(known, kk, other):
    other.take(kk.export().path)
    other.run("ontology claim set", entity="Api", slot="net/port", value="90")
    for port in ("82", "83"):
        kk.ontology.claim.set("Api", "net/port", port)
    [problem] = other.take(kk.export().path, operator=True)["problems"]
    assert (problem["code"], problem["message"][-2:]) == ("export_conflict", "83")
    assert other.current() == ["90", AWKWARD]


@pytest.mark.slow
def test_a_cut_export_is_named_and_the_whole_one_completes_it(known, kk, root, other):
    lines = (root / kk.export().path).read_bytes().splitlines(keepends=True)
    (root / "cut.jsonl").write_bytes(b"".join(lines[:-4]))
    assert [p["code"] for p in other.take(root / "cut.jsonl")["problems"]] == ["damaged_export"]
    assert other.take(root / "kk-export.jsonl")["imported"] == 3


@pytest.mark.slow
def test_an_export_from_a_newer_release_is_refused(kk, root, refused):
    header = {"format": "knowledge-kernel", "version": 1, "schema": 999}
    (root / "new.jsonl").write_text(json.dumps(header))
    refused("newer_export", kk.import_, "new.jsonl")


@pytest.mark.slow
def test_an_export_replaces_only_an_earlier_export(known, kk, root, refused):
    (root / "mine").mkdir()
    (root / "mine/notes.jsonl").write_text("{}")
    refused("path_in_use", kk.export, "mine/notes.jsonl")
    refused("path_in_use", kk.export, "mine", format="markdown")
    refused("path_in_use", kk.export, ".kk/config.toml", force=True)
    kk.export("mine", format="markdown", force=True)
    kk.export("mine", format="neo4j")
    assert not (root / "mine/entities").exists()
    assert (root / "mine/notes.jsonl").read_text() == "{}"


@pytest.mark.slow
def test_markdown_links_all_resolve_and_stored_text_stays_text(known, kk, root):
    kk.export("site", format="markdown")
    pages = list((root / "site").rglob("*.md"))
    for page in pages:
        html = MarkdownIt().render(page.read_text())
        assert not re.search("<(script|img|b)>|<img ", html)
        for target in re.findall('href="(.*?)"', html):
            assert (page.parent / unquote(target)).resolve() in pages
    api = (root / "site/entities/Api.md").read_text()
    assert "- port: -81 (from [s](../memories/s.md))" in api
    assert "net/general/port was 80 (superseded" in api


@pytest.mark.slow
def test_graphml_is_a_whole_graph(known, kk, root):
    reply = kk.export("graph.graphml")
    tree = ElementTree.parse(root / "graph.graphml")
    nodes = {node.get("id") for node in tree.iterfind(".//{*}node")}
    edges = [(edge.get("source"), edge.get("target")) for edge in tree.iterfind(".//{*}edge")]
    assert (len(nodes), len(edges)) == (reply.nodes, reply.edges)
    assert {end for edge in edges for end in edge} <= nodes
    data = list(tree.iterfind(".//{*}data"))
    assert {item.get("key") for item in data} <= {key.get("id") for key in tree.iterfind("{*}key")}
    assert AWKWARD.replace("\x01", "\ufffd") in [item.text for item in data]


@pytest.mark.slow
def test_neo4j_files_are_all_listed_and_no_cell_starts_a_formula(known, kk, root):
    reply = kk.export("neo", format="neo4j")
    tables = {}
    for name in re.findall(r"[^=]+\.csv", (root / "neo/import.args").read_text()):
        with (root / "neo" / name).open(newline="") as file:
            tables[name] = list(csv.DictReader(file))
    rows = [row for table in tables.values() for row in table]
    assert len(rows) == reply.nodes + reply.edges
    assert not any(cell.startswith(("=", "+", "-", "@")) for row in rows for cell in row.values())
    assert f"'{AWKWARD}" in [row["text:string"] for row in tables["nodes/Memory.csv"]]
    claims = {row["id:ID(Claim)"] for row in tables["nodes/Claim.csv"]}
    assert tables["edges/SUPERSEDES.Claim.Claim.csv"][0][":START_ID(Claim)"] in claims
