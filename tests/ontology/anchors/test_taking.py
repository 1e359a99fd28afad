import pytest


@pytest.mark.parametrize(
    ("text", "anchors"),
    [
        ("compute_tax rounds down.", ["shop/cart.py:compute_tax"]),
        ("Call `slugify` first.", ["shop/cart.py:slugify"]),
        ("total() is slow", ["shop/cart.py:Cart.total"]),
        ("Cart.total is slow, and `Cart` is big.", ["shop/cart.py:Cart.total"]),
        ("See `shop.cart.compute_tax`.", ["shop/cart.py:compute_tax"]),
        ("`LIMIT` is 3.", ["shop/cart.py:LIMIT"]),
        ("`total` in shop/cart.py is slow.", ["shop/cart.py:Cart.total"]),
        ("See shop/cart.py::Cart::total.", ["shop/cart.py:Cart.total"]),
        ("Tests are set up in tox.ini.", ["tox.ini"]),
        ("Prices are in cart.py, at ./shop/cart.py:12.", ["shop/cart.py"]),
        ("The code is in shop/.", ["shop/"]),
        ("The total of a cart is its main limit.", []),
        ("Never push to `main`.", []),
        ("See https://example.com/shop/cart.py and other/cart.py.", []),
        ("`other.compute_tax` and `Basket.total` are not ours.", []),
    ],
)
def test_a_text_is_anchored_to_what_it_plainly_names(kk, text, anchors):
    assert kk.remember(text).anchors == anchors


def test_a_name_with_two_definitions_needs_its_file(kk, repo):
    assert kk.remember("compute_tax is old.").anchors
    repo.write({"shop/other.py": "def compute_tax(): ...\n"})
    assert kk.remember("compute_tax rounds.").anchors == []
    assert kk.remember("compute_tax in other.py rounds.").anchors == ["shop/other.py:compute_tax"]


@pytest.mark.parametrize(
    ("cite", "anchor"),
    [
        ("shop/cart.py", "shop/cart.py"),
        ("./shop/cart.py:total", "shop/cart.py:Cart.total"),
        ("cart.py:Cart.total", "shop/cart.py:Cart.total"),
        ("shop/cart.py:6", "shop/cart.py:Cart.total"),
        ("../shop", "shop/"),
    ],
)
def test_a_citation_starts_at_the_callers_folder_or_the_root(client, root, cite, anchor):
    assert client(cwd=root / "shop").remember("It is slow.", cite=[cite]).anchors == [anchor]


def test_a_wrong_citation_stores_nothing(kk, repo, refused):
    repo.write({"two.py": "class A:\n def f(s): 1\nclass B:\n def f(s): 2\n"})
    assert "shop/cart.py" in refused("unknown_path", kk.remember, "A", cite=["cart.py"]).hint
    refused("unknown_path", kk.remember, "A", cite=["../outside.py"])
    error = refused("unknown_symbol", kk.remember, "A", cite=["shop/cart.py:compute_tx"])
    assert "compute_tax" in error.hint
    assert "A.f, B.f" in refused("ambiguous_symbol", kk.remember, "A", cite=["two.py:f"]).hint
    assert kk.cypher("MATCH (m:Memory) RETURN count(m)").rows == [[0]]


def test_a_claims_next_version_keeps_what_it_cited(kk, repo, cart, stale):
    kk.ontology.claim.set("Shop", "tax/rate", "a fifth", cite=["shop/cart.py:compute_tax"])
    repo.write({"shop/cart.py": cart.replace("0.2", "0.25")})
    second = kk.ontology.claim.set("Shop", "tax/rate", "a quarter").id
    assert stale() == {}
    repo.write({"shop/cart.py": cart.replace("0.2", "0.5")})
    assert list(stale()) == [second]


def test_a_rule_that_names_a_file_is_stale_only_once_that_is_gone(kk, repo, stale):
    rule = kk.rule.add("List each Python version in tox.ini.").id
    repo.write({"tox.ini": "[tox]\nenvlist = py314\n"})
    assert stale() == {}
    repo.write({"tox.ini": None})
    assert list(stale()) == [rule]


def test_imported_notes_are_anchored(kk, repo, cart, stale, tmp_path):
    (tmp_path / "notes.jsonl").write_text('{"text": "compute_tax takes a fifth."}\n')
    kk.call("import", path=str(tmp_path / "notes.jsonl"))
    repo.write({"shop/cart.py": cart.replace("0.2", "0.25")})
    kk.call("import", path=str(tmp_path / "notes.jsonl"))
    assert len(stale()) == 1


def test_confirming_takes_the_anchors_anew_and_drops_what_is_gone(kk, repo, cart, stale):
    id = kk.remember("compute_tax is tested through tox.ini.").id
    repo.commit({"shop/cart.py": cart.replace("0.2", "0.25"), "tox.ini": None})
    confirmed = kk.confirm(id)
    assert confirmed.anchors == ["shop/cart.py:compute_tax"]
    assert "tox.ini is gone" in confirmed.notices[0]
    assert stale() == {}
    repo.write({"shop/cart.py": cart})
    assert list(stale()) == [id]


def test_another_scopes_memory_is_neither_listed_nor_confirmed(kk, client, repo, stale, refused):
    other = client(agent="other")
    id = other.remember("Tests run with tox.", cite=["tox.ini"]).id
    repo.write({"tox.ini": None})
    assert stale() == {}
    assert [entry.id for entry in other.stale().stale] == [id]
    refused("not_found", kk.confirm, id)


def test_a_memory_replaces_the_one_that_it_is_told_of(kk, repo, stale, refused):
    old = kk.remember("Tests run with tox.", cite=["tox.ini"]).id
    repo.write({"tox.ini": None})
    assert kk.remember("Deploys go out on Tuesdays.").similar is None
    new = kk.remember("Tests run with nox.")
    assert new.similar.id == old
    assert f"--replaces {old}" in new.notices[0]
    assert kk.remember("Tests run with nox.", replaces=old).id == new.id
    assert old not in [hit.id for hit in kk.recall("how do tests run?").results]
    assert stale() == {}
    assert kk.cypher("MATCH (a)-[:REPLACES]->(b) RETURN a.id, b.id").rows == [[new.id, old]]
    refused("already_replaced", kk.remember, "Tests run with make.", replaces=old)
    refused("not_recalled", kk.confirm, old)
    refused("not_found", kk.remember, "Other.", replaces="mem_0")
    claim = kk.ontology.claim.set("Shop", "tests/runner", "tox").id
    refused("not_a_memory", kk.remember, "Other.", replaces=claim)


@pytest.mark.slow
def test_anchors_come_in_with_an_export(kk, repo, stale, cli_in, tmp_path):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    (elsewhere / "tox.ini").write_text("[tox]\nskipsdist = true\n")
    other = cli_in(elsewhere)
    other.run("init", "--backend", "local")
    other.run("remember", "Tests run with tox.", "--cite", "tox.ini")
    other.run("export", "all.jsonl")
    kk.remember("This store is in use.")

    assert kk.call("import", path=str(elsewhere / "all.jsonl")).problems == []
    assert len(stale()) == 1


def test_an_erased_memory_has_no_anchors(kk, operator):
    operator.forget(kk.remember("Tests run with tox.", cite=["tox.ini"]).id, erase=True)
    assert kk.cypher("MATCH (a:Anchor) RETURN a.path").rows == []
