"""A rule reaches the model once, whether its harness loads it or the kernel tells it."""

RULES = {
    "AGENTS.md": "Never call `stated()`.\n\n@docs/more.md\n\nAlways read [this](docs/guide.md).\n",
    "docs/more.md": "Never call `imported()`.\n",
    "docs/guide.md": "- Never call `guided()`.\n- Never call `unused()`.\n",
}


def test_an_edit_brings_only_the_broken_rules_that_the_harness_did_not_load(agent, shop, root):
    for name, text in RULES.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(text)
    (root / "CLAUDE.md").unlink(missing_ok=True)
    (root / "CLAUDE.md").symlink_to("AGENTS.md")
    write = agent.write(root / "new.py", "stated()\nimported()\nguided()\n")
    heard = agent.run(root, "Go on", write, "Written.")
    assert "Never call `guided()`" not in heard[0]
    names = ("stated", "imported", "guided", "unused")
    assert [heard[-1].count(f"Never call `{name}()`") for name in names] == [1, 1, 1, 0]
