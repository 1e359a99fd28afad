import os

import pytest

from knowledge_kernel.workspace.checkout import Checkout, Checkouts

IGNORING = {
    ".gitignore": "*.log\n/build/\n",
    "web/.gitignore": "out/\n!keep.log\n",
    **dict.fromkeys(["a.py", "a.log", "build/x", "web/out/x.js", "web/keep.log", "out/y"], "x"),
    "pkg/__pycache__/a.pyc": "x",
}


@pytest.fixture
def repo(repository, root):
    return repository(root).init()


@pytest.mark.parametrize("state", ["plain", "no commit", "committed", "detached"])
def test_the_tree_is_what_git_would_offer_to_track(repository, root, state):
    repo = repository(root).write(IGNORING)
    if state != "plain":
        repo.init().write({".git/info/exclude": "mine.txt\n__pycache__/\n", "mine.txt": "x"})
    if state in ("committed", "detached"):
        repo.commit()
    if state == "detached":
        repo.git("checkout", "-q", "--detach")
    files = Checkout(root).tree().files
    assert sorted(files) == [".gitignore", "a.py", "out/y", "web/.gitignore", "web/keep.log"]
    assert files["a.py"].id == repo.git("hash-object", "a.py")


def test_edits_deletions_modes_and_links_are_changes(repo, root):
    repo.commit(dict.fromkeys(["edit", "gone", "mode", "same", "sp ace\n.txt"], "1"))
    checkout = Checkout(root)
    before = checkout.tree()
    assert checkout.tree() is before
    repo.write({"edit": "2", "gone": None, "same": "1", "sp ace\n.txt": "2", "new/é": "3"})
    (root / "mode").chmod(0o755)
    (root / "link").symlink_to("edit")
    (root / os.fsdecode(b"caf\xe9")).write_text("x")
    after = checkout.tree()
    changed = ["caf\\udce9", "edit", "gone", "link", "mode", "new/é", "sp ace\n.txt"]
    assert list(after.changes_since(before)) == changed
    assert checkout.read(after, ["edit", "same", "link", "gone"]) == {"edit": b"2", "same": b"1"}
    repo.commit()
    assert checkout.tree().key == after.key


@pytest.mark.parametrize("mark", ["--assume-unchanged", "--skip-worktree"])
def test_an_edit_that_git_status_hides_is_seen(repo, root, mark):
    repo.commit({"a": "1", "b": "1"})
    checkout = Checkout(root)
    before = checkout.tree()
    repo.git("update-index", mark, "a", "b")
    repo.write({"a": "2", "b": None})
    assert list(checkout.tree().changes_since(before)) == ["a", "b"]


def test_a_sparse_shallow_clone_has_deleted_nothing(repo, repository, tmp_path):
    repo.commit({"in/a": "1", "out/b": "2"}).commit({"in/a": "3"})
    clone = tmp_path / "clone"
    repo.git("clone", "-q", "--depth=1", "--sparse", repo.root.as_uri(), clone)
    repository(clone).git("sparse-checkout", "set", "in")
    checkout = Checkout(clone)
    assert checkout.tree().edits == {}
    assert checkout.read(checkout.tree(), ["out/b"]) == {"out/b": b"2"}


def test_a_submodule_is_entered_and_another_checkout_is_not(repo, repository, root, tmp_path):
    library = repository(tmp_path / "library").init().commit({"lib.py": "1", "other.py": "2"})
    repo.git("submodule", "add", "-q", library.root, "vendor")
    repo.commit().worktree(root / "trees" / "feature")
    repo.write({"vendor/lib.py": "3"})
    checkout = Checkout(root)
    tree = checkout.tree()
    assert sorted(tree.files) == [".gitmodules", "vendor/lib.py", "vendor/other.py"]
    assert list(tree.edits) == ["vendor/lib.py"]
    assert checkout.blobs(tree.committed)["vendor/lib.py"] == b"1"


def test_a_subfolder_is_a_root_of_its_own(repo, root):
    repo.commit({"pkg/a": "1", "top": "1", ".gitignore": "hidden/"})
    repo.write({"pkg/b": "2", "top": "2", "hidden/c": "3"})
    assert sorted(Checkout(root / "pkg").tree().files) == ["a", "b"]
    assert sorted(Checkout(root / "hidden").tree().files) == ["c"]


def test_no_program_of_the_configuration_runs(repo, root, tmp_path):
    repo.commit({".gitattributes": "* filter=a=b.c\n", "a": "1"})
    program = f"touch {tmp_path}/ran; cat"
    for name in ("core.fsmonitor", "filter.a=b.c.clean", "filter.a=b.c.process"):
        repo.git("config", name, program)
    repo.git("config", "filter.a=b.c.required", "true")
    repo.write({"a": "2"})
    assert list(Checkout(root).tree().edits) == ["a"]
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("in_git", [False, True])
def test_an_edit_that_keeps_size_and_time_is_seen_by_the_next_daemon(
    repository, root, tmp_path, in_git
):
    folder = repository(root).write({"a.txt": "one"})
    if in_git:
        folder.init().commit()
    before, first = (root / "a.txt").stat(), Checkouts(tmp_path / "saved")
    old = first.at(root, None).tree()
    first.close()

    folder.write({"a.txt": "two"})
    os.utime(root / "a.txt", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert list(Checkouts(tmp_path / "saved").at(root, None).tree().changes_since(old)) == ["a.txt"]
