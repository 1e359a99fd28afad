import pytest


@pytest.mark.slow
def test_imported_text_is_recalled_at_once_and_edited_text_no_more(cli, save):
    save(
        "notes/a.md", "# Releases", "Deploys go out on Tuesdays.", "## Rules", "- Never on Friday."
    )
    save("notes/b.jsonl", {"text": "Backups run nightly."}, '{"text": "cu')
    shown = cli.run("import", "notes").stdout
    assert "Imported 3" in shown
    assert "notes/b.jsonl:2: Not valid JSON" in shown
    assert cli.json("recall", "when do deploys go out?")["results"][0]["ref"] == "notes/a.md:2"
    assert "Releases: Never on Friday." in cli.run("ontology", "extract", "--apply").stdout

    save("notes/a.md", "# Releases", "Deploys go out on Mondays.")
    cli.run("import", "notes")
    texts = [hit["text"] for hit in cli.json("recall", "deploys on Tuesdays")["results"]]
    assert "Deploys go out on Mondays." in texts
    assert "Deploys go out on Tuesdays." not in texts
    assert "kk-export.jsonl" in cli.run("export").stdout
