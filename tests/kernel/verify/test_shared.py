"""``kk check`` on the files that a real store has shared."""

import pytest


@pytest.fixture
def kk(repo, kk):
    repo.commit()
    kk.share()
    return kk


def stale(report):
    return [finding.message for finding in report.remarks if finding.kind == "stale"]


def test_it_protects_what_the_store_protects(kk, repo, check):
    for name in ("Billing", "Search"):
        kk.ontology.claim.set(name, "a/b", "Keep it.", kind="constraint", paths=[f"{name}/"])
    kk.ontology.link.create("shop", "uses", "billing", reason="It does.")
    kk.rule.add("Keep the schema.", protect=["*.{sql,ddl}"])
    paths = ["Billing/a", "Search/a", "a.ddl", "a.py", "ledger/a"]
    repo.commit().write(dict.fromkeys(paths, ""))
    denied = [path for path in paths if not kk.policy.verdict([path]).permitted]
    assert [finding.path for finding in check("HEAD").failures] == denied
    assert denied == ["Billing/a", "a.ddl", "ledger/a"]


def test_knowledge_is_stale_until_the_change_confirms_it(kk, repo, check):
    id = kk.remember("The rate is a whole number.", cite=["tax.py:rate"], share=True).id
    repo.commit().write({"tax.py": "def rate():\n    return 20\n\n\ndef other(): ...\n"})
    assert stale(check("HEAD")) == []
    repo.write({"tax.py": "def rate():\n    return 20.0\n"})
    [said] = stale(check("HEAD"))
    assert said == "The rate is a whole number.\nrate in tax.py was changed by this change."
    repo.commit().write({"other.py": ""})
    assert (stale(check("HEAD")), len(stale(check("HEAD~1")))) == ([], 1)
    kk.confirm(id)
    assert stale(check("HEAD~1")) == []


def test_a_symbol_is_followed_out_of_a_file_that_the_change_leaves_alone(kk, repo, check):
    kk.remember("The rate is a whole number.", cite=["tax.py:rate"], share=True)
    moved = {"tax.py": "from rates import rate\n", "rates.py": "def rate():\n    return 20\n"}
    repo.commit().commit(moved).write({"rates.py": "def rate():\n    return 20.0\n"})
    [said] = stale(check("HEAD"))
    assert said.endswith("It is now in rates.py.")
