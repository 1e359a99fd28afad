import pytest

from knowledge_kernel.workspace.git import Git
from knowledge_kernel.workspace.history import ChangedPath, read_commits, revisions, through_renames

BODY = "".join(f"line {number}\n" for number in range(40))


@pytest.fixture
def repo(repository, tmp_path):
    return repository(tmp_path / "origin").init()


def history(root, limit=100):
    git = Git(root)
    return read_commits(git, revisions(git, git.line("rev-parse", "HEAD"), limit))


def test_commits_come_newest_first_with_their_changes(repo):
    repo.commit({"a.py": BODY, "b.py": "b"}, "Start")
    repo.commit({}, "Nothing")
    repo.commit({"a.py": None, "ü c.py": f"{BODY}more", "b.py": None}, "Move\n\nAnd say why.")
    moved, empty, first = history(repo.root)
    assert moved.message == "Move\n\nAnd say why."
    assert set(moved.changes) == {ChangedPath("R", "ü c.py", "a.py"), ChangedPath("D", "b.py")}
    assert (empty.message, empty.changes) == ("Nothing", [])
    assert first.changes == [ChangedPath("A", "a.py"), ChangedPath("A", "b.py")]
    assert [commit.id for commit in history(repo.root, 2)] == [moved.id, empty.id]


def test_a_merge_and_a_commit_without_a_message_are_read(repo):
    repo.commit({"a.py": "a"}).git("checkout", "-qb", "side")
    repo.write({"b.py": "b"}).git("add", "b.py")
    repo.git("commit", "--allow-empty-message", "-m", "")
    repo.git("checkout", "-q", "main")
    repo.git("merge", "--no-ff", "-m", "Merge", "side")
    merge, silent, _ = history(repo.root)
    assert merge.changes == []
    assert (silent.message, silent.changes) == ("", [ChangedPath("A", "b.py")])


def test_a_file_is_followed_through_renames_and_one_that_is_made_again_keeps_its_commits(repo):
    repo.commit({"a.py": BODY}).commit({"a.py": None, "b.py": BODY})
    repo.commit({"b.py": None, "c.py": BODY}).commit({"a.py": "new"})
    changed, renamed = through_renames(commit.changes for commit in history(repo.root))
    assert changed == [["a.py"], ["c.py"], ["c.py"], ["c.py", "a.py"]]
    assert renamed == {"a.py": "c.py", "b.py": "c.py"}


def test_the_edge_of_a_shallow_clone_did_not_add_every_file(repo, tmp_path):
    repo.commit({"a.py": "a"}).commit({"b.py": "b"}).commit({"c.py": "c"})
    repo.git("clone", "-q", "--depth=2", repo.root.as_uri(), tmp_path / "shallow")
    assert [c.changes for c in history(tmp_path / "shallow")] == [[ChangedPath("A", "c.py")], []]


def test_a_partial_clone_is_read_without_its_old_contents(repo, tmp_path):
    repo.commit({"a.py": BODY}).commit({"a.py": None, "b.py": f"{BODY}more"})
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", "-q", "--filter=blob:none", repo.root.as_uri(), tmp_path / "partial")
    assert history(tmp_path / "partial")[0].changes == [
        ChangedPath("D", "a.py"),
        ChangedPath("A", "b.py"),
    ]


@pytest.mark.parametrize("filter", ["tree:0", "tree:1"])
@pytest.mark.parametrize("folder", ["", "app"])
def test_a_clone_without_old_trees_has_the_messages(repo, repository, tmp_path, filter, folder):
    repo.commit({"app/a.py": "1"}, "One").commit({"app/a.py": "2"}, "Two")
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", "-q", f"--filter={filter}", repo.root.as_uri(), tmp_path / "partial")
    repository(tmp_path / "partial").commit({"app/a.py": "3"}, "Three")
    commits = history(tmp_path / "partial" / folder)
    assert [commit.message for commit in commits] == ["Three", "Two", "One"]
    assert [len(commit.changes) for commit in commits] == [filter == "tree:0", 0, 0]


def test_an_old_content_that_is_lost_stops_nothing(repo):
    lost = repo.commit({"a.py": BODY}).git("rev-parse", "HEAD:a.py")
    repo.commit({"a.py": None, "b.py": f"{BODY}more"})
    (repo.root / ".git/objects" / lost[:2] / lost[2:]).unlink()
    assert history(repo.root)[0].changes == [ChangedPath("D", "a.py"), ChangedPath("A", "b.py")]


def test_a_subfolder_has_its_own_commits_and_paths(repo):
    repo.commit({"app/a.py": "a", "other.py": "o"}, "Both").commit({"other.py": "p"}, "Outside")
    [commit] = history(repo.root / "app")
    assert (commit.message, commit.changes) == ("Both", [ChangedPath("A", "a.py")])


def test_the_users_log_settings_change_nothing(repo):
    repo.commit({"a.py": BODY}).commit({"a.py": None, "b.py": BODY})
    plain = history(repo.root)
    settings = {"log.showRoot": "false", "diff.renames": "false", "log.decorate": "full"}
    for name, value in (settings | {"format.pretty": "oneline", "log.follow": "true"}).items():
        repo.git("config", name, value)
    assert history(repo.root) == plain
