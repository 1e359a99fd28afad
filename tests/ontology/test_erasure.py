"""Erasure and redaction reach every column, because each column says what it holds."""

import errno
import json
import tarfile

import pytest

from knowledge_kernel.migrations import schema
from knowledge_kernel.ontology.scrubbing import Quotations, Repetitions, Scrubber
from knowledge_kernel.operations.secrets import Screen
from knowledge_kernel.protocol.project import Project
from knowledge_kernel.store.changes import ChangeSet
from knowledge_kernel.store.draft import Draft
from knowledge_kernel.store.records import Handle
from knowledge_kernel.store.writer import BULK_ROWS
from knowledge_kernel.workspace.known_secrets import KnownSecrets

MARKER = "Zanzibar quokka"
TOKEN = "ghp_" + "a1B2" * 9
STATED = {"Memory.text", "Claim.value", "Assertion.text"}
COLUMNS = [
    (table, column)
    for table in schema().values()
    for column, type in table.columns.items()
    if type.startswith("STRING")
]


@pytest.fixture
def root(root, without_embeddings):
    return without_embeddings(root)


def holding(folder, text):
    """The files that hold the text, with backups unpacked."""

    def content(file):
        if not file.name.endswith(".tar.gz"):
            return file.read_bytes()
        with tarfile.open(file) as archive:
            return b"".join(archive.extractfile(member).read() for member in archive)

    files = (file for file in folder.rglob("*") if file.is_file())
    return [file.name for file in files if text.lower().encode() in content(file).lower()]


def planted(table, column, text):
    holds = table.texts[column]
    value = json.dumps({"a": [f"say {text}"]}) if holds.role == "json" else f"say {text}"
    return {"id": "x", "status": "any"} | {column: (value,) if holds.type == "STRING[]" else value}


def test_every_text_column_says_what_it_holds():
    assert [f"{table.name}.{name}" for table, name in COLUMNS if name not in table.texts] == []


def test_a_marker_in_any_column_is_erased_or_named():
    for table, column in COLUMNS:
        if column == "scope":
            continue
        changes = ChangeSet({(key := Handle(table.name, "x")): planted(table, column, MARKER)})
        scrubber = Scrubber("default", Quotations([MARKER]), (), Repetitions([]), keep_names=False)
        scrubber(changes)
        holds, name, left = (
            table.texts[column],
            f"{table.name}.{column}",
            changes.nodes[key][column],
        )
        if name in STATED or holds.role == "key":
            assert scrubber.holders or scrubber.left_in == {name}, name
        elif holds.role == "command":
            assert left in (holds.stand_in, (holds.stand_in,)), name
            assert scrubber.disabled == {"x": {column}}, name
        else:
            assert "say [erased]" in str(left), name


def test_a_secret_in_any_column_that_a_caller_fills_is_redacted_or_refused(
    shelf_draft, refused, tmp_path
):
    screen_row = Screen(KnownSecrets(tmp_path, lambda _: False), lambda _: False)
    for table, column in COLUMNS:
        arguments = (shelf_draft, table.name, planted(table, column, TOKEN))
        if table.texts[column].role in ("prose", "json"):
            assert "say [redacted GitHub token]" in str(screen_row(*arguments)[column])
        elif table.texts[column].role in ("reference", "command"):
            refused("secret_refused", screen_row, *arguments)


@pytest.fixture
def shelf_draft(host):
    with host.store.read() as graph:
        yield Draft.on(graph)


def test_an_erased_text_leaves_every_record_that_quotes_it(kk, operator, host, root):
    said = f"mind the {MARKER.upper()}, please"
    memory = kk.remember(MARKER)
    kk.remember("Another note.", tags=[MARKER], ref=said)
    kk.ontology.claim.set("door", "a/b", "blue", reason=said)
    kk.ontology.claim.set("door", "a/c", "red", reason=said, propose=True)
    kk.ontology.claim.set("door", "a/zanzibar-quokka", "green")
    kk.ontology.entity.create(f"The {MARKER} gate", description=said)
    (root / "say.txt").write_text(said)
    task = kk.task.create(said, description=said, checks=["cat say.txt"]).id
    kk.task.start(task)
    kk.job.checkpoint(task, said, data={MARKER: [said, said * 1000]})
    kk.state.set(task, "notes", {"first": "Zanzibar\n  quokka"})
    kk.message.send("hello", {"text": said}, to="you")
    kk.task.complete(task, summary=said)

    proposal, names = operator.forget(memory.id, erase=True, reason=said).notices
    assert "in its arguments" in proposal and "cut from the name" in names
    assert holding(host.store.folder, "quokka") == []
    assert kk.task.show(task).description == "mind the [erased], please"
    assert kk.state.get(task, "notes").value == {"first": "[erased]"}
    assert kk.audit.verify().ok


@pytest.mark.parametrize(
    "terms",
    [
        {"checks": ["grep -q 'internal use only' a.txt"]},
        {"expects": ["a.txt contains internal use only"]},
        {"outputs": ["internal use only/*.txt"]},
    ],
    ids=lambda terms: next(iter(terms)),
)
def test_what_decides_a_verdict_is_put_out_of_action(kk, operator, root, refused, terms):
    task = kk.task.start(kk.task.create("Label it", **terms).id).id
    [notice, *_] = operator.forget(kk.remember("internal use only").id, erase=True).notices[::-1]
    assert task in notice and next(iter(terms)) in notice
    for name in ("a.txt", "[erased]/b.txt", "e/b.txt", "erased"):
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text("[erased] erased")
    refused("completion_refused", kk.task.complete, task, summary="Done.")


def test_the_operator_can_give_an_erased_check_again(kk, operator):
    task = kk.task.start(kk.task.create("Label it", checks=[f"echo {MARKER}"]).id).id
    operator.forget(kk.remember(MARKER).id, erase=True)
    kk.run.stop(task)
    operator.task.edit(task, drop=kk.task.show(task).checks, checks=["true"])
    kk.task.start(task)
    assert kk.task.complete(task, summary="Done.").verified


def test_a_protected_path_stays_protected(kk, operator, root, refused):
    rule = operator.ontology.claim.set(
        "app", "rules/data", "Keep out.", kind="constraint", paths=["customer-lists/**"]
    )
    task = kk.task.start(kk.task.create("Tidy", about=["app"], checks=["true"]).id).id
    [notice] = operator.forget(kk.remember("customer-lists").id, erase=True).notices
    assert rule.id in notice
    (root / "customer-lists").mkdir()
    (root / "customer-lists/a.csv").write_text("changed")
    refused("completion_refused", kk.task.complete, task, summary="Done.")


def test_a_proposal_is_not_applied_with_an_altered_check(kk, operator):
    check = f"grep -q '{MARKER}' a.txt"
    kk.ontology.claim.set("app", "a/b", "Labelled.", kind="constraint", check=check, propose=True)
    operator.forget(kk.remember(MARKER).id, erase=True)
    assert kk.cypher("MATCH (p:Proposal) RETURN p.status").rows == [["rejected"]]


def test_an_entity_keeps_a_name_that_was_also_a_claims_value(kk, operator):
    entity = kk.ontology.entity.create("PostgreSQL")
    claim = kk.ontology.claim.set("shop", "data/engine", "PostgreSQL")
    notices = operator.forget(claim.id, erase=True).notices
    assert entity.id in notices[0] and "Entity.name" in notices[-1]
    assert [row.name for row in kk.knowledge.entities(search="postgres").entities] == ["PostgreSQL"]


def test_it_reaches_the_kernels_own_backups_and_names_the_others(kk, operator, host, tmp_path):
    memory = kk.remember(MARKER)
    kk.remember("kept")
    host.store.blobs.put(f"quoted: {MARKER}".encode())
    elsewhere = kk.store.backup(tmp_path).file
    own = operator.store.restore(elsewhere).kept
    (unreadable := host.store.folder / "backups/other.tar.gz").write_text("rubbish")

    notices = operator.forget(memory.id, erase=True).notices
    assert [elsewhere in notices[0], str(unreadable) in notices[1], len(notices)] == [True, True, 2]
    unreadable.unlink()
    assert holding(host.store.folder, MARKER) == []
    operator.store.restore(own)
    assert [hit.text for hit in kk.recall(f"kept {MARKER}").results] == ["kept"]


@pytest.mark.parametrize(
    "step", ["journal.Journal.append", "journal.Journal.rewrite", "graph.Graph.build"]
)
def test_an_erasure_on_a_full_disk_is_finished_at_the_next_start(
    kk, operator, host, refused, monkeypatch, step
):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    memory = kk.remember(MARKER)
    kk.remember("kept")
    with monkeypatch.context() as patch:
        patch.setattr(f"knowledge_kernel.store.{step}", full)
        assert "order" in refused("disk_full", operator.forget, memory.id, erase=True).message
        assert "erasure_unfinished" in [finding.code for finding in kk.doctor().findings]
    with host.offline():
        pass
    assert [hit.text for hit in kk.recall(f"kept {MARKER}").results] == ["kept"]
    assert holding(host.store.folder, MARKER) == []
    assert kk.audit.verify().ok and not list(host.store.folder.glob("erasing*"))


@pytest.mark.parametrize("command", [("import", "../many.jsonl"), ("store", "rebuild")])
def test_the_file_of_a_killed_bulk_load_does_not_outlive_an_erasure(cli, root, command):
    lines = [{"text": MARKER}, *({"text": f"Filler {n}"} for n in range(BULK_ROWS))]
    (root.parent / "many.jsonl").write_text("\n".join(map(json.dumps, lines)))
    store = Project(root).store
    if "rebuild" in command:
        cli.run("import", "../many.jsonl")
    cli.run("daemon", "stop")
    cli.run("status", env={"KK_FAULT": "rows.written"})
    cli.run(*command)
    assert "Killed at the fault point" in (store / "daemon.log").read_text()
    [hit] = cli.json("recall", MARKER, "--limit", 1)["results"]
    cli.run("forget", hit["id"], "--erase", operator=True)
    assert not holding(store, MARKER) and not list(store.rglob("*.csv"))


def test_another_file_of_the_store_that_holds_the_text_is_named(kk, operator, host):
    (host.store.folder / "vm.log").write_text(MARKER)
    [notice] = operator.forget(kk.remember(MARKER).id, erase=True).notices
    assert "vm.log" in notice


def test_a_key_is_redacted_or_refused_wherever_it_is_put(kk, host, refused):
    task = kk.task.start(kk.task.create("Deploy", labels=[TOKEN]).id).id
    assert kk.remember("A note.", tags=[TOKEN], ref=TOKEN).notices
    assert kk.state.set(
        task, "env", {"api_key": "9f8e7d6c5b4a", "log": [f"{TOKEN} " * 400]}
    ).notices
    assert kk.state.get(task, "env").value["api_key"] == "[redacted secret value]"
    assert kk.message.send("hello", {TOKEN: "x\n" + TOKEN}, to="you").notices
    assert kk.job.checkpoint(task, "Half.", data=[TOKEN]).notices
    refused("secret_refused", kk.task.create, "Call", checks=[f"curl -u me:{TOKEN} host"])
    refused("secret_refused", kk.ontology.claim.set, "ci", f"auth/{TOKEN}", "yes")
    refused("secret_refused", kk.ontology.entity.create, TOKEN)
    refused("secret_refused", kk.state.declare, task, "env", contract={"const": TOKEN})
    assert holding(host.store.folder, TOKEN) == holding(host.store.folder, "9f8e7d6c5b4a") == []


def test_the_cursor_of_a_listing_is_no_secret(kk):
    task = kk.task.start(kk.task.create("Page through").id).id
    cursors = dict.fromkeys(["page_token", "NextToken", "continuationToken"], "a1b2c3d4e5")
    kk.job.checkpoint(task, "Page 3.", data=cursors)
    assert kk.job.show(task).checkpoint.data == cursors


def test_a_secret_that_was_insisted_on_survives_being_copied(kk, tmp_path):
    task = kk.task.start(kk.task.create("Log in").id).id
    kk.state.set(task, "login", {"token": "a1b2c3d4e5"}, keep_secrets=True)
    assert kk.state.get(task, "login").value == {"token": "a1b2c3d4e5"}
    kk.ontology.claim.set("old", "auth/token", TOKEN, keep_secrets=True)
    kk.ontology.entity.create("new")
    kk.ontology.entity.merge("old", "new")
    assert TOKEN in [claim.value for claim in kk.knowledge.history("new").claims]
