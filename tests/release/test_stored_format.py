"""What a release stored opens, whole, in this one."""

import gzip
import json
import shutil
import tarfile
from dataclasses import fields
from importlib import import_module
from pathlib import Path

import pytest

from knowledge_kernel import migrations
from knowledge_kernel.migrations import current_format, schema
from knowledge_kernel.operations import registry
from knowledge_kernel.operations.settings import ProjectSettings
from knowledge_kernel.protocol import wire
from knowledge_kernel.store.records import Edge, Node

STORES = Path(__file__).with_name("stores")


def recorded_rows(sample):
    return json.loads(gzip.decompress((sample / "rows.json.gz").read_bytes()))


@pytest.mark.parametrize("sample", sorted(STORES.iterdir()), ids=lambda folder: folder.name)
def test_a_released_store_opens_whole(sample, host, kk, client, engine):
    project = host.project
    with host.offline(), tarfile.open(sample / "store.tar.gz") as archive:
        for derived in [entry for entry in project.store.iterdir() if entry.is_dir()]:
            shutil.rmtree(derived)
        archive.extractall(project.store, filter="data")
        for name in ("config.toml", "policy.yaml"):
            shutil.copy(sample / name, project.folder)
        ProjectSettings.update(project, engine=engine)

    with host.store.read() as graph:
        for name, rows in recorded_rows(sample).items():
            edges = [{"ends": key[1:3], **row} for key, row in graph.edge_rows(name).items()]
            held = json.loads(wire.encode(edges if schema()[name].ends else graph.rows(name)))
            assert len(held) == len(rows), name
            assert [row for row in rows if row not in held] == [], name

    assert kk.audit.verify().ok
    assert kk.recall("when does the warehouse close?").results[0].ref == "note-1"
    assert client(agent="other").recall("attic").results
    history = kk.knowledge.history("Billing", "invoices/payment term").claims
    assert [claim.value for claim in history] == ["14 days", "30 days"]
    assert kk.knowledge.entity("Books").entity.name == "Ledger"
    assert kk.ontology.proposal.apply(all=True).proposals[0].status == "applied"
    [done] = kk.task.list(status=["completed"]).tasks
    assert kk.task.show(done.id).status == "completed"
    assert kk.state.get(done.id, "notes").value == {"long": "x" * 9000}


def test_the_last_released_store_has_every_table_of_its_format():
    released = max(int(sample.name.removeprefix("format-")) for sample in STORES.iterdir())
    rows = recorded_rows(STORES / f"format-{released}")
    files = (file for file in Path(migrations.__file__).parent.glob("m[0-9]*.py"))
    modules = (file.stem for file in files if int(file.stem[1:4]) <= released)
    steps = (
        step for name in modules for step in import_module(f".{name}", migrations.__name__).STEPS
    )
    assert released <= current_format()
    assert [step.name for step in steps if not rows.get(step.name)] == []


def test_records_have_their_tables_columns():
    registry.operations()  # Every record is imported by some operation.
    kinds = [*Node.__subclasses__(), *Edge.__subclasses__()]
    for kind in kinds:
        if kind.table not in schema():  # A base, shared by several tables.
            assert kind.__subclasses__()
            kinds += kind.__subclasses__()
            continue
        ends = {"source", "target"} if issubclass(kind, Edge) else set()
        columns = {field.name for field in fields(kind)} - ends
        assert columns == set(schema()[kind.table].columns)
