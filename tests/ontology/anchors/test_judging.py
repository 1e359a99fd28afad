import shutil
from collections import namedtuple

import pytest

from knowledge_kernel.codegraph.code import Code
from knowledge_kernel.codegraph.symbols.fingerprints import fingerprints, tokens_of
from knowledge_kernel.ontology.anchors.judging import Judge
from knowledge_kernel.sources.sharing.format import SharedAnchor
from knowledge_kernel.workspace.checkout import Checkout

Stored = namedtuple("Stored", "path symbol fingerprint blob head")

TAX = "def compute_tax(amount):\n    return amount * 0.2\n"


@pytest.fixture
def tax(kk):
    return kk.remember("Tax is a fifth.", cite=["shop/cart.py:compute_tax"]).id


@pytest.fixture
def whole(kk):
    return kk.remember("The cart is simple.", cite=["shop/cart.py"]).id


@pytest.fixture(params=["write", "commit"])
def change(request, repo):
    return getattr(repo, request.param)


def test_the_reason_names_the_edit_and_then_the_commit(tax, repo, cart, stale):
    repo.commit({"shop/cart.py": cart.replace("41", "42")}, "Edit a neighbour")
    repo.write({"shop/cart.py": cart.replace("0.2", "0.25")})
    changed = "compute_tax in shop/cart.py was changed by"
    assert stale() == {tax: f"{changed} an edit that is not committed."}
    commit = repo.commit({}, "Raise the tax").git("rev-parse", "--short=7", "HEAD")
    repo.commit({"shop/cart.py": cart.replace("0.2", "0.25").replace("41", "43")})
    repo.write({"shop/cart.py": cart.replace("0.2", "0.25")})
    assert stale() == {tax: f'{changed} commit {commit} "Raise the tax".'}


def test_a_removal_is_laid_to_the_commit_that_removed_it(tax, repo, cart, stale):
    repo.commit({"shop/cart.py": cart.replace("0.2", "0.25")}, "Raise the tax")
    repo.commit({"shop/cart.py": cart.replace(TAX, "")}, "Drop the tax")
    assert "was removed by commit" in stale()[tax]
    assert "Drop the tax" in stale()[tax]


def test_editing_a_neighbour_changes_the_file_and_not_the_symbol(tax, whole, change, cart, stale):
    change({"shop/cart.py": cart.replace("41", "42")})
    assert list(stale()) == [whole]


def test_reformatting_and_reordering_are_no_change(tax, whole, change, cart, stale):
    wrapped = "def compute_tax(\n  amount,\n):\n  # A fifth.\n  return (amount*0.2)\n"
    change({"shop/cart.py": wrapped + cart.replace(TAX, "")})
    assert stale() == {}


def test_renaming_the_file_is_no_change(tax, whole, change, cart, stale):
    change({"shop/cart.py": None, "store/basket.py": f"# Moved.\n{cart}"})
    assert stale() == {}


def test_a_moved_function_is_followed(tax, kk, change, cart, stale):
    change({"shop/cart.py": cart.replace(TAX, ""), "shop/tax.py": TAX})
    assert stale() == {}
    change({"shop/tax.py": TAX.replace("0.2", "0.25")})
    assert "was changed by" in stale()[tax]
    assert stale()[tax].endswith("It is now in shop/tax.py.")
    assert kk.confirm(tax).anchors == ["shop/tax.py:compute_tax"]


def test_a_renamed_file_that_then_changes_is_stale(whole, repo, cart, stale):
    repo.commit({"shop/cart.py": None, "shop/basket.py": cart}, "Rename")
    repo.commit({"shop/basket.py": cart.replace("41", "42")}, "Count again")
    assert '"Count again". It is now in shop/basket.py.' in stale()[whole]


def test_a_namesake_that_was_always_there_is_another_function(kk, repo, cart, stale):
    repo.commit({"old.py": "def compute_tax(): ...\n"})
    id = kk.remember("Tax is a fifth.", cite=["shop/cart.py:compute_tax"]).id
    repo.commit({"shop/cart.py": cart.replace(TAX, "")})
    assert "was removed by commit" in stale()[id]


def test_each_branch_and_worktree_has_its_own_answer(tax, client, repo, cart, stale, tmp_path):
    other = repo.worktree(tmp_path / "other")
    repo.git("switch", "-c", "feature")
    repo.commit({"shop/cart.py": cart.replace("0.2", "0.25")})
    assert list(stale()) == [tax]
    assert client(cwd=other.root).stale().stale == []
    repo.git("switch", "main")
    assert stale() == {}


def test_no_commit_is_blamed_on_a_branch_that_never_had_it(kk, repo, stale):
    repo.git("switch", "-c", "feature")
    repo.commit({"new.py": "def ship(): ...\n"})
    id = kk.remember("It ships.", cite=["new.py:ship"]).id
    repo.git("switch", "main")
    assert stale() == {id: "ship in new.py is missing in this checkout."}


def test_no_edit_is_blamed_in_a_worktree_that_has_none(kk, client, repo, cart, tmp_path):
    other = client(cwd=repo.worktree(tmp_path / "other").root)
    repo.write({"shop/cart.py": cart.replace("0.2", "0.25")})
    kk.remember("compute_tax takes a quarter.")
    assert other.stale().stale[0].reason.endswith("that this checkout does not have.")


def test_a_version_that_was_never_committed_is_overtaken_by_a_commit_too(kk, repo, cart, stale):
    repo.write({"shop/cart.py": cart.replace("0.2", "0.25")})
    id = kk.remember("compute_tax takes a quarter.").id
    repo.commit({"shop/cart.py": cart.replace("0.2", "0.3")}, "Raise the tax")
    assert "Raise the tax" in stale()[id]


def test_a_change_that_was_undone_is_not_blamed(tax, repo, cart, stale):
    repo.commit({"shop/cart.py": None}, "Move it away").commit({"shop/cart.py": cart})
    repo.commit({"shop/cart.py": cart.replace("0.2", "0.25")}, "Raise the tax")
    assert "Raise the tax" in stale()[tax]


def test_a_folder_is_stale_once_it_is_gone(kk, repo, stale):
    id = kk.remember("The code is here.", cite=["shop"]).id
    repo.commit({"shop/cart.py": None, "shop/new.py": ""})
    assert stale() == {}
    repo.commit({"shop/new.py": None}, "Close the shop")
    assert "Close the shop" in stale()[id]


class TestAPlainFolder:
    @pytest.fixture
    def repo(self, repo):
        shutil.rmtree(repo.root / ".git")
        return repo

    def test_edits_and_moves_are_told_apart(self, tax, repo, cart, stale):
        repo.write({"shop/cart.py": cart.replace(TAX, ""), "tax.py": TAX})
        assert stale() == {}
        repo.write({"tax.py": None})
        assert stale() == {tax: "compute_tax in shop/cart.py was removed by an edit."}


HOSTS = "HOSTS = ['a']\nHOSTS += ['b']\nPORT = 1\n"


@pytest.mark.parametrize("edited", [HOSTS.replace("'b'", "'c'"), "HOSTS = ['a']\nPORT = 1\n"])
@pytest.mark.parametrize("kept", ["in the store", "before its commit", "in a shared file"])
def test_an_anchor_of_0_2_0_holds_until_the_meaning_changes(repo, kept, edited):
    repo.commit({"a.py": "HOSTS = ['a']\n" if kept != "before its commit" else ""})
    tokens = tokens_of(fingerprints("a.py", HOSTS.encode())["HOSTS"])
    early = Checkout(repo.write({"a.py": HOSTS + "# Never committed.\n"}).root).tree()
    repo.commit({"a.py": HOSTS, ".kk/knowledge/a.yaml": f"fingerprint: {tokens}\n"})
    tree = early if kept == "before its commit" else Checkout(repo.root).tree()
    anchor = SharedAnchor("a.py", "HOSTS", True, tokens)
    if kept != "in a shared file":
        anchor = Stored("a.py", "HOSTS", tokens, tree.files["a.py"].id, tree.head)

    def holds(text):
        code = Code(Checkout(repo.commit({"a.py": text}).root))
        return Judge(code, code.tree).verdict(anchor).holds

    assert holds(HOSTS.replace("PORT = 1", "PORT = 2"))
    assert not holds(edited)


def test_an_anchor_of_0_2_0_whose_file_is_lost_is_stale_where_there_is_doubt(tmp_path):
    (tmp_path / "a.py").write_text(HOSTS)
    code, prints = Code(Checkout(tmp_path)), fingerprints("a.py", HOSTS.encode())
    anchors = [Stored("a.py", n, tokens_of(prints[n]), "0" * 40, None) for n in ("PORT", "HOSTS")]
    assert [Judge(code, code.tree).verdict(each).holds for each in anchors] == [True, False]
