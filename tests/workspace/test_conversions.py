"""A file has changed when git says so, whatever stands between the disk and what git stores."""

import os
import shutil
import time

import pytest

from knowledge_kernel.workspace.checkout import LARGEST_HASHED, Checkout
from knowledge_kernel.workspace.git import Git

ROT13 = "tr a-zA-Z n-za-mN-ZA-M"


@pytest.fixture
def repo(repository, root):
    return repository(root).init()


@pytest.fixture
def cloned(repo, repository, tmp_path):
    def clone(**settings):
        options = (f"--config={name}={value}" for name, value in settings.items())
        repo.git("clone", "-q", *options, repo.root, tmp_path / "clone")
        return repository(tmp_path / "clone")

    return clone


def touch(file):
    os.utime(file, (time.time() + 5, time.time() + 5))


def assert_agrees_with_git(repo, folder=""):
    """The tree is the one that a commit of everything then has."""
    checkout = Checkout(repo.root / folder)
    before = checkout.tree()
    assert {path: checkout.file(path) for path in before.files} == before.files
    repo.git("add", "-A")
    assert checkout.tree().files == before.files
    repo.commit()
    assert checkout.committed(repo.git("rev-parse", "HEAD")) == before.files
    assert checkout.tree().edits == {}


@pytest.mark.parametrize("folder", ["", "app"])
@pytest.mark.parametrize(
    ("attributes", "autocrlf"),
    [
        ("*.bat text eol=crlf", "false"),
        ("* text=auto", "false"),
        ("", "true"),
        ("", "input"),
        ("* -text", "true"),
    ],
)
def test_line_endings_are_those_that_git_stores(repo, folder, attributes, autocrlf):
    repo.commit({"app/old.bat": "stored\r\n", "app/same.bat": "a\n"})
    repo.git("config", "core.autocrlf", autocrlf)
    repo.write({".gitattributes": attributes, "app/old.bat": "edited\r\n", "app/same.bat": "a\r\n"})
    repo.write({'app/"new\n.bat': "b\r\n", "app/binary.bat": "\0\r\n"})
    assert_agrees_with_git(repo, folder)
    shutil.rmtree(repo.root / "app")
    repo.git("checkout", ".")
    checkout = Checkout(repo.root / folder)
    files = checkout.tree().files
    assert checkout.checked_out(files) == checkout.read_now(files)


def test_an_encoding_and_an_ident_are_converted_both_ways(repo, root):
    repo.write(
        {".gitattributes": "*.ps1 working-tree-encoding=UTF-16LE\n*.c ident\n*.bat eol=crlf"}
    )
    (root / "app").mkdir()
    (root / "app/a.ps1").write_bytes("é\n".encode("utf-16-le"))
    repo.write({"app/a.c": "$Id: old $\n", "app/a.bat": "a\n", "app/a.txt": "a\n"})
    assert_agrees_with_git(repo)
    shutil.rmtree(root / "app")
    repo.git("checkout", ".")
    checkout = Checkout(root / "app")
    on_disk = {file.name: file.read_bytes() for file in (root / "app").iterdir()}
    assert checkout.checked_out(checkout.tree().files) == on_disk
    assert on_disk["a.bat"] == b"a\r\n"


@pytest.mark.slow
def test_a_file_in_lfs_is_its_pointer(repo, root, cloned):
    if not shutil.which("git-lfs"):
        pytest.skip("git-lfs is not installed")
    repo.git("lfs", "install", "--local", "--skip-repo")
    repo.write({".gitattributes": "*.bin filter=lfs -text", "a.bin": "one", "empty.bin": ""})
    (root / "large.bin").write_bytes(bytes(LARGEST_HASHED + 1))
    assert_agrees_with_git(repo)
    clone = cloned(**{"filter.lfs.process": "git-lfs filter-process"})
    checkout = Checkout(clone.root)
    assert (clone.root / "a.bin").read_text() == "one"
    assert checkout.tree().edits == {}
    for name in ("a.bin", "empty.bin", "large.bin"):
        touch(clone.root / name)
    assert checkout.tree().edits == {}
    assert checkout.read(checkout.tree(), ["a.bin"]) == {"a.bin": b"one"}

    base = {"a.bin": checkout.tree().files["a.bin"]}
    clone.write({"a.bin": "two"})
    assert list(checkout.tree().edits) == ["a.bin"]
    assert checkout.checked_out(base) == {"a.bin": b"one"}
    shutil.rmtree(clone.root / ".git/lfs/objects")
    assert checkout.checked_out(base) == {}
    assert_agrees_with_git(clone)


@pytest.mark.parametrize("seen_before", [True, False])
def test_a_file_under_another_filter_is_known_without_running_it(
    repo, cloned, tmp_path, seen_before
):
    program = f"touch {tmp_path}/ran; {ROT13}"
    repo.commit({".gitattributes": "*.txt filter=rot", "a.txt": "one"})
    clone = cloned(**{"filter.rot.clean": program, "filter.rot.smudge": program})
    (tmp_path / "ran").unlink()

    def edits():
        return list(Checkout(clone.root).tree().edits)

    assert not seen_before or edits() == []
    touch(clone.root / "a.txt")
    assert edits() == []
    clone.write({"a.txt": "two"})
    assert edits() == ["a.txt"]
    clone.write({"a.txt": "bar"})
    assert edits() == []
    checkout = Checkout(clone.root)
    assert list(checkout.checked_out(checkout.tree().files)) == [".gitattributes"]
    assert not (tmp_path / "ran").exists()


def test_modes_and_links_are_kept_where_the_disk_has_none(repo, root, cloned):
    repo.write({"run.sh": "a", "a.txt": "a"})
    (root / "run.sh").chmod(0o755)
    (root / "link").symlink_to("a.txt")
    repo.commit()
    clone = cloned(**{"core.symlinks": "false"})
    clone.git("config", "core.fileMode", "false")
    clone.write({"run.sh": "b", "new.sh": "c", "link": "run.sh"})
    (clone.root / "run.sh").chmod(0o644)
    (clone.root / "new.sh").chmod(0o755)
    assert_agrees_with_git(clone)
    checkout = Checkout(clone.root)
    assert checkout.read_links(checkout.tree().files) == {"link": b"run.sh"}


def test_the_users_settings_do_not_change_the_form_of_an_answer(repo, monkeypatch):
    repo.commit({"a": "1\n\n2\n", "b": "1\n"}).commit({"a": "1\n\n3\n", "b": None, "c": "1\n"})
    questions = [("log", "-p"), ("log", "--raw", "--", "c"), ("diff", "HEAD~1")]
    plain = [Git(repo.root).run(*question) for question in questions]
    for setting in [
        "color.diff=always",
        "log.showRoot=false",
        "log.follow=true",
        "log.decorate=full",
        "diff.noprefix=true",
        "diff.mnemonicPrefix=true",
        "diff.context=0",
        "diff.renames=false",
        "diff.suppressBlankEmpty=true",
    ]:
        repo.git("config", *setting.split("="))
    monkeypatch.setenv("GIT_CONFIG_PARAMETERS", "'color.diff=always'")
    assert [Git(repo.root).run(*question) for question in questions] == plain


def test_settings_in_the_environment_are_passed_on(repo, monkeypatch):
    for name, value in {"COUNT": "1", "KEY_0": "safe.directory", "VALUE_0": "/srv/shop"}.items():
        monkeypatch.setenv(f"GIT_CONFIG_{name}", value)
    assert Git(repo.root).line("config", "safe.directory") == "/srv/shop"


def test_a_git_that_reads_no_settings_from_the_environment_runs_no_filter(
    repo, tmp_path, monkeypatch
):
    """As every version before 2.31 does."""
    repo.commit({".gitattributes": "* filter=a", "a": "1"}).write({"a": "2"})
    repo.git("config", "filter.a.clean", f"touch {tmp_path}/ran; cat")
    (old := tmp_path / "bin/git").parent.mkdir()
    old.write_text(f'#!/bin/sh\nunset GIT_CONFIG_COUNT\nexec {shutil.which("git")} "$@"\n')
    old.chmod(0o755)
    monkeypatch.setenv("PATH", f"{old.parent}:{os.environ['PATH']}")
    assert list(Checkout(repo.root).tree().edits) == ["a"]
    assert not (tmp_path / "ran").exists()
