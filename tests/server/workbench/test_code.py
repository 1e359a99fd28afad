"""The repository in the workbench: its map, its files and symbols, and their constellation."""

import pytest

TAX = "def rate():\n    return {}\n\n\ndef tax(cents):\n    return cents * rate()\n"
FILES = {
    "src/shop/tax.py": TAX.format(0.2),
    "src/shop/cart.py": "from shop.tax import tax\n\n\ndef total(cents):\n    return tax(cents)\n",
    "src/shop/__init__.py": "",
    "tests/test_tax.py": "from shop.tax import tax\n\n\ndef test_tax():\n    assert tax(5) == 1\n",
    "notes/billing.md": "---\ntype: system\n---\n# Billing\n\n## Rules\n\n- Never round twice.\n",
    "AGENTS.md": "- Keep whole cents.\n",
    ".gitignore": "local.txt\n",
}


@pytest.fixture
def repo(repository, root, without_embeddings):
    return repository(without_embeddings(root)).init().commit(FILES)


@pytest.fixture
def host(repo, host):
    return host


def test_the_map_has_size_change_rules_and_test_reach(kk, operator, repo):
    assert kk.call("workbench map").root is None
    kk.sync()
    repo.commit({"src/shop/tax.py": TAX.format(0.25)})
    operator.rule.add("Leave the tests alone.", protect=["tests/"])
    repo.write({"AGENTS.md": "- Keep cents.\n"})

    drawn = kk.call("workbench map", reach=True)

    tiles = {tile.path: tile for tile in drawn.root.parts}
    shop, tests = tiles["src/shop/"], tiles["tests/test_tax.py"]
    assert (shop.files, shop.lines, shop.commits, shop.reached, shop.functions) == (3, 11, 2, 2, 3)
    assert (shop.rules, tests.enforced, tests.functions, drawn.general_rules) == (0, 1, 0, 1)
    assert (tiles["AGENTS.md"].edited, shop.edited) == (1, 0)
    inside = kk.call("workbench map", folder="src/shop/", reach=True).root.parts
    assert [(tile.commits, tile.reached) for tile in inside] == [(2, 2), (1, 0), (1, 0)]


def test_code_grows_in_the_constellation_beside_entities_and_tasks(kk, repo):
    def ties(sky):
        names = {star.id: star.name for star in sky.entities}
        return {(names[tie.source], tie.type, names[tie.target]) for tie in sky.ties}

    kk.sync()
    assert ties(kk.call("workbench graph")) == {("shop/cart.py", "imports", "shop/tax.py")}

    kk.ontology.claim.set("Till", "tax/rate", "a fifth", cite=["src/shop/tax.py:tax"])
    task = kk.task.start(kk.task.create("Tidy the cart").id).id
    repo.write({"src/shop/cart.py": FILES["src/shop/cart.py"] + "# Tidy.\n"})
    kk.task.complete(task, summary="Done.")

    sky = kk.call("workbench graph", around="code:src/shop/tax.py:tax")
    assert ties(sky) >= {
        ("Till", "cites", "tax"),
        ("total", "calls", "tax"),
        ("test_tax", "calls", "tax"),
        ("tax", "calls", "rate"),
        ("shop/tax.py", "defines", "tax"),
    }
    assert kk.call("workbench graph", around=sky.centre, limit=2).beyond == 3
    assert ("Tidy the cart", "changed", "shop/cart.py") in ties(
        kk.call("workbench graph", around=task)
    )

    repo.write({"src/shop/cart.py": None})
    left = kk.call("workbench graph", shown=[star.id for star in sky.entities], limit=0)
    assert {star.name for star in sky.entities} - {star.name for star in left.entities} == {"total"}


def test_a_symbols_page_has_its_code_and_only_what_is_known_of_it(kk):
    kk.sync()
    kk.remember("It is a fifth.", cite=["src/shop/tax.py:rate"])
    kk.remember("It does not round.", cite=["src/shop/tax.py:tax"])

    page = kk.call("workbench file", path="src/shop/tax.py", symbol="tax")

    assert (page.text.line, page.text.text) == (5, "def tax(cents):\n    return cents * rate()")
    assert [each.text for each in page.knowledge] == ["It does not round."]
    assert [(each.kind, each.name) for each in page.callees] == [("calls", "rate")]
    assert not kk.call("workbench file", path="src/shop/tax.py", symbol="gone").exists
    found = kk.call("workbench files", search="total", with_symbols=True).symbols
    assert [(each.path, each.name) for each in found] == [("src/shop/cart.py", "total")]


def test_no_page_shows_a_secret_or_a_file_that_is_not_the_projects(kk, repo, root):
    (root.parent / "outside.txt").write_text("private")
    (root / "link.txt").symlink_to(root.parent / "outside.txt")
    repo.write({".env": "A=1", "local.txt": "private", "a.py": "password = 'Tr0ub4dor-xyz'\n"})

    for path in (".env", "local.txt", "link.txt", "../outside.txt", ".git/config"):
        assert kk.call("workbench file", path=path).text is None
    assert kk.call("workbench file", path="a.py").text.text.startswith("password = '[redacted")


def test_a_note_shows_its_text_and_what_was_taken_from_it(kk, root):
    kk.call("import", path=str(root / "notes"))
    kk.call("ontology extract", apply=True)

    page = kk.call("workbench file", path="notes/billing.md")

    assert page.text.text == FILES["notes/billing.md"].rstrip()
    [rule] = page.taken
    assert "Never round twice" in rule.text
    [passage] = kk.call("workbench note", id=rule.id).origins
    assert [claim.id for claim in kk.call("workbench note", id=passage.id).taken] == [rule.id]


def test_a_stale_note_has_every_anchor_with_the_code_then_and_now(kk, repo):
    cites = ["src/shop/tax.py:rate", "src/shop/tax.py:tax", "src/shop/cart.py:total"]
    id = kk.remember("A fifth is added.", cite=cites).id
    repo.write({"src/shop/tax.py": f"# Taxes.\n{TAX.format(0.25)}", "src/shop/cart.py": None})

    anchors = {a.symbol: a for a in kk.call("workbench note", id=id).anchors}

    rate, total = anchors["rate"], anchors["total"]
    assert (rate.before.text[-3:], rate.now.text[-4:], rate.now.line) == ("0.2", "0.25", 2)
    assert (total.now, total.before.line, "removed" in total.stale) == (None, 4, True)
    assert (anchors["tax"].stale, rate.is_exact) == (None, True)

    kk.confirm(id)
    repo.write({"src/shop/tax.py": TAX.format(0.3)})
    rate = kk.call("workbench note", id=id).anchors[0]
    assert (rate.is_exact, rate.before.text[-3:]) == (False, "0.2")
