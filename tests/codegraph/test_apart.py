from knowledge_kernel.codegraph import apart
from knowledge_kernel.codegraph.cache import Cache
from knowledge_kernel.codegraph.code import Code
from knowledge_kernel.workspace.checkout import Checkout


def test_another_process_lists_the_same_references(root, repository, tmp_path, monkeypatch):
    monkeypatch.setattr(apart, "_WORTH_A_PROCESS", 0)
    repo = repository(root).init().commit({"tax.py": "def tax(): ...\n"})
    repo.write({"bill.py": "from tax import tax\ndef total():\n    tax()\n"})
    code = Code(Checkout(root), cache=Cache(tmp_path / "cache"))
    expected = [("bill.py", "total", 3, "calls", True, "tax.py", "tax")]
    assert list(apart.all_references(code)) == expected
    assert "references" not in vars(code)
    assert list(code.references.all()) == expected
