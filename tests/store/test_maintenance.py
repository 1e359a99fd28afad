import shutil


def texts(kk):
    return sorted(memory.text for memory in kk.knowledge.memories().memories)


def test_a_backup_restores_and_what_it_replaced_is_kept(kk, operator, host, tmp_path, refused):
    kk.remember("before the backup")
    blob = host.store.blobs.put(b"large")
    file = kk.store.backup(tmp_path).file
    refused("file_exists", kk.store.backup, file)
    kk.remember("after the backup")
    shutil.rmtree(host.store.blobs.folder)
    refused("operator_required", kk.store.restore, file)

    kept = operator.store.restore(file).kept
    assert (texts(kk), host.store.blobs.get(blob)) == (["before the backup"], b"large")
    assert [hit.text for hit in kk.recall("backup").results] == ["before the backup"]
    assert kk.audit.verify().ok
    operator.store.restore(kept)
    assert texts(kk) == ["after the backup", "before the backup"]


def test_a_bad_backup_changes_nothing(kk, operator, tmp_path, refused):
    kk.remember("kept")
    file = tmp_path / "backup.tar.gz"
    kk.store.backup(file)
    file.write_bytes(file.read_bytes()[:300])
    refused("invalid_backup", operator.store.restore, file)
    refused("file_error", operator.store.restore, tmp_path / "absent")
    assert texts(kk) == ["kept"]


def test_a_backup_mends_a_store_that_cannot_open(kk, operator, host, tmp_path, refused):
    kk.remember("saved")
    file = kk.store.backup(tmp_path).file
    with host.offline():
        (host.project.store / "journal.jsonl").write_text("rubbish\n")
    refused("journal_damaged", kk.status)
    operator.store.restore(file)
    assert texts(kk) == ["saved"]


def test_only_the_operator_accepts_a_shortened_journal(kk, operator, host, refused):
    kk.remember("first")
    journal = host.store.journal.path
    shorter = journal.read_bytes()
    kk.remember("second")
    with host.offline():
        journal.write_bytes(shorter)
    refused("operator_required", kk.store.rebuild)
    assert operator.store.rebuild().kept
    assert (texts(kk), kk.audit.verify().ok) == (["first"], True)


def test_converting_keeps_everything(cli, engine, root):
    cli.run("remember", "Payments are retried.")
    cli.run("ontology", "link", "create", "payments", "depends_on", "ledger")
    before = cli.json("knowledge", "entity", "payments")
    other = {"kuzu": "ladybug", "ladybug": "kuzu"}[engine]
    assert cli.json("store", "convert", other)["engine"] == other
    assert cli.json("knowledge", "entity", "payments") == before
    cli.run("audit", "verify")
    assert not list(root.rglob(f"*.{engine}"))
