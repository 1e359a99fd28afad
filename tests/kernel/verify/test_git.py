"""Which change is judged: what is staged, a merge, a submodule, a clone that lacks history."""

import re
import shlex
import shutil

import pytest

LEDGER, WRONG = {"ledger/2024.csv": "2\n"}, {"tax.py": "RATE = 19\n"}


def kinds(report):
    return [finding.kind for finding in report.failures]


def follow(repo, error):
    """Run the command that the error's hint gives."""
    repo.git(*shlex.split(re.search("`git (.*?)(?: > /dev/null)?`", error.hint)[1]))


def test_staged_judges_the_index_and_checks_its_files(repo, check):
    repo.write(WRONG).git("add", "tax.py")
    repo.write({"tax.py": "RATE = 20\n", **LEDGER})
    assert kinds(check("HEAD", staged=True)) == ["check"]
    repo.git("add", "tax.py")
    repo.write(WRONG)
    assert kinds(check("HEAD", staged=True)) == []
    assert (repo.root / "tax.py").read_text() == WRONG["tax.py"]


def test_staged_with_a_base_takes_in_the_branchs_commits(repo, check):
    repo.commit(LEDGER)
    assert (kinds(check("HEAD", staged=True)), kinds(check(staged=True))) == ([], ["protected"])


def test_the_first_commit_can_be_checked(repository, tmp_path, check):
    new = repository(tmp_path / "new").init().write({"a.py": ""})
    new.git("add", "-A")
    assert check("HEAD", cwd=new.root, staged=True).changed == ("a.py",)


@pytest.mark.parametrize("base", ["HEAD", "main"])
def test_what_a_merge_brings_in_is_not_the_committers(repo, on_main, check, base):
    on_main(LEDGER, merged=False)
    repo.commit({"a.py": ""}).git("merge", "--no-commit", "main")
    assert kinds(check(base, staged=True)) == []
    repo.write({"ledger/2024.csv": "3\n"}).git("add", "-A")
    assert kinds(check(base, staged=True)) == ["protected"]


@pytest.mark.parametrize("attribute", ["filter=lfs -text", "text eol=crlf"])
def test_a_protected_file_that_git_converts_is_unchanged_in_a_clone(
    repo, check, tmp_path, attribute
):
    if not shutil.which("git-lfs"):
        pytest.skip("git-lfs is not installed")
    lfs, clone = ("filter.lfs.process", "git-lfs filter-process"), tmp_path / "clone"
    repo.git("config", *lfs)
    repo.commit({".gitattributes": f"*.csv {attribute}", **LEDGER})
    repo.git("clone", "-q", "--config", "=".join(lfs), repo.root, clone)
    assert check("HEAD", cwd=clone).changed == ()
    (ledger := clone / "ledger/2024.csv").write_bytes(ledger.read_bytes())
    assert check("HEAD", cwd=clone).changed == ()
    ledger.write_bytes(ledger.read_bytes().replace(b"2", b"3"))
    assert kinds(check("HEAD", cwd=clone)) == ["protected"]


def test_a_submodule_that_is_not_checked_out_counts(repo, check):
    repo.write({".gitmodules": ""}).git("add", "-A")
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},vendor/library")
    repo.git("commit", "-m", "Add a library")
    assert [finding.path for finding in check().failures] == ["vendor/library"]


@pytest.mark.parametrize(
    ("base", "options"),
    [
        ("origin/main", []),
        ("origin/main", ["--no-single-branch"]),
        ("main", []),
        ("HEAD~2", []),
        (40, []),
        (10, []),
    ],
)
def test_a_shallow_clone_gets_the_command_that_mends_it(
    repo, on_main, repository, tmp_path, check, refused, base, options
):
    on_main({"b.py": ""}, merged=False)
    repo.commit(LEDGER).commit({"a.py": ""})
    base = repo.git("rev-parse", "main")[:base] if isinstance(base, int) else base
    repo.git("clone", "--depth=1", *options, repo.root.as_uri(), tmp_path / "ci")
    clone = repository(tmp_path / "ci")
    follow(clone, refused("shallow_clone", check, base, cwd=clone.root))
    assert check(base, cwd=clone.root).changed == ("a.py", "ledger/2024.csv")


def test_a_partial_clone_is_not_taken_for_one_without_rules(
    repo, repository, tmp_path, check, refused
):
    repo.commit({".kk/knowledge/ledger.toml": None, **LEDGER})
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", "--filter=blob:none", repo.root.as_uri(), tmp_path / "ci")
    clone = repository(tmp_path / "ci")
    follow(clone, refused("partial_clone", check, "origin/main", cwd=clone.root))
    assert kinds(check("origin/main", cwd=clone.root)) == ["protected"]


def test_a_base_that_is_none_is_refused(repo, tmp_path, check, refused):
    for base in ("mian", "--output=x", "main\nHEAD", "main:tax.py"):
        refused("unknown_base", check, base)
    refused("not_a_repository", check, cwd=tmp_path)
    repo.git("clone", ".", tmp_path / "clone")
    assert "--base origin/main" in refused("unknown_base", check, cwd=tmp_path / "clone").hint
    repo.git("checkout", "--orphan", "other")
    repo.commit(message="Start afresh")
    refused("no_merge_base", check)
