"""Secrets that only the project can know of, and text on its way out of the store."""

import json

import pytest

from knowledge_kernel.ontology.records import Memory
from knowledge_kernel.workspace.known_secrets import KnownSecrets

PASSWORD, TOKEN = "Tr0ub4dor" + "-xyz", "ghp_" + "a1B2" * 9
REDACTED = "[redacted secret value]"


def holding(folder, text):
    files = (file for file in folder.rglob("*") if file.is_file())
    return [file.name for file in files if text.encode() in file.read_bytes()]


@pytest.fixture
def stored(kk):
    return lambda text, **more: kk.knowledge.memories(kk.remember(text, **more).id).memories[0].text


@pytest.fixture
def converse(kk, host, tmp_path):
    """Imports a conversation of user and agent in turn, and gives its memories."""

    def converse(*texts):
        lines = (
            {"type": ("user", "assistant")[n % 2], "sessionId": "s", "message": {"content": text}}
            for n, text in enumerate(texts)
        )
        (tmp_path / "s.jsonl").write_text("\n".join(map(json.dumps, lines)))
        kk.import_(tmp_path / "s.jsonl")
        with host.store.read() as graph:
            return sorted(graph.find(Memory, kind="transcript"), key=lambda memory: memory.line)

    return converse


@pytest.mark.parametrize(
    ("slot", "value"),
    [("prod/password", PASSWORD), ("auth/apiKey", "swordfish"), ("passwords/prod", PASSWORD)],
)
def test_the_value_of_a_slot_that_names_a_secret_is_redacted(kk, root, slot, value):
    kk.share()
    kk.ontology.claim.set("other", slot, value, propose=True)
    assert kk.ontology.claim.set("db", slot, value).notices
    assert [claim.value for claim in kk.knowledge.history("db").claims] == [REDACTED]
    assert holding(root, value) == []


@pytest.mark.parametrize(
    ("slot", "value"),
    [
        ("prod/password", "kept in the vault"),
        ("prod/password", "argon2id"),
        ("password/min_length", "12"),
        ("auth/token", "opaque"),
        ("table/primary_key", "order_id2"),
    ],
)
def test_a_fact_about_a_secret_is_kept(kk, slot, value):
    kk.ontology.claim.set("db", slot, value)
    assert [claim.value for claim in kk.knowledge.history("db").claims] == [value]


def test_a_value_that_was_redacted_is_known_wherever_it_recurs(kk, host, root, stored):
    stored(f"The staging password is {PASSWORD}.")
    assert stored(f"Née: ({PASSWORD}), -x{PASSWORD}y") == f"Née: ({REDACTED}), -x{REDACTED}y"
    task = kk.task.start(kk.task.create("Deploy").id).id
    kk.state.set(task, "notes", {"log": [f"tried {PASSWORD} " * 900]})
    kk.message.send("hello", f"try {PASSWORD}", to="you")
    kk.job.checkpoint(task, f"Used {PASSWORD}.", data=[PASSWORD])
    assert holding(root, PASSWORD[:9]) == []
    after_a_restart = KnownSecrets(host.store.folder, lambda _: False)
    assert after_a_restart.redact(f"Try {PASSWORD}.")[0] == f"Try {REDACTED}."


def test_the_secrets_of_env_files_are_known_and_their_ordinary_values_are_not(root, stored):
    stored("The files do not exist yet.")
    (root / "api").mkdir()
    (root / "api/.env.local").write_text(f'export SMTP_PASS="{PASSWORD}" # mail\r\n')
    (root / ".env.example").write_text("API_KEY=sample4you\n")
    (root / ".env").write_text(
        "\ufeffURL=postgres://app:qu4ckQuack@db/harbourmaster\nREGION=eu-west-1\n"
        "DB_PASSWORD=harbourmaster\nROOT_PASSWORD=postgres\n"
    )
    assert stored(f"Try {PASSWORD} or qu4ckQuack.") == f"Try {REDACTED} or {REDACTED}."
    assert stored(kept := "harbourmaster runs postgres in eu-west-1, sample4you") == kept


def test_the_agent_repeats_a_password_that_the_user_gave(converse, root):
    _, reply = converse(f"The password is {PASSWORD}.", f"I connected with {PASSWORD} just now.")
    assert reply.text == f"I connected with {REDACTED} just now."
    assert holding(root, PASSWORD) == []


@pytest.mark.parametrize("turn", ["Get in with § today.", "Try §, then the login works."])
def test_erasing_a_turn_takes_an_unnamed_password_from_the_reply(converse, operator, root, turn):
    said, _ = converse(turn.replace("§", PASSWORD), f"I connected with `{PASSWORD}` just now.")
    assert PASSWORD in said.text
    operator.forget(said.id, erase=True)
    assert converse()[1].text == "I connected with `[erased]` just now."
    assert holding(root, PASSWORD) == [] and operator.audit.verify().ok


def test_erasing_a_memory_leaves_the_identifiers_that_others_share(kk, operator, stored):
    other = kk.remember(text := "On staging-db-01 buffers are an Int32Array.")
    operator.forget(kk.remember("Ada's login to staging-db-01 is an Int32Array.").id, erase=True)
    assert kk.knowledge.memories(other.id).memories[0].text == text


def test_erasing_a_memory_takes_the_path_that_it_cited(kk, operator, host, root):
    (root / "layoffs.py").write_text("def shortlist():\n    pass\n")
    operator.forget(kk.remember("It is due.", cite=["layoffs.py:shortlist"]).id, erase=True)
    assert not host.store.journal.mentions("layoffs") and not host.store.journal.mentions("shortl")
    assert kk.audit.verify().ok


def test_a_private_passage_is_not_stored(kk, converse, root):
    long = "\n\n".join(f"Paragraph {n} is about my diagnosis at length." for n in range(80))
    said = converse(
        f"Book it. <private>{long} {PASSWORD}</private> Thanks.", f"Got {PASSWORD} now."
    )
    assert " ".join(said[0].text.split()) == "Book it. [redacted private passage] Thanks."
    (note := root.parent / "note.md").write_text(f"# Plan\n\n<private>\n{long}\n</private>\n")
    kk.import_(note)
    assert kk.remember("Call <private>about the diagnosis</private> today.").notices
    kk.call("hook prompt", session="s", prompt="Plan <private>diagnosis</private>")
    assert holding(root, "diagnos") == holding(root, PASSWORD) == []


def test_a_token_in_an_instruction_file_is_redacted_when_shown(kk, root):
    (root / "AGENTS.md").write_text(f"- Always deploy with {TOKEN} as the credential.\n")
    kk.sync()
    assert [rule.text for rule in kk.rules().rules] == [
        "Always deploy with [redacted GitHub token] as the credential."
    ]
    assert TOKEN not in kk.boot().text + kk.recall("deploy", prompt=True).text


def test_what_the_store_holds_in_clear_does_not_leave_it(kk, root, tmp_path):
    kk.remember(f"The walrus feeder takes {PASSWORD} at the gate.")
    kk.ontology.claim.set("feeder", "prod/password", "swordfish", keep_secrets=True)
    task = kk.task.start(kk.task.create("Feed").id).id
    kk.state.set(task, "log", [f"{TOKEN} " * 900], keep_secrets=True)
    (root / ".env").write_text(f"GATE_PASSWORD={PASSWORD}\n")
    assert REDACTED in kk.call("hook prompt", session="s", prompt="walrus feeder gate").context
    kk.share()
    assert holding(root / ".kk/knowledge", "swordfish") == []
    for format in ("markdown", "graphml", "neo4j", "jsonl"):
        reply = kk.export(tmp_path / "out" / format, format=format)
    assert holding(tmp_path / "out", PASSWORD) == holding(tmp_path / "out", "swordfish") == []
    assert len(reply.notices) == 2 and "left out: 1" in reply.notices[1]
    kk.export(tmp_path / "out/whole", keep_secrets=True)
    assert holding(tmp_path / "out", PASSWORD) == ["whole"]


def test_an_export_that_was_given_no_path_is_ignored_by_git(kk, root, repository):
    git = repository(root).init().commit()
    for format in ("jsonl", "jsonl", "markdown"):
        kk.export(format=format)
    assert (root / "kk-export.jsonl").exists() and git.git("status", "--porcelain") == ""


def test_a_note_that_git_has_come_to_ignore_is_not_exported(kk, root, repository, tmp_path):
    git = repository(root).init().commit({"README.md": "The shop sells walrus food.\n"})
    git.write({"notes.md": "# Salaries\n\nAda earns more than the walrus.\n"})
    kk.sync()
    assert "Ada earns" in kk.recall("who earns more", prompt=True).text
    git.write({".gitignore": "notes.md\n"})
    kk.export(file := tmp_path / "all.jsonl")
    assert "walrus food" in (text := file.read_text())
    assert "Ada earns" not in text and "Salaries" not in text


def test_a_short_password_is_erased_from_the_records_that_quote_it(kk, operator, root):
    task = kk.task.create("Try hunter2 on the gate").id
    operator.forget(kk.remember("hunter2").id, erase=True)
    assert kk.task.show(task).title == "Try [erased] on the gate"
