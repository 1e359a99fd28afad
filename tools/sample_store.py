"""Write the current format's sample store, which every later release must open whole.

It holds what a short real session leaves. Each table and each kind of edge that the session does
not reach then gets one specimen row, with every column filled.
"""

import gzip
import json
import os
import shutil
import sys
import tempfile
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from knowledge_kernel.migrations import current_format, schema
from knowledge_kernel.operations import Caller, Host
from knowledge_kernel.protocol import wire
from knowledge_kernel.protocol.project import Project
from knowledge_kernel.store.backup import write_backup
from knowledge_kernel.store.records import EdgeKey, Handle

ROOT = Path(__file__).parents[1]

_SPECIMENS = {
    "STRING": "specimen",
    "INT64": 2**40,
    "DOUBLE": 0.25,
    "BOOLEAN": True,
    "TIMESTAMP": datetime(2020, 2, 29, 23, 59, 59, 999999, UTC),
    "STRING[]": ["spécimen", "a,b"],
}
# Otherwise the daemon would try to carry on with the specimen.
_AT_REST = {"AgentRun": {"stage": "ended"}}


def use(host: Host) -> None:
    def kk(op: str, /, agent: str = "default", **args: Any) -> Any:
        caller = Caller(agent=agent, actor="sample", operator=True, cwd=host.project.root)
        return host.perform(op, args, caller)

    kk("init", backend="local")
    kk("import", path=".")
    kk("ontology extract", apply=True)
    (host.project.root / "AGENTS.md").write_text("- Keep money in whole cents.\n")
    kk("sync")
    kk("rule add", text="Leave the ledger alone.", applies_to=["notes/"], protect=["ledger/"])
    kk("remember", text="The warehouse closes at six.", ref="note-1", session="standup")
    kk("remember", text="The gate code is kept by the porter.", share=True)
    kk("remember", text="Only this agent knows of the attic.", agent="other")
    kk("forget", id=kk("remember", text="A text that was erased.")["id"], erase=True)
    kk("ontology claim set", entity="Billing", slot="invoices/payment term", value="30 days")
    kk("ontology assertion add", entity="Billing", slot="invoices/payment term", text="21 days")
    kk("ontology claim set", entity="Checkout", slot="shipping/free from", value="40", propose=True)
    kk("ontology claim set", entity="Books", slot="kept/since", value="2019")
    kk("ontology entity merge", source="Books", target="Ledger")

    check = "grep -q PAYMENT_DAYS src/invoice.py"
    fields = {
        "type": "code",
        "about": ["Billing"],
        "outputs": ["src/invoice.py"],
        "checks": [check],
    }
    task = kk("task create", title="Add the payment term", **fields)["id"]
    later = kk("task create", title="Print it on invoices", after=[task])["id"]
    run = kk("task start", id=task)["run"]
    kk("state set", run=run, name="notes", value={"long": "x" * 9000})
    kk("message send", type="status:heartbeat", payload={}, to="sample", run=run)
    kk("job plan", task=task, milestones=["Write it", "Check it"])
    kk("job checkpoint", task=task, summary="Read the code")
    mirror = kk("mirror init", task=task)["id"]
    kk("mirror fetch", id=mirror, paths=["src", "tests"])
    kk("mirror exec", id=mirror, command=["sh", "-c", "echo 'PAYMENT_DAYS = 30' >> src/invoice.py"])
    for step in ("check", "plan", "apply"):
        kk(f"mirror {step}", id=mirror)
    kk("task complete", id=task, summary="Added")
    kk("handoff create", summary="The constant is in", next_steps=["Print it"], task=later)

    session = {"harness": "claude-code", "session": "morning"}
    report = host.project.root / "report.md"
    kk("hook prompt", prompt="Write the report. We never use floats for money here.", **session)
    kk("hook write", path=report, **session)
    report.write_text("Invoices are due after 14 days ([billing](notes/services/billing.md)).\n")
    kk("hook stop", answer="The report is written.", **session)
    kk("sync")


def add_specimens(host: Host) -> None:
    with host.context("sample").write() as draft:

        def specimen(table: str) -> Handle:
            node = Handle(table, f"specimen_{table.lower()}")
            draft.put_row(node, _filled(table) | _AT_REST.get(table, {}) | {"id": node.id})
            return node

        for table in schema().values():
            if not table.ends and not draft.rows(table.name):
                specimen(table.name)
            held = {(key.source.table, key.target.table) for key in draft.edge_rows(table.name)}
            for start, end in sorted(set(table.ends) - held):
                key = EdgeKey(table.name, specimen(start), specimen(end))
                draft.put_edge_row(key, _filled(table.name))


def _filled(table: str) -> dict[str, Any]:
    return {name: _SPECIMENS[type] for name, type in schema()[table].columns.items()}


def dump(host: Host) -> dict[str, list[Any]]:
    with host.store.read() as graph:
        return {
            name: [{"ends": key[1:3], **row} for key, row in graph.edge_rows(name).items()]
            if table.ends
            else graph.rows(name)
            for name, table in schema().items()
        }


def main() -> None:
    target = ROOT / "tests" / "release" / "stores" / f"format-{current_format()}"
    if target.exists():
        sys.exit(f"{target} exists. A released format's store is never written again.")
    with tempfile.TemporaryDirectory(prefix="sample") as folder:
        for kind in ("CONFIG", "DATA", "STATE"):
            os.environ[f"KK_{kind}_HOME"] = f"{folder}/{kind.lower()}"
        project = Project(Path(shutil.copytree(ROOT / "datasets" / "demo", f"{folder}/bookshop")))
        project.folder.mkdir()
        host = Host(project)
        use(host)
        add_specimens(host)
        with host.offline():
            write_backup(project.store, target / "store.tar.gz")
        rows = json.dumps(json.loads(wire.encode(dump(host))), sort_keys=True)
        (target / "rows.json.gz").write_bytes(gzip.compress(rows.encode()))
        for file in (project.config_file, project.policy_file):
            shutil.copy(file, target)
        host.close()


if __name__ == "__main__":
    main()
