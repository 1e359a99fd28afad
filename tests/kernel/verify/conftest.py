"""A repository whose main branch has rules, and a branch off it. No store is ever made."""

import pytest

from knowledge_kernel.kernel.verify.check import command

LEDGER_RULE, TAX_RULE = ".kk/knowledge/ledger.toml", ".kk/knowledge/tax.toml"
FILES = {
    ".kk/config.toml": 'name = "shop"\nbackend = "local"\n',
    ".kk/policy.yaml": 'write:\n  immutable: ["/vendor/"]\n  human_gate: ["/deploy/"]\n',
    ".kk/knowledge/format.toml": "format = 1\n",
    LEDGER_RULE: 'rule = "The ledger is never edited."\nprotect = ["ledger/"]\n',
    TAX_RULE: 'rule = "Tax is 20%."\nfor = ["tax.{py,js}"]\ncheck = "sh verify.sh"\n',
    "AGENTS.md": "- Use tabs.\n",
    "api/AGENTS.md": "- Version each route.\n",
    "ledger/2024.csv": "1\n",
    "tax.py": "def rate():\n    return 20\n",
    "verify.sh": "grep 20 tax.py || { echo wrong rate; exit 3; }\n",
    "tests/test_tax.py": "assert True\n",
}


@pytest.fixture
def repo(root, repository):
    repo = repository(root).init().commit(FILES)
    repo.git("checkout", "-qb", "work")
    return repo


@pytest.fixture
def on_main(repo):
    """Commits files to main, and with ``merged`` to the branch as well."""

    def commit(files, *, merged=True):
        repo.git("checkout", "-q", "main")
        repo.commit(files).git("checkout", "-q", "work")
        if merged:
            repo.git("merge", "-q", "main")

    return commit


@pytest.fixture
def check(repo, monkeypatch):
    def run(base="main", *, cwd=repo.root, staged=False, backend=None, fail_on=(), seconds=60):
        monkeypatch.chdir(cwd)
        request = command.Request(None, base, staged, backend, frozenset(fail_on), seconds)
        return command.check(request, lambda *_: None)

    return run
